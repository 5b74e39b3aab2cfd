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
	addIfRare := func(isOdd func(n int) bool) {
		var found []int32
		for n := 0; n < len(s.rows) && len(found) <= maxMinority; n++ {
			if isOdd(n) {
				found = append(found, s.rows[n])
			}
		}
		if len(found) <= maxMinority && len(found)*rareRow <= len(s.rows) {
			odd = append(odd, found...)
		}
	}
	var before []figure.Value
	for _, c := range s.columns {
		if c.minListed == 1 {
			const rareName = 5 // times less often than the average one
			addIfRare(func(n int) bool { return c.counts[l.keyOf(c.tally, s.rows[n])]*rareName*len(c.counts) <= len(s.rows) })
		}
		if c.values == nil || c.values[0].IsTime || s.isMeter {
			continue
		}
		low, high := usualRange(len(c.values), func(n int) float64 { return c.values[n].Number })
		addIfRare(func(n int) bool { return c.values[n].Number < low || c.values[n].Number > high })
		if before != nil {
			addIfRare(func(n int) bool { return c.values[n] != before[n] }) // "copied 401 of 431"
		}
		before = c.values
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

// showExtremes shows, for each column of figures or times, the least, the greatest and both sides of the largest jump.
// It looks only at the rows that no other pass has taken.
func (l *Log) showExtremes(s *shape, taken []bool) {
	for _, c := range s.columns {
		least, greatest, before := -1, -1, -1
		var jump [2]int
		largest := 0.0
		for n, value := range c.values {
			if taken[s.rows[n]] {
				continue
			}
			if before < 0 {
				least, greatest, before, jump = n, n, n, [2]int{n, n}
			}
			if value.Number < c.values[least].Number {
				least = n
			}
			if value.Number > c.values[greatest].Number {
				greatest = n
			}
			if size := figure.Jump(c.values[before], value); size > largest {
				largest, jump = size, [2]int{before, n}
			}
			before = n
		}
		if before >= 0 {
			for _, n := range [...]int{least, greatest, jump[0], jump[1]} {
				l.show(int(s.rows[n]))
			}
		}
	}
}
