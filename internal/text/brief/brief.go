// Package brief makes short pieces of text for labels and messages, and never splits a character.
package brief

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// RuneStart moves a byte offset back to the start of a character.
func RuneStart(text string, at int) int {
	for back := 0; back < utf8.UTFMax-1 && at > 0 && at < len(text) && !utf8.RuneStart(text[at]); back++ {
		at--
	}
	return at
}

// First gives a text's first characters, or all of it if it has no more.
func First(text string, characters int) string {
	for at := range text {
		if characters <= 0 {
			return text[:at]
		}
		characters--
	}
	return text
}

// OneLine puts a text on one line of at most limit characters, with no control codes.
func OneLine(text string, limit int) string {
	runes := []rune(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " "))
	if len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return string(runes)
}

// Counted writes a number with its noun, as in "1 line" and "2 lines".
func Counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
