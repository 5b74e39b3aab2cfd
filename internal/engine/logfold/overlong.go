package logfold

import (
	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/syntax"
)

// This file is for the log of a CI job that has failed, and is longer than any agent lets through. Left to itself,
// the agent would cut the middle out unseen. Here the steps that passed go first, and failures stay wherever they are.

// EarlyPart proposes gaps for the part of such a log that lies before the step that failed, or too far from its end. Call it before Gaps.
func (l *Log) EarlyPart(taken []bool) (gaps []check.Early) {
	const minCost = 120
	// Where little of the early part would stay anyway, gaps that say what they hold will do.
	const minUnread = 2000 // bytes
	failedStep, fails := l.failedStep()
	if !fails || l.bytes() <= check.AgentLimit {
		return nil
	}
	folds := l.foldable(taken)
	end := min(max(failedStep, l.startOfLimit(folds, taken)), len(l.rows)-check.MinLinesAfterEarly)
	near := l.nearAnnouncements(end)
	goes := func(i int) bool {
		return i < end && !taken[i] && !near[i] && !l.lines[i].MustKeep() && l.lines[i].Role == check.Plain && !l.rows[i].wanted
	}
	unread := 0
	for from := 0; from < end; from++ {
		to, cost, unfolded := from, 0, 0
		for ; goes(to); to++ {
			cost += len(l.lines[to].Text()) + 1
			if !folds[to] {
				unfolded += len(l.lines[to].Text())
			}
		}
		if cost >= minCost {
			gaps = append(gaps, check.Early{Span: check.Span{From: from, To: to}})
			unread += unfolded
		}
		from = to
	}
	if unread < minUnread {
		return nil
	}
	return gaps
}

func (l *Log) bytes() (bytes int) {
	for i := range l.lines {
		bytes += len(l.lines[i].Text()) + 1
	}
	return bytes
}

// failedStep gives the first line of the first step that the CI service says has failed.
func (l *Log) failedStep() (start int, found bool) {
	for i := range l.rows {
		switch {
		case l.rows[i].known.Is(syntax.StepFailed):
			return start, true
		case syntax.OpensStep(l.lines[i].Text()):
			start = i
		}
	}
	return 0, false
}

// startOfLimit gives the line from which on the folded log is as long as an agent lets through, or 0.
func (l *Log) startOfLimit(folds, taken []bool) int {
	inSight := 0
	for i := len(l.rows) - 1; i > 0; i-- {
		if !folds[i] && !taken[i] {
			inSight += len(l.lines[i].Text()) + 1
		}
		if inSight > check.AgentLimit {
			return i
		}
	}
	return 0
}

// nearAnnouncements marks the lines around the last few that announce a failure before the end, since the cause is seldom on that line itself.
func (l *Log) nearAnnouncements(end int) []bool {
	const maxAnnouncements, before, after = 12, 8, 30
	near := make([]bool, len(l.rows))
	left := maxAnnouncements
	for i := end - 1; i >= 0 && left > 0; i-- {
		if l.rows[i].signals&saysFailure == 0 || !l.lines[i].MustKeep() || !announces(l.textOf(int32(i))) {
			continue
		}
		if !near[i] {
			left--
		}
		for n := max(0, i-before); n < min(end, i+after); n++ {
			near[n] = true
		}
	}
	return near
}
