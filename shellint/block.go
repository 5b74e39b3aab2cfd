package shellint

import (
	"errors"
	"regexp"
	"strings"

	"everestagi.com/everest/internal/text/shellword"
)

const (
	blockStart = "# >>> everest >>>"
	blockEnd   = "# <<< everest <<<"
)

var (
	// An editor may have put a byte order mark before a block that opens its file.
	startLine = regexp.MustCompile(`(?m)(?:^|\A\x{feff})(` + blockStart + `)[ \t]*\r?$`)
	endLine   = regexp.MustCompile(`(?m)^` + blockEnd + `[ \t]*\r?(\n|\z)`)

	errBrokenBlock = errors.New(`it has only one of the lines "` + blockStart + `" and "` + blockEnd + `"; remove that line and try again`)
)

// SourceLine is the command that reads shell.sh, and does nothing once that is gone.
// A path below home is written with $HOME, so that shared dotfiles work on each machine.
func SourceLine(script, home string) string {
	word := pathWord(script, home, shellword.Quote)
	return "if [ -r " + word + " ]; then . " + word + "; fi"
}

// SourceLine is the package's SourceLine in the shell's own language.
func (shell Shell) SourceLine(script, home string) string {
	if shell != Fish {
		return SourceLine(script, home)
	}
	word := pathWord(script, home, shellword.QuoteForFish)
	return "if test -r " + word + "; source " + word + "; end"
}

func pathWord(path, home string, quote func(string) string) string {
	if rest, ok := strings.CutPrefix(path, home+"/"); ok && !strings.ContainsAny(rest, "\"$`\\!") {
		return `"$HOME/` + rest + `"`
	}
	return quote(path)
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
		newline := "\n"
		if strings.HasSuffix(text[:to], "\r\n") { // an editor has changed the file's line ends since
			newline = "\r\n"
		}
		if after == "" || strings.HasSuffix(before, "\n"+newline) {
			before = strings.TrimSuffix(before, newline)
		}
		text = before + after
	}
}

func findBlock(text string) (from, to int, err error) {
	start, end := startLine.FindStringSubmatchIndex(text), endLine.FindStringIndex(text)
	switch {
	case start == nil && end == nil:
		return -1, -1, nil
	case start == nil || end == nil || end[0] < start[1] || startLine.MatchString(text[start[1]:end[0]]):
		return -1, -1, errBrokenBlock
	}
	return start[2], end[1], nil
}
