package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"everestagi.com/everest/internal/host/safefile"
)

// A Change sets one dotted key, such as "proxy.listen". A nil Value removes it.
type Change struct {
	Key   string
	Value any
}

// Set edits a config file and keeps the user's other lines and comments. It
// writes nothing unless the file is valid before and after.
func Set(path string, changes ...Change) error {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	before := safefile.Text(data)
	if _, err := parse(before); err != nil {
		return fmt.Errorf("%s, %w; correct that first", path, err)
	}
	text := before
	for _, change := range changes {
		if text, err = edit(text, strings.Split(change.Key, "."), change.Value); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	if _, err := parse(text); err != nil {
		_, problem, _ := strings.Cut(err.Error(), ": ") // the line is not in the user's file
		return errors.New(problem)
	}
	if text == before {
		return nil
	}
	return safefile.Edit(path, []byte(text), safefile.PrivateFile)
}

func edit(text string, key []string, value any) (string, error) {
	newline := "\n"
	if strings.Contains(text, "\r\n") {
		newline = "\r\n"
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += newline
	}
	var encoded []byte
	if value != nil {
		var err error
		if encoded, err = toml.Marshal(map[string]any{"": value}); err != nil {
			return "", err
		}
	}
	_, literal, _ := strings.Cut(strings.TrimSpace(string(encoded)), " = ")
	table, at, depth := key[:len(key)-1], -1, 0
	for _, s := range statements(text) {
		start := strings.LastIndexByte(text[:s.offset], '\n') + 1
		switch shared := len(s.key) <= len(key) && slices.Equal(s.key, key[:len(s.key)]); {
		case shared && !s.isTable && len(s.key) < len(key):
			return "", fmt.Errorf("line %d holds an inline table; edit %s there by hand", lineAt(text, s.offset), strings.Join(key, "."))
		case shared && !s.isTable && value == nil:
			return text[:start] + text[statementEnd(text, start):], nil
		case shared && !s.isTable:
			end := statementEnd(text, start)
			name, rest, _ := strings.Cut(text[start:end], "=")
			return text[:start] + name + "= " + literal + trailingComment(rest) + newline + text[end:], nil
		case s.isTable && slices.Equal(s.key, table):
			at, depth = statementEnd(text, start), len(table)
		case !s.isTable && s.depth < len(table) && len(s.key) > len(table) && slices.Equal(s.key[:len(table)], table):
			at, depth = statementEnd(text, start), s.depth // the table is made of dotted keys
		}
	}
	switch {
	case value == nil:
		return text, nil
	case at < 0 && text != "":
		text += newline
		fallthrough
	case at < 0:
		text += "[" + strings.Join(table, ".") + "]" + newline
		at, depth = len(text), len(table)
	}
	return text[:at] + strings.Join(key[depth:], ".") + " = " + literal + newline + text[at:], nil
}

func isTOML(text string) bool { return toml.Unmarshal([]byte(text), new(map[string]any)) == nil }

// statementEnd gives the end of the line on which the statement at start is complete.
func statementEnd(text string, start int) int {
	end := start
	for line := range strings.Lines(text[start:]) {
		if end += len(line); isTOML(text[start:end]) {
			break
		}
	}
	return end
}

// trailingComment gives the comment after a value, with the space before it.
func trailingComment(value string) string {
	for at := range len(value) {
		if value[at] == '#' && isTOML("key ="+value[:at]) {
			return strings.TrimRight(value[len(strings.TrimRight(value[:at], " \t")):], "\r\n")
		}
	}
	return ""
}
