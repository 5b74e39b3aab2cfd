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

		"\x1b[1msk-" + filler + "\x1b[0m":                "\x1b[1m[masked]\x1b[0m",
		`{"log":"one\nghp_` + filler + `"}`:              `{"log":"one\n[masked]"}`,
		"\x1b[32mAPI_KEY\x1b[0m=\x1b[1mhunter22 next":    "\x1b[32mAPI_KEY\x1b[0m=\x1b[1m[masked] next",
		"APP_KEY=base64:" + filler + "=":                 "APP_KEY=[masked]",
		"origin https://" + filler + "@a.test/x (fetch)": "origin https://[masked]@a.test/x (fetch)",
		"https://a.test/x?v=1&sig=" + filler + "&b=2":    "https://a.test/x?v=1&sig=[masked]&b=2",
		"Authorization: ApiKey " + filler:                "Authorization: ApiKey [masked]",
		`{"auth": "` + filler + `"}`:                     `{"auth": "[masked]"}`,
		"client-key-data: " + filler:                     "client-key-data: [masked]",
		"Server=db;Pwd=hunter22;Pooling=true":            "Server=db;Pwd=[masked];Pooling=true",
		"mysql -u root -phunter22 shop":                  "mysql -u root -p[masked] shop",
		"docker login -u dev -p hunter22 a.test":         "docker login -u dev -p [masked] a.test",
		"machine a.test login dev password hunter22":     "machine a.test login dev password [masked]",
		"<db.password>hunter22</db.password>":            "<db.password>[masked]</db.password>",
		"- name: DB_PASSWORD\n  value: hunter22\n":       "- name: DB_PASSWORD\n  value: [masked]\n",
		"A=1\nDB_PASSWORD=hunter22;x&y,z\n":              "A=1\nDB_PASSWORD=[masked]\n",

		"- name: DB_HOST\n  value: db.test":                         "",
		`SORT_KEY="name" PWD=/src ssh://git@a.test`:                 "",
		"mysql -p shop && mkdir -pv a":                              "",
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
