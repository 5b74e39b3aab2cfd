package compress

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"everestagi.com/everest/internal/command"
)

const (
	minRepeats   = 6  // lines of one shape before it counts as routine
	failureBlock = 60 // rows kept on each side of a failure, at most
	maxSummaries = 40
	closingRows  = 2 // the last rows usually say how it ended
)

// foldLog folds the lines of frequent shapes. A line stays if it is the first of
// its shape, holds an odd value, or belongs to a failure.
func (p *page) foldLog() {
	if !p.mayHoldLog() {
		return
	}
	log := newLogFolder(p.rows)
	log.choose()
	if p.omit(func(i int) bool { return !log.keep[i] }, log.describe) {
		p.used("repeated lines folded")
		if p.found = KindLog; log.passes*4 > len(log.rows) {
			p.found = KindTest
		}
	}
}

func (p *page) mayHoldLog() bool {
	return (len(p.Script.Steps) == 0 || p.Script.Has(command.Run) || p.Script.Has(command.Data)) &&
		slices.ContainsFunc(p.rows, func(r row) bool { return r.role == rolePlain })
}

func newLogFolder(rows []row) *logFolder {
	return &logFolder{rows: rows, templates: mine(rows), keep: make([]bool, len(rows))}
}

type logFolder struct {
	*templates
	rows   []row
	keep   []bool
	passes int
}

func (l *logFolder) verdictOf(i int) verdict {
	if l.ofRow[i] < 0 {
		return verdictNone
	}
	return l.all[l.ofRow[i]].verdict
}

func (l *logFolder) choose() {
	shown := make([]bool, len(l.all))
	failures, summaries := map[uint64]bool{}, map[int32]int32{}
	parents := l.parents()
	for i, r := range l.rows {
		group := l.groupOf(i)
		if group < 0 {
			l.keep[i] = l.keep[i] || r.role != rolePlain || !isBlank(r.text)
			continue
		}
		notable := false
		switch family, verdict := l.all[group], l.verdictOf(i); {
		case verdict == verdictFailure:
			signature := l.signature(i)
			notable = !failures[signature] || family.count < minRepeats
			if failures[signature] = true; notable {
				l.keepBlock(i)
			}
		case verdict == verdictPass:
			l.passes++
			l.keep[i] = l.keep[i] || family.count < minRepeats
		case family.words == 0:
			l.keep[i] = true
		case verdict == verdictSummary:
			// Many of one shape are progress; the last is then the total.
			summaries[group]++
			l.keep[i] = l.keep[i] || family.count < maxSummaries || summaries[group] == family.count || l.hasOddValue(i)
		default:
			notable = family.count < minRepeats || l.hasOddValue(i)
		}
		l.keep[i] = l.keep[i] || notable || !shown[group]
		shown[group] = true
		if !notable {
			continue
		}
		// What stands before an unusual line, and what it is nested under, say what it is about.
		if i > 0 && l.verdictOf(i-1) != verdictPass {
			l.keep[i-1] = true
		}
		for parent := parents[i]; parent >= 0 && !l.keep[parent]; parent = parents[parent] {
			l.keep[parent] = true
		}
	}
	for i, left := len(l.rows)-1, closingRows; i >= 0 && left > 0; i-- {
		if l.keep[i] = true; !isBlank(l.rows[i].text) {
			left--
		}
	}
}

// parents gives, for each row, the nearest row before it that is indented less.
func (l *logFolder) parents() []int32 {
	parents, indents := make([]int32, len(l.rows)), make([]int32, len(l.rows))
	last := int32(-1)
	for i, r := range l.rows {
		if parents[i] = -1; l.ofRow[i] < 0 {
			continue
		}
		indents[i] = int32(indentOf(r.text))
		for last >= 0 && indents[last] >= indents[i] {
			last = parents[last]
		}
		parents[i], last = last, int32(i)
	}
	return parents
}

// keepBlock keeps the rows on both sides of a failure that are indented below it.
func (l *logFolder) keepBlock(failure int) {
	indent := indentOf(l.rows[failure].text)
	l.rows[failure].pinned = true
	for _, step := range []int{-1, 1} {
		for i, n := failure+step, 0; i >= 0 && i < len(l.rows) && n < failureBlock; i, n = i+step, n+1 {
			if l.verdictOf(i) == verdictPass {
				break
			}
			inside := isBlank(l.rows[i].text) || indentOf(l.rows[i].text) > indent
			if l.keep[i] = l.keep[i] || inside || step < 0 || n == 0 && l.verdictOf(i) != verdictFailure; !inside {
				break
			}
			l.rows[i].pinned = true
		}
	}
}

// describe says what the rows from:to are, by their commonest shapes.
func (l *logFolder) describe(from, to int) string {
	const named, sampled = 2, 16
	type kind struct {
		id      int32
		count   int
		samples []string
	}
	var kinds []*kind
	byID := map[int32]*kind{}
	for i := from; i < to; i++ {
		id := l.groupOf(i)
		if id < 0 {
			continue
		}
		k := byID[id]
		if k == nil {
			k = &kind{id: id}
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
		patterns = append(patterns, `"`+commonPattern(k.samples)+`"`)
	}
	note := fmt.Sprintf("%s like %s", plural(to-from, "more line"), strings.Join(patterns, ", "))
	if len(kinds) > named {
		note += " and others above"
	}
	return note
}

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
	if text := strings.Join(pattern, " "); len(text) > len("… [ …") {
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
