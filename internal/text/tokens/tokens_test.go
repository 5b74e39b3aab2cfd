package tokens

import (
	"os"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/pkoukk/tiktoken-go"
	loader "github.com/pkoukk/tiktoken-go-loader"
)

var oracle = sync.OnceValue(func() *tiktoken.Tiktoken {
	tiktoken.SetBpeLoader(loader.NewOfflineLoader())
	encoding, err := tiktoken.GetEncoding("o200k_base")
	if err != nil {
		panic(err)
	}
	return encoding
})

func FuzzCountMatchesTiktoken(f *testing.F) {
	source, err := os.ReadFile("split.go")
	if err != nil {
		f.Fatal(err)
	}
	for _, seed := range []string{
		string(source), "", "Hello, WORLD's HTTPServer don'T", "  \n \n\t x  y   ", "1234567 ٣٤٥٦ ½",
		"日本語のテキストABC、ภาษาไทย и русский", "e\u0301\u0301A \u0301!", "a/b//\r\n/c ===>\n\n", "\x7f😀👍🏽\u00a0\u00a0x",
		strings.Repeat("=", 700),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := Count(text)
		if !utf8.ValidString(text) {
			return // the oracle replaces such bytes
		}
		if want := len(oracle().EncodeOrdinary(text)); got != want {
			t.Fatalf("Count(%q) = %d, want %d", text, got, want)
		}
	})
}

func BenchmarkCount(b *testing.B) {
	source, _ := os.ReadFile("split.go")
	for name, text := range map[string]string{"source": string(source), "one run": strings.Repeat("=", 50_000)} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				Count(text)
			}
		})
	}
}
