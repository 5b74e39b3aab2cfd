// Package brief makes short pieces of text for labels and messages, and never splits a character.
package brief

import (
	"math"
	"strconv"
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

// Words is OneLine for a sentence, which it cuts only between words.
func Words(text string, limit int) string {
	line := OneLine(text, math.MaxInt)
	if utf8.RuneCountInString(line) <= limit {
		return line
	}
	end := strings.LastIndexByte(First(line, limit), ' ')
	if end < 0 {
		return OneLine(line, limit)
	}
	return strings.TrimRight(line[:end], ",;:") + "…"
}

// Printable makes a text safe for a terminal. Each control code but a tab or a line's end becomes a visible sign, such as ␛.
func Printable(text string) string {
	const controlPictures = '␀' // Unicode has a sign for each code below the space, from here on
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t' || !unicode.IsControl(r):
			return r
		case r < ' ':
			return controlPictures + r
		}
		return utf8.RuneError
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

// Number writes a number with thousands separators.
func Number[N int | int64](n N) string {
	digits, negative := strings.CutPrefix(strconv.FormatInt(int64(n), 10), "-")
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	if negative {
		return "-" + digits
	}
	return digits
}

// Counted writes a number with its noun, as in "1 line" and "2,000 lines".
func Counted[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Number(n) + " " + noun + "s"
}

// Series joins words as a sentence does: "a, b or c".
func Series(words []string, conjunction string) string {
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " " + conjunction + " " + words[last]
}
