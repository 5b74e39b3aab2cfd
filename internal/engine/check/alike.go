package check

import (
	"errors"
	"fmt"
	"strings"

	"everestagi.com/everest/internal/engine/notice"
)

// A Pattern says what the lines of a gap are like. It is a *Shape, a *Syntax or an *Examples.
type Pattern interface {
	// covers proves that a line is of the pattern, and gives what a gap calls that.
	covers(s *Sheet, index int) (name string, err error)
}

// Alike is a gap whose lines are blank, or of the pattern of a line that is in sight above.
type Alike struct {
	Span
	// Patterns has one for each line, and nil for a blank one.
	Patterns []Pattern
}

func (a Alike) prove(s *Sheet, before []Line) error {
	if len(a.Patterns) != len(before) {
		return errors.New("a gap does not account for each of its lines")
	}
	var tallies []notice.Tally
	places := map[Pattern]int{}
	for i, pattern := range a.Patterns {
		if pattern == nil {
			if !isBlank(before[i].text) {
				return fmt.Errorf("a gap says nothing of line %d", before[i].first)
			}
			continue
		}
		name, err := pattern.covers(s, a.From+i)
		if err != nil {
			return fmt.Errorf("a gap cannot hold line %d: %w", before[i].first, err)
		}
		if _, seen := places[pattern]; !seen {
			places[pattern] = len(tallies)
			tallies = append(tallies, notice.Tally{Text: name})
		}
		tallies[places[pattern]].Lines++
	}
	return s.leaveOut(before, notice.Alike(tallies), Plain, JSON)
}

// Syntax is the Pattern of a known tool's routine lines, such as passing tests, which are only counted.
type Syntax struct {
	// Text has a notice.Wildcard for any text.
	Text string
	// Example is the index of a line that fits it, and stays in sight above any gap that uses it.
	Example int

	// Set by the first proof that uses it.
	segments []string
	name     string
}

func (p *Syntax) covers(s *Sheet, index int) (name string, err error) {
	if !s.inSightBefore(p.Example, index) {
		return "", errors.New("no line like it is in sight above")
	}
	if p.segments == nil {
		p.segments = strings.Split(p.Text, notice.Wildcard)
		p.name = notice.Syntax(p.Text)
		if isBlank(strings.Join(p.segments, "")) || !p.fits(s.lines[p.Example].text) {
			return "", errors.New("its pattern has no fixed text, or no example")
		}
	}
	if !p.fits(s.lines[index].text) {
		return "", errors.New("it does not fit its pattern")
	}
	return p.name, nil
}

// Examples is the Pattern of RSpec's groups and examples that have no mark.
type Examples struct{}

// IsMarkedExample reports whether RSpec says of an example that it did not pass.
func IsMarkedExample(text string) bool {
	return strings.Contains(text, "(FAILED") || strings.Contains(text, "(PENDING")
}

func (*Examples) covers(s *Sheet, index int) (name string, err error) {
	if IsMarkedExample(s.lines[index].text) {
		return "", errors.New("it is an example that did not pass")
	}
	return notice.Examples, nil
}

// fits finds each stretch between the wildcards as early as it can, which never misses a match.
func (p *Syntax) fits(text string) bool {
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
