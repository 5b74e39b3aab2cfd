package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestErrorsNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"[store]\nretention_days = soon":                  "line 2: ",
		"[store]\n\nretention_days = '7'":                 "line 3: expected a whole number, not this string",
		"# a\n[store]\nmax_megabytes = 0":                 "line 3: store.max_megabytes must be",
		"\nproxy = { upstreams = { openai = 'ftp' } }":    "line 2: proxy.upstreams.openai must be an address",
		"[store]\nretention_days=1\nretention_days=2\n":   "line 3: ",
		"\nlevel = 'most'":                                `line 2: level must be "lossless", "standard" or "max"`,
		"\nlevel = 3":                                     "line 2: expected text in quotes",
		"[history]\ncache_lifetime = 'long'":              "line 2: must be a duration",
		"[history]\ncache_lifetime = 60":                  "line 2: must be a duration",
		"[history]\ncache_lifetime = '-1h'":               "line 2: must be a duration",
		"[store]\n\nretention_days = 2026-12-25\n[hooks]": "line 3: ",
		"a = 1\nb.c = 1\n[b.c.d]\n[hooks]":                "line 3: ",
		"[hooks]\n[[store]]\n[updates]":                   "line 2: ",
		"[hooks]\n[store.retention_days]\nx = 1":          "line 2: ",
		"[prices.'a.b']\noutput = -1":                     "line 2: prices.a.b.output must be",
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
		config, err := parse(text)
		if err == nil && config.Store.RetentionDays < 1 {
			t.Fatalf("%+v", config)
		}
		if err != nil && !strings.HasPrefix(err.Error(), "line ") {
			t.Fatalf("the error names no line: %v", err)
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
		{"# hooks\n[hooks]\n", Change{"level", Max}, "level = 'max'\n# hooks\n[hooks]\n"},
		{"level = 'max' # why\n", Change{"level", Lossless}, "level = 'lossless' # why\n"},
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

func TestConcurrentEditsLoseNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config.toml")
	const editors = 16
	var all sync.WaitGroup
	for n := range editors {
		all.Go(func() {
			if err := Set(path, Change{fmt.Sprintf("prices.model%d.input", n), 1.0}); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if config, err := Load(path); err != nil || len(config.Prices) != editors {
		t.Errorf("%d of %d edits are there: %v", len(config.Prices), editors, err)
	}
}

func TestVariablesBeatTheFileUnlessTheyAreWrong(t *testing.T) {
	for _, c := range []struct {
		level, lifetime string
		wantLevel       Level
		wantLifetime    time.Duration
		warnings        int
	}{
		{"", "", Lossless, 45 * time.Minute, 0},
		{" MAX\n", "2s", Max, 2 * time.Second, 0},
		{"most", "60", Lossless, 45 * time.Minute, 2},
	} {
		t.Setenv("COMPRESS_LEVEL", c.level)
		t.Setenv("COMPRESS_CACHE_LIFETIME", c.lifetime)
		config, err := parse("level = 'lossless'\nhistory.cache_lifetime = '45m'")
		config.ApplyEnvironment()
		if err != nil || config.Level != c.wantLevel || config.History.CacheLifetime.Duration != c.wantLifetime ||
			len(config.Warnings) != c.warnings {
			t.Errorf("%+v gave %+v: %v", c, config, err)
		}
	}
}

func TestWhichSettingsPrune(t *testing.T) {
	for text, want := range map[string]bool{
		"": false, "level = 'max'": true, "history.prune = true": true,
		"level = 'max'\nhistory.prune = false": true, "level = 'lossless'\nhistory.prune = true": false,
	} {
		if config, err := parse(text); err != nil || config.Prunes() != want {
			t.Errorf("%q: %v, %v", text, config.Prunes(), err)
		}
	}
}
