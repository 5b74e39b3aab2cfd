package excerpt

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

var texts = rapid.Custom(func(t *rapid.T) string {
	pieces := rapid.SampledFrom([]string{"\n", "\r\n", "word ", "日本", `"`, "\x1b", strings.Repeat("é", 1500)})
	return strings.Join(rapid.SliceOfN(pieces, 1, 60).Draw(t, "pieces"), "")
})

func TestPagesAddUpToTheText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, size := texts.Draw(t, "text"), Size{rapid.IntRange(100, 5000).Draw(t, "bytes"), rapid.IntRange(1, 5).Draw(t, "lines")}
		var joined strings.Builder
		for lines := ""; ; {
			selection, err := Parse(lines, "")
			if err != nil {
				t.Fatal(err)
			}
			page, rest, err := selection.Page(text, size)
			if err != nil || len(page) > size.Bytes || CountLines(page) > size.Lines || !utf8.ValidString(page) {
				t.Fatalf("page %q is %q, %v", lines, page, err)
			}
			joined.WriteString(page)
			if rest == nil {
				break
			}
			lines = rest.Lines()
		}
		if joined.String() != text {
			t.Fatalf("got %q", joined.String())
		}
	})
}

func TestFragmentsCoverTheTextAndKnowTheirLines(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, joined := texts.Draw(t, "text"), ""
		for f := range Fragments(text) {
			if f.Start != len(joined) || f.Line != 1+strings.Count(joined, "\n") || len(f.Text) > fragmentBytes || !utf8.ValidString(f.Text) {
				t.Fatalf("after %d bytes: %+v", len(joined), f)
			}
			joined += f.Text
		}
		if joined != text {
			t.Fatalf("got %q", joined)
		}
	})
}
