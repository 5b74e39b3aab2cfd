package compress

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"everestagi.com/everest/internal/engine/command"
)

// An Answer is a model's judgement of one section: a summary, ranges to omit,
// or with neither, that it should stay as it is.
type Answer struct {
	Summary string
	Omit    []Omission
}

// An Omission counts lines from the start of its section.
type Omission struct {
	Range
	Note string
}

// Unchanged reports whether the answer leaves its section whole.
func (a Answer) Unchanged() bool { return a.Summary == "" && len(a.Omit) == 0 }

// survey classifies a section's rows and changes none of its lines' numbers.
func survey(section Section) *page {
	p := newPage(&job{}, section, 1)
	p.classify()
	return p
}

// Judgeable reports whether a model may be asked about a section. A read is not
// sent to one unless the command carries a question.
func Judgeable(section Section) bool {
	if section.Frame {
		return false
	} else if section.Script.Question != "" {
		return true
	}
	open := slices.DeleteFunc(survey(section).rows, func(r row) bool { return r.role == roleSource })
	return size(open) >= min(len(section.Text)/2, 2048)
}

// Check refuses an answer that cannot be trusted.
func (a Answer) Check(section Section) error {
	if a.Summary != "" {
		exact := func(r row) bool { return r.role == roleSource || r.role == roleDiff || r.role == roleHit }
		if script := section.Script; script.Has(command.Read) || script.Has(command.Search) || script.Has(command.Diff) ||
			slices.ContainsFunc(survey(section).rows, exact) || holdsHits(section.Text) {
			return errors.New("it summarises source, a diff or search hits")
		} else if len(a.Summary) >= len(section.Text) {
			return errors.New("it is not shorter than the original")
		}
		return nil
	}
	lines, next, kept := strings.Split(section.Text, "\n"), 1, false
	hasText := func(lines []string) bool {
		return slices.ContainsFunc(lines, func(line string) bool { return !isBlank(line) })
	}
	for _, o := range a.Omit {
		switch {
		case o.First < 1 || o.Last < o.First || o.Last > len(lines):
			return errors.New("one of its ranges is outside the output")
		case o.First < next:
			return errors.New("its ranges overlap or are out of order")
		}
		kept, next = kept || hasText(lines[next-1:o.First-1]), o.Last+1
	}
	if !kept && !hasText(lines[next-1:]) {
		return errors.New("it omits everything")
	}
	return nil
}

// holdsHits recognises the hits of a search that the command did not show to be one.
func holdsHits(text string) bool {
	hits := 0
	for line := range strings.Lines(text) {
		if _, numbered := hitFile(line); numbered {
			hits++
		}
	}
	return hits*2 > strings.Count(text, "\n")
}

// follow applies a checked answer. Reads, failures and the tool's own summary survive it.
func (p *page) follow(answer Answer) {
	firstLine := p.firstLine
	p.classify()
	log := newLogFolder(p)
	if p.mayHoldLog() {
		log.choose()
	}
	omission := make([]int, len(p.rows)) // for each row, its range's index plus one
	for i, at := 0, 0; i < len(p.rows); i++ {
		line := int(p.rows[i].first-firstLine) + 1
		for at < len(answer.Omit) && answer.Omit[at].Last < line {
			at++
		}
		survives := p.rows[i].pinned || log.keep[i] && log.verdictOf(i) >= verdictTrouble || p.rows[i].role == roleSource && p.Script.Question == ""
		if !survives && (answer.Summary != "" || at < len(answer.Omit) && answer.Omit[at].First <= line) {
			omission[i] = at + 1
		}
	}
	omitted := p.omit(func(i int) bool { return omission[i] > 0 }, func(from, to int) string {
		note := plural(to-from, "line") + " omitted"
		if answer.Summary == "" && omission[from] == omission[to-1] {
			if theirs := clip(strings.Join(strings.Fields(disarm(answer.Omit[omission[from]-1].Note)), " "), 80); theirs != "" {
				note += fmt.Sprintf("; a model's note: %q", theirs)
			}
		}
		return note
	})
	switch {
	case omitted && answer.Summary != "":
		p.used("summarised by the model")
		summary := "[a model's summary, which is not the exact text:]\n" + disarm(answer.Summary) + "\n[end of the summary; exact lines follow]"
		p.rows = slices.Insert(p.rows, 0, row{text: summary, first: firstLine, last: firstLine, pinned: true})
	case omitted:
		p.used("lines chosen by the model")
	}
	p.groupHits()
}

// disarm keeps a model's words from driving a terminal, or passing for Everest's.
func disarm(text string) string {
	return strings.ReplaceAll(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, strings.TrimSpace(Plain(text))), "[everest:", "(everest:")
}

// Plain removes terminal codes, and keeps every line in its place.
func Plain(text string) string {
	if !strings.Contains(text, "\x1b") {
		return text
	}
	var plain strings.Builder
	for line := range strings.Lines(text) {
		plain.WriteString(stripEscapes(line))
	}
	return plain.String()
}
