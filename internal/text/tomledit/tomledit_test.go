package tomledit

import (
	"strings"
	"testing"
)

func TestSetKeepsEveryOtherLine(t *testing.T) {
	for _, test := range []struct{ before, key, want string }{
		{"[a]\nb = 1\n", "level", "level = 2\n[a]\nb = 1\n"},
		{"[a]\r\nb = [\r\n  1,\r\n]\r\nc = 3\r\n", "a b", "[a]\r\nb = 2\r\nc = 3\r\n"},
		{"a.b = '#' # mine\n", "a b", "a.b = 2 # mine\n"},
		{"a.c = 1\n[z]\n", "a b", "a.c = 1\na.b = 2\n[z]\n"},
		{"x = 1", "prices gpt-6.1 input", "x = 1\n\n[prices.'gpt-6.1']\ninput = 2\n"},
	} {
		key := strings.Fields(test.key)
		got, err := Set(test.before, key, "2")
		if literal, _ := Literal(got, key); err != nil || got != test.want || literal != "2" {
			t.Errorf("%q became %q, %v", test.before, got, err)
		}
	}
}

func TestAKeyGoesWithTheTableThatWasMadeForIt(t *testing.T) {
	const before = "# mine\nx = 1\n"
	key := []string{"a", "b"}
	text, _ := Set(before, key, "2")
	text, _ = Set(text, key, "")
	if got := RemoveEmptyTable(text, key[:1]); got != before {
		t.Errorf("got %q", got)
	}
}

func TestAnInlineTableIsLeftToTheUser(t *testing.T) {
	if _, err := Set("x = 1\na = {b = 1}\n", []string{"a", "b"}, "2"); err == nil || !strings.Contains(err.Error(), "line 2") {
		t.Errorf("got %v", err)
	}
}
