package logfold

import (
	"hash/maphash"
	"slices"

	"everestagi.com/everest/internal/engine/syntax"
)

// This file chooses the lines that stay. Those that must be kept whatever else is asked of the
// output are marked for the checker: failures, summaries, minorities, and the headings above them.

const (
	// Of one shape, this many distinct lines stay that each name a failed test or a call in a stack trace.
	maxNamed = 1000
	// A failure's block reaches this many lines to each side, at most.
	maxBlock     = 100
	maxSummaries = 20
	// The last lines usually say how it ended.
	closingLines = 2
)

// findMinorities marks the shapes that another outnumbers three to one, if that one fills half the log or stands beside most of their lines.
func (l *Log) findMinorities() {
	var largest *shape
	for _, s := range l.shapes {
		if largest == nil || len(s.rows) > len(largest.rows) {
			largest = s
		}
	}
	for _, s := range l.shapes {
		if s.routine || len(largest.rows) < 3*len(s.rows) {
			continue
		}
		s.majority = len(largest.rows)
		if s.majority*2 <= l.written() || !l.canOutnumber(largest, s) {
			s.majority = l.interrupted(s)
		}
	}
}

// canOutnumber is false for what only shows progress, against a shape that is frequent in its own right.
// Tools that run side by side mix their lines, and that makes none of them news.
// Nor are a traceback's calls any rival to the message above them.
func (l *Log) canOutnumber(s, other *shape) bool {
	switch {
	case s.isMeter:
		return false
	case s.routine && s.known.Form != nil && s.known.Meaning > syntax.Passed:
		return len(other.rows) < minMajority
	case l.isOfFrames(s):
		return len(other.rows) <= maxMinority
	}
	return true
}

// isProminent reports whether so many like lines are a real part of the log. In a long log of many tools, small groups
// differ in all sorts of ways. Their minorities stay out of any fold, but may go with the early part of a very long log.
func (l *Log) isProminent(lines int) bool { return lines*5 >= l.written() }

// interrupted gives the size of a much larger shape if most runs of a shape's lines stand amid such shapes, and else 0.
func (l *Log) interrupted(s *shape) (majority int) {
	// reach lets a record or a message of a few lines count as one interruption.
	const reach = 3
	outnumbered := func(row, direction int32) bool {
		for at, left := row+direction, reach; at >= 0 && int(at) < len(l.rows) && left > 0; at += direction {
			if !l.rows[at].blank {
				left--
			}
			if other := l.rows[at].shape; other != nil && l.canOutnumber(other, s) && len(other.rows) >= max(minMajority, 3*len(s.rows)) {
				majority = max(majority, len(other.rows))
				return true
			}
		}
		return false
	}
	runs, interruptions := 0, 0
	for from, to := 0, 0; from < len(s.rows); from = to {
		to = from + 1
		for to < len(s.rows) && s.rows[to] == s.rows[to-1]+1 {
			to++
		}
		runs++
		if outnumbered(s.rows[from], -1) && outnumbered(s.rows[to-1], 1) {
			interruptions++
		}
	}
	if interruptions*2 <= runs {
		return 0
	}
	return majority
}

func (l *Log) chooseLines() {
	// A tool that sums up after each of hundreds of steps has its totals near the end.
	summaries := 0
	for i := len(l.rows) - 1; i >= 0; i-- {
		if l.rows[i].signals&isSummary != 0 {
			summaries++
		}
		if summaries > maxSummaries {
			l.rows[i].signals &^= isSummary
		}
	}
	for i := range l.rows {
		if l.rows[i].signals&saysFailure != 0 {
			l.markBlock(i)
		}
	}
	for i := range l.rows {
		switch r := &l.rows[i]; {
		case r.shape != nil || r.blank || !isOurs(&l.lines[i]):
		case r.signals&(saysFailure|isSummary|isNews|nearFailure) != 0:
			l.keepInContext(i)
		default:
			l.show(i)
		}
	}
	for _, s := range l.shapes {
		l.chooseFrom(s)
		l.showIncompleteRecords(s)
		l.showOddIDs(s)
	}
	l.showUnfinishedTests()
	l.showClosingReport()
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
	// A few lines that look like a tool's routine may be anything.
	s.folds = s.folds && len(s.rows) >= minRepeats
	headsReports := l.headsReports(s)
	if headsReports {
		l.keepNames(s)
	}
	// Where one error fills the log, lines that differ only in their ids and numbers are the same error.
	fillsLog := len(s.rows) > maxMinority && !s.isMinority() && (headsReports || len(s.rows)*4 > l.written())
	if s.isMinority() || l.rows[s.rows[0]].signals&saysFailure != 0 {
		l.listIDs(s)
	}
	seen := map[uint64]bool{}
	isNew := func(row int32, ignoreNumbers bool) bool {
		signature := l.signature(row, ignoreNumbers)
		if seen[signature] {
			return false
		}
		seen[signature] = true
		return true
	}
	named, notable := 0, 0
	for n, row := range s.rows {
		r := &l.rows[row]
		if s.isMinority() && n < maxMinority && !l.polls {
			l.show(int(row))
		}
		switch {
		case s.isMinority() && n < maxMinority && l.isProminent(s.majority) && !r.known.Is(syntax.News):
			// A pointer may stand for a row that a poll prints again, word for word.
			if isNew(row, false) {
				l.keepInContext(int(row))
			}
		case r.signals&(isNews|isFrame) != 0:
			// The same news under another heading is other news.
			if named < maxNamed && (isNew(row, false) || r.known.Is(syntax.News)) {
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
	if l.polls {
		l.showLatest(s)
	} else if s.known.Is(syntax.Passed) {
		l.chooseFromPasses(s)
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

// showLatest keeps how things stand now: the last line that says each thing.
func (l *Log) showLatest(s *shape) {
	seen := map[uint64]bool{}
	for _, row := range slices.Backward(s.rows) {
		signature := uint64(0)
		for _, c := range s.columns {
			if c.isNames {
				signature = (signature ^ uint64(l.fieldAt(row, c.index).hash)) * skeletonPrime
			}
		}
		if !seen[signature] {
			seen[signature] = true
			l.show(int(row))
		}
	}
}

func (l *Log) signature(row int32, ignoreNumbers bool) uint64 {
	if !ignoreNumbers {
		return maphash.String(lineSeed, l.textOf(row))
	}
	return signatureOfWords(l.fieldsOf(row))
}

// Want keeps a line that the agent is looking for, and its headings, out of this log's gaps.
func (l *Log) Want(index int) {
	l.rows[index].wanted = true
	l.show(index)
}

func (l *Log) show(index int) {
	l.rows[index].shown = true
	l.rows[index].needsHeading = true
}

// keepInContext shows a line with its headings, and has the checker keep it whatever another pass proposes.
func (l *Log) keepInContext(index int) {
	l.show(index)
	l.lines[index].Keep()
}
