package jsonspan

import (
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"everestagi.com/everest/internal/text/spare"
)

var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// IsString reports whether the span holds a string.
func (s Span) IsString(data []byte) bool { return s.Len() >= 2 && data[s.Start] == '"' }

// Text decodes a string value. Any other value gives "".
func (s Span) Text(data []byte) string {
	if !s.IsString(data) {
		return ""
	}
	return Unescape(string(data[s.Start+1 : s.End-1]))
}

// Is reports whether the span is the given string, written without escapes.
func (s Span) Is(data []byte, text string) bool {
	return s.IsString(data) && string(data[s.Start+1:s.End-1]) == text
}

// Unescape decodes the inside of a JSON string. A broken escape, such as truncation
// leaves behind, stays as it is, and so does invalid UTF-8.
func Unescape(escaped string) string {
	at := strings.IndexByte(escaped, '\\')
	if at < 0 {
		return escaped
	}
	var text strings.Builder
	text.Grow(len(escaped))
	for ; at >= 0; at = strings.IndexByte(escaped, '\\') {
		text.WriteString(escaped[:at])
		r, size := escapeAt(escaped[at:])
		text.WriteRune(r)
		escaped = escaped[at+size:]
	}
	text.WriteString(escaped)
	return text.String()
}

func escapeAt(text string) (r rune, size int) {
	if len(text) > 1 && unescaped[text[1]] != 0 {
		return rune(unescaped[text[1]]), 2
	}
	r = unicodeEscape(text)
	if r < 0 {
		return '\\', 1
	}
	if pair := utf16.DecodeRune(r, unicodeEscape(text[6:])); pair != utf8.RuneError {
		return pair, 12
	}
	return r, 6
}

func unicodeEscape(text string) rune {
	if !strings.HasPrefix(text, `\u`) {
		return -1
	}
	return hex4(text[2:])
}

func hex4[T string | []byte](text T) rune {
	if len(text) < 4 {
		return -1
	}
	var r rune
	for i := range 4 {
		switch c := text[i]; {
		case c-'0' < 10:
			r = r<<4 | rune(c-'0')
		case (c|0x20)-'a' < 6:
			r = r<<4 | rune((c|0x20)-'a'+10)
		default:
			return -1
		}
	}
	return r
}

// Quote writes text as a JSON string, escaping only what JSON demands. Stored
// decisions are quoted again on every turn, so its output must never change.
func Quote(text string) []byte {
	const hex = "0123456789abcdef"
	out := append(make([]byte, 0, len(text)+len(text)/16+2), '"')
	from := 0
	for i := range len(text) {
		c := text[i]
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		out = append(out, text[from:i]...)
		from = i + 1
		if short := strings.IndexByte("\"\\\n\r\t", c); short >= 0 {
			out = append(out, '\\', `"\nrt`[short])
		} else {
			out = append(out, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	return append(append(out, text[from:]...), '"')
}

// An Edit replaces one value with another.
type Edit struct {
	Span  Span
	Value []byte
}

// Splice applies edits that do not overlap. Every other byte stays as it is.
func Splice(data []byte, edits []Edit) []byte {
	if len(edits) == 0 {
		return data
	}
	slices.SortFunc(edits, func(a, b Edit) int { return a.Span.Start - b.Span.Start })
	size := len(data)
	for _, edit := range edits {
		size += len(edit.Value) - edit.Span.Len()
	}
	spliced := spare.Take(size)[:0]
	from := 0
	for _, edit := range edits {
		spliced = append(spliced, data[from:edit.Span.Start]...)
		spliced = append(spliced, edit.Value...)
		from = edit.Span.End
	}
	return append(spliced, data[from:]...)
}
