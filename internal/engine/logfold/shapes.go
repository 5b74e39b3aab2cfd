package logfold

import (
	"slices"
	"strings"
	"unicode"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/figure"
	"everestagi.com/everest/internal/engine/syntax"
)

// This file parts the lines of one skeleton into shapes. The lines of a shape have the same wording, but for one column of names.
// So a list of those names says all that the lines say, but for their numbers and their order.

const (
	// A column with no more words than this holds a state, such as "up" or "down". Each state gets a shape of its own.
	maxStates = 4
	maxCodes  = 8 // the same, for codes such as 404 and 0/1
	// No chain of splits is longer than this, which keeps the work linear.
	maxSplits = 24
)

// A tally counts the rows that have each value in a column.
type tally struct {
	index int // of the column's field
	// byForm is set if values that differ only in their numbers and ids count as one.
	byForm bool
	counts map[uint32]int
}

func (l *Log) keyOf(t tally, row int32) uint32 {
	if t.byForm {
		return l.fieldAt(row, t.index).form
	}
	return l.fieldAt(row, t.index).hash
}

func (l *Log) tally(rows []int32, index int, byForm bool) tally {
	t := tally{index: index, byForm: byForm, counts: map[uint32]int{}}
	for _, row := range rows {
		t.counts[l.keyOf(t, row)]++
	}
	return t
}

// divide finds the shapes among some lines of one skeleton.
func (l *Log) divide(rows []int32, splits int) {
	if len(rows) < minRepeats || splits > maxSplits {
		return
	}
	varying, wordings := l.compare(rows)
	saysNews := func(row int32) bool {
		return slices.ContainsFunc(wordings, func(t tally) bool { return t.counts[l.keyOf(t, row)] == 1 })
	}
	if slices.ContainsFunc(rows, saysNews) {
		l.divide(slices.DeleteFunc(rows, saysNews), splits+1)
		return
	}
	if len(wordings) == 0 {
		l.addShape(rows, varying)
		return
	}
	state := slices.MinFunc(wordings, func(a, b tally) int { return len(a.counts) - len(b.counts) })
	// Figures of two units cannot be compared, so a unit is a state too.
	isFigure := func(row int32) bool { return isDigit(l.valueAt(row, state.index)[0]) }
	isWord := func(row int32) bool { return l.fieldAt(row, state.index).class&digits == 0 }
	areNames := len(state.counts) > maxStates || !slices.ContainsFunc(rows, isWord)
	if len(wordings) == 1 && areNames && !slices.ContainsFunc(rows, isFigure) {
		l.addShape(rows, varying)
		return
	}
	var keys []uint32
	parts := map[uint32][]int32{}
	for _, row := range rows {
		key := l.keyOf(state, row)
		if parts[key] == nil {
			keys = append(keys, key)
			parts[key] = make([]int32, 0, state.counts[key])
		}
		parts[key] = append(parts[key], row)
	}
	for _, key := range keys {
		l.divide(parts[key], splits+1)
	}
}

// compare gives the columns that differ, and a tally of each that differs in its words or its codes.
func (l *Log) compare(rows []int32) (varying []int, wordings []tally) {
	first := l.fieldsOf(rows[0])
	differs, differsInForm := make([]bool, len(first)), make([]bool, len(first))
	for _, row := range rows {
		for index, f := range l.fieldsOf(row) {
			if f.hash != first[index].hash {
				differs[index] = true
				differsInForm[index] = differsInForm[index] || f.form != first[index].form
			}
		}
	}
	for index := range first {
		if !differs[index] {
			continue
		}
		varying = append(varying, index)
		isNoCode := func(row int32) bool { return !isCode(l.valueAt(row, index)) }
		if differsInForm[index] {
			wordings = append(wordings, l.tally(rows, index, true))
		} else if !slices.ContainsFunc(rows, isNoCode) {
			if codes := l.tally(rows, index, false); len(codes.counts) <= min(maxCodes, len(rows)/minRepeats) {
				wordings = append(wordings, codes)
			}
		}
	}
	return varying, wordings
}

func isCode(value string) bool {
	return len(value) == 3 && isDigit(value[0]) && (isDigit(value[1]) || value[1] == '/') && isDigit(value[2])
}

// addShape takes lines that nothing parts any further, and the columns in which they differ.
func (l *Log) addShape(rows []int32, varying []int) {
	first, middle := rows[0], rows[len(rows)/2]
	s := &shape{rows: rows, named: len(l.fieldsOf(first)) > maxRecordFields}
	hasFigures, hasNames, hasBar := false, false, syntax.DrawsBar(l.textOf(middle))
	for _, index := range varying {
		c := l.readColumn(rows, index)
		s.columns = append(s.columns, c)
		hasFigures = hasFigures || c.isMeasure && !c.isTime()
		hasNames = hasNames || c.isNames
		hasBar = hasBar || l.fieldAt(middle, index).class == joiners
	}
	_, isStamped := stampOf(l.textOf(first), l.fieldsOf(first))
	s.named = s.named || hasNames || isStamped
	s.isMeter = hasBar || l.lines[middle].Overwritten() && !hasNames
	// Each row of a table ties its own figures to its own name, so its extremes cannot stand for the rest.
	isTable := hasFigures && !isStamped && !s.isMeter && !l.polls && (l.isTabular(first) || l.isTabular(middle))
	s.folds = len(varying) == 0 || !isTable && l.fixedLetters(s) >= check.MinFixedLetters
	l.register(s)
	for _, row := range l.oddRows(s) {
		l.show(int(row))
		if l.isProminent(len(rows)) {
			l.lines[row].Keep()
		}
	}
}

func (l *Log) isTabular(row int32) bool {
	text := l.textOf(row)
	return l.rows[row].aligned || strings.Count(text, ",") > strings.Count(text, " ")+1
}

// fixedLetters counts the letters that a shape's note will have outside its lists.
func (l *Log) fixedLetters(s *shape) (letters int) {
	first := s.rows[0]
	for index, f := range l.fieldsOf(first) {
		text := l.valueAt(first, index)
		if at := slices.IndexFunc(s.columns, func(c column) bool { return c.index == index }); at >= 0 {
			needsList := func(row int32) bool {
				return l.fieldAt(row, index).form != f.form || s.columns[at].lists(l.fieldAt(row, index))
			}
			if slices.ContainsFunc(s.rows, needsList) {
				continue
			}
			text = string(figure.AppendForm(nil, text))
		}
		for _, r := range text {
			if unicode.IsLetter(r) {
				letters++
			}
		}
		if letters >= check.MinFixedLetters {
			break
		}
	}
	return letters
}

// patternOf describes some of a shape's rows to the checker.
func (l *Log) patternOf(s *shape, rows []int32) *check.Shape {
	pattern := &check.Shape{Rows: rows}
	for _, c := range s.columns {
		cells := make([]check.Cell, len(rows))
		for n, row := range rows {
			f, indent := l.fieldAt(row, c.index), l.rows[row].indent
			cells[n] = check.Cell{From: indent + f.start, To: indent + f.end, Whole: c.lists(f)}
		}
		pattern.Columns = append(pattern.Columns, cells)
	}
	return pattern
}
