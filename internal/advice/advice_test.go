package advice

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/replay"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/state/usage"
	"everestagi.com/everest/internal/testkit"
)

const (
	codexFile, claudeFile, openCodeFile = ".codex/config.toml", ".claude/settings.json", ".config/opencode/opencode.jsonc"
	ownFile, missing                    = ".config/everest/config.toml", "(no file)"
)

func switching(agent *dialect.Dialect, with *dialect.Switch, names ...string) usage.Advice {
	advice := usage.Advice{Agent: agent.Name}
	for _, name := range names {
		advice.Changes = append(advice.Changes, with.For(name))
	}
	return advice
}

var (
	codex, claude, openCode = dialect.Named("codex"), dialect.Named("claude"), dialect.Named("opencode")

	lessEffort = switching(codex, codex.Switches.Effort, "")
	noServer   = switching(codex, codex.Switches.Server, "tickets")
	noServers  = switching(claude, claude.Switches.Server, "a", "b")
	quietTests = usage.Advice{Agent: "claude", Instruction: "Be quiet."}
)

type user struct {
	*service.Env
	t    *testing.T
	file string
}

func newUser(t *testing.T, name, text string) user {
	testkit.EmptyEnvironment(t)
	layout := paths.Under(t.TempDir())
	u := user{t: t, file: filepath.Join(layout.Home, name)}
	if text != missing {
		testkit.WriteFile(t, u.file, text)
	}
	u.Env = service.Open(layout)
	return u
}

func (u user) steps(advice usage.Advice) []Step {
	return Steps(u.Env, usage.Report{Advice: []usage.Advice{advice}}, replay.Before{})
}

func (u user) take(step Step) {
	u.t.Helper()
	if _, err := Take(u.Layout, step, time.Now()); err != nil {
		u.t.Fatal(err)
	}
}

func (u user) undo() {
	u.t.Helper()
	if err := Undo(u.Layout, Taken(u.Layout)[0]); err != nil || len(Taken(u.Layout)) > 0 {
		u.t.Fatalf("%v, with %v still taken", err, Taken(u.Layout))
	}
}

func (u user) want(text string) {
	u.t.Helper()
	data, err := os.ReadFile(u.file)
	if err != nil {
		data = []byte(missing)
	}
	if string(data) != text {
		u.t.Errorf("the file is\n%q, not\n%q", data, text)
	}
}

func TestAStepIsTakenAndUndoneByteForByte(t *testing.T) {
	for _, c := range []struct {
		usage.Advice
		file, before, after string
	}{
		{lessEffort, codexFile, "\ufeffmodel_reasoning_effort = \"high\" # why\r\n", "\ufeffmodel_reasoning_effort = 'medium' # why\r\n"},
		{lessEffort, codexFile, missing, "model_reasoning_effort = 'medium'\n"},
		{noServer, codexFile, "[mcp_servers.tickets]\ncommand = 'x'\n\n[a]\n", "[mcp_servers.tickets]\nenabled = false\ncommand = 'x'\n\n[a]\n"},
		{switching(codex, codex.Switches.Tools["collaboration"], ""), codexFile, "a = 1\n", "a = 1\n\n[agents]\nenabled = false\n"},
		{switching(codex, codex.Switches.Skill, "pdf"), codexFile, "a = 1", "a = 1\n[[skills.config]]\nenabled = false\nname = 'pdf'"},
		{noServers, claudeFile, `{"permissions":{"deny":["x"]}}`, `{"permissions":{"deny":["x", "mcp__a", "mcp__b"]}}`},
		{
			noServers, claudeFile, "{\r\n\t\"a\": 1\r\n}",
			"{\r\n\t\"a\": 1,\r\n\t\"permissions\": {\r\n\t\t\"deny\": [\r\n\t\t\t\"mcp__a\",\r\n\t\t\t\"mcp__b\"\r\n\t\t]\r\n\t}\r\n}",
		},
		{switching(claude, claude.Switches.FastTier, ""), claudeFile, `{"fastMode": true }`, `{"fastMode": false }`},
		{switching(claude, claude.Switches.FastTier, ""), claudeFile, missing, "{\n  \"fastMode\": false\n}\n"},
		{
			switching(openCode, openCode.Switches.Tools["task"], "task"), openCodeFile,
			"{\n  // mine\n  \"permission\": {\n    \"*\": \"ask\",\n  },\n}",
			"{\n  // mine\n  \"permission\": {\n    \"*\": \"ask\",\n    \"task\": \"deny\",\n  },\n}",
		},
		{quietTests, ".claude/CLAUDE.md", "# Mine\r\n", "# Mine\r\n- Be quiet.\r\n"},
		{quietTests, ".claude/CLAUDE.md", "No end of line", "No end of line\n- Be quiet."},
		{usage.Advice{Level: config.Max}, ownFile, "[store]\nretention_days = 7\n", "level = 'max'\n[store]\nretention_days = 7\n"},
	} {
		u := newUser(t, c.file, c.before)
		step := u.steps(c.Advice)[0]
		if step.Obstacle != "" || len(step.Preview()) == 0 {
			t.Fatalf("%+v", step)
		}
		u.want(c.before)
		u.take(step)
		u.want(c.after)
		if again := u.steps(c.Advice); len(again) > 0 {
			t.Errorf("it is offered again: %+v", again)
		}
		u.undo()
		u.want(c.before)
	}
}

