// Package tomledit edits a TOML text, and keeps its other lines and its comments.
package tomledit

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// A statement is one table header or one assignment, with its full key.
type statement struct {
	key     []string
	isTable bool
	depth   int // of the table that it stands in
	offset  int // of the key's first byte
}

// statements lists what a TOML text defines, up to its first syntax error.
func statements(text string) []statement {
	var parser unstable.Parser
	parser.Reset([]byte(text))
	var table []string
	var all []statement
	for parser.NextExpression() {
		node := parser.Expression()
		found := statement{isTable: node.Kind != unstable.KeyValue, depth: len(table), offset: -1}
		if !found.isTable {
			found.key = slices.Clone(table)
		}
		for parts := node.Key(); parts.Next(); {
			if found.offset < 0 {
				found.offset = int(parts.Node().Raw.Offset)
			}
			found.key = append(found.key, string(parts.Node().Data))
		}
		if found.isTable {
			table = found.key
		}
		all = append(all, found)
	}
	return all
}

// LineOf gives the line that sets key, or the inline table around it.
func LineOf(text string, key []string) int {
	offset := 0
	for _, s := range statements(text) {
		if startsWith(key, s.key) {
			offset = s.offset
		}
	}
	return LineAt(text, offset)
}

// LineAt gives the number of the line at an offset.
func LineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

// Starts gives the offset of each statement's line.
func Starts(text string) (offsets []int) {
	for _, s := range statements(text) {
		offsets = append(offsets, lineStart(text, s.offset))
	}
	return offsets
}

// Has reports whether the text defines a key, or any below it.
func Has(text string, key []string) bool {
	return slices.ContainsFunc(statements(text), func(s statement) bool { return startsWith(s.key, key) })
}

// Literal gives a key's value as it is written, or "".
func Literal(text string, key []string) (string, error) {
	start, found, err := findAssignment(text, key)
	if !found {
		return "", err
	}
	_, value, _ := strings.Cut(text[start:statementEnd(text, start)], "=")
	return strings.TrimSpace(strings.TrimSuffix(strings.TrimRight(value, "\r\n"), trailingComment(value))), nil
}

// Newline gives the text's way of ending a line.
func Newline(text string) string {
	if strings.Contains(text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

// Set gives a key a value that is written out already. With "" it removes the key.
func Set(text string, key []string, literal string) (string, error) {
	newline := Newline(text)
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += newline
	}
	start, found, err := findAssignment(text, key)
	switch {
	case err != nil:
		return "", err
	case !found && literal == "":
		return text, nil
	case !found:
		return insert(text, key, literal, newline), nil
	}
	end := statementEnd(text, start)
	if literal == "" {
		return text[:start] + text[end:], nil
	}
	name, oldValue, _ := strings.Cut(text[start:end], "=")
	return text[:start] + name + "= " + literal + trailingComment(oldValue) + newline + text[end:], nil
}

// RemoveEmptyTable takes out a header that has nothing below it, and the blank line above.
func RemoveEmptyTable(text string, table []string) string {
	all := statements(text)
	at := slices.IndexFunc(all, func(s statement) bool { return s.isTable && slices.Equal(s.key, table) })
	if at < 0 || at+1 < len(all) && !all[at+1].isTable {
		return text
	}
	start, newline := lineStart(text, all[at].offset), Newline(text)
	before := text[:start]
	if strings.HasSuffix(before, newline+newline) {
		before = strings.TrimSuffix(before, newline)
	}
	return before + text[statementEnd(text, start):]
}

// findAssignment gives the start of the line that sets key.
func findAssignment(text string, key []string) (start int, found bool, err error) {
	for _, s := range statements(text) {
		if s.isTable || !startsWith(key, s.key) {
			continue
		}
		if len(s.key) < len(key) {
			return 0, false, fmt.Errorf("line %d holds an inline table; edit %s there by hand",
				LineAt(text, s.offset), strings.Join(key, "."))
		}
		return lineStart(text, s.offset), true, nil
	}
	return 0, false, nil
}

// insert adds an assignment to the key's table, and adds that table if the text has none.
func insert(text string, key []string, literal, newline string) string {
	table := key[:len(key)-1]
	if len(table) == 0 {
		// Anywhere below a header, it would belong to that table.
		return key[0] + " = " + literal + newline + text
	}
	at := -1
	depth := len(table) // how many parts of the key the header above that place supplies
	for _, s := range statements(text) {
		switch {
		case s.isTable && slices.Equal(s.key, table):
			at = statementEnd(text, lineStart(text, s.offset))
			depth = len(table)
		case !s.isTable && s.depth < len(table) && len(s.key) > len(table) && startsWith(s.key, table):
			// The table has no header, only dotted keys such as: guidance.mcp_tools = true
			at = statementEnd(text, lineStart(text, s.offset))
			depth = s.depth
		}
	}
	if at < 0 {
		if text != "" {
			text += newline
		}
		text += "[" + Dotted(table) + "]" + newline
		at = len(text)
	}
	return text[:at] + Dotted(key[depth:]) + " = " + literal + newline + text[at:]
}

var bareKey = regexp.MustCompile(`^[\w-]+$`)

// Dotted writes a key as TOML, with quotes around a part such as "gpt-6.1-sol".
func Dotted(key []string) string {
	parts := slices.Clone(key)
	for i, part := range parts {
		if !bareKey.MatchString(part) {
			parts[i], _ = Encode(part) // a string always encodes
		}
	}
	return strings.Join(parts, ".")
}

// Encode writes a value as TOML.
func Encode(value any) (string, error) {
	assignment, err := toml.Marshal(map[string]any{"": value})
	_, literal, _ := strings.Cut(strings.TrimSpace(string(assignment)), " = ")
	return literal, err
}

func startsWith(key, prefix []string) bool {
	return len(prefix) <= len(key) && slices.Equal(prefix, key[:len(prefix)])
}

func lineStart(text string, offset int) int { return strings.LastIndexByte(text[:offset], '\n') + 1 }

// IsTOML reports whether a text can be read.
func IsTOML(text string) bool { return toml.Unmarshal([]byte(text), new(map[string]any)) == nil }

// statementEnd gives the end of the line on which the statement at start is complete.
func statementEnd(text string, start int) int {
	end := start
	for line := range strings.Lines(text[start:]) {
		end += len(line)
		if IsTOML(text[start:end]) {
			break
		}
	}
	return end
}

// trailingComment gives the comment after a value, with the space before it.
func trailingComment(value string) string {
	for at := range len(value) {
		if value[at] == '#' && IsTOML("key ="+value[:at]) {
			return strings.TrimRight(value[len(strings.TrimRight(value[:at], " \t")):], "\r\n")
		}
	}
	return ""
}
