package compress

import (
	"slices"
	"strings"

	"everestagi.com/everest/internal/command"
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
	return &logFolder{rows: p.rows, focus: p.focus(), templates: mine(p.rows), keep: make([]bool, len(p.rows))}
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
	l.routine, l.parents = routineSteps(l.rows), parentsOf(l.rows, indentOf)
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

// keepContext keeps what says what an unusual line is about: the line before it, the
// lines that it is nested under, its commit, and the lines around a changed one.
func (l *logFolder) keepContext(i int) {
	if i > 0 && l.verdictOf(i-1) != verdictPass && !isTimingMark(l.rows[i-1].text) && !l.isRoutine(i-1) {
		l.keep[i-1] = true
	}
	if text := strings.TrimLeft(l.rows[i].text, " "); strings.HasPrefix(text, "-  ") || strings.HasPrefix(text, "+  ") {
		for n := max(0, i-5); n < min(len(l.rows), i+4); n++ {
			l.keep[n] = true
		}
	}
	top := int32(i)
	for parent, depth := l.parents[i], 0; parent >= 0 && depth < 32; parent, depth = l.parents[parent], depth+1 {
		l.keep[parent], top = true, parent
	}
	if strings.HasPrefix(l.rows[top].text, "Date: ") && !l.keep[max(0, top-2)] {
		for n := int(top) - 1; n >= max(0, int(top)-4); n-- {
			if l.keep[n] = true; strings.HasPrefix(l.rows[n].text, "commit ") {
				break
			}
		}
	}
	// "ls -R" puts a folder's name at the start of its paragraph.
	if text := l.rows[i].text; len(text) > 10 && strings.Trim(text[:10], "-dlrwxst") == "" {
		for n := i; n >= max(0, i-1000) && l.rows[n].text != ""; n-- {
			l.keep[n] = l.keep[n] || strings.HasSuffix(l.rows[n].text, ":")
		}
	}
}

// keepBlock keeps the rows on both sides of a failure that are indented below it.
func (l *logFolder) keepBlock(failure int) {
	indent, pins := indentOf(l.rows[failure].text), l.verdictOf(failure) == verdictFailure
	l.rows[failure].pinned = l.rows[failure].pinned || pins
	for _, step := range []int{-1, 1} {
		for i, n := failure+step, 0; i >= 0 && i < len(l.rows) && n < failureBlock; i, n = i+step, n+1 {
			if l.verdictOf(i) == verdictPass {
				break
			}
			inside := isBlank(l.rows[i].text) || indentOf(l.rows[i].text) > indent || step > 0 && leadsToNativeFrame(l.rows[i:])
			if l.keep[i] = l.keep[i] || inside || step < 0 || n == 0 && l.verdictOf(i) != verdictFailure; !inside {
				break
			}
			l.rows[i].pinned = l.rows[i].pinned || pins
		}
	}
}

// describe says what the rows from:to are, by their commonest shapes.
func (l *logFolder) describe(from, to int) string {
	const named, sampled = 2, 16
	type kind struct {
		count   int
		samples []string
	}
	var kinds []*kind
	byID := map[int32]*kind{}
	for i := from; i < to; i++ {
		id := l.groupOf(i)
		if l.isRoutine(i) {
			return "a CI step that ran to its end"
		} else if id < 0 {
			continue
		}
		k := byID[id]
		if k == nil {
			k = &kind{}
			byID[id], kinds = k, append(kinds, k)
		}
		// Ever sparser samples, the last of them always the latest line.
		if k.count++; len(k.samples) < sampled || k.count&(k.count-1) == 0 {
			k.samples = append(k.samples, l.rows[i].text)
		} else {
			k.samples[len(k.samples)-1] = l.rows[i].text
		}
	}
	if len(kinds) == 0 {
		return plural(to-from, "blank line")
	}
	slices.SortStableFunc(kinds, func(a, b *kind) int { return b.count - a.count })
	var patterns []string
	for _, k := range kinds[:min(len(kinds), named)] {
		if len(patterns) == 0 || k.count*4 > kinds[0].count && to-from > 10 {
			patterns = append(patterns, `"`+commonPattern(k.samples)+`"`)
		}
	}
	note := plural(to-from, "more line") + " like " + strings.Join(slices.Compact(slices.Clone(patterns)), ", ")
	if len(kinds) > len(patterns) {
		note += " and others above"
	}
	return note
}