func TestAnUndoKeepsWhatTheUserHasChangedSince(t *testing.T) {
	for _, c := range []struct {
		usage.Advice
		file, since, want string
	}{
		{lessEffort, codexFile, "model_reasoning_effort = 'low'\n", "model_reasoning_effort = 'low'\n"},
		{lessEffort, codexFile, "model = 'x'\nmodel_reasoning_effort = \"medium\"\n", "model = 'x'\n"},
		{noServers, claudeFile, `{"permissions":{"deny":["mcp__b","Bash","mcp__a"]}}`, `{"permissions":{"deny":["Bash"]}}`},
		{noServers, claudeFile, `{"permissions":{"allow":[],"deny":["mcp__a","mcp__b"]}}`, `{"permissions":{"allow":[]}}`},
	} {
		u := newUser(t, c.file, missing)
		u.take(u.steps(c.Advice)[0])
		testkit.WriteFile(t, u.file, c.since)
		u.undo()
		u.want(c.want)
	}
}

func TestAStepThatCouldHarmAFileSaysWhyNot(t *testing.T) {
	for _, c := range []struct {
		usage.Advice
		file, text, why string
	}{
		{noServer, codexFile, "model = 'x'\n", "has no mcp_servers.tickets"},
		{noServer, codexFile, "[mcp_servers]\ntickets = {command = 'x'}\n", "line 2 holds an inline table"},
		{lessEffort, codexFile, "model = ", "not valid TOML"},
		{lessEffort, codexFile, "\xff\xfea\x00=\x001\x00", "not in UTF-8"},
		{switching(codex, codex.Switches.Skill, "pdf"), codexFile, "[skills]\nconfig = []\n", "by hand"},
		{noServers, claudeFile, "{\n// a comment\n}", "line 2"},
		{switching(openCode, openCode.Switches.Tools["task"], "task"), openCodeFile, `{"permission": "ask"}`, "not an object"},
	} {
		u := newUser(t, c.file, c.text)
		step := u.steps(c.Advice)[0]
		if _, err := Take(u.Layout, step, time.Now()); err == nil || !strings.Contains(step.Obstacle, c.why) || len(Taken(u.Layout)) > 0 {
			t.Errorf("%q gave %v, and the obstacle %q", c.text, err, step.Obstacle)
		}
		u.want(c.text)
	}
}

func TestNeverShorteningNamesItsPrice(t *testing.T) {
	u := newUser(t, ownFile, "[exclude]\ncommands = [\"make *\"]\n")
	output := func(command string, saved int) *store.Decision {
		return &store.Decision{Details: store.Details{Command: command, BytesBefore: 1000 + saved, BytesAfter: 1000}}
	}
	step, _ := NeverShorten(u.Layout, "cd api && pytest -x", []*store.Decision{output("pytest -v", 900), output("pytest", 30), output("rg a", 70)})
	if step.Text != "Never shortening “pytest *” gives up 93% of what was saved on the last 3 outputs." {
		t.Error(step.Text)
	}
	u.take(step)
	u.want("[exclude]\ncommands = ['make *', 'pytest *']\n")
	u.undo()
	u.want("[exclude]\ncommands = [\"make *\"]\n")
}

func TestABetterLevelIsOfferedOnlyWhereItSavesClearlyMore(t *testing.T) {
	u := newUser(t, ownFile, missing)
	for most, want := range map[float64]int{14.5: 0, 23.8: 1} {
		levels := replay.Levels{{Level: config.Standard, Saving: replay.Saving{NetPercent: 14}},
			{Level: config.Max, Saving: replay.Saving{NetPercent: most}}}
		if steps := Steps(u.Env, usage.Report{}, replay.Before{Levels: levels}); len(steps) != want ||
			want > 0 && !strings.Contains(steps[0].Text, "23.8%") {
			t.Errorf("%+v", steps)
		}
	}
}
