package logfold

import (
	"slices"

	"everestagi.com/everest/internal/engine/figure"
)

// This file finds the rows that stand out in a shape's columns.

// A row stands out if at most one in this many is like it.
const rareRow = 10

// oddRows gives the rows with a rare name, a figure far from the rest, or two figures that differ though they are equal elsewhere.
func (l *Log) oddRows(s *shape) (odd []int32) {
	// addIfRare takes what findOdd gives for each of some candidates: the index of a row, and whether it is odd.
	addIfRare := func(candidates int, findOdd func(n int) (row int, isOdd bool)) {
		var found []int32
		for n := 0; n < candidates && len(found) <= maxMinority; n++ {
			if row, isOdd := findOdd(n); isOdd {
				found = append(found, s.rows[row])
			}
		}
		if len(found) <= maxMinority && len(found)*rareRow <= candidates {
			odd = append(odd, found...)
		}
	}
	var before figure.Series
	for _, c := range s.columns {
		if c.listsAll() {
			const rareName = 5 // times less often than the average one
			addIfRare(len(s.rows), func(n int) (int, bool) {
				return n, c.counts[l.keyOf(c.tally, s.rows[n])]*rareName*len(c.counts) <= len(s.rows)
			})
		}
		for _, series := range c.series {
			if series[0].IsTime || s.isMeter {
				continue
			}
			low, high := usualRange(len(series), func(n int) float64 { return series[n].Number })
			addIfRare(len(series), func(n int) (int, bool) { return series[n].Row, series[n].Number < low || series[n].Number > high })
			if len(before) == len(series) {
				addIfRare(len(series), func(n int) (int, bool) { return series[n].Row, series[n] != before[n] }) // "copied 401 of 431"
			}
			before = series
		}
	}
	return odd
}

// usualRange reaches several times as far as the middle four fifths of a sample are wide.
func usualRange(count int, number func(n int) float64) (low, high float64) {
	const maxSample, reach = 256, 5
	sample := make([]float64, min(count, maxSample))
	for n := range sample {
		sample[n] = number(n * count / len(sample))
	}
	slices.Sort(sample)
	low, high = sample[len(sample)/10], sample[len(sample)-1-len(sample)/10]
	return low - reach*(high-low), high + reach*(high-low)
}

// showExtremes shows, for each number and time in some of a shape's rows, the least, the greatest, and both sides of the largest jump
// and of each odd one. No jump of a meter is odd.
func (l *Log) showExtremes(s *shape, rows []int32) {
	columns := slices.Clone(s.columns)
	var all []figure.Series
	for at, c := range columns {
		if len(rows) < len(s.rows) {
			columns[at].series = l.seriesOf(rows, c.index)
		}
		all = append(all, columns[at].series...)
	}
	for _, series := range all {
		l.showGreatest(rows, series, 1, func(n int) float64 { return -series[n].Number })
		l.showGreatest(rows, series, 1, func(n int) float64 { return series[n].Number })
	}
	for _, series := range all {
		jumps := jumpsOf(series)
		if len(jumps) == 0 || slices.Max(jumps) == 0 {
			continue
		}
		l.showGreatest(rows, series, 2, func(n int) float64 { return jumps[n] })
		if s.isMeter {
			continue
		}
		for _, n := range oddJumps(jumps, series[0].IsTime) {
			l.showPoints(rows, series[n:n+2])
		}
	}
	if !s.isMeter {
		l.showExtremesByName(rows, columns)
	}
}

// showGreatest shows the run of so many points that has the greatest size. Of equal ones it takes that which is most in sight already.
// The last row counts as in sight, since it is mostly the greatest of some other column.
func (l *Log) showGreatest(rows []int32, series figure.Series, points int, size func(start int) float64) {
	inSight := func(start int) (count int) {
		for _, point := range series[start : start+points] {
			if l.rows[rows[point.Row]].shown || point.Row == len(rows)-1 {
				count++
			}
		}
		return count
	}
	best := 0
	for n := 1; n+points <= len(series); n++ {
		if size(n) > size(best) || size(n) == size(best) && inSight(n) > inSight(best) {
			best = n
		}
	}
	l.showPoints(rows, series[best:best+points])
}

func (l *Log) showPoints(rows []int32, points []figure.Point) {
	for _, point := range points {
		l.show(int(rows[point.Row]))
	}
}

func jumpsOf(series figure.Series) []float64 {
	jumps := make([]float64, len(series)-1)
	for n := range jumps {
		jumps[n] = figure.Jump(series[n].Value, series[n+1].Value)
	}
	return jumps
}

// oddJumps finds the few that are far from the usual: a second silence, a second restart, a counter that misses a beat.
func oddJumps(jumps []float64, areTimes bool) (odd []int) {
	const (
		rounding = 0.01 // of a jump
		order    = 10   // the oddest is at most this many times as odd as any other
	)
	low, high := usualRange(len(jumps), func(n int) float64 { return jumps[n] })
	low *= 1 - rounding
	high *= 1 + rounding
	if areTimes && high == 0 {
		high = 1 // a clock without fractions stands still in a busy log, and its ticks are no news
	}
	oddness := func(jump float64) float64 { return max(low-jump, jump-high) }
	oddest := max(oddness(slices.Min(jumps)), oddness(slices.Max(jumps)))
	for n, jump := range jumps {
		if oddness(jump) > 0 && oddness(jump)*order >= oddest {
			odd = append(odd, n)
		}
	}
	if len(odd) > maxOdd {
		return nil
	}
	return odd
}
