package hooks

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/claude"
	"everestagi.com/everest/internal/agent/opencode"
	"everestagi.com/everest/internal/host/paths"
)

func wireIn(layout paths.Layout, a *agent.Agent) (changed bool, err error) {
	return Wire(a, agent.HookTarget{Layout: layout, Program: "/it's a bin/everest"})
}

func scratchLayout(t testing.TB) paths.Layout {
	for _, name := range []string{"CLAUDE_CONFIG_DIR", "XDG_CONFIG_HOME", agent.SkipHooksVariable} {
		t.Setenv(name, "")
	}
	return paths.Under(t.TempDir())
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, file, text string) {
	must(t, os.MkdirAll(filepath.Dir(file), 0o700))
	must(t, os.WriteFile(file, []byte(text), 0o600))
}

func read(file string) string {
	data, _ := os.ReadFile(file)
	return string(data)
}

func TestUnwiringRestoresEveryByte(t *testing.T) {
	const full = "{\n\t\"model\": \"é\\u00e9\", \"n\": 1.0e3,\n" +
		"\t\"hooks\": {\n\t\t\"PostToolUse\": [{\"hooks\": [{\"command\": \"mine\"}]}, {\"hooks\": []}]\n\t},\n" +
		"\t\"permissions\": {\"allow\": [ \"Bash(ls)\" ]}\n}\n"
	for _, before := range []string{
		full, "\ufeff" + strings.ReplaceAll(full, "\n", "\r\n"), "{}", `{"a":1}`,
		`{"enabledPlugins":{},"extraKnownMarketplaces":{"mine":{}}}`, `{"enabledPlugins":1,"enabledPlugins":{"a@b":false} }`,
	} {
		layout := scratchLayout(t)
		file := File(layout, claude.Agent)
		write(t, file, before)
		for attempt := range 2 {
			if changed, err := wireIn(layout, claude.Agent); err != nil || changed != (attempt == 0) {
				t.Fatalf("%q, attempt %d: %v, %v", before, attempt, changed, err)
			}
		}
		wired := read(file)
		var settings struct {
			ExtraKnownMarketplaces map[string]struct{ Source struct{ Path string } }
			EnabledPlugins         map[string]bool
		}
		_ = json.Unmarshal([]byte(strings.TrimPrefix(wired, "\ufeff")), &settings)
		installation := read(filepath.Join(settings.ExtraKnownMarketplaces["everest"].Source.Path, "hooks", "installation.ts"))
		if !settings.EnabledPlugins["everest@everest"] || !strings.Contains(installation, `"/it's a bin/everest"`) ||
			strings.Contains(before, "\r") && strings.Count(wired, "\r\n") != strings.Count(wired, "\n") {
			t.Errorf("%q became:\n%s", before, wired)
		}
		if changed, err := Unwire(layout, hooked); err != nil || !slices.Equal(changed, []string{file}) || read(file) != before {
			t.Errorf("%v, %v: %q came back as %q", changed, err, before, read(file))
		}
	}
}

func TestFilesThatWiringMadeGoAgainFromAMovedFolder(t *testing.T) {
	layout := scratchLayout(t)
	t.Setenv("CLAUDE_CONFIG_DIR", filepath.Join(layout.Home, "moved"))
	files := []string{filepath.Join(layout.Home, "moved", "settings.json"), File(layout, opencode.Agent)}
	for _, a := range hooked {
		_, err := wireIn(layout, a)
		must(t, err)
	}
	t.Setenv("CLAUDE_CONFIG_DIR", "")
	if changed, err := Unwire(layout, hooked); err != nil || !slices.Equal(changed, files) {
		t.Errorf("%v, %v", changed, err)
	}
	for _, file := range append(files, recordFile(layout)) {
		if _, err := os.Stat(file); err == nil {
			t.Errorf("%s is left", file)
		}
	}
}

func TestLaterEditsAndALinkSurviveUnwiring(t *testing.T) {
	layout := scratchLayout(t)
	file, kept := File(layout, claude.Agent), filepath.Join(layout.Home, "dotfiles", "claude.json")
	_, err := wireIn(layout, claude.Agent)
	must(t, err)
	write(t, kept, strings.Replace(read(file), `"enabledPlugins": {`, `"enabledPlugins": {"mine@mine":true ,`, 1))
	must(t, os.Remove(file))
	must(t, os.Symlink(kept, file))
	_, err = Unwire(layout, hooked)
	must(t, err)
	const want = `{"enabledPlugins":{"mine@mine":true}}`
	if got := read(kept); !json.Valid([]byte(got)) || gjson.Get(got, "@ugly").Raw != want {
		t.Error(got)
	}
}

func TestAFileThatIsNotUnderstoodIsRefused(t *testing.T) {
	for _, c := range []struct {
		agent      *agent.Agent
		text, want string
	}{
		{claude.Agent, "{\n\"a\": 1,\n}", "line 3"}, {claude.Agent, "// mine\n{}", "line 1"}, {claude.Agent, "[]", "no JSON object"},
		{claude.Agent, `{"enabledPlugins":[]}`, "not an object"},
		{claude.Agent, "\xff\xfe{\x00}\x00", "UTF-16"}, {opencode.Agent, "export const Mine = 1", "not Everest's"},
	} {
		layout := scratchLayout(t)
		file := File(layout, c.agent)
		write(t, file, c.text)
		if _, err := wireIn(layout, c.agent); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: %v", c.text, err)
		}
		if changed, err := Unwire(layout, hooked); changed != nil || err != nil || read(file) != c.text {
			t.Errorf("%q became %q: %v, %v", c.text, read(file), changed, err)
		}
	}
}

func TestARenewalPutsBackNothingThatTheUserSwitchedOff(t *testing.T) {
	layout := scratchLayout(t)
	_, err := wireIn(layout, claude.Agent)
	must(t, err)
	file := File(layout, claude.Agent)
	disabled := strings.Replace(read(file), "true", "false", 1)
	write(t, file, disabled)
	must(t, Renew(claude.Agent, agent.HookTarget{Layout: layout, Program: "/bin/everest", Occasion: agent.Renewal}))
	if read(file) != disabled {
		t.Error(read(file))
	}
}

var hooked = []*agent.Agent{claude.Agent, opencode.Agent}
