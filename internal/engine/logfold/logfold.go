// Package logfold reads the lines of a log or a table. It says which of them must be kept, and proposes
// gaps for those that only repeat the shape of others. It goes by structure and rarity, in any language.
package logfold

import (
	"slices"
	"strings"
	"unicode"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/notice"
)

const (
	// A shape is routine from this many lines on. Fewer are unfamiliar, and stay.
	minRepeats = 6
	// This many lines of a minority stay whole. A gap counts the rest.
	maxMinority = 50
	// Among fewer lines than this, a difference is chance, and makes no minority that must be kept.
	minMajority = 24
	// A line with more fields is an entry in its own right.
	maxRecordFields = 8
)

// Nature is what an output is known to be.
type Nature uint8

// The natures.
const (
	// Unknown output folds only where the lines themselves read like a log's.
	Unknown Nature = iota
	// Answer is the rows of a query, a listing or the like. Nothing folds within check.AgentLimit.
	Answer
	// KnownLog folds wherever it repeats, but for tables of figures.
	KnownLog
)

// A Log is the analysis of one section's lines.
type Log struct {
	lines  []check.Line
	nature Nature
	polls  bool
	rows   []row
	fields []field
	shapes []*shape
	// drawsTree is set if box characters count as some lines' indentation.
	drawsTree bool
	// settled is set once all that must be kept has been marked.
	settled bool
	// meters are the lines that a terminal would have written over.
	meters []int32
	// passes counts the lines of tests that started or passed.
	passes  int
	blanks  int
	scratch [2 * sampleSize]tally
}

// A row is what is known of one line.
type row struct {
	shape        *shape // nil for a line that is unfamiliar, blank or not ours to fold
	firstField   int32
	fields       uint16
	indent       uint16 // in bytes
	signals      signal
	aligned      bool
	blank        bool
	firstOfValue bool // the first line with one of a category's values
	shown        bool // no gap of ours covers it, though another pass's may
	needsHeading bool
	wanted       bool // the agent is looking for something in it
}

// A shape is lines that differ only where their pattern has a wildcard.
type shape struct {
	rows     []int32
	pattern  check.Pattern
	minority bool
	// majority is how many lines outnumber a minority.
	majority int
	// folds is set for a log's routine, and repeats for any shape whose pattern says what its lines are like.
	folds, repeats bool
	isMeter        bool
	builds         bool // each line names a package that is being built
	routine        bool // by a tool's own syntax
	// named is set if each of its lines says what it is about, as against being one field of a record.
	named bool
	// inGap counts its lines in the gap that is being described.
	inGap int
	// spelt counts the notes that have given its pattern.
	spelt int
}

// Read analyses lines, and marks those that must be kept. It looks only at plain lines and JSON.
// polls says that the command prints how things stand, round after round. Read gives up, and gives nil, once expired says so.
func Read(lines []check.Line, nature Nature, polls bool, expired func() bool) *Log {
	l := &Log{lines: lines, nature: nature, polls: polls, rows: make([]row, len(lines))}
	groups := l.group()
	if l.nature == Unknown && l.IsTestRun() {
		l.nature = KnownLog
	}
	var leftOver []int32
	for _, group := range groups {
		if expired() {
			return nil
		}
		if len(group.rows) < minRepeats {
			leftOver = append(leftOver, group.rows...)
		}
		l.divide(group)
	}
	l.addFamilies(l.meters, true)
	if l.nature == KnownLog {
		slices.Sort(leftOver)
		l.addFamilies(leftOver, false)
	}
	l.findMinorities()
	l.chooseLines()
	l.settled = true
	return l
}

// IsTestRun reports whether much of the log is tests that passed.
func (l *Log) IsTestRun() bool { return l.passes*5 > l.written() }

// written counts the lines that are not blank.
func (l *Log) written() int { return len(l.rows) - l.blanks }

func (l *Log) textOf(row int32) string { return l.lines[row].Text()[l.rows[row].indent:] }

func (l *Log) fieldsOf(row int32) []field {
	r := &l.rows[row]
	return l.fields[r.firstField : r.firstField+int32(r.fields)]
}

func (l *Log) fieldAt(row int32, index int) field { return l.fields[int(l.rows[row].firstField)+index] }

