package logfold

import "slices"

// This file finds the lines that stand out in a column of figures, where nearly every value differs and so none is a state.

const (
	// A figure stands out if at most one line in this many has its like.
	rareFigure = 10
	// A column with more endings than this holds ids, not measures.
	maxUnits = 8
)

// A magnitude is a figure's order of size. From zero on, it counts the digits before the point.
type magnitude int

const (
	notNumber magnitude = iota
	negative
	zero
	magnitudes = 24 // how many are told apart
)

// wholeRatio stands for the unit of "431/431", and so tells it from "401/431".
const wholeRatio = "whole"

// readFigure gives a value's magnitude, and the unit after its first number, such as the "ms" of "12.5ms".
func readFigure(value string) (size magnitude, unit string) {
	end := 0
	for end < len(value) && isDigit(value[end]) {
		end++
	}
	switch {
	case value == "0":
		return zero, ""
	case end == 0 && len(value) > 1 && value[0] == '-' && isDigit(value[1]):
		return negative, ""
	case end == 0:
		return notNumber, ""
	}
	size = min(zero+magnitude(end), magnitudes-1)
	if end < len(value) && value[end] == '/' && value[end+1:] == value[:end] {
		return size, wholeRatio
	}
	for end < len(value) && (isDigit(value[end]) || value[end] == '.') {
		end++
	}
	start := end
	for end < len(value) && !isDigit(value[end]) {
		end++
	}
	return size, value[start:end]
}

// holdsFigures goes by three of a column's values.
func (l *Log) holdsFigures(rows []int32, index int) bool {
	const maxUnit = 3 // bytes, as in "µs" and "GiB"
	figures := 0
	for _, row := range []int32{rows[0], rows[len(rows)/2], rows[len(rows)-1]} {
		f := l.fieldAt(row, index)
		value := l.valueAt(row, index)
		size, unit := readFigure(value)
		// An id in hexadecimal starts with any number of digits too.
		isMeasure := f.class&letters == 0 || l.holdsTime(row, index) || len(unit) <= maxUnit && value[len(value)-len(unit):] == unit
		if size != notNumber && f.class&clock == 0 && isMeasure {
			figures++
		}
	}
	return figures >= 2
}

type unitCount struct {
	unit  string
	count int
}

// oddRows finds the lines that stand out in a free column of figures: by a word such as "nan", a minus
// sign, a zero among large values, a size a hundred times the usual, or another unit, as seconds among milliseconds.
func (l *Log) oddRows(rows []int32, index int) (odd []int32) {
	if !l.holdsFigures(rows, index) {
		return nil
	}
	var sizes [magnitudes]int
	var units []unitCount
	for _, row := range rows {
		size, unit := readFigure(l.valueAt(row, index))
		sizes[size]++
		if size > zero && len(units) <= maxUnits {
			units = withUnitCounted(units, unit)
		}
	}
	isRare := func(count int) bool { return count > 0 && count*rareFigure <= len(rows) }
	usual := magnitude(slices.Index(sizes[:], slices.Max(sizes[:])))
	var isOddSize [magnitudes]bool
	for size := range magnitude(magnitudes) {
		standsOut := size < zero || size == zero && usual > zero+2 || size >= max(usual, zero+1)+2
		isOddSize[size] = standsOut && isRare(sizes[size])
	}
	var oddUnits []string
	for _, counted := range units {
		if isRare(counted.count) && len(units) <= maxUnits {
			oddUnits = append(oddUnits, counted.unit)
		}
	}
	if len(oddUnits) == 0 && !slices.Contains(isOddSize[:], true) {
		return nil
	}
	// Each way of standing out has its own allowance, so that many fast requests do not crowd out a slow one.
	var shownOfSize [magnitudes]int
	shownOfUnit := make([]int, len(oddUnits))
	for _, row := range rows {
		size, unit := readFigure(l.valueAt(row, index))
		var shown *int
		if at := slices.Index(oddUnits, unit); at >= 0 && size > zero {
			shown = &shownOfUnit[at]
		} else if isOddSize[size] {
			shown = &shownOfSize[size]
		}
		if shown != nil && *shown < maxMinority {
			*shown++
			odd = append(odd, row)
		}
	}
	return odd
}

// unequalRows finds the few lines in which two columns differ that are equal elsewhere, as in "copied 401 of 431".
func (l *Log) unequalRows(rows []int32, first, second int) (unequal []int32) {
	for _, row := range rows {
		if l.fieldAt(row, first).hash == l.fieldAt(row, second).hash {
			continue
		}
		unequal = append(unequal, row)
		if len(unequal)*rareFigure > len(rows) {
			return nil
		}
	}
	return unequal[:min(len(unequal), maxMinority)]
}

func withUnitCounted(units []unitCount, unit string) []unitCount {
	for i := range units {
		if units[i].unit == unit {
			units[i].count++
			return units
		}
	}
	return append(units, unitCount{unit, 1})
}
