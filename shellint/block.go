package shellint

import (
	"errors"
	"regexp"
	"strings"
)

const (
	blockStart = "# >>> everest >>>"
	blockEnd   = "# <<< everest <<<"
)

var (
	startLine = regexp.MustCompile(`(?m)^` + blockStart + `[ \t]*\r?$`)
	endLine   = regexp.MustCompile(`(?m)^` + blockEnd + `[ \t]*\r?(\n|\z)`)

	errBrokenBlock = errors.New(`it has only one of the lines "` + blockStart + `" and "` + blockEnd + `"; remove that line and try again`)
)

// SourceLine is the command that reads shell.sh, and does nothing once that is gone.
// A path below home is written with $HOME, so that shared dotfiles work on each machine.
func SourceLine(script, home string) string {
	word := quote(script)
	if rest, ok := strings.CutPrefix(script, home+"/"); ok && !strings.ContainsAny(rest, "\"$`\\!") {
		word = `"$HOME/` + rest + `"`
	}
	return "if [ -r " + word + " ]; then . " + word + "; fi"
}

// HasBlock reports whether a start-up file's text holds Everest's block.
func HasBlock(text string) bool {
	from, _, err := findBlock(text)
	return err == nil && from >= 0
}

// AddBlock gives the text with one block that holds line. A block that is
// already there keeps its place.
func AddBlock(text, line string) (string, error) {
	block := blockStart + "\n" + line + "\n" + blockEnd + "\n"
	from, to, err := findBlock(text)
	switch {
	case err != nil:
		return "", err
	case from >= 0:
		rest, err := RemoveBlock(text[to:])
		return text[:from] + block + rest, err
	case text == "":
		return block, nil
	}
	// Always one newline, so that RemoveBlock knows exactly what was added.
	return text + "\n" + block, nil
}

// RemoveBlock undoes AddBlock byte for byte, and keeps what the user has written since.
func RemoveBlock(text string) (string, error) {
	for {
		from, to, err := findBlock(text)
		if err != nil || from < 0 {
			return text, err
		}
		before, after := text[:from], text[to:]
		if after == "" || strings.HasSuffix(before, "\n\n") {
			before = strings.TrimSuffix(before, "\n")
		}
		text = before + after
	}
}

func findBlock(text string) (from, to int, err error) {
	start, end := startLine.FindStringIndex(text), endLine.FindStringIndex(text)
	switch {
	case start == nil && end == nil:
		return -1, -1, nil
	case start == nil || end == nil || end[0] < start[1] || startLine.MatchString(text[start[1]:end[0]]):
		return -1, -1, errBrokenBlock
	}
	return start[0], end[1], nil
}
