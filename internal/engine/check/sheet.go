// Package check is the checker. The engine's passes only propose edits; a Sheet carries one out
// when it has proved that the edit accounts for every line that it replaces:
//
//   - a Reform can be undone, or drops only what its rule declares;
//   - a Pointer expands to the same text;
//   - a gap's note holds for every line in it, and it covers no line that must be kept.
//
// Nothing outside this package can change a line's text, and no proof calls a pass's code.
// An error names the rule and the line's number, never its text.
package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"everestagi.com/everest/internal/engine/notice"
)

// A Role says what a line is, and so which edits may touch it.
type Role uint8

// The roles.
const (
	Plain      Role = iota
	Wrapping        // the agent's, around a tool's output
	Source          // part of a file that the agent may edit
	Hit             // printed by a search
	Diff            // part of a diff in any format
	JSON            // part of a JSON document that a command printed
	Diagnostic      // a compiler's or a linter's message, or the source that it quotes
	Note            // Everest's own
	Roles           // how many there are
)

// A Line is one line of what will be sent, without its "\n".
type Line struct {
	text        string
	first, last int32
	number      int32
	// Role is set by the survey of a section, before the passes that depend on it.
	Role     Role
	mustKeep bool
	// truncated is set if the line holds the agent's mark of a truncation.
	truncated   bool
	exact       bool
	overwritten bool
	// sealed is set once a note counts or heads the line. Only a pointer, which expands to the same text, may then replace it.
	sealed bool
}

// Text is the line as it now stands.
func (l *Line) Text() string { return l.text }

// Number is the line's number in its file, where the tool gave one and a Renumber has taken it off. Else it is 0.
func (l *Line) Number() int { return int(l.number) }

// Origin gives the lines of the original that the line comes from.
func (l *Line) Origin() notice.Range { return notice.Range{First: int(l.first), Last: int(l.last)} }

// Sealed reports whether a note speaks of the line as it now stands, so that no reform or gap may touch it.
func (l *Line) Sealed() bool { return l.sealed }

// Keep forbids any gap or pointer to cover the line.
func (l *Line) Keep() { l.mustKeep = true }

// KeepTruncation is Keep for a line with the agent's mark of a truncation in it. A Clip that spares the mark may still shorten it.
func (l *Line) KeepTruncation() { l.truncated = true }

// IsTruncated reports whether KeepTruncation has been called.
func (l *Line) IsTruncated() bool { return l.truncated }

// MustKeep reports whether Keep or KeepTruncation has been called.
func (l *Line) MustKeep() bool { return l.mustKeep || l.truncated }

// MayClip reports whether parts of the line may go.
func (l *Line) MayClip() bool { return !l.mustKeep }

// KeepCodes forbids taking colour codes or a CR off the line, since they tell it from another.
func (l *Line) KeepCodes() { l.exact = true }

// KeepsCodes reports whether KeepCodes has been called.
func (l *Line) KeepsCodes() bool { return l.exact }

// Overwritten reports whether a bare CR ended the line, so that a terminal would have written over it.
func (l *Line) Overwritten() bool { return l.overwritten }

func (l *Line) with(text string) Line {
	changed := *l
	changed.text = text
	return changed
}

// noteFor makes a line of Everest's that stands for, or beside, some lines.
func noteFor(lines []Line, text string) Line {
	return Line{text: text, first: lines[0].first, last: lines[len(lines)-1].last, Role: Note}
}

// A Span is the lines From:To of a sheet. Every edit has one.
type Span struct{ From, To int }

// Lines gives the span itself.
func (s Span) Lines() Span { return s }

// An Edit is a proposal to replace some lines.
type Edit interface {
	Lines() Span
	// prove emits the lines that take the place of before, or says why it cannot.
	prove(s *Sheet, before []Line) error
}

// A Sheet is one section of a result on its way through the passes.
type Sheet struct {
	lines []Line
	bytes int // of the original
	// OfFile is set if the lines have a file's own numbers, which a gap must then go by.
	OfFile bool
	// Facts are what the edits so far amount to.
	Facts Facts

	// For the batch of edits that is being applied:
	out      []Line
	replaced []bool
	shapes   []*Shape // whose notes have been written
}

// Facts are what a caller must know of the edits that a sheet has accepted.
type Facts struct {
	// Hides is set if a gap was made, so that the result must name its original.
	Hides bool
	// Missing are the original's lines that were left out, wholly or in part, or pointed at.
	Missing []notice.Range
	// Numbered are the runs of a file's lines whose numbers became marks.
	Numbered []notice.Range
	// Targets are the earlier results that pointers need.
	Targets []int
}

