package logfold

import (
	"math"

	"everestagi.com/everest/internal/engine/figure"
)

// This file is for figures that go by name: three hosts of twelve are slow, or one falls silent.
// A list of the names beside the extremes of the figure would not say which.

// showExtremesByName shows each name's least or greatest, of each figure that is tied to the names. A row's place is such a figure too.
func (l *Log) showExtremesByName(rows []int32, columns []column) {
	// A line may have hundreds of columns, and the work must stay linear.
	const maxColumnsOfNames = 4
	var figures []figure.Series
	tried := 0
	for at, names := range columns {
		if !names.listsAll() || len(names.counts)*2*rareRow > len(rows) || tried == maxColumnsOfNames {
			continue
		}
		tried++
		figures = append(figures[:0], placesOf(len(rows)))
		for other, c := range columns {
			if other != at {
				figures = append(figures, c.series...)
			}
		}
		nameOf := l.numberNames(rows, names)
		for _, series := range figures {
			for _, sign := range [...]float64{1, -1} {
				l.showPoints(rows, tiedExtremes(series, sign, nameOf, len(names.counts)))
			}
		}
	}
}

func placesOf(rows int) figure.Series {
	places := make(figure.Series, rows)
	for row := range places {
		places[row] = figure.Point{Value: figure.Value{Number: float64(row)}, Row: row}
	}
	return places
}

// numberNames gives each row its name's number, from 0.
func (l *Log) numberNames(rows []int32, names column) (nameOf []int) {
	numbers := map[uint32]int{}
	nameOf = make([]int, len(rows))
	for n, row := range rows {
		key := l.keyOf(names.tally, row)
		number, seen := numbers[key]
		if !seen {
			number = len(numbers)
			numbers[key] = number
		}
		nameOf[n] = number
	}
	return nameOf
}

// tiedExtremes gives each name's greatest point, or its least for a sign of -1, if chance does not explain how far one name's falls short.
func tiedExtremes(series figure.Series, sign float64, nameOf []int, names int) (extremes []figure.Point) {
	const chance = 1e-3
	greatest := make([]figure.Point, names)
	counts := make([]int, names)
	for _, point := range series {
		name := nameOf[point.Row]
		if counts[name] == 0 || sign*point.Number > sign*greatest[name].Number {
			greatest[name] = point
		}
		counts[name]++
	}
	lowest := -1
	for name, point := range greatest {
		if counts[name] > 0 {
			extremes = append(extremes, point)
		}
		if counts[name] >= minRepeats && (lowest < 0 || sign*point.Number < sign*greatest[lowest].Number) {
			lowest = name
		}
	}
	if lowest < 0 {
		return nil
	}
	asLow := 0
	for _, point := range series {
		if sign*point.Number <= sign*greatest[lowest].Number {
			asLow++
		}
	}
	share := float64(asLow) / float64(len(series))
	if math.Pow(share, float64(counts[lowest]))*float64(names) > chance {
		return nil
	}
	return extremes
}
