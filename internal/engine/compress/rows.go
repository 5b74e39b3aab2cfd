package compress

import (
	"fmt"
	"slices"
	"strings"

	"everestagi.com/everest/internal/text/brief"
)

// A role says which passes may touch a row.
type role uint8

const (
	rolePlain      role = iota // may be cleaned and folded
	roleSource                 // may be edited by the agent: stays byte for byte
	roleHit                    // a search hit, or the heading of a group of them
	roleDiff                   // part of a patch
	roleJSON                   // part of a JSON document
	roleDiagnostic             // a compiler's or a linter's message
	roleGap                    // ours: stands for lines that were left out
	rolePointer                // ours: stands for lines that are visible earlier
	roles
)

// A row is one line of the rendering, without its "\n".
type row struct {
	text        string
	first, last int32  // the original's lines that it shows or stands for
	fileLength  uint16 // of the name that a search hit starts with
	role        role
	pinned      bool // part of a failure: stays in sight even if it was seen before
	clipped     bool // holds a gap inside the line
}

// A page is one section on its way through the passes.
type page struct {
	Section
	job       *job
	rows      []row
	firstLine int32
	stamps    []stamp
	lastWhere string // what the last pointer to an earlier result named
	focused   *focus
	found     Kind // set by a pass that recognised the text
}

func newPage(job *job, section Section, firstLine int32) *page {
	p := &page{Section: section, job: job, firstLine: firstLine, rows: make([]row, 0, strings.Count(section.Text, "\n")+1)}
	for text := range strings.SplitSeq(strings.TrimSuffix(section.Text, "\n"), "\n") {
		line := firstLine + int32(len(p.rows))
		p.rows = append(p.rows, row{text: text, first: line, last: line})
	}
	return p
}

// used records the name of a rewrite, for "everest show".
func (p *page) used(method string) {
	if !slices.Contains(p.job.methods, method) {
		p.job.methods = append(p.job.methods, method)
	}
}

// gapRow stands for rows, and says what they were.
func gapRow(rows []row, as role, note string) row {
	gap := row{first: rows[0].first, last: rows[len(rows)-1].last, role: as}
	gap.text = fmt.Sprintf("[%d-%d: %s]", gap.first, gap.last, note)
	if gap.first == gap.last {
		gap.text = fmt.Sprintf("[%d: %s]", gap.first, note)
	}
	return gap
}

func size(rows []row) (bytes int) {
	for _, r := range rows {
		bytes += len(r.text) + 1
	}
	return bytes
}

// A gap must save this many bytes more than it costs: it is also harder to read.
const minGapGain = 60

// omit replaces each run of rows for which drop holds with a gap, where that pays.
func (p *page) omit(drop func(i int) bool, note func(from, to int) string) (omitted bool) {
	kept := make([]row, 0, min(len(p.rows), 256))
	for from := 0; from < len(p.rows); {
		to := from
		for to < len(p.rows) && drop(to) {
			to++
		}
		// Folding less means leaving both ends of each run in sight.
		const margin = 15
		end := to
		if p.job.gentle && to > from {
			start := min(from+margin, to)
			kept, from, to = append(kept, p.rows[from:start]...), start, max(start, to-margin)
		} else if to == from {
			end++
		}
		if run := p.rows[from:to]; size(run) > 2*minGapGain {
			if gap := gapRow(run, roleGap, note(from, to)); size(run) >= len(gap.text)+minGapGain {
				kept, from, omitted = append(kept, gap), to, true
			}
		}
		kept, from = append(kept, p.rows[from:end]...), end
	}
	p.rows = kept
	return omitted
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

func indentOf(text string) int {
	indent := 0
	for i := 0; i < len(text) && (text[i] == ' ' || text[i] == '\t'); i++ {
		if indent++; text[i] == '\t' {
			indent += 3
		}
	}
	return indent
}

func isDigit(c byte) bool { return c-'0' < 10 }

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }

func leadingDigits(text string) int {
	n := 0
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return n
}

// clip shortens one of our own notes.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return text[:brief.RuneStart(text, limit)] + "…"
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
