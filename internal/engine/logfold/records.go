package logfold

import "slices"

// This file is for records of several lines, such as the steps of each job in a log.

const (
	// A record has at most this many lines.
	maxRecordLines = 40
	// A shape has a usual successor if at most one of its lines in this many has another.
	rareSuccessor = 10
)

// showRecordOf shows what names the record that a line is in. opening is the first line of its paragraph, or -1.
func (l *Log) showRecordOf(row, opening int) {
	if opening >= 0 && l.opensRecords(l.rows[opening].shape) {
		l.showAbove(opening, row, maxRecordLines)
	}
	r := &l.rows[row]
	isField := r.shape == nil && r.indent > 0 || r.shape != nil && !r.shape.named
	if isField {
		l.showNamesOfRecord(row)
	}
}

// opensRecords reports whether a shape's lines follow blank ones, as the first lines of paragraphs do. It goes by two samples.
func (l *Log) opensRecords(s *shape) bool {
	if s == nil || s.routine || len(s.rows) < minMajority {
		return false
	}
	return l.rows[s.rows[len(s.rows)/3]-1].blank && l.rows[s.rows[len(s.rows)*2/3]-1].blank
}

// showNamesOfRecord shows the lines above a field that could tell whose it is. The record reaches back to where a shape comes again.
func (l *Log) showNamesOfRecord(field int) {
	const minShapes = 3 // with fewer, the lines above are only a log's routine
	var shapes []*shape
	var names []int
	for at := field - 1; at >= max(0, field-maxRecordLines); at-- {
		s := l.rows[at].shape
		if s == nil || s.routine || slices.Contains(shapes, s) {
			break
		}
		shapes = append(shapes, s)
		if s.named && !l.isOfFrames(s) && l.isInItsPlace(at) {
			names = append(names, at)
		}
	}
	if len(shapes) < minShapes {
		return
	}
	for _, name := range names {
		l.showAbove(name, field, maxRecordLines)
	}
}

// isInItsPlace tells a record's line, which one other always follows, from those of tools that write side by side.
func (l *Log) isInItsPlace(row int) bool {
	s := l.rows[row].shape
	usual := l.usualSuccessor(s)
	return usual != nil && usual != s && len(usual.rows) < 2*len(s.rows) && len(s.rows) >= minMajority
}

// showIncompleteRecords shows the records that lack a line. They have no odd line to keep: what
// is odd is that a line is not followed by the one that follows it nearly everywhere else.
func (l *Log) showIncompleteRecords(s *shape) {
	if s.routine || s.isMeter || len(s.rows) < minMajority {
		return
	}
	usual := l.usualSuccessor(s)
	if usual == nil || usual == s || usual.routine || l.isOfFrames(usual) {
		return
	}
	var odd []int // indexes among the shape's rows
	others := 0
	for n, row := range s.rows {
		next := l.shapeAfter(row)
		if next == usual {
			continue
		}
		others++
		// An unfamiliar line, or a rare state of the usual one, is shown for its own sake.
		if next != nil && !next.isMinority() && !l.comesSoon(usual, row) {
			odd = append(odd, n)
		}
	}
	if others*rareSuccessor > len(s.rows) {
		return
	}
	for _, n := range odd[:min(len(odd), maxMinority)] {
		row := int(s.rows[n])
		from := max(0, row-maxRecordLines)
		if n > 0 {
			from = max(from, int(s.rows[n-1])+1)
		}
		for index := from; index <= l.rowAfter(s.rows[n]); index++ {
			l.rows[index].shown = true
		}
	}
}

// usualSuccessor gives the shape that follows two of three samples, or nil.
func (l *Log) usualSuccessor(s *shape) *shape {
	count := len(s.rows)
	early, middle, late := l.shapeAfter(s.rows[count/4]), l.shapeAfter(s.rows[count/2]), l.shapeAfter(s.rows[count*3/4])
	switch {
	case early == middle, early == late:
		return early
	case middle == late:
		return middle
	}
	return nil
}

// comesSoon reports whether a line of some shape is only late, because another has come in between.
func (l *Log) comesSoon(expected *shape, row int32) bool {
	return l.shapeAfter(int32(l.rowAfter(row))) == expected
}

// rowAfter gives the next line that is not blank, or else the last line.
func (l *Log) rowAfter(row int32) int {
	at := min(int(row)+1, len(l.rows)-1)
	for at < len(l.rows)-1 && l.rows[at].blank {
		at++
	}
	return at
}

// shapeAfter gives nil if the next line is unfamiliar, or if there is none.
func (l *Log) shapeAfter(row int32) *shape {
	if next := l.rowAfter(row); next > int(row) {
		return l.rows[next].shape
	}
	return nil
}
