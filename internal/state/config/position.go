package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sort"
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

// lineOf gives the line that sets key, or the inline table around it.
func lineOf(text string, key []string) int {
	offset := 0
	for _, s := range statements(text) {
		if startsWith(key, s.key) {
			offset = s.offset
		}
	}
	return lineAt(text, offset)
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

var wrongType = regexp.MustCompile(`cannot (?:decode|store) TOML (\w+(?: \w+)?) into .*?(\S+)$`)

// describe gives a decoding error its line, in a user's words.
func describe(err error, text string) error {
	message := strings.TrimPrefix(err.Error(), "toml: ")
	if match := wrongType.FindStringSubmatch(message); match != nil {
		wanted := map[string]string{
			"int": "a whole number", "float64": "a number", "bool": "true or false",
			"string": "text in quotes", "config.Level": "text in quotes", "[]string": `a list such as ["a", "b"]`,
		}[strings.TrimPrefix(match[2], "*")]
		if wanted == "" {
			wanted = "a table"
		}
		message = fmt.Sprintf("expected %s, not this %s", wanted, match[1])
	}
	if decoding, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := decoding.Position()
		// The library would name only the first byte of such a space, as "Â".
		if strings.Contains(text, "\u00a0") && strings.Contains(message, "U+00C2") {
			message = "a no-break space, as text copied from a web page may have; type a plain space in its place"
		}
		return fmt.Errorf("line %d: %s", line, message)
	}
	return fmt.Errorf("line %d: %s", firstBadLine(text), message)
}

// firstBadLine places an error that carries no position, such as a key that is set twice.
// It finds the first statement with which the text no longer decodes.
func firstBadLine(text string) int {
	all := statements(text)
	if len(all) == 0 {
		return 1
	}
	bad := sort.Search(len(all)-1, func(i int) bool {
		err := decode(text[:lineStart(text, all[i+1].offset)], &Config{})
		_, onlyUnknown := errors.AsType[*toml.StrictMissingError](err)
		return err != nil && !onlyUnknown
	})
	return lineAt(text, all[bad].offset)
}
