package compress

import (
	"strings"

	"everestagi.com/everest/internal/engine/command"
)

const (
	minRepeats   = 6   // lines of one shape before it counts as routine
	maxSummaries = 40  // of one shape; more are progress, and the last is the total
	failureBlock = 100 // rows kept on each side of a failure, at most
	closingRows  = 2   // the last rows usually say how it ended
)

// foldLog folds the lines of frequent shapes. A line stays if it is the first of
// its shape, holds an odd value, belongs to a failure, or is in the focus.
func (p *page) foldLog() {
	if !p.mayHoldLog() {
		return
	}
	log := newLogFolder(p)
	log.choose()
	if p.Script.Polls {
		log.keepLatest()
	}
	log.closeSmallGaps()
	if p.omit(func(i int) bool { return !log.keep[i] }, log.describe) {
		p.used("repeated lines folded")
		switch {
		case log.passes*4 > len(log.rows):
			p.found = KindTest
		case p.found == "" && !p.Script.Only(command.List, command.Diff):
			p.found = KindLog
		}
	}
}

func (p *page) mayHoldLog() bool {
	plain := 0
	for _, r := range p.rows {
		if r.role == rolePlain {
			plain++
		}
	}
	if s := p.Script; len(s.Steps) == 0 || s.Has(command.Run) || s.Has(command.Data) || s.Has(command.Fetch) {
		return plain > 0
	}
	return plain >= longListing
}

type logFolder struct {
	*templates
	rows    []row
	focus   *focus
	keep    []bool
	routine []bool // rows of a CI step that is over; nil if there is none
	parents []int32
	passes  int
}

func newLogFolder(p *page) *logFolder {
	return &logFolder{
		rows: p.rows, focus: p.focus(), templates: mine(p.rows), keep: make([]bool, len(p.rows)),
		routine: routineSteps(p.Text, p.rows), parents: parentsOf(p.rows, indentOf),
	}
}

func (l *logFolder) verdictOf(i int) verdict {
	if l.ofRow[i] < 0 {
		return verdictNone
	}
	return l.all[l.ofRow[i]].verdict
}

func (l *logFolder) choose() {
	shown := make([]bool, len(l.all))
	failures, summaries, suites := map[uint64]bool{}, map[int32]int32{}, map[string]bool{}
	l.openAroundFailures()
	for i, r := range l.rows {
		group := l.groupOf(i)
		if group < 0 {
			l.keep[i] = l.keep[i] || r.role != rolePlain || !isBlank(r.text) && !l.isRoutine(i)
			continue
		}
		notable := l.focus.lines[r.first]
		switch family, verdict := &l.all[group], l.verdictOf(i); {
		case l.isRoutine(i) && verdict < verdictSummary || isTimingMark(r.text):
			l.keep[i] = l.keep[i] || notable && l.focus.asked
			continue
		case l.isRoutine(i):
			// The step got over it, so the line is enough.
			signature := l.signature(i)
			l.keep[i], failures[signature] = l.keep[i] || !failures[signature], true
			continue
		case verdict >= verdictTrouble && verdict != verdictSummary:
			signature := l.signature(i)
			// Lines that only sound like trouble, and come by the dozen, are a tool's chatter.
			isNew := family.count < minRepeats || !failures[signature] && (verdict == verdictFailure || family.count < maxSummaries || l.hasOddValue(i))
			if failures[signature] = true; isNew {
				notable = true
				l.keepBlock(i)
			}
		case verdict == verdictPass:
			l.passes++
			l.keep[i] = l.keep[i] || family.count < minRepeats
			// Which files ran is worth a line each.
			if file, _, found := strings.Cut(r.text, "::"); found && !suites[file] && len(suites) < maxSummaries && strings.Contains(file, ".") {
				l.keep[i], suites[file] = true, true
			}
		case family.words == 0 && l.inListOfNames(i):
			l.keep[i] = true // a list of names is no repetition
		case verdict == verdictSummary:
			summaries[group]++
			l.keep[i] = l.keep[i] || family.count < maxSummaries || summaries[group] == family.count || l.hasOddValue(i)
		default:
			notable = notable || family.count < minRepeats || l.hasOddValue(i)
		}
		l.keep[i], shown[group] = l.keep[i] || notable || !shown[group], true
		if notable {
			l.keepContext(i)
		}
	}
	for i, left := len(l.rows)-1, closingRows; i >= 0 && left > 0; i-- {
		if l.keep[i] = true; !isBlank(l.rows[i].text) {
			left--
		}
	}
}

// keepLatest keeps the last line of each shape: where output repeats itself, that is how things stand now.
func (l *logFolder) keepLatest() {
	seen := make([]bool, len(l.all))
	for i := len(l.rows) - 1; i >= 0; i-- {
		if group := l.groupOf(i); group >= 0 && !seen[group] && !l.isRoutine(i) {
			l.keep[i], seen[group] = true, true
		}
	}
}

// closeSmallGaps keeps runs of a few short rows: their gaps would be harder to read than they are.
func (l *logFolder) closeSmallGaps() {
	for from, to := 0, 0; from < len(l.rows); from = to + 1 {
		for to = from; to < len(l.rows) && !l.keep[to]; {
			to++
		}
		for i := from; to-from < 4 && i < to && size(l.rows[from:to]) < 400; i++ {
			l.keep[i] = true
		}
	}
}

// openAroundFailures treats the rows near a failure as any others, since a failed step may be closed too.
func (l *logFolder) openAroundFailures() {
	for i, done := 0, 0; i < len(l.routine); i++ {
		before, after := 2, 4
		if _, isFrame := frameAt(l.rows, i); l.verdictOf(i) != verdictFailure && !isFrame {
			continue
		} else if announcesFailure(l.rows[i].text) {
			before, after = 8, 24
		}
		for done = max(done, i-before); done < min(len(l.rows), i+after); done++ {
			l.routine[done] = false
		}
	}
}

// inListOfNames reports whether a row is one of several bare names in a row. Hundreds that are counted off are progress.
func (l *logFolder) inListOfNames(i int) bool {
	id := l.ofRow[i]
	if text := strings.TrimLeft(l.rows[i].text, " ["); !l.all[id].names || l.all[id].own > 2*longListing && leadingDigits(text) > 0 && strings.Contains(text, " ") {
		return false
	}
	isName := func(n int) bool { return n >= 0 && n < len(l.rows) && l.ofRow[n] >= 0 && l.all[l.ofRow[n]].names }
	return isName(i-1) || isName(i+1)
}

func (l *logFolder) isRoutine(i int) bool { return l.routine != nil && l.routine[i] }
