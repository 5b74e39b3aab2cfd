package logfold

import (
	"hash/maphash"
	"slices"
)

// This file chooses the lines that stay. Those that must be kept whatever else is asked of the
// output are marked for the checker: failures, summaries, minorities, and the headings above them.

const (
	// Of one shape, this many distinct lines stay that each name a failed test or a call in a stack trace.
	maxNamed = 1000
	// A failure's block reaches this many lines to each side, at most.
	maxBlock = 100
	// The last lines usually say how it ended.
	closingLines = 2
)

// findMinorities marks the shapes that another outnumbers three to one, around their own lines or in the whole log.
func (l *Log) findMinorities() {
	const maxRivals = 16
	rivals := slices.Clone(l.shapes)
	slices.SortStableFunc(rivals, func(a, b *shape) int { return len(b.rows) - len(a.rows) })
	rivals = rivals[:min(len(rivals), maxRivals)]
	for _, s := range l.shapes {
		count := len(s.rows)
		from := s.rows[0] - int32(2*count)
		to := s.rows[count-1] + int32(2*count)
		s.minority = s.minority || !s.routine && slices.ContainsFunc(rivals, func(rival *shape) bool {
			start, _ := slices.BinarySearch(rival.rows, from)
			end, _ := slices.BinarySearch(rival.rows, to)
			dominates := len(rival.rows) >= 3*count && len(rival.rows)*2 > len(l.rows)
			return dominates || end-start >= 3*count
		})
	}
}

func (l *Log) chooseLines() {
	for i := range l.rows {
		if l.rows[i].signals&saysFailure != 0 {
			l.markBlock(i)
		}
	}
	for i := range l.rows {
		switch r := &l.rows[i]; {
		case r.shape != nil || r.blank || !isOurs(&l.lines[i]):
		case r.signals&(saysFailure|isSummary|nearFailure) != 0:
			l.keepInContext(i)
		default:
			l.Show(i)
		}
	}
	for _, s := range l.shapes {
		l.chooseFrom(s)
	}
	left := closingLines
	for i := len(l.rows) - 1; i >= 0 && left > 0; i-- {
		if !l.rows[i].blank {
			l.rows[i].shown = true
			left--
		}
	}
	l.showHeadings()
}

// markBlock marks what belongs to a failure: the lines on both sides that are indented below it, and one more on each.
func (l *Log) markBlock(failure int) {
	for _, direction := range [...]int{-1, 1} {
		for n := 1; n <= maxBlock; n++ {
			at := failure + n*direction
			if at < 0 || at >= len(l.rows) {
				break
			}
			r := &l.rows[at]
			// The next failure marks its own block, which keeps the work linear.
			if r.signals&saysFailure != 0 || r.shape != nil && r.shape.routine {
				break
			}
			inside := r.blank || r.indent > l.rows[failure].indent || r.signals&isFrame != 0
			if !inside && r.shape != nil && len(r.shape.rows) > maxMinority {
				break
			}
			r.signals |= nearFailure
			if !inside {
				break
			}
		}
	}
}

var lineSeed = maphash.MakeSeed()

func (l *Log) chooseFrom(s *shape) {
	l.rows[s.rows[0]].shown = true
	// Where one error fills the log, lines that differ only in their ids and numbers are the same error.
	fillsLog := len(s.rows) > maxMinority && !s.minority && len(s.rows)*4 > len(l.rows)
	seen := map[uint64]bool{}
	isNew := func(row int32, ignoreNumbers bool) bool {
		signature := l.signature(row, ignoreNumbers)
		repeated := seen[signature]
		seen[signature] = true
		return !repeated
	}
	named, notable := 0, 0
	for n, row := range s.rows {
		r := &l.rows[row]
		r.shown = r.shown || r.firstOfValue
		switch {
		case s.minority && n < maxMinority:
			l.keepInContext(int(row))
		case r.signals&(namesFailedTest|isFrame) != 0:
			if named < maxNamed && isNew(row, false) {
				named++
				l.keepInContext(int(row))
			}
		case r.signals&(saysFailure|isSummary|nearFailure) != 0:
			if notable < maxMinority && isNew(row, fillsLog) {
				notable++
				l.keepInContext(int(row))
			}
		}
	}
	last := s.rows[len(s.rows)-1]
	// The last of a tool's counts is its total, and the last state of a meter is what the terminal shows.
	if l.rows[last].signals&isSummary != 0 {
		l.keepInContext(int(last))
	}
	if !l.lines[last].Overwritten() && l.lines[s.rows[0]].Overwritten() {
		l.rows[last].shown = true
	}
}

func (l *Log) signature(row int32, ignoreNumbers bool) uint64 {
	if !ignoreNumbers {
		return maphash.String(lineSeed, l.textOf(row))
	}
	var signature uint64
	for _, f := range l.fieldsOf(row) {
		if f.class&digits == 0 {
			signature = (signature ^ uint64(f.hash)) * skeletonPrime
		}
	}
	return signature
}

// Show keeps a line, and its headings, out of this log's gaps.
func (l *Log) Show(index int) {
	l.rows[index].shown = true
	l.rows[index].needsHeading = true
}

// ShowLatest keeps the last line of each shape. Where a command polls, that is how things stand now.
func (l *Log) ShowLatest() {
	for _, s := range l.shapes {
		l.rows[s.rows[len(s.rows)-1]].shown = true
	}
}

// keepInContext shows a line with its headings, and has the checker keep it whatever another pass proposes.
func (l *Log) keepInContext(index int) {
	l.Show(index)
	l.lines[index].Keep()
}
