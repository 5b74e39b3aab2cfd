// Package excerpt picks lines out of an original: by number, by pattern, or by the words of a search.
package excerpt

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A Selection is a range of lines, and optionally a pattern that they must match.
type Selection struct {
	First, Last int
	Skip        int // bytes of the first line, which an earlier page held
	Pattern     *regexp.Regexp
}

// Parse reads a range ("A-B", "A-", "A" or "") and a regular expression ("" for none).
// "A+N" in place of A starts N bytes into that line.
func Parse(lines, pattern string) (s Selection, err error) {
	s = Selection{First: 1, Last: math.MaxInt}
	if lines != "" {
		first, last, isRange := strings.Cut(lines, "-")
		first, skip, skips := strings.Cut(first, "+")
		s.First, err = strconv.Atoi(strings.TrimSpace(first))
		if err == nil && skips {
			s.Skip, err = strconv.Atoi(skip)
		}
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

// Lines gives the range as Parse reads it.
func (s Selection) Lines() string {
	text := strconv.Itoa(s.First)
	if s.Skip > 0 {
		text += "+" + strconv.Itoa(s.Skip)
	}
	if s.Last == math.MaxInt {
		return text + "-"
	}
	return text + "-" + strconv.Itoa(s.Last)
}

// From gives the selected lines. Matches of a pattern come with their numbers.
func (s Selection) From(text string) (string, error) {
	picked, _, err := s.Page(text, Size{math.MaxInt, math.MaxInt})
	return picked, err
}

// A Size limits a page. Bytes are counted as JSON would escape them, which is how some agents measure.
type Size struct{ Bytes, Lines int }

// Page gives as much of the selection as fits, and the selection of the rest, if there is any.
// Only a line that is longer than a page is split.
func (s Selection) Page(text string, room Size) (page string, rest *Selection, err error) {
	var picked strings.Builder
	number := 0
	for line := range strings.Lines(text) {
		number++
		if number > s.Last {
			break
		}
		if number < s.First || s.Pattern != nil && !s.Pattern.MatchString(strings.TrimRight(line, "\r\n")) {
			continue
		}
		skip, label := 0, ""
		if number == s.First {
			skip = min(s.Skip, len(line))
		}
		line = line[skip:]
		if s.Pattern != nil {
			label = strconv.Itoa(number) + ":"
			line = strings.TrimSuffix(line, "\n") + "\n"
		}
		fits, cost := Fit(line, room.Bytes-len(label))
		if picked.Len() > 0 && (fits < len(line) || room.Lines == 0) {
			return picked.String(), &Selection{First: number, Last: s.Last, Pattern: s.Pattern}, nil
		}
		if fits < len(line) {
			return label + line[:fits], &Selection{First: number, Last: s.Last, Skip: skip + fits, Pattern: s.Pattern}, nil
		}
		picked.WriteString(label)
		picked.WriteString(line)
		room.Bytes -= cost + len(label)
		room.Lines--
	}
	if s.First > number {
		return "", nil, fmt.Errorf("the original ends at line %d", number)
	}
	if picked.Len() == 0 {
		return "", nil, errors.New("no line matches")
	}
	return picked.String(), nil, nil
}

// Fit gives the length of the longest start of text, in whole characters, that takes at most room bytes as JSON.
func Fit(text string, room int) (length, cost int) {
	for length < len(text) {
		r, width := utf8.DecodeRuneInString(text[length:])
		escaped := width
		switch {
		case r == '\n' || r == '\r' || r == '\t' || r == '"' || r == '\\':
			escaped = 2
		case r < ' ' || r == utf8.RuneError:
			escaped = 6
		}
		if cost+escaped > room {
			break
		}
		length += width
		cost += escaped
	}
	return length, cost
}

// CountLines gives the number of lines in text. The last one counts with or without a newline.
func CountLines(text string) int {
	if text == "" {
		return 0
	}
	return strings.Count(text[:len(text)-1], "\n") + 1
}
