package logfold

import (
	"cmp"
	"slices"
	"strings"

	"everestagi.com/everest/internal/engine/figure"
)

// This file reads a shape's columns. Nothing tells "1/12" the port from "1/12" the share, so a column counts as both:
// its values are listed if they are few, and the extremes of every number in them stay in sight.

// A column is one place in which a shape's lines differ.
type column struct {
	tally
	series []figure.Series
	// isMeasure is set if each value opens with a number or a time.
	isMeasure bool
	isNames   bool
	// minListed is how often a value must come for the note to give it whole. Of any other, the note gives the form.
	minListed int
}

func (c column) lists(f field) bool { return c.counts[f.hash] >= c.minListed }

func (c column) listsAll() bool { return c.minListed == 1 }

func (c column) isTime() bool {
	return slices.ContainsFunc(c.series, func(series figure.Series) bool { return series[0].IsTime })
}

// isClock is true of times that run forward. An address such as "11:00:13" comes round again.
func (c column) isClock() bool {
	byNumber := func(a, b figure.Point) int { return cmp.Compare(a.Number, b.Number) }
	goesBack := func(series figure.Series) bool { return series[0].IsTime && !slices.IsSortedFunc(series, byNumber) }
	return c.isTime() && !slices.ContainsFunc(c.series, goesBack)
}

func (l *Log) readColumn(rows []int32, index int) column {
	// Numbers and ids are listed if there are few, as of a switch's ports, or some more and they repeat or are addresses.
	const fewNumbers, maxNumbers, repeats = 16, 64, 3
	// Among too many to list, one that has this share of the rows is still news.
	const oneIn = 10
	c := column{tally: tally{index: index}, series: l.seriesOf(rows, index), minListed: len(rows) + 1}
	c.isMeasure = !slices.ContainsFunc(rows, func(row int32) bool { return !figure.IsMeasure(l.valueAt(row, index)) })
	f := l.fieldAt(rows[0], index)
	if c.isClock() || f.class == joiners {
		return c
	}
	c.tally = l.tally(rows, index, false)
	distinct := len(c.counts)
	c.isNames = !c.isMeasure && f.form != formOfID
	isAddress := !c.isMeasure && strings.Contains(l.valueAt(rows[0], index), ".")
	isListed := distinct <= fewNumbers || distinct <= maxNumbers && (distinct*repeats <= len(rows) || isAddress)
	if isListed || c.isNames && (distinct <= maxNames || distinct*2 <= len(rows)) {
		c.minListed = 1
	} else {
		c.minListed = max(minRepeats, len(rows)/oneIn)
	}
	return c
}

func (l *Log) seriesOf(rows []int32, index int) []figure.Series {
	return figure.SeriesOf(len(rows), func(n int) string { return l.valueAt(rows[n], index) })
}
