package compress

import (
	"cmp"
	"slices"
	"strings"

	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/text/jsonspan"
)

// compactJSON takes the padding out of printed JSON, and folds its long uniform arrays.
func (p *page) compactJSON() {
	if !slices.ContainsFunc(p.rows, func(r row) bool { return r.role == roleJSON }) {
		return
	}
	p.foldJSONLines()
	var rewritten []row
	done := 0
	for from := 0; from < len(p.rows); from++ {
		if to := p.documentEnd(from); size(p.rows[from:to]) > 600 {
			rewritten = append(append(rewritten, p.rows[done:from]...), p.rewriteDocument(p.rows[from:to])...)
			done, from = to, to-1
		} else if to == from+1 && p.standsAlone(from) {
			p.rows[from].role = rolePlain // a line of a log
		} else {
			from = max(from, to-1)
		}
	}
	if done > 0 {
		p.rows = append(rewritten, p.rows[done:]...)
	}
}

func (p *page) standsAlone(i int) bool {
	return (i == 0 || p.rows[i-1].role == rolePlain) && (i+1 == len(p.rows) || p.rows[i+1].role == rolePlain)
}

// documentEnd gives the end of the rows of one document. It may have been cut at either end.
func (p *page) documentEnd(from int) int {
	if p.rows[from].role != roleJSON {
		return from
	}
	text := p.rows[from].text
	if (text[0] == '{' || text[0] == '[') && len(text) > 2 {
		return from + 1
	}
	to := from + 1
	for to < len(p.rows) && p.rows[to].role == roleJSON && indentOf(p.rows[to].text) > 0 {
		to++
	}
	if to < len(p.rows) && (p.rows[to].text == "}" || p.rows[to].text == "]") {
		to++
	}
	return to
}

// markJSON finds documents: one that is on a line, one that opens at the margin,
// and the rest of one, where the section starts in its middle or Codex has cut it.
func (p *page) markJSON() {
	inside := len(p.rows) > 3 && indentOf(p.rows[0].text) > 0 && isJSONLine(p.rows[0].text) && isJSONLine(p.rows[1].text) && isJSONLine(p.rows[2].text)
	fenced := false // JSON in a Markdown block is an example, perhaps one to copy
	for i := range p.rows {
		r := &p.rows[i]
		text := strings.TrimSuffix(r.text, "\r")
		fenced = fenced != strings.HasPrefix(text, "```")
		switch {
		case fenced || r.role != rolePlain || text == "":
			inside = false
		case text == "{" || text == "[":
			if inside = i+1 < len(p.rows) && isJSONLine(p.rows[i+1].text); inside {
				r.role = roleJSON
			}
		case inside && isJSONLine(text):
			r.role, inside = roleJSON, indentOf(text) > 0
		case strings.HasPrefix(text, `{"`) || strings.HasPrefix(text, `[{"`) || strings.HasPrefix(text, `["`):
			r.role = roleJSON
		case inside:
			inside = dialect.HasTruncationMark(text)
		}
	}
}

func isJSONLine(text string) bool {
	text = strings.TrimSuffix(strings.TrimSpace(text), ",")
	if text == "" || text[0] == '"' {
		return len(text) > 1 && strings.IndexByte(`"{}[]el0123456789`, text[len(text)-1]) >= 0
	}
	return strings.Trim(text, "{}[]") == "" || text == "true" || text == "false" || text == "null" || strings.Trim(text, "-+.eE0123456789") == ""
}

// A cut is a run of an array's elements that is left out.
type cut struct {
	jsonspan.Span
	note string
}

func (p *page) rewriteDocument(rows []row) []row {
	var text []byte
	for _, r := range rows {
		text = append(append(text, r.text...), '\n')
	}
	var cuts []cut
	scanner := jsonspan.NewScanner(text)
	p.findCuts(scanner, text, &cuts)
	if scanner.Finish() != nil {
		if cuts = nil; len(rows) == 1 {
			return rows // a cut line: there is no telling what is inside a string
		}
	}
	if p.found = cmp.Or(p.found, KindJSON); len(cuts) > 0 {
		p.used("similar rows folded")
	}
	if len(rows) > 1 {
		p.used("JSON padding")
	}
	return layOut(rows, text, cuts)
}

// findCuts reads one value. An array that is folded gets no cuts inside its elements.
func (p *page) findCuts(s *jsonspan.Scanner, text []byte, cuts *[]cut) jsonspan.Span {
	if s.Peek() != '[' {
		return s.Object(func([]byte) { p.findCuts(s, text, cuts) })
	}
	var elements []jsonspan.Span
	before := len(*cuts)
	whole := s.Array(func() { elements = append(elements, p.findCuts(s, text, cuts)) })
	if whole.Len() == 0 || len(elements) < p.minRecords() || len(*cuts) > before {
		return whole
	}
	table := newTable(len(elements), func(i int) []byte { return elements[i].In(text) }, p.focus())
	for from := 0; from < len(elements); from++ {
		to := from
		for to < len(elements) && !table.keep[to] {
			to++
		}
		if to > from && elements[to-1].End-elements[from].Start > 4*minGapGain {
			*cuts = append(*cuts, cut{jsonspan.Span{Start: elements[from].Start, End: elements[to-1].End}, table.describe(from, to)})
		}
		from = to
	}
	return whole
}

// foldJSONLines folds long runs of documents that are one to a line.
func (p *page) foldJSONLines() {
	var tables []*table
	var starts []int
	drop := make([]bool, len(p.rows))
	for from, to := 0, 0; from < len(p.rows); from = max(to, from+1) {
		for to = from; to < len(p.rows) && p.rows[to].role == roleJSON && strings.HasPrefix(p.rows[to].text, `{"`); {
			to++
		}
		if to-from < p.minRecords() {
			continue
		}
		table := newTable(to-from, func(i int) []byte { return []byte(p.rows[from+i].text) }, p.focus())
		tables, starts = append(tables, table), append(starts, from)
		for i, keep := range table.keep {
			drop[from+i] = !keep
		}
	}
	if len(tables) > 0 && p.omit(func(i int) bool { return drop[i] }, func(from, to int) string {
		n, _ := slices.BinarySearch(starts, from+1)
		return tables[n-1].describe(from-starts[n-1], to-starts[n-1])
	}) {
		p.used("similar rows folded")
		p.found = KindJSON
	}
}
