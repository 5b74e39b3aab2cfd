package check

import (
	"errors"
	"strings"

	"everestagi.com/everest/internal/engine/notice"
	"everestagi.com/everest/internal/text/jsonspan"
)

// proveCompactJSON walks both texts together. Only white space outside a string may be missing,
// and not where it parts two values: "1 2" must never become "12".
func proveCompactJSON(s *Sheet, before []Line, reform Reform) bool {
	reader := jsonReader{lines: before}
	for _, text := range reform.After {
		if text == "" || !reader.skipSpace() {
			return false
		}
		first := reader.line
		for i := 0; i < len(text); {
			parted := reader.atSpace()
			if !reader.skipSpace() {
				return false
			}
			token := reader.token()
			if !strings.HasPrefix(text[i:], token) || parted && i > 0 && !isPunctuation(text[i-1]) && !isPunctuation(token[0]) {
				return false
			}
			i += len(token)
		}
		line := Line{text: text, first: before[first].first, last: before[reader.line].last, Role: JSON}
		for i := first; i <= reader.line; i++ {
			line.mustKeep = line.mustKeep || before[i].mustKeep
		}
		s.emit(line)
	}
	return !reader.skipSpace()
}

func isPunctuation(c byte) bool {
	return c == ',' || c == ':' || c == '{' || c == '}' || c == '[' || c == ']'
}

// A jsonReader reads tokens across lines. It does not need the document to be whole.
type jsonReader struct {
	lines  []Line
	line   int
	offset int
}

func (r *jsonReader) atSpace() bool {
	text := r.lines[r.line].text
	return r.offset == len(text) || isSpace(text[r.offset]) || text[r.offset] == '\r'
}

// skipSpace reports whether a token is left.
func (r *jsonReader) skipSpace() bool {
	for r.atSpace() {
		switch {
		case r.offset < len(r.lines[r.line].text):
			r.offset++
		case r.line+1 < len(r.lines):
			r.line++
			r.offset = 0
		default:
			return false
		}
	}
	return true
}

// token gives a string, to its closing quote or the end of its line; or a punctuation mark; or a bare value.
func (r *jsonReader) token() string {
	text := r.lines[r.line].text[r.offset:]
	length := 1
	switch {
	case text[0] == '"':
		for length < len(text) && text[length] != '"' {
			if text[length] == '\\' {
				length++
			}
			length++
		}
		length = min(length+1, len(text))
	case !isPunctuation(text[0]):
		for length < len(text) && text[length] > ' ' && text[length] != '"' && !isPunctuation(text[length]) {
			length++
		}
	}
	r.offset += length
	return text[:length]
}

// proveBreakJSON joins the pieces again. Each break is beside an object's brace, where a line's end means nothing.
func proveBreakJSON(s *Sheet, before []Line, reform Reform) bool {
	for i, text := range reform.After {
		if i > 0 && !strings.HasPrefix(text, `{"`) && !strings.HasSuffix(reform.After[i-1], "}") {
			return false
		}
		s.emit(before[0].with(text))
	}
	return len(before) == 1 && strings.Join(reform.After, "") == before[0].text
}

// A Table is a reform that gives like objects as rows of their values. It drops only the commas between them.
type Table struct {
	Span
	Columns []notice.Column
	Rows    []string
}

func (t Table) prove(s *Sheet, before []Line) error {
	if err := haveRoles(before, JSON); err != nil {
		return err
	}
	start := len(s.out)
	s.emit(noteFor(before[:1], notice.Table(len(before), t.Columns)))
	for i := range before {
		if len(t.Rows) != len(before) || t.objectOf(t.Rows[i]) != strings.TrimSuffix(before[i].text, ",") {
			return errors.New("a table does not give its objects back")
		}
		s.emit(before[i].with(t.Rows[i]))
	}
	s.seal(start)
	return nil
}

// objectOf fills a row into the columns. It gives "" if the row does not fit.
func (t Table) objectOf(row string) string {
	values := make([]string, len(t.Columns))
	rest := "," + row
	for i, column := range t.Columns {
		values[i] = column.Usual
		if column.Usual != notice.Hole && column.Usual != notice.QuotedHole {
			continue
		}
		next, follows := strings.CutPrefix(rest, ",")
		if !follows {
			return ""
		}
		values[i], rest = cutValue(next, column.Usual == notice.QuotedHole)
	}
	if odd, hasOdd := strings.CutPrefix(rest, notice.But); hasOdd {
		for i, column := range t.Columns {
			if after, named := strings.CutPrefix(odd, column.Key+":"); named {
				values[i], odd = cutValue(after, false)
				odd = strings.TrimPrefix(odd, ",")
			}
		}
		rest = strings.TrimPrefix(odd, "}")
	}
	var members []string
	for i, value := range values {
		if value != notice.Absent {
			members = append(members, t.Columns[i].Key+":"+value)
		}
	}
	if rest != "" {
		return ""
	}
	return "{" + strings.Join(members, ",") + "}"
}

// cutValue takes one value off the start of a row's rest. A string whose quotes are in the heading ends at a comma.
func cutValue(text string, lacksQuotes bool) (value, rest string) {
	switch {
	case lacksQuotes:
		value, _, _ = strings.Cut(text, ",")
		value, _, _ = strings.Cut(value, notice.But)
		return `"` + value + `"`, text[len(value):]
	case strings.HasPrefix(text, notice.Absent):
		return notice.Absent, text[len(notice.Absent):]
	}
	span := jsonspan.NewScanner([]byte(text)).Value()
	return text[:span.End], text[span.End:]
}
