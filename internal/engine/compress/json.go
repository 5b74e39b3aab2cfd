package compress

import (
	"regexp"
	"strings"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/text/jsonspan"
)

// markJSON finds documents: one that is on a line, one that opens at the margin,
// and the rest of one, where the section starts in its middle or the agent has cut it.
func markJSON(p *page) {
	lines := p.lines()
	isJSON := func(i int) bool { return i < len(lines) && isJSONLine(lines[i].Text()) }
	inside := len(lines) > 3 && indentOf(lines[0].Text()) > 0 && isMember(lines[0].Text()) && isJSON(0) && isJSON(1) && isJSON(2)
	fenced := false // JSON in a Markdown block is an example, perhaps one to copy
	for i := range lines {
		text := strings.TrimSuffix(lines[i].Text(), "\r")
		fenced = fenced != strings.HasPrefix(text, "```")
		belongs := false
		switch {
		case fenced || lines[i].Role != check.Plain || text == "":
			inside = false
		case text == "{" || text == "[":
			inside = isJSON(i + 1)
			belongs = inside
		case inside && isJSON(i):
			belongs = true
			inside = indentOf(text) > 0
		case strings.HasPrefix(text, `{"`) || strings.HasPrefix(text, `[{"`) || strings.HasPrefix(text, `["`):
			belongs = true
		case inside:
			inside = dialect.HasTruncationMark(text)
		}
		if belongs {
			lines[i].Role = check.JSON
		}
	}
}

// isMember tells the middle of a document from a column of numbers, each of which is JSON too.
func isMember(text string) bool { return strings.Contains(text, `": `) }

func isJSONLine(text string) bool {
	text = strings.TrimSuffix(strings.TrimSpace(text), ",")
	if text == "" || text[0] == '"' {
		return len(text) > 1 && strings.IndexByte(`"{}[]el0123456789`, text[len(text)-1]) >= 0
	}
	return strings.Trim(text, "{}[]") == "" || text == "true" || text == "false" || text == "null" || strings.Trim(text, "-+.eE0123456789") == ""
}

// compactJSON takes the padding out of printed JSON, and gives each object of a long array a line of its own.
func compactJSON(p *page) (edits []check.Edit) {
	// A short document is easier to read as it is, and a short line has no records to fold.
	const minBytes, minLine = 400, 1000
	lines := p.lines()
	for span := range runs(len(lines), func(i int) bool { return lines[i].Role == check.JSON && !lines[i].MustKeep() }) {
		for from := span.From; from < span.To; {
			to := documentEnd(lines[:span.To], from)
			document := lines[from:to]
			size := sizeOf(document)
			// In a line that has been cut, there is no telling what is inside a string.
			if len(document) > 1 && size >= minBytes || size >= minLine && isValidJSON(document[0].Text()) {
				edits = append(edits, check.Reform{Span: check.Span{From: from, To: to}, Rule: check.CompactJSON, After: layOut(document, size)})
			}
			from = to
		}
	}
	return edits
}

// Inside a string, the quotes of these would be escaped.
var recordBoundary = regexp.MustCompile(`(?:\},|":\[)(\{)"[A-Za-z_]|[^\\]"\}(\])[,}]`)

// breakCutJSON gives each object a line of its own in a long line that the agent has cut, and that compactJSON must therefore leave.
func breakCutJSON(p *page) (edits []check.Edit) {
	const minLine, minPieces = 1000, 8
	lines := p.lines()
	for i := range lines {
		text := lines[i].Text()
		if lines[i].Role != check.JSON || len(text) < minLine || !dialect.HasTruncationMark(text) {
			continue
		}
		var after []string
		done := 0
		for _, match := range recordBoundary.FindAllStringSubmatchIndex(text, -1) {
			at := max(match[2], match[4])
			after = append(after, text[done:at])
			done = at
		}
		if len(after) >= minPieces {
			edits = append(edits, check.Reform{Span: oneLine(i), Rule: check.BreakJSON, After: append(after, text[done:])})
		}
	}
	return edits
}

func isValidJSON(text string) bool {
	scanner := jsonspan.NewScanner([]byte(text))
	scanner.Value()
	return scanner.Finish() == nil
}

