package redact

import (
	"strings"
	"testing"
)

func TestMask(t *testing.T) {
	filler := strings.Repeat("a1B2", 9)
	for text, want := range map[string]string{
		"key sk-" + filler + " used":                  "key [masked] used",
		"ghp_" + filler:                               "[masked]",
		"eyJ" + filler + "." + filler + ".sig":        "[masked]",
		"postgres://app:p@ss@db.test/x":               "postgres://app:[masked]@db.test/x",
		"Authorization: Bearer " + filler:             "Authorization: Bearer [masked]",
		"AWS_SECRET_ACCESS_KEY=" + filler + " next":   "AWS_SECRET_ACCESS_KEY=[masked] next",
		`{"password": "two words", "user": "dev"}`:    `{"password": [masked], "user": "dev"}`,
		"tool --api-key hunter22 --fast":              "tool --api-key [masked] --fast",
		"curl -s -u dev:hunter22 https://a.test":      "curl -s -u dev:[masked] https://a.test",
		"a\n-----BEGIN PRIVATE KEY-----\nAAAA\nBBBB":  "a\n[masked]\n[masked]\n[masked]",
		"x y\nAAAA\n-----END RSA PRIVATE KEY-----\nb": "x y\n[masked]\n[masked]\nb",

		"input_tokens: 12345, commit " + strings.Repeat("ab12", 10): "",
		"task-list-of-things-to-do-today at https://a.test:8080/x":  "",
	} {
		if want == "" {
			want = text
		}
		if got := Mask(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzMaskKeepsEveryLineInPlace(f *testing.F) {
	f.Add("password:\n'a\nb'\n-----BEGIN PRIVATE KEY-----\nx\n")
	f.Fuzz(func(t *testing.T, text string) {
		if got := Mask(text); strings.Count(got, "\n") != strings.Count(text, "\n") {
			t.Fatalf("%q", got)
		}
	})
}
