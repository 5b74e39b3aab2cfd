package logfold

import (
	"slices"

	"everestagi.com/everest/internal/engine/check"
)

// This file is for a log that reports a failure, and is longer than any agent lets through. Left to itself, the agent
// would cut the middle out unseen. Here the end is kept, and of the earlier part all that must be kept or stands out.

// endBytes is how much of the end stays, after its repetition has been folded.
const endBytes, minEndLines = 12_000, 40

// EarlyPart proposes gaps for the part of such a log that lies well before its end. Call it before Gaps.
func (l *Log) EarlyPart(taken []bool) (gaps []check.Early) {
	const minCost = 120
	// Where little of the early part would stay anyway, gaps that say what they hold will do.
	const minUnread = 2000 // bytes
	end := l.startOfEnd(taken)
	if end == 0 {
		return nil
	}
	near := l.nearAnnouncements(end)
	goes := func(i int) bool {
		return i < end && !taken[i] && !near[i] && !l.lines[i].MustKeep() && l.lines[i].Role == check.Plain && !l.rows[i].wanted && !l.interrupts(i)
	}
	folds := l.foldable(taken)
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
	// A later gap needs an example that is in sight.
	for _, s := range l.shapes {
		if at, _ := slices.BinarySearch(s.rows, int32(end)); at > 0 && at < len(s.rows) {
			s.pattern.Example = int(s.rows[at])
			l.rows[s.rows[at]].shown = true
		}
	}
	return gaps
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

// startOfEnd gives the first line of the end, or 0 if the log is to stay whole but for its repetition.
func (l *Log) startOfEnd(taken []bool) int {
	bytes := 0
	fails := false
	for i := range l.rows {
		bytes += len(l.lines[i].Text()) + 1
		fails = fails || l.rows[i].signals&saysFailure != 0
	}
	if l.nature != KnownLog || bytes <= check.AgentLimit || !fails {
		return 0
	}
	folds := l.foldable(taken)
	inSight := 0
	for i := len(l.rows) - 1; i > 0; i-- {
		if !folds[i] && !taken[i] {
			inSight += len(l.lines[i].Text()) + 1
		}
		if inSight > endBytes && len(l.rows)-i >= minEndLines {
			return i
		}
	}
	return 0
}

// interrupts reports whether an unfamiliar line stands in the midst of one shape's lines, where it must be news.
func (l *Log) interrupts(index int) bool {
	const reach = 3
	if l.rows[index].shape != nil || l.rows[index].blank {
		return false
	}
	for _, before := range l.rows[max(0, index-reach):index] {
		sameShape := func(after row) bool { return after.shape == before.shape }
		if before.shape != nil && len(before.shape.rows) >= minMajority &&
			slices.ContainsFunc(l.rows[index:min(len(l.rows), index+reach+1)], sameShape) {
			return true
		}
	}
	return false
}
