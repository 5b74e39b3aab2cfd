package jsonspan

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"
)

func scan(data []byte) error {
	s := NewScanner(data)
	s.Value()
	return s.Finish()
}

func FuzzScannerAgreesWithTheStandardLibrary(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,-2.5e+3,true,null,"x\n\u00e9 and a longer tail"]}`, `{"a":}`, `[1,]`, `{,}`, `"\x"`, `"\u12"`,
		"\"tab\tinside a long enough string\"", `01`, `-`, `1.`, ` [] `, `{}x`, ``, `"é€😀é€😀\\"`, "{}\x00", `[[`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		err := scan(data)
		if !errors.Is(err, ErrDepth) && (err == nil) != json.Valid(data) {
			t.Fatalf("%q: scanner says %v, json.Valid says %v", data, err, json.Valid(data))
		}
	})
}

func FuzzStrings(f *testing.F) {
	for _, seed := range []string{`a\nb`, `\ud83d\ude00`, `\ud83d alone`, `\u00e9\/\"`, "\x01\"\\", `cut\`, "\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		quoted := Quote(text)
		if got := (Span{0, len(quoted)}).Text(quoted); got != text || !json.Valid(quoted) {
			t.Fatalf("%q came back as %q through %s", text, got, quoted)
		}
		got := Unescape(text)
		var want string
		if utf8.ValidString(text) && json.Unmarshal([]byte(`"`+text+`"`), &want) == nil && got != want {
			t.Fatalf("Unescape(%q) = %q, want %q", text, got, want)
		}
	})
}

func TestDeepNestingIsRefusedWithoutRecursing(t *testing.T) {
	if err := scan(bytes.Repeat([]byte("["), 8<<20)); !errors.Is(err, ErrDepth) {
		t.Fatalf("got %v", err)
	}
	if err := scan([]byte(strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth))); err != nil {
		t.Fatalf("the limit itself: %v", err)
	}
}

func TestQuoteIsStable(t *testing.T) {
	if got, want := string(Quote("<é>\"\\\n\r\t\x1b\u2028")), `"<é>\"\\\n\r\t\u001b`+"\u2028\""; got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
}
