package config

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestErrorsNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"[store]\nretention_days = soon":                "line 2: ",
		"[store]\n\nretention_days = '7'":               "line 3: expected a whole number, not this string",
		"# a\n[store]\nmax_megabytes = 0":               "line 3: store.max_megabytes must be",
		"\nproxy = { upstreams = { openai = 'ftp' } }":  "line 2: proxy.upstreams.openai must be an address",
		"[store]\nretention_days=1\nretention_days=2\n": "line 3: ",
		"[prices.'a.b']\noutput = -1":                   "line 2: prices.a.b.output must be",
	} {
		if _, err := parse(text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestUnknownSettingsOnlyWarn(t *testing.T) {
	config, err := parse("[store]\nretension_days = 1\nmax_megabytes = 5\n")
	if err != nil || config.Store != (Store{30, 5}) || strings.Join(config.Warnings, "") != "line 2: unknown setting store.retension_days" {
		t.Fatalf("%+v: %v", config, err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("[proxy.upstreams]\nopenai = 'x'\n[[a]]\nb.c = {d = 1}")
	f.Fuzz(func(t *testing.T, text string) {
		if config, err := parse(text); err == nil && config.Store.RetentionDays < 1 {
			t.Fatalf("%+v", config)
		}
	})
}

func TestSetKeepsTheUsersText(t *testing.T) {
	days := Change{"store.retention_days", 7}
	for _, c := range []struct {
		before string
		change Change
		after  string
	}{
		{"", days, "[store]\nretention_days = 7\n"},
		{"# mine\r\n[hooks]", days, "# mine\r\n[hooks]\r\n\r\n[store]\r\nretention_days = 7\r\n"},
		{"[store]\n  retention_days = 9  # why\n# more\n", days, "[store]\n  retention_days = 7  # why\n# more\n"},
		{"store.max_megabytes = 5\n[hooks]\n", days, "store.max_megabytes = 5\nstore.retention_days = 7\n[hooks]\n"},
		{"[proxy]\nextra_ca_files = [\n'a#',\n]\nlisten = 'x'\n", Change{"proxy.extra_ca_files", nil}, "[proxy]\nlisten = 'x'\n"},
		{"store = {max_megabytes = 5}\n", days, ""},
		{"[store\n", days, ""},
		{"[store]\n", Change{"store.retention_days", 0}, ""},
	} {
		path := filepath.Join(t.TempDir(), "config.toml")
		_ = os.WriteFile(path, []byte(c.before), 0o600)
		err := Set(path, c.change)
		if got, _ := os.ReadFile(path); string(got) != cmp.Or(c.after, c.before) || (err != nil) != (c.after == "") {
			t.Errorf("%q became %q: %v", c.before, got, err)
		}
	}
}

func TestParseSwitch(t *testing.T) {
	for _, c := range []struct {
		texts  []string
		on, ok bool
	}{
		{[]string{"1", "true", "yes", "on", " ON\r\n", "True"}, true, true},
		{[]string{"0", "false", "no", "off", "\tOff "}, false, true},
		{[]string{"", " ", "2", "maybe", "on off"}, false, false},
	} {
		for _, text := range c.texts {
			if on, ok := ParseSwitch(text); on != c.on || ok != c.ok {
				t.Errorf("ParseSwitch(%q) = %v, %v; want %v, %v", text, on, ok, c.on, c.ok)
			}
		}
	}
}

func TestUTF16WithoutAMarkIsNamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config.toml")
	const saved = "[\x00s\x00t\x00o\x00r\x00e\x00]\x00\n\x00"
	if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
		t.Fatal(err)
	}
	_, loadErr := Load(path)
	for _, err := range []error{loadErr, Set(path, Change{Key: "store.retention_days", Value: 3})} {
		if err == nil || !strings.Contains(err.Error(), "UTF-16 without a byte order mark") {
			t.Errorf("got %v", err)
		}
	}
	if after, _ := os.ReadFile(path); string(after) != saved {
		t.Errorf("the file became %q", after)
	}
}
