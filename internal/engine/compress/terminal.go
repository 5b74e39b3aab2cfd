package compress

import (
	"slices"
	"strings"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/logfold"
)

const escape = "\x1b"

// dropsCodes is true only of a page with a log, whose colours mostly say what its words say.
// In an answer they may be all that tells one thing from another.
func (p *page) dropsCodes() bool { return p.stamped || p.verdict.isLog() }

// stripCodes drops colours and other terminal codes.
func stripCodes(p *page) []check.Edit {
	// GitHub's logs spell the escape character out.
	spelt := p.stamped && strings.Contains(p.Text, "^[[")
	if !p.dropsCodes() || !spelt && !strings.Contains(p.Text, escape) {
		return nil
	}
	report := p.runnersReport()
	var buffer strings.Builder
	buffer.Grow(len(p.Text))
	return rewriteLines(p.lines(), check.StripCodes, func(line *check.Line) string {
		text := line.Text()
		isOfLog := p.stamped || p.verdict.covers(line) || report.First <= line.Origin().First && line.Origin().First <= report.Last
		if line.Role != check.Plain || line.KeepsCodes() || !isOfLog {
			return text
		}
		if spelt {
			text = spellEscapes(text)
		}
		return withoutCodes(text, &buffer)
	})
}

// runnersReport gives the lines from a log's start to a test runner's summary. Its failures are no log's lines, but their colours are the runner's.
func (p *page) runnersReport() Range {
	if !p.verdict.isLog() {
		return Range{}
	}
	for _, line := range slices.Backward(p.lines()) {
		if p.verdict.covers(&line) {
			break
		}
		if logfold.CountsTests(Plain(line.Text())) {
			return Range{First: p.verdict.logs[0].First, Last: line.Origin().Last}
		}
	}
	return Range{}
}

// spellEscapes turns "^[" into the escape character wherever a whole code follows.
func spellEscapes(text string) string {
	pieces := strings.Split(text, "^[")
	for i := 1; i < len(pieces); i++ {
		if strings.HasPrefix(pieces[i], "[") && codeLength(escape+pieces[i]) > 0 {
			pieces[i] = escape + pieces[i]
		} else {
			pieces[i] = "^[" + pieces[i]
		}
	}
	return strings.Join(pieces, "")
}

// withoutCodes removes ECMA-48 control sequences. One that is broken off stays.
// The new text is appended to buffer, which spares each line an allocation.
func withoutCodes(text string, buffer *strings.Builder) string {
	at := strings.IndexByte(text, escape[0])
	if at < 0 {
		return text
	}
	start := buffer.Len()
	for ; at >= 0; at = strings.IndexByte(text, escape[0]) {
		length := codeLength(text[at:])
		if length == 0 {
			at++
		}
		buffer.WriteString(text[:at])
		text = text[at+length:]
	}
	buffer.WriteString(text)
	return buffer.String()[start:]
}

func codeLength(text string) int {
	if len(text) < 3 {
		return 0
	}
	switch text[1] {
	case '[':
		// The rare codes with a space or a sign in them, such as for the cursor's shape, stay.
		for i := 2; i < len(text) && text[i] >= '0' && text[i] <= '~'; i++ {
			if text[i] >= '@' {
				return i + 1
			}
		}
	case ']': // a title or a link, ended by BEL or ESC \
		end := 2 + strings.IndexAny(text[2:], "\a\x1b")
		if end >= 2 && text[end] == '\a' {
			return end + 1
		}
		if end >= 2 && strings.HasPrefix(text[end:], "\x1b\\") {
			return end + 2
		}
	case '(', ')':
		if text[2] < 0x80 {
			return 3
		}
	}
	return 0
}

// Plain removes terminal codes, and keeps every line in its place.
func Plain(text string) string {
	if !strings.Contains(text, escape) {
		return text
	}
	var plain, buffer strings.Builder
	for line := range strings.Lines(text) {
		plain.WriteString(withoutCodes(line, &buffer))
	}
	return plain.String()
}

// Some meters go back to the start of their line with backspaces.
const erasure = "\b\b\b\b"

// splitAtReturns makes a line of each thing that a terminal would have written over, and drops the CRs of line ends.
// It saves nothing by itself, so it is done only where lines may be folded.
func splitAtReturns(p *page) (edits []check.Edit) {
	if !p.job.mayHide || !p.verdict.isLog() || !strings.Contains(p.Text, "\r") && !strings.Contains(p.Text, erasure) {
		return nil
	}
	lines := p.lines()
	// Where most lines end with a CR, that is simply how they end.
	dropsLineEnds := strings.Count(p.Text, "\r\n")*2 > strings.Count(p.Text, "\n")
	splits := func(i int) bool {
		if role := lines[i].Role; role != check.Plain && role != check.JSON || lines[i].KeepsCodes() || !p.verdict.covers(&lines[i]) {
			return false
		}
		text := lines[i].Text()
		body := strings.TrimRight(text, "\r")
		// One CR in a line may be the very thing that the agent is looking for.
		overwrites := strings.Count(body, "\r") + strings.Count(body, erasure)
		return overwrites > 1 || overwrites == 1 && p.verdict.ofCI || overwrites == 0 && dropsLineEnds && len(body) < len(text)
	}
	for span := range runs(len(lines), splits) {
		var after []string
		for i := span.From; i < span.To; i++ {
			after = appendWritings(after, lines[i].Text())
		}
		edits = append(edits, check.Reform{Span: span, Rule: check.SplitAtReturns, After: after})
	}
	return edits
}

// appendWritings adds each text that a line writes, or one empty line if it writes none.
func appendWritings(writings []string, text string) []string {
	before := len(writings)
	for text != "" {
		end := strings.IndexByte(text, '\r')
		if end < 0 {
			end = len(text)
		}
		if at := strings.Index(text[:end], erasure); at >= 0 {
			end = at
		}
		if !isBlank(text[:end]) {
			writings = append(writings, text[:end])
		}
		text = strings.TrimLeft(text[end:], "\r\b")
	}
	if len(writings) == before {
		return append(writings, "")
	}
	return writings
}
