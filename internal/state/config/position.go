package config

import (
	"errors"
	"fmt"
	"regexp"
	"sort"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"everestagi.com/everest/internal/text/tomledit"
)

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
	all := tomledit.Starts(text)
	if len(all) == 0 {
		return 1
	}
	bad := sort.Search(len(all)-1, func(i int) bool {
		err := decode(text[:all[i+1]], &Config{})
		_, onlyUnknown := errors.AsType[*toml.StrictMissingError](err)
		return err != nil && !onlyUnknown
	})
	return tomledit.LineAt(text, all[bad])
}