// documentEnd gives the end of one document's lines. It may have been cut at either end.
func documentEnd(lines []check.Line, from int) int {
	to := from + 1
	if text := strings.TrimSuffix(lines[from].Text(), "\r"); (text[0] == '{' || text[0] == '[') && len(text) > 2 {
		return to
	}
	for to < len(lines) && indentOf(lines[to].Text()) > 0 {
		to++
	}
	if to < len(lines) && strings.IndexByte("}]", lines[to].Text()[0]) >= 0 {
		to++
	}
	return to
}

// A layout writes a document's tokens with no padding.
type layout struct {
	text strings.Builder
	// ends are the offsets at which lines end.
	ends   []int
	open   []nesting
	broken int // how many of those are
	last   byte
}

// A nesting is an array or an object that has not been closed yet.
type nesting struct {
	// broken is set once an array's objects stand on lines of their own.
	broken bool
	// starts are the offsets of its objects until then.
	starts []int
}

func layOut(document []check.Line, size int) []string {
	l := &layout{}
	l.text.Grow(size)
	for i := range document {
		l.read(document[i].Text())
	}
	l.endLine()
	after := make([]string, len(l.ends))
	start := 0
	for i, end := range l.ends {
		after[i] = l.text.String()[start:end]
		start = end
	}
	return after
}

func (l *layout) lineLength() int {
	if len(l.ends) == 0 {
		return l.text.Len()
	}
	return l.text.Len() - l.ends[len(l.ends)-1]
}

func (l *layout) endLine() {
	if l.lineLength() > 0 {
		l.ends = append(l.ends, l.text.Len())
	}
}

func (l *layout) read(text string) {
	for at := 0; at < len(text); {
		c := text[at]
		if c == ' ' || c == '\t' || c == '\r' {
			at++
			continue
		}
		length := tokenLength(text[at:])
		l.before(c)
		l.text.WriteString(text[at : at+length])
		at += length
		l.last = text[at-1]
		if !isJSONPunctuation(c) {
			l.last = '"'
		}
	}
}

// before ends the line if the token that starts with c belongs on a new one.
func (l *layout) before(c byte) {
	// An array within a record stays on the record's line, unless that grows long.
	const longRecord, longLine = 600, 2000
	top := len(l.open) - 1
	switch {
	case c == '{' && (l.last == '[' || l.last == ',' && top >= 0):
		array := &l.open[top]
		if !array.broken && l.broken > 0 && l.lineLength() <= longRecord {
			array.starts = append(array.starts, l.text.Len())
			break
		}
		if !array.broken {
			l.breakArray(array)
		}
		l.endLine()
	case (c == ']' || c == '}') && top >= 0:
		if l.open[top].broken {
			l.broken--
			l.endLine()
		}
		l.open = l.open[:top]
	case l.last == ',' && (l.lineLength() > longLine || c == '{' && top < 0):
		l.endLine()
	case l.last == '"' && !isJSONPunctuation(c):
		l.endLine() // two values with nothing between them must not run together
	}
	if c == '{' || c == '[' {
		l.open = append(l.open, nesting{})
	}
}

// breakArray gives lines of their own also to the objects that the current line holds already, so that all can form one table.
func (l *layout) breakArray(array *nesting) {
	array.broken = true
	l.broken++
	lineStart := l.text.Len() - l.lineLength()
	for _, start := range array.starts {
		if start > lineStart {
			l.ends = append(l.ends, start)
		}
	}
}

func isJSONPunctuation(c byte) bool {
	return c == ',' || c == ':' || c == '{' || c == '}' || c == '[' || c == ']'
}

func tokenLength(text string) int {
	length := 1
	switch {
	case text[0] == '"':
		for length < len(text) && text[length] != '"' {
			if text[length] == '\\' {
				length++
			}
			length++
		}
		return min(length+1, len(text))
	case !isJSONPunctuation(text[0]):
		for length < len(text) && text[length] > ' ' && text[length] != '"' && !isJSONPunctuation(text[length]) {
			length++
		}
	}
	return length
}
