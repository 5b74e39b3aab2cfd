package syntax

import (
	"strconv"
	"strings"
)

// This file reads what follows a test's name.

var isOfTiming = func() (table [256]bool) {
	for _, c := range []byte(" []()%/.:0123456789ms<") {
		table[c] = true
	}
	return table
}()

// withoutTiming takes a time or a percentage, and its padding, off a line's end.
func withoutTiming(text string) string {
	for text != "" && isOfTiming[text[len(text)-1]] {
		text = text[:len(text)-1]
	}
	return text
}

// EndsWithRemark reports whether a line ends with words in brackets, as against a time.
func EndsWithRemark(text string) bool {
	if last := text[len(text)-1]; last != ')' && last != ']' {
		return false
	}
	opening := strings.LastIndexAny(text, "([")
	return opening > 0 && text[opening-1] == ' ' && withoutTiming(text[opening:]) != ""
}

// Seconds gives the time that a passing test took, or 0 if its line does not say.
func (l Line) Seconds(text string) float64 {
	if strings.HasSuffix(l.starts, "[") { // the time comes first
		_, text, _ = strings.Cut(text, l.starts)
		text, _, _ = strings.Cut(text, "]")
	}
	end := len(text)
	for end > 0 && !isDigit(text[end-1]) && len(text)-end < len(" seconds).") {
		end--
	}
	scale := 1.0
	switch strings.Trim(text[end:], " ]).") {
	case "s", "sec", "seconds":
	case "ms":
		scale = 0.001
	case "m":
		scale = 60
	default:
		return 0
	}
	start := end
	for start > 0 && (isDigit(text[start-1]) || text[start-1] == '.') {
		start--
	}
	number, _ := strconv.ParseFloat(text[start:end], 64) // what is no number is no time
	return number * scale
}
