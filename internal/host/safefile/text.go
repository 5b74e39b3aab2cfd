package safefile

import (
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text gives a file's bytes as UTF-8. A byte order mark is taken off, and UTF-16 that
// has one is converted. Without a mark the bytes stay as they are, valid or not.
func Text(data []byte) string { return string(AppendText(nil, data)) }

// AppendText is Text for a caller that reuses a buffer, which must not overlap data.
func AppendText(buffer, data []byte) []byte {
	text, _, _ := transform.Append(unicode.BOMOverride(transform.Nop), slices.Grow(buffer, len(data)), data) // bad UTF-16 becomes U+FFFD
	return text
}

// TextReader is Text for a stream.
func TextReader(source io.Reader) io.Reader {
	return transform.NewReader(source, unicode.BOMOverride(transform.Nop))
}
