// Package logfold folds a log. It says which lines must be kept, and proposes gaps for those that only repeat the shape
// of others. It goes by structure and rarity, in any language. Whether an output is a log is for its caller to say.
package logfold

import (
	"slices"
	"strings"
	"sync"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/syntax"
)

const (
	// Lines make a shape from this many on. Fewer are unfamiliar, and stay.
	minRepeats = 6
	// This many lines of a minority stay whole. A gap counts the rest.
	maxMinority = 50
	// Among fewer lines than this, a difference is chance, and makes no minority that must be kept.
	minMajority = 24
	// A line with more fields is an entry in its own right.
	maxRecordFields = 8
	// Numbered names that never repeat, such as "job-17", count as ids if they are more than this.
	maxNames = 200
	// More odd jumps or ids than this are a column's way, as with a counter that wraps.
	maxOdd = 10
)

// A Log is the analysis of one section's lines.
type Log struct {
	lines    []check.Line
	polls    bool
	rows     []row
	fields   []field
	shapes   []*shape
	routines map[syntax.Line]*shape
	mentions func() map[uint32]int // of each id, counted when first asked for
	// settled is set once all that must be kept has been marked.
	settled bool
	blanks  int
}

// A row is what is known of one line.
type row struct {
	shape        *shape // nil for a line that is unfamiliar, blank or not ours to fold
	known        syntax.Line
	firstField   int32
	fields       uint16
	indent       uint16 // in bytes
	signals      signal
	aligned      bool
	blank        bool
	shown        bool // no gap of ours covers it, though another pass's may
	needsHeading bool
	wanted       bool // the agent is looking for something in it
}

// A shape is the lines of one form of a tool's syntax, or lines that differ only in their columns.
type shape struct {
	rows    []int32
	columns []column
	routine bool        // by a tool's own syntax
	known   syntax.Line // that syntax, but for RSpec's
	folds   bool
	isMeter bool
	// majority is how many lines outnumber it, if it is a minority.
	majority int
	// named is set if each of its lines says what it is about, as against being one field of a record.
	named bool
	// inGaps counts its lines that could be left out.
	inGaps int
}

func (s *shape) isMinority() bool { return s.majority > 0 }

// Read analyses lines, and marks those that must be kept. It looks only at plain lines and JSON.
// polls says that the command prints how things stand, round after round. Read gives up, and gives nil, once expired says so.
func Read(lines []check.Line, polls bool, expired func() bool) *Log {
	l := &Log{lines: lines, polls: polls, rows: make([]row, len(lines)), routines: map[syntax.Line]*shape{}}
	l.mentions = sync.OnceValue(l.countMentions)
	l.addExamples()
	for _, group := range l.group() {
		if expired() {
			return nil
		}
		l.divide(group, 0)
	}
	l.findMinorities()
	l.chooseLines()
	l.settled = true
	return l
}

// IsTestRun reports whether much of the log is tests that passed.
func (l *Log) IsTestRun() bool {
	passes := 0
	for _, s := range l.shapes {
		if s.routine && (s.known.Form == nil || s.known.Meaning <= syntax.Passed) {
			passes += len(s.rows)
		}
	}
	return passes*5 > l.written()
}

// written counts the lines that are not blank.
func (l *Log) written() int { return len(l.rows) - l.blanks }

func (l *Log) textOf(row int32) string { return trimEnd(l.lines[row].Text()[l.rows[row].indent:]) }

func (l *Log) fieldsOf(row int32) []field {
	r := &l.rows[row]
	return l.fields[r.firstField : r.firstField+int32(r.fields)]
}

func (l *Log) fieldAt(row int32, index int) field { return l.fields[int(l.rows[row].firstField)+index] }

func (l *Log) valueAt(row int32, index int) string {
	f := l.fieldAt(row, index)
	return l.lines[row].Text()[l.rows[row].indent:][f.start:f.end]
}

// group splits each line, and gathers those with one skeleton. Lines of a tool's routine syntax get their shape at once.
func (l *Log) group() (groups [][]int32) {
	bySkeleton := map[layout]int{}
	// Neighbours mostly share a skeleton, which spares them the map.
	var lastLayout layout
	last := 0
	for i := range l.lines {
		text, ours := l.trim(i)
		r := &l.rows[i]
		if !ours || r.shape != nil {
			continue
		}
		r.known = syntax.Of(text)
		switch {
		case r.known.IsRoutine():
			l.addRoutine(r.known, i)
			continue
		case r.known.Is(syntax.Failed) || r.known.Is(syntax.StepFailed):
			r.signals = isNews | saysFailure
		case r.known.Is(syntax.News):
			r.signals = isNews
		}
		found, comparable := l.splitRow(i, text)
		if !comparable {
			continue
		}
		if found != lastLayout {
			index, seen := bySkeleton[found]
			if !seen {
				index = len(groups)
				bySkeleton[found] = index
				groups = append(groups, nil)
			}
			lastLayout, last = found, index
		}
		groups[last] = append(groups[last], int32(i))
	}
	return groups
}

func isOurs(line *check.Line) bool {
	text := line.Text()
	// A logger writes one whole object on each line. The lines of a document are no log's.
	isEntry := line.Role == check.JSON && strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}")
	return (line.Role == check.Plain || isEntry) && !line.Sealed() && len(text) <= maxLineBytes
}

// trim gives a line without the blanks around it, and reports whether it is to be analysed.
func (l *Log) trim(index int) (text string, ours bool) {
	line := &l.lines[index]
	if !isOurs(line) {
		return "", false
	}
	l.rows[index].indent = uint16(len(line.Text()) - len(strings.TrimLeft(line.Text(), " \t")))
	text = l.textOf(int32(index))
	if text == "" {
		l.rows[index].blank = true
		l.blanks++
	}
	return text, text != ""
}

func trimEnd(text string) string {
	for text != "" && (text[len(text)-1] == ' ' || text[len(text)-1] == '\t') {
		text = text[:len(text)-1]
	}
	return text
}

func (l *Log) splitRow(index int, text string) (found layout, comparable bool) {
	start := len(l.fields)
	if cap(l.fields)-start < len(text) {
		// Enough for the lines still to come if they are like those so far. Growing by steps would copy far more.
		const guess = 8
		perLine := guess
		if index >= 100 {
			perLine = start/index + 1
		}
		l.fields = slices.Grow(l.fields, len(text)+max(perLine*min(len(l.lines)-index, 20*index+100), start/4))
	}
	r := &l.rows[index]
	l.fields, found.skeleton, r.aligned = split(text, l.fields)
	found.fields = len(l.fields) - start
	r.signals |= signalsOf(text, l.fields[start:])
	if found.fields > maxFields {
		l.fields = l.fields[:start]
		return found, false
	}
	r.firstField = int32(start)
	r.fields = uint16(found.fields)
	setForms(text, l.fields[start:])
	return found, true
}

func (l *Log) register(s *shape) {
	l.shapes = append(l.shapes, s)
	for _, row := range s.rows {
		l.rows[row].shape = s
	}
}
