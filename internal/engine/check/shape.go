package check

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"everestagi.com/everest/internal/engine/figure"
	"everestagi.com/everest/internal/engine/notice"
)

// A Shape is the Pattern of lines that are equal but for some columns. Its note accounts for every column of the lines that are left out:
// it lists their words with counts, and has a wildcard only for a number or an id. Of each number or time under a wildcard,
// the rows with the least and the greatest value, and those on both sides of the largest jump, must be in sight.
type Shape struct {
	// Rows are the indexes of all its lines, in order. The first stays in sight, and each other one does or is in a gap of this shape.
	Rows []int32
	// Columns are the places in which they differ. Each has a cell for each row.
	Columns [][]Cell

	name string  // by which gaps call it, once its note has been written
	left []int32 // the rows that no gap has covered yet, and that are not in sight
}

// A Cell is the bytes From:To of a line.
type Cell struct {
	From, To uint16
	// Whole has it listed as it is, numbers and all.
	Whole bool
}

// MinFixedLetters is how much text all the lines of a pattern must have in common.
const MinFixedLetters = 3

func (p *Shape) covers(s *Sheet, index int) (name string, err error) {
	if p.name == "" {
		if err := p.define(s, index); err != nil {
			return "", err
		}
	}
	if len(p.left) == 0 || int(p.left[0]) != index {
		return "", errors.New("its shape does not account for it")
	}
	p.left = p.left[1:]
	return p.name, nil
}

// define writes the shape's note, before its first gap.
func (p *Shape) define(s *Sheet, firstHidden int) error {
	fixed, err := p.fixedTexts(s)
	if err != nil {
		return err
	}
	for _, row := range p.Rows {
		if s.replaced[row] {
			p.left = append(p.left, row)
		}
	}
	if !s.inSightBefore(int(p.Rows[0]), firstHidden) {
		return errors.New("no line of its shape is in sight above it")
	}
	values := make([][]notice.Tally, len(p.Columns))
	for n, column := range p.Columns {
		values[n] = p.tally(s, column)
		if !p.showsExtremes(s, column) {
			return errors.New("the least, the greatest or the largest jump of a column is out of sight")
		}
	}
	if len(p.Columns) > 0 && !hasFixedText(fixed, values) {
		return errors.New("its pattern has no fixed text")
	}
	s.shapes = append(s.shapes, p)
	p.name = notice.ShapeName(len(s.shapes))
	if len(s.shapes) == 1 {
		s.emit(noteFor(s.lines[firstHidden:][:1], notice.Shapes))
	}
	s.emit(noteFor(s.lines[firstHidden:][:1], notice.Shape(p.name, len(p.left), fixed, values)))
	return nil
}

// fixedTexts gives what stands before, between and after the columns, once it has seen that all the rows agree on it.
func (p *Shape) fixedTexts(s *Sheet) (fixed []string, err error) {
	for n, row := range p.Rows {
		if int(row) >= len(s.lines) || row < 0 || n > 0 && row <= p.Rows[n-1] {
			return nil, errors.New("a shape's rows are out of order")
		}
		text := strings.TrimRight(s.lines[row].text, " \t")
		done := len(text) - len(strings.TrimLeft(text, " \t"))
		for at := range len(p.Columns) + 1 {
			from, to := len(text), len(text)
			if at < len(p.Columns) && n < len(p.Columns[at]) {
				from, to = int(p.Columns[at][n].From), int(p.Columns[at][n].To)
			}
			if from < done || to > len(text) || at < len(p.Columns) && to <= from {
				return nil, errors.New("a column lies outside its line")
			}
			if n == 0 {
				fixed = append(fixed, text[done:from])
			} else if between := text[done:from]; between != fixed[at] && notice.Collapse(between) != notice.Collapse(fixed[at]) {
				return nil, fmt.Errorf("line %d has other words than its shape", s.lines[row].first)
			}
			done = to
		}
	}
	return fixed, nil
}

// hasFixedText also counts what all of a column's values have around their numbers.
func hasFixedText(fixed []string, columns [][]notice.Tally) bool {
	text := strings.Join(fixed, "")
	for _, values := range columns {
		if len(values) == 1 {
			text += values[0].Text
		}
	}
	letters := 0
	for _, r := range text {
		if unicode.IsLetter(r) {
			letters++
		}
	}
	return letters >= MinFixedLetters
}

func (p *Shape) value(s *Sheet, column []Cell, n int) string {
	return s.lines[p.Rows[n]].text[column[n].From:column[n].To]
}

// tally counts a column's values, or their forms, in the rows that are left out.
func (p *Shape) tally(s *Sheet, column []Cell) (tallies []notice.Tally) {
	places := map[string]int{}
	var key []byte
	for n, row := range p.Rows {
		if !s.replaced[row] {
			continue
		}
		if value := p.value(s, column, n); column[n].Whole {
			key = append(key[:0], value...)
		} else {
			key = figure.AppendForm(key[:0], value)
		}
		place, seen := places[string(key)]
		if !seen {
			place = len(tallies)
			tallies = append(tallies, notice.Tally{Text: string(key)})
			places[tallies[place].Text] = place
		}
		tallies[place].Lines++
	}
	return tallies
}

// showsExtremes holds at once for a column whose note lists every value.
func (p *Shape) showsExtremes(s *Sheet, column []Cell) bool {
	if !slices.ContainsFunc(column, func(cell Cell) bool { return !cell.Whole }) {
		return true
	}
	isInSight := func(point figure.Point) bool { return !s.replaced[p.Rows[point.Row]] }
	for _, series := range figure.SeriesOf(len(p.Rows), func(n int) string { return p.value(s, column, n) }) {
		all := extremes{least: math.Inf(1), greatest: math.Inf(-1)}
		inSight := all
		for n, point := range series {
			before := series[max(0, n-1)]
			jump := figure.Jump(before.Value, point.Value)
			all.add(point.Number, jump)
			switch {
			case isInSight(point) && isInSight(before):
				inSight.add(point.Number, jump)
			case isInSight(point):
				inSight.add(point.Number, 0)
			}
		}
		if all != inSight {
			return false
		}
	}
	return true
}

type extremes struct{ least, greatest, jump float64 }

func (e *extremes) add(number, jump float64) {
	*e = extremes{min(e.least, number), max(e.greatest, number), max(e.jump, jump)}
}
