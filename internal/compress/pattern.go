package compress

import (
	"slices"
	"strings"
	"unicode"
)

// commonPattern gives the last line with "…" for the fields that the others lack.
func commonPattern(lines []string) string {
	// Passing tests are one family, but "=== RUN" and "--- PASS" have nothing in common.
	lead := func(line string) string { return strings.Map(dropAlphanumeric, clip(strings.TrimSpace(line), 2)) }
	last := lead(lines[len(lines)-1])
	lines = slices.DeleteFunc(lines, func(line string) bool { return lead(line) != last })
	var pattern []string
	for field := range strings.FieldsSeq(clip(lines[len(lines)-1], 300)) {
		if slices.ContainsFunc(lines, func(line string) bool { return !strings.Contains(line, field) }) {
			field = "…"
		}
		if field != "…" || len(pattern) == 0 || pattern[len(pattern)-1] != "…" {
			pattern = append(pattern, field)
		}
	}
	if text := strings.Join(pattern, " "); len(text) > len("… [ …") || len(pattern) > 1 && pattern[0] != "…" {
		return clip(text, 72)
	}
	return clip(strings.Join(strings.Fields(clip(lines[len(lines)-1], 300)), " "), 72)
}

func dropAlphanumeric(r rune) rune {
	if unicode.IsLetter(r) || unicode.IsDigit(r) {
		return -1
	}
	return r
}
