package brief

import "testing"

func TestCounted(t *testing.T) {
	for n, want := range map[int64]string{0: "0 lines", 1: "1 line", 999: "999 lines", 1000: "1,000 lines", -123456: "-123,456 lines"} {
		if got := Counted(n, "line"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFirstCountsCharacters(t *testing.T) {
	for characters, want := range map[int]string{0: "", 1: "é", 2: "é日", 3: "é日x", 4: "é日x"} {
		if got := First("é日x", characters); got != want {
			t.Errorf("%d: got %q, want %q", characters, got, want)
		}
	}
}

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		"é\tplain\r\nlines\n":  "é\tplain\nlines\n",
		"\x1b]0;title\a":       "␛]0;title␇",
		"true\rfalse\b":        "true␍false␈",
		"\u009b2J \x9b2J \x7f": "\ufffd2J \ufffd2J \ufffd",
	} {
		if got := Printable(text); got != want {
			t.Errorf("%q gave %q", text, got)
		}
	}
}
