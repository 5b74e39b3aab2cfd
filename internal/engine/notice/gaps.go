package notice

import (
	"fmt"
	"strings"
)

// Wildcard stands, in a pattern, for text that differs from line to line. A space there stands for any run of spaces and tabs.
const Wildcard = "…"

// Gap stands for lines of the original, and says what they were.
func Gap(lines Range, what string) string { return "[" + lines.String() + ": " + what + "]" }

// GapInFile is Gap for lines of a read. The original's numbers would pass for the
// file's own, so it gives the file's if they are known, and else only a count.
func GapInFile(count int, numbers Range, what string) string {
	if numbers == (Range{}) {
		return fmt.Sprintf("[%d lines left out: %s]", count, what)
	}
	return fmt.Sprintf("[file lines %s left out: %s]", numbers, what)
}

// A Tally counts the lines that have a text: a pattern, or a value in one of its columns.
type Tally struct {
	Text  string
	Lines int
}

// Alike describes a gap by the names of its lines' patterns.
func Alike(tallies []Tally) string {
	// More counts than this would be longer than they are worth.
	const maxCounts = 4
	var clauses, names []string
	lines := 0
	for _, tally := range tallies {
		clauses = append(clauses, fmt.Sprintf("%d like %s", tally.Lines, tally.Text))
		names = append(names, tally.Text)
		lines += tally.Lines
	}
	switch {
	case lines == 0:
		return "blank"
	case len(tallies) > maxCounts:
		return fmt.Sprintf("%d like %s", lines, strings.Join(names, " or "))
	}
	return strings.Join(clauses, ", ")
}

// Syntax is the name of a pattern that is spelt out in each gap.
func Syntax(pattern string) string { return `"` + pattern + `"` }

// Examples is the name of RSpec's lines, which have no text in common.
const Examples = "the examples and groups above, none marked FAILED or PENDING"

// ShapeName is the name of a pattern that has a note of its own.
func ShapeName(number int) string { return fmt.Sprintf("#%d", number) }

// Shapes comes before the first such note.
const Shapes = "[In a #pattern, {} lists every value; … is an id, or a figure whose least, greatest and largest jump are shown]"

// Shape gives a pattern, with the values that its columns have in the lines of all its gaps. A fixed text stands on each side of each column.
func Shape(name string, lines int, fixed []string, columns [][]Tally) string {
	var pattern strings.Builder
	for n, values := range columns {
		pattern.WriteString(fixed[n])
		if len(values) == 1 {
			pattern.WriteString(values[0].Text)
			continue
		}
		entries := make([]string, len(values))
		for i, value := range values {
			entries[i] = value.Text
			if value.Lines > 1 {
				entries[i] += fmt.Sprintf(" ×%d", value.Lines)
			}
		}
		pattern.WriteString("{" + strings.Join(entries, ", ") + "}")
	}
	pattern.WriteString(fixed[len(columns)])
	return fmt.Sprintf(`[%s, %d lines in all gaps: "%s"]`, name, lines, Collapse(pattern.String()))
}

// Collapse writes each run of spaces and tabs as one space, as a pattern does.
func Collapse(text string) string {
	collapsed := make([]byte, 0, len(text))
	for i := range len(text) {
		switch {
		case text[i] != ' ' && text[i] != '\t':
			collapsed = append(collapsed, text[i])
		case len(collapsed) == 0 || collapsed[len(collapsed)-1] != ' ':
			collapsed = append(collapsed, ' ')
		}
	}
	return string(collapsed)
}

// A Diagnostic is one message of a compiler or a linter.
type Diagnostic struct{ File, Place, Message string }

// Diagnostics gives each message whole and once, with all its places.
func Diagnostics(diagnostics []Diagnostic) string {
	type listing struct {
		text     strings.Builder
		lastFile string
	}
	var order []*listing
	byMessage := map[string]*listing{}
	for _, diagnostic := range diagnostics {
		list := byMessage[diagnostic.Message]
		if list == nil {
			list = &listing{}
			list.text.WriteString(`"` + diagnostic.Message + `" at`)
			byMessage[diagnostic.Message] = list
			order = append(order, list)
		}
		if list.lastFile == diagnostic.File {
			list.text.WriteString("," + diagnostic.Place)
		} else {
			list.text.WriteString(" " + diagnostic.File + ":" + diagnostic.Place)
		}
		list.lastFile = diagnostic.File
	}
	clauses := make([]string, len(order))
	for i, list := range order {
		clauses[i] = list.text.String()
	}
	return strings.Join(clauses, "; ")
}

// Generated describes a part of the diff of a file that a tool writes.
func Generated(added, removed int) string {
	return fmt.Sprintf("changes to a generated file, +%d -%d lines", added, removed)
}

// Inside describes the content of an HTML element.
func Inside(element string) string { return "the inside of <" + element + ">" }

// Unasked describes lines that hold none of the words for which the agent's question was searched.
func Unasked(terms, declared []string) string {
	const maxNames = 80
	text := "no " + strings.Join(terms, " or ")
	if len(declared) > maxNames {
		return fmt.Sprintf("%s; has %s and %d others", text, strings.Join(declared[:maxNames], ", "), len(declared)-maxNames)
	}
	if len(declared) > 0 {
		return text + "; has " + strings.Join(declared, ", ")
	}
	return text
}

// ModelsChoice describes lines that the model-backed compressor left out. Nothing can
// prove its remark, so that is given as a model's.
func ModelsChoice(remark string) string {
	if remark == "" {
		return "left out by a model"
	}
	return fmt.Sprintf("left out by a model, which says %q", remark)
}

// Summary wraps the model-backed compressor's own words.
func Summary(text string) string {
	return "[a model's summary, which is not the exact text:]\n" + text + "\n[end of the summary; exact lines follow]"
}

// Early describes lines that were left out of a very long log for their place alone.
const Early = "cut for length, unread"

// Clipped stands for bytes inside a line.
func Clipped(bytes int) string { return fmt.Sprintf("[…%d bytes…]", bytes) }
