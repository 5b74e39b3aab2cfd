package safefile

import (
	"io"
	"strings"
	"testing"
)

func TestTextFollowsTheByteOrderMark(t *testing.T) {
	for name, c := range map[string]struct{ saved, want string }{
		"empty":                {"", ""},
		"plain":                {"é\r\n", "é\r\n"},
		"not UTF-8, left be":   {"caf\xe9", "caf\xe9"},
		"UTF-8 with a mark":    {"\ufeff日本", "日本"},
		"UTF-16 little-endian": {"\xff\xfea\x00\xe9\x00", "aé"},
		"UTF-16 big-endian":    {"\xfe\xff\x00a\xd8\x3d\xde\x00", "a😀"},
	} {
		if got := Text([]byte(c.saved)); got != c.want {
			t.Errorf("%s: Text gave %q, want %q", name, got, c.want)
		}
		streamed, err := io.ReadAll(TextReader(strings.NewReader(c.saved)))
		if err != nil || string(streamed) != c.want {
			t.Errorf("%s: TextReader gave %q and %v, want %q", name, streamed, err, c.want)
		}
	}
}
