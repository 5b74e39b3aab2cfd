// Package excerpt picks lines out of an original.
package excerpt

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// A Selection is a range of lines, and optionally a pattern that they must match.
type Selection struct {
	First, Last int
	Pattern     *regexp.Regexp
}

// Parse reads a range ("A-B", "A-", "A" or "") and a regular expression ("" for none).
func Parse(lines, pattern string) (s Selection, err error) {
	s = Selection{First: 1, Last: math.MaxInt}
	if lines != "" {
		first, last, isRange := strings.Cut(lines, "-")
		s.First, err = strconv.Atoi(strings.TrimSpace(first))
		if !isRange {
			s.Last = s.First
		} else if err == nil && last != "" {
			s.Last, err = strconv.Atoi(strings.TrimSpace(last))
		}
		if err != nil || s.First < 1 || s.Last < s.First {
			return s, fmt.Errorf("lines are given as A-B, counted from 1, not as %q", lines)
		}
	}
	if pattern != "" {
		s.Pattern, err = regexp.Compile(pattern)
	}
	return s, err
}

// From gives the selected lines. Matches of a pattern come with their numbers.
func (s Selection) From(text string) (string, error) {
	var picked strings.Builder
	number := 0
	for line := range strings.Lines(text) {
		switch number++; {
		case number < s.First || number > s.Last:
		case s.Pattern == nil:
			picked.WriteString(line)
		case s.Pattern.MatchString(strings.TrimRight(line, "\r\n")):
			fmt.Fprintf(&picked, "%d:%s\n", number, strings.TrimSuffix(line, "\n"))
		}
	}
	if s.First > number {
		return "", fmt.Errorf("the original ends at line %d", number)
	} else if picked.Len() == 0 {
		return "", errors.New("no line matches")
	}
	return picked.String(), nil
}
