package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"everestagi.com/everest/internal/engine/notice"
)

// A Pattern is the form that several lines share. See notice.Wildcard.
type Pattern struct {
	Text string
	// Example is the index of a line that fits it, and stays in sight above any gap that uses it.
	Example int

	// Set by the first proof that uses it.
	segments []string
}

// Alike is a gap whose lines are blank, or fit the pattern of a line that is in sight above.
type Alike struct {
	Span
	// Patterns has one for each line, and nil for a blank one.
	Patterns []*Pattern
	// Listed are those that the note spells out, with their counts.
	Listed []*Pattern
}

func (a Alike) prove(s *Sheet, before []Line) error {
	if len(a.Patterns) != len(before) {
		return errors.New("a gap does not account for each of its lines")
	}
	tallies := make([]notice.Tally, len(a.Listed))
	others := 0
	for i, pattern := range a.Patterns {
		if pattern == nil && isBlank(before[i].text) {
			continue
		}
		if pattern == nil || !pattern.isShown(s, a.From) || !pattern.fits(before[i].text) {
			return fmt.Errorf("a gap's note is not true of line %d", before[i].first)
		}
		if at := slices.Index(a.Listed, pattern); at >= 0 {
			tallies[at].Pattern = pattern.Text
			tallies[at].Lines++
		} else {
			others++
		}
	}
	tallies = slices.DeleteFunc(tallies, func(tally notice.Tally) bool { return tally.Lines == 0 })
	return s.leaveOut(before, notice.Alike(tallies, others), Plain, JSON)
}

// isShown reports whether the pattern's example fits it, and is in sight before a line.
func (p *Pattern) isShown(s *Sheet, before int) bool {
	if !s.inSightBefore(p.Example, before) {
		return false
	}
	if p.segments == nil {
		p.segments = strings.Split(p.Text, notice.Wildcard)
		return p.fits(s.lines[p.Example].text)
	}
	return true
}

// fits finds each stretch between the wildcards as early as it can, which never misses a match.
func (p *Pattern) fits(text string) bool {
	text = trimBlanks(text)
	last := len(p.segments) - 1
	text, ok := cutSegment(text, p.segments[0])
	if !ok || last == 0 {
		return ok && text == ""
	}
	for _, segment := range p.segments[1:last] {
		text, ok = findSegment(text, segment)
		if !ok {
			return false
		}
	}
	return endsWithSegment(text, p.segments[last])
}

// cutSegment takes a segment off the start of a text.
func cutSegment(text, segment string) (rest string, ok bool) {
	if rest, ok := strings.CutPrefix(text, segment); ok {
		return rest, true
	}
	at := 0
	for i := range len(segment) {
		switch {
		case at == len(text):
			return "", false
		case segment[i] != ' ' && text[at] == segment[i]:
			at++
		case segment[i] == ' ' && isSpace(text[at]):
			at++
			// At the end of a segment, the wildcard takes the rest of the spaces.
			for i+1 < len(segment) && at < len(text) && isSpace(text[at]) {
				at++
			}
		default:
			return "", false
		}
	}
	return text[at:], true
}

func findSegment(text, segment string) (rest string, ok bool) {
	if segment == "" {
		return text, true
	}
	for at := range len(text) {
		startsRun := text[at] == '\t' && segment[0] == ' '
		if text[at] != segment[0] && !startsRun || segment[0] == ' ' && at > 0 && isSpace(text[at-1]) {
			continue
		}
		// Most tries fail at the second byte, and are spared the call.
		if len(segment) > 1 && at+1 < len(text) && text[at+1] != segment[1] && !isSpace(text[at+1]) {
			continue
		}
		if rest, ok := cutSegment(text[at:], segment); ok {
			return rest, true
		}
	}
	return "", false
}

func endsWithSegment(text, segment string) bool {
	at := len(text)
	for i := len(segment) - 1; i >= 0; i-- {
		switch {
		case at == 0:
			return false
		case segment[i] != ' ' && text[at-1] == segment[i]:
			at--
		case segment[i] == ' ' && isSpace(text[at-1]):
			for at > 0 && isSpace(text[at-1]) {
				at--
			}
		default:
			return false
		}
	}
	return true
}