// group splits each line, and gathers those with one skeleton. Lines of a tool's routine syntax get their shape at once.
func (l *Log) group() (groups []part) {
	bySkeleton := map[uint64]int{}
	var routines routineShapes
	// Neighbours mostly share a skeleton, which spares them the map.
	var lastSkeleton uint64
	last := 0
	for i := range l.lines {
		text, ours := l.trim(i)
		if !ours {
			continue
		}
		r := &l.rows[i]
		index, labelled, known := labelledFormOf(text)
		// A tick may also be the first column of a table.
		known = known && (l.nature == KnownLog || !isTicked(text) || !hasColumns(text))
		if known && syntax[index].meaning == routine {
			routines.add(index, labelled, i)
			continue
		}
		if known {
			r.signals = namesFailedTest | saysFailure
		}
		found, comparable := l.splitRow(i, text)
		if !comparable {
			continue
		}
		if l.nature != Answer && (l.lines[i].Overwritten() || found.mayDrawBar && drawsBar(text)) && isMeter(text) {
			l.meters = append(l.meters, int32(i))
			continue
		}
		if found.skeleton != lastSkeleton {
			lastSkeleton = found.skeleton
			index, seen := bySkeleton[found.skeleton]
			if !seen {
				index = len(groups)
				bySkeleton[found.skeleton] = index
				groups = append(groups, part{columns: slices.Repeat([]column{constant}, int(r.fields))})
			}
			last = index
		}
		if len(groups[last].columns) == int(r.fields) { // or else two skeletons have one hash
			l.join(&groups[last], int32(i))
		}
	}
	l.addRoutines(routines)
	return groups
}

// join adds a line to a group. Telling the constant columns now, while its fields are in the cache, spares each a pass of its own.
func (l *Log) join(group *part, row int32) {
	group.rows = append(group.rows, row)
	first := l.fieldsOf(group.rows[0])
	for index, f := range l.fieldsOf(row) {
		if f.hash != first[index].hash {
			group.columns[index] = unread
		}
	}
}

func isOurs(line *check.Line) bool {
	return (line.Role == check.Plain || line.Role == check.JSON) && !line.Sealed() && len(line.Text()) <= maxLineBytes
}

// trim gives a line without the blanks around it, and reports whether it is to be analysed.
func (l *Log) trim(index int) (text string, ours bool) {
	line := &l.lines[index]
	if !isOurs(line) {
		return "", false
	}
	text = line.Text()
	for text != "" && isBlankRune(rune(text[0])) {
		text = text[1:]
	}
	// A drawn tree makes its indentation of box characters.
	if strings.HasPrefix(text, "\xe2\x94") {
		if leaf := strings.TrimLeft(text, "│├└─┬ \u00a0"); !strings.HasPrefix(leaf, "\xe2\x94") && leaf != "" {
			text = leaf
			l.drawsTree = true
		}
	}
	l.rows[index].indent = uint16(len(line.Text()) - len(text))
	for text != "" && isBlankRune(rune(text[len(text)-1])) {
		text = text[:len(text)-1]
	}
	if text == "" {
		l.rows[index].blank = true
		l.blanks++
	}
	return text, text != ""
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
	l.fields, found = split(text, l.fields)
	r := &l.rows[index]
	r.signals |= signalsOf(text, l.fields[start:])
	if len(l.fields)-start > maxFields {
		l.fields = l.fields[:start]
		return found, false
	}
	r.firstField = int32(start)
	r.fields = uint16(len(l.fields) - start)
	r.aligned = found.aligned
	return found, true
}

func (l *Log) register(s *shape) {
	l.shapes = append(l.shapes, s)
	isDrawn := func(row int32) bool { return strings.Contains(l.lines[row].Text()[:l.rows[row].indent], "\xe2") }
	if l.drawsTree && slices.ContainsFunc(s.rows, isDrawn) && !strings.HasPrefix(s.pattern.Text, notice.Wildcard) {
		s.pattern.Text = notice.Wildcard + s.pattern.Text
	}
	for _, row := range s.rows {
		l.rows[row].shape = s
	}
}

// addShape takes lines that no state parts any further.
func (l *Log) addShape(p part) {
	first := p.rows[0]
	traits := l.traitsOf(p)
	s := &shape{
		rows: p.rows, minority: p.minority, majority: p.majority, named: traits.names > 0 || traits.stamped || len(p.columns) > maxRecordFields,
		folds: traits.foldsIn(l.nature), repeats: traits.repeats(),
		pattern: check.Pattern{Text: patternOf(l.textOf(first), l.fieldsOf(first), p.columns), Example: int(first)},
	}
	l.register(s)
	lastFree := -1
	for index, known := range p.columns {
		if known != free {
			continue
		}
		odd := l.oddRows(p.rows, index)
		if lastFree >= 0 {
			odd = append(odd, l.unequalRows(p.rows, lastFree, index)...)
		}
		lastFree = index
		for _, row := range odd {
			if l.isProminent(len(p.rows)) {
				l.keepInContext(int(row))
			}
			l.show(int(row))
		}
	}
}

// patternOf writes a line with a wildcard for each field that varies. Those with no word or number between them share one.
func patternOf(text string, fields []field, columns []column) string {
	var pattern strings.Builder
	done := 0
	for index, f := range fields {
		if columns[index] == constant {
			continue
		}
		if between := text[done:f.start]; done == 0 || strings.ContainsFunc(between, isTelling) {
			pattern.WriteString(between + notice.Wildcard)
		}
		done = int(f.end)
	}
	return collapseSpaces(pattern.String() + text[done:])
}

func isTelling(r rune) bool { return r > unicode.MaxASCII || unicode.IsLetter(r) || unicode.IsDigit(r) }