// NewSheet splits a text whose first line has a number in the original.
func NewSheet(text string, firstLine int) *Sheet {
	bytes := len(text)
	text = strings.TrimSuffix(text, "\n")
	lines := make([]Line, strings.Count(text, "\n")+1)
	for i := range lines {
		line := &lines[i]
		line.first = int32(firstLine + i)
		line.last = line.first
		line.text = text
		if end := strings.IndexByte(text, '\n'); end >= 0 {
			line.text = text[:end]
			text = text[end+1:]
		}
	}
	return &Sheet{lines: lines, bytes: bytes}
}

// Lines gives the lines as they now stand. They are good until the next Apply.
func (s *Sheet) Lines() []Line { return s.lines }

// Apply proves and carries out edits, which are in order and do not overlap. After an error the sheet is of no use.
func (s *Sheet) Apply(edits []Edit) error {
	if len(edits) == 0 {
		return nil
	}
	s.replaced = make([]bool, len(s.lines))
	done := 0
	size := len(s.lines)
	for _, edit := range edits {
		span := edit.Lines()
		if span.From < done || span.To <= span.From || span.To > len(s.lines) {
			return errors.New("edits overlap, or lie outside the text")
		}
		_, points := edit.(Pointer)
		for i := span.From; i < span.To; i++ {
			if s.lines[i].sealed && !points {
				return fmt.Errorf("an edit would make a note on line %d untrue", s.lines[i].first)
			}
			s.replaced[i] = true
		}
		size += expectedLines(edit) - (span.To - span.From)
		done = span.To
	}
	s.out = make([]Line, 0, size)
	done = 0
	for _, edit := range edits {
		span := edit.Lines()
		s.emit(s.lines[done:span.From]...)
		if err := edit.prove(s, s.lines[span.From:span.To]); err != nil {
			return fmt.Errorf("from line %d: %w", s.lines[span.From].first, err)
		}
		done = span.To
	}
	if slices.ContainsFunc(s.shapes, func(shape *Shape) bool { return len(shape.left) > 0 }) {
		return errors.New("a shape's note counts a line that is in none of its gaps")
	}
	s.emit(s.lines[done:]...)
	s.lines = s.out
	s.out = nil
	return nil
}

func expectedLines(edit Edit) int {
	switch edit := edit.(type) {
	case Reform:
		return len(edit.After) + 1
	case Table:
		return len(edit.Rows) + 1
	}
	return 1
}

func (s *Sheet) emit(lines ...Line) { s.out = append(s.out, lines...) }

// seal marks the lines that have been emitted from an index on.
func (s *Sheet) seal(from int) {
	for i := from; i < len(s.out); i++ {
		s.out[i].sealed = true
	}
}

// inSightBefore reports whether a line stays in sight, and stands before another.
func (s *Sheet) inSightBefore(index, other int) bool {
	return index >= 0 && index < other && !s.replaced[index]
}

// mayTakeAway is the one place that enforces what must be kept. Every gap and pointer passes through it.
func (s *Sheet) mayTakeAway(lines []Line, roles ...Role) error {
	for i := range lines {
		if lines[i].MustKeep() {
			return fmt.Errorf("line %d must be kept", lines[i].first)
		}
	}
	if err := haveRoles(lines, roles...); err != nil {
		return err
	}
	s.Facts.Missing = append(s.Facts.Missing, rangeOf(lines))
	return nil
}

func haveRoles(lines []Line, roles ...Role) error {
	for i := range lines {
		if !slices.Contains(roles, lines[i].Role) {
			return fmt.Errorf("line %d is not of a kind that this edit may touch", lines[i].first)
		}
	}
	return nil
}

func rangeOf(lines []Line) notice.Range {
	return notice.Range{First: int(lines[0].first), Last: int(lines[len(lines)-1].last)}
}

func isBlank(text string) bool { return trimBlanks(text) == "" }

func trimBlanks(text string) string {
	for text != "" && isSpace(text[0]) {
		text = text[1:]
	}
	for text != "" && isSpace(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// cutNumber reads the decimal number that a text starts with. One with a leading zero is no line number.
func cutNumber(text string) (number int, rest string, ok bool) {
	const maxDigits = 8
	digits := 0
	for digits < len(text) && digits < maxDigits && isDigit(text[digits]) {
		number = number*10 + int(text[digits]-'0')
		digits++
	}
	return number, text[digits:], digits > 0 && text[0] != '0'
}
