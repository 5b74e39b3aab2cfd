package logfold

import (
	"slices"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/notice"
)

// Gaps proposes a gap for each run of lines that only repeat a shape. It leaves alone the lines
// that another pass has taken, and keeps a margin of lines in sight at each end of a run.
func (l *Log) Gaps(taken []bool, margin int) (gaps []check.Alike) {
	l.showHeadings() // again, for the lines that the caller has asked for
	folds := l.foldable(taken)
	for from := 0; from < len(folds); from++ {
		if !folds[from] {
			continue
		}
		to := from + 1
		for next := to; next < len(folds) && (folds[next] || l.rows[next].blank && !taken[next]); next++ {
			if folds[next] {
				to = next + 1
			}
		}
		if gap, pays := l.gapFor(from+margin, to-margin); pays {
			gaps = append(gaps, gap)
		}
		from = to
	}
	return gaps
}

func (l *Log) foldable(taken []bool) []bool {
	folds := make([]bool, len(l.rows))
	answered := 0 // bytes of the rows so far that are no log's routine
	for i := range l.rows {
		s := l.rows[i].shape
		if s == nil || !s.repeats || taken[s.pattern.Example] || i < s.pattern.Example {
			continue
		}
		if !s.folds {
			answered += len(l.lines[i].Text()) + 1
		}
		folds[i] = (s.folds || answered > check.AgentLimit) && !l.rows[i].shown && !taken[i] && !l.lines[i].MustKeep()
	}
	return folds
}

// gapFor gives the gap for some lines, and reports whether it is clearly shorter than they are.
func (l *Log) gapFor(from, to int) (gap check.Alike, pays bool) {
	// Lines of a tool's own syntax are worth a gap sooner, since nobody reads them.
	const minCost, minRoutineCost, noteBytes = 160, 70, 30
	bytes, cost := 0, 0
	routine := true
	for i := from; i < to; i++ {
		text := l.lines[i].Text()
		bytes += len(text) + 1
		routine = routine && (l.rows[i].blank || l.rows[i].shape.routine)
		if cost < minCost {
			cost += costOf(text)
		}
	}
	if (to-from < 2 || cost < minCost) && (!routine || cost < minRoutineCost) {
		return gap, false
	}
	gap = check.Alike{Span: check.Span{From: from, To: to}, Patterns: make([]*check.Pattern, to-from)}
	var shapes []*shape
	for i := from; i < to; i++ {
		if s := l.rows[i].shape; s != nil {
			gap.Patterns[i-from] = &s.pattern
			if s.inGap == 0 {
				shapes = append(shapes, s)
			}
			s.inGap++
		}
	}
	gap.Listed = l.listed(shapes, to-from, bytes/3-noteBytes)
	for _, s := range shapes {
		s.inGap = 0
	}
	return gap, true
}

// listed chooses the patterns that a note spells out: a minority's and a failure's, whose counts
// matter, and then, while there is room, those that much of the gap has.
func (l *Log) listed(shapes []*shape, lines, room int) (patterns []*check.Pattern) {
	const maxCommon, maxMinorities, maxPattern = 3, 8, 300
	// A long pattern that earlier notes have given would cost more in each further note than the lines kept between them.
	const shortPattern, maxSpellings = 24, 3
	slices.SortStableFunc(shapes, func(a, b *shape) int { return b.inGap - a.inGap })
	common, minorities := 0, 0
	for _, s := range shapes {
		length := len(s.pattern.Text)
		fails := l.rows[s.rows[0]].signals&saysFailure != 0
		switch {
		case length > maxPattern, s.pattern.Text == notice.Wildcard, length > shortPattern && s.spelt >= maxSpellings && !s.minority:
			continue
		case s.minority && minorities < maxMinorities && length <= 3*room:
			minorities++
		case (s.inGap*4 >= lines || fails && s.inGap > maxMinority) && common < maxCommon && length <= room:
			common++
		default:
			continue
		}
		patterns = append(patterns, &s.pattern)
		room -= length
		s.spelt++
	}
	return patterns
}

// costOf measures a line in bytes, with each digit twice, as digits make more tokens. A rule or padding makes few.
func costOf(text string) int {
	const longRun = 8 // equal bytes
	cost, run := 1, 0
	for i := range len(text) {
		run++
		if i > 0 && text[i] != text[i-1] {
			run = 1
		}
		switch {
		case isDigit(text[i]):
			cost += 2
		case run <= longRun:
			cost++
		}
	}
	return cost
}
