package config

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"everestagi.com/everest/internal/host/safefile"
)

// A Change sets one dotted key, such as "proxy.listen". A nil Value removes it.
type Change struct {
	Key   string
	Value any
}

// ErrBrokenFile ends the error for a file that has a mistake which the edit would not correct.
var ErrBrokenFile = errors.New("correct that first")

// How long an edit waits for those of other processes.
const lockTimeout = 10 * time.Second

// Set edits a config file and keeps the user's other lines and comments. It writes nothing unless
// the file is valid afterwards. Edits from any number of processes take turns, so none is lost.
func Set(path string, changes ...Change) error {
	return update(path, func(text string) (string, error) { return apply(text, changes) })
}

// A planner gives the file's next text. It may be called more than once.
type planner func(text string) (string, error)

func update(path string, plan planner) error {
	// An edit that changes nothing must not leave a folder and a lock file behind.
	if _, changed, err := edited(path, plan); err != nil || !changed {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	unlock, err := safefile.Lock(ctx, filepath.Join(filepath.Dir(path), ".config.lock"))
	if err != nil {
		return fmt.Errorf("lock %s: %w", path, err)
	}
	defer unlock()
	text, changed, err := edited(path, plan)
	if err != nil || !changed {
		return err
	}
	return safefile.Edit(path, []byte(text), safefile.PrivateFile)
}

// edited gives the file's text with the changes made.
func edited(path string, plan planner) (text string, changed bool, err error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", false, err
	}
	before := safefile.Text(data)
	_, problem := parse(before)
	// An edit may correct a wrong value, but cannot find its place in a file that is not TOML.
	if isTOML(before) {
		text, err = plan(before)
		if err == nil || problem == nil {
			return text, text != before, err
		}
	}
	return "", false, fmt.Errorf("%s, %w; %w", path, problem, ErrBrokenFile)
}

// apply fails unless the changed text is valid.
func apply(text string, changes []Change) (changed string, err error) {
	for _, change := range changes {
		text, err = edit(text, splitKey(change.Key), change.Value)
		if err != nil {
			return "", err
		}
	}
	if _, err := parse(text); err != nil {
		_, problem, _ := strings.Cut(err.Error(), ": ") // without its line number, which is of text that was never saved
		return "", errors.New(problem)
	}
	return text, nil
}

// edit gives text with key set to value, or without key if value is nil.
func edit(text string, key []string, value any) (string, error) {
	newline := "\n"
	if strings.Contains(text, "\r\n") {
		newline = "\r\n"
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += newline
	}
	start, found, err := findAssignment(text, key)
	if err != nil {
		return "", err
	}
	if value == nil {
		if !found {
			return text, nil
		}
		return text[:start] + text[statementEnd(text, start):], nil
	}
	literal, err := literalOf(value)
	if err != nil {
		return "", err
	}
	if !found {
		return insert(text, key, literal, newline), nil
	}
	end := statementEnd(text, start)
	name, oldValue, _ := strings.Cut(text[start:end], "=")
	return text[:start] + name + "= " + literal + trailingComment(oldValue) + newline + text[end:], nil
}

// findAssignment gives the start of the line that sets key.
func findAssignment(text string, key []string) (start int, found bool, err error) {
	for _, s := range statements(text) {
		if s.isTable || !startsWith(key, s.key) {
			continue
		}
		if len(s.key) < len(key) {
			return 0, false, fmt.Errorf("line %d of config.toml holds an inline table; edit %s there by hand",
				lineAt(text, s.offset), strings.Join(key, "."))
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
		text += "[" + dotted(table) + "]" + newline
		at = len(text)
	}
	return text[:at] + dotted(key[depth:]) + " = " + literal + newline + text[at:]
}

var bareKey = regexp.MustCompile(`^[\w-]+$`)

// dotted writes a key as TOML, with quotes around a part such as "gpt-6.1-sol".
func dotted(key []string) string {
	parts := slices.Clone(key)
	for i, part := range parts {
		if !bareKey.MatchString(part) {
			parts[i], _ = literalOf(part) // a string always encodes
		}
	}
	return strings.Join(parts, ".")
}

// literalOf writes a value as TOML.
func literalOf(value any) (string, error) {
	assignment, err := toml.Marshal(map[string]any{"": value})
	_, literal, _ := strings.Cut(strings.TrimSpace(string(assignment)), " = ")
	return literal, err
}

func startsWith(key, prefix []string) bool {
	return len(prefix) <= len(key) && slices.Equal(prefix, key[:len(prefix)])
}

func lineStart(text string, offset int) int { return strings.LastIndexByte(text[:offset], '\n') + 1 }

func isTOML(text string) bool { return toml.Unmarshal([]byte(text), new(map[string]any)) == nil }

// statementEnd gives the end of the line on which the statement at start is complete.
func statementEnd(text string, start int) int {
	end := start
	for line := range strings.Lines(text[start:]) {
		end += len(line)
		if isTOML(text[start:end]) {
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
