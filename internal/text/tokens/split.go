package tokens

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A class is the set of character groups, in o200k's splitting pattern, that hold a character.
type class uint8

const (
	upper   class = 1 << iota // may stand in the first half of a word
	lower                     // may stand in its second half
	letter                    // \p{L}
	number                    // \p{N}
	space                     // \s
	newline                   // \r or \n
	symbol                    // no letter, number or space
)

var asciiClasses = func() (classes [utf8.RuneSelf]class) {
	for r := range classes {
		classes[r] = classify(rune(r))
	}
	return classes
}()

func classify(r rune) class {
	switch {
	case r == '\r' || r == '\n':
		return space | newline
	case unicode.IsSpace(r):
		return space
	case unicode.IsLower(r):
		return letter | lower
	case unicode.IsUpper(r) || unicode.IsTitle(r):
		return letter | upper
	case unicode.IsLetter(r):
		return letter | upper | lower
	case unicode.IsNumber(r):
		return number
	case unicode.IsMark(r):
		return symbol | upper | lower
	}
	return symbol
}

// classAt gives the class of the character at i and where it ends; 0 past the end.
func classAt(text string, i int) (class, int) {
	if i >= len(text) {
		return 0, i
	}
	if text[i] < utf8.RuneSelf {
		return asciiClasses[text[i]], i + 1
	}
	r, size := utf8.DecodeRuneInString(text[i:])
	return classify(r), i + size
}

func skip(text string, i int, wanted class) int {
	for {
		c, next := classAt(text, i)
		if c&wanted == 0 {
			return i
		}
		i = next
	}
}

// firstPiece gives the length of the first match of o200k's splitting pattern.
func firstPiece(text string) int {
	first, second := classAt(text, 0) // second is where the second character starts
	mayLead := first&(newline|letter|number) == 0
	for _, word := range []func(string, int) int{lowerWord, upperWord} {
		if mayLead {
			if end := word(text, second); end > 0 {
				return withContraction(text, end)
			}
		}
		if end := word(text, 0); end > 0 {
			return withContraction(text, end)
		}
	}
	if first&number != 0 {
		end := second
		for range 2 {
			if c, next := classAt(text, end); c&number != 0 {
				end = next
			}
		}
		return end
	}
	if c, _ := classAt(text, second); first&symbol != 0 || text[0] == ' ' && c&symbol != 0 {
		rest := text[skip(text, second, symbol):]
		return len(text) - len(strings.TrimLeft(rest, "\r\n/"))
	}
	return whitespace(text)
}

// lowerWord matches upper* lower+ at i, giving back characters as a regular expression would.
func lowerWord(text string, i int) (end int) {
	for {
		c, next := classAt(text, i)
		switch {
		case c&upper == 0 && c&lower != 0:
			return skip(text, i, lower)
		case c&upper == 0:
			return end
		case c&lower != 0:
			end = next
		}
		i = next
	}
}

// upperWord matches upper+ at i. No lower follows, or lowerWord would have matched.
func upperWord(text string, i int) int {
	if end := skip(text, i, upper); end > i {
		return end
	}
	return 0
}

func withContraction(text string, end int) int {
	if end == len(text) || text[end] != '\'' {
		return end
	}
	for _, suffix := range []string{"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"} {
		if stop := end + len(suffix); stop <= len(text) && strings.EqualFold(text[end:stop], suffix) {
			return stop
		}
	}
	return end
}

func whitespace(text string) int {
	end := skip(text, 0, space)
	if last := strings.LastIndexAny(text[:end], "\r\n"); last >= 0 {
		return last + 1
	}
	// The last space belongs to what follows it.
	if _, size := utf8.DecodeLastRuneInString(text[:end]); end < len(text) && end > size {
		return end - size
	}
	return end
}
