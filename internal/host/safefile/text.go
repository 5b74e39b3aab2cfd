package safefile

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text gives a file's bytes as UTF-8. A byte order mark is taken off, and UTF-16 that
// has one is converted. Without a mark the bytes stay as they are, valid or not.
func Text(data []byte) string { return string(UTF8(data)) }

// UTF8 is Text for a caller that wants bytes.
func UTF8(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // bad UTF-16 becomes U+FFFD, not an error
	return text
}

// TextReader is Text for a stream.
func TextReader(source io.Reader) io.Reader {
	return transform.NewReader(source, unicode.BOMOverride(transform.Nop))
}
