package compress

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A line is read as tokens: words, which make its template, values, which vary
// from line to line, and the punctuation between them.
type tokenKind uint8

const (
	tokenEnd tokenKind = iota
	tokenWord
	tokenValue
	tokenMark
)

const (
	byteMark   = 0
	byteSpace  = 1
	byteLower  = 2
	byteUpper  = 4
	byteDigit  = 8
	byteJoiner = 16 // part of a path or an identifier
	byteWide   = 32
)

var byteClass = func() (class [256]uint8) {
	for c := range class {
		switch b := byte(c); {
		case b >= utf8.RuneSelf:
			class[c] = byteWide
		case b <= ' ':
			class[c] = byteSpace
		case isDigit(b):
			class[c] = byteDigit
		case b >= 'a' && b <= 'z':
			class[c] = byteLower
		case isLetter(b):
			class[c] = byteUpper
		case strings.IndexByte(`_./\-@+~`, b) >= 0:
			class[c] = byteJoiner
		}
	}
	return class
}()

// nextToken finds the first token at or after i.
func nextToken(text string, i int) (kind tokenKind, start, end int) {
	for i < len(text) && byteClass[text[i]] == byteSpace {
		i++
	}
	if i == len(text) {
		return tokenEnd, i, i
	}
	start = i
	var classes, camel, previous uint8
	for i < len(text) {
		class := byteClass[text[i]]
		if class == byteWide {
			r, width := utf8.DecodeRuneInString(text[i:])
			if isIdeograph(r) || !unicode.IsLetter(r) && !unicode.IsMark(r) {
				// Scripts without spaces are read a character at a time.
				if i == start && unicode.IsLetter(r) {
					return tokenWord, start, i + width
				} else if i == start {
					return tokenMark, start, i + width
				}
				break
			}
			i, classes, previous = i+width, classes|byteLower, 0
			continue
		}
		if class <= byteSpace {
			// A colon joins the parts of a time, a place in a file, a URL or a module path.
			if text[i] != ':' || i == start || i+1 == len(text) || !joinsAfterColon(text[i+1], text[i-1]) {
				break
			}
			class = byteJoiner
		}
		camel |= previous & (class >> 1) & byteLower
		i, classes, previous = i+1, classes|class, class
	}
	switch {
	case i == start:
		return tokenMark, start, i + 1
	case classes == byteJoiner:
		return tokenMark, start, i
	case classes&byteDigit != 0:
		return tokenValue, start, i
	case classes&byteJoiner != 0:
		if word := strings.TrimRight(text[start:i], "."); !strings.ContainsAny(word, `_./\-@+~:`) && camel == 0 {
			return tokenWord, start, start + len(word)
		}
	case camel == 0:
		return tokenWord, start, i
	}
	if namesException(text[start:i]) {
		return tokenWord, start, i
	}
	return tokenValue, start, i
}

func joinsAfterColon(next, before byte) bool {
	return isDigit(next) && before != '"' || next == ':' || next == '/' || before == ':' && byteClass[next] > byteSpace
}

func isIdeograph(r rune) bool { return r >= 0x2e80 && r < 0xa000 || r >= 0x0e00 && r < 0x0f00 }

func namesException(word string) bool {
	return strings.HasSuffix(word, "Error") || strings.HasSuffix(word, "Exception")
}
