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

// describe says what the rows from:to are, by their commonest shapes.
func (l *logFolder) describe(from, to int) string {
	const named, sampled = 2, 16
	type kind struct {
		count   int
		samples []string
	}
	var kinds []*kind
	byID := map[int32]*kind{}
	for i := from; i < to; i++ {
		id := l.groupOf(i)
		if l.isRoutine(i) {
			return "a CI step that ran to its end"
		} else if id < 0 {
			continue
		}
		k := byID[id]
		if k == nil {
			k = &kind{}
			byID[id], kinds = k, append(kinds, k)
		}
		// Ever sparser samples, the last of them always the latest line.
		if k.count++; len(k.samples) < sampled || k.count&(k.count-1) == 0 {
			k.samples = append(k.samples, l.rows[i].text)
		} else {
			k.samples[len(k.samples)-1] = l.rows[i].text
		}
	}
	if len(kinds) == 0 {
		return plural(to-from, "blank line")
	}
	slices.SortStableFunc(kinds, func(a, b *kind) int { return b.count - a.count })
	var patterns []string
	for _, k := range kinds[:min(len(kinds), named)] {
		if len(patterns) == 0 || k.count*4 > kinds[0].count && to-from > 10 {
			patterns = append(patterns, `"`+commonPattern(k.samples)+`"`)
		}
	}
	note := plural(to-from, "more line") + " like " + strings.Join(slices.Compact(slices.Clone(patterns)), ", ")
	if len(kinds) > len(patterns) {
		note += " etc."
	}
	return note
}
