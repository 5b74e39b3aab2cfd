package editors

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/claude"
	"everestagi.com/everest/internal/agent/hooks"
	"everestagi.com/everest/internal/agent/settings"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/testkit"
)

const codexSetting = "chatgpt.cliExecutable"

// A user has VS Code with Codex's extension.
type user struct {
	t      *testing.T
	layout paths.Layout
	file   string
}

func newUser(t *testing.T) user {
	u := user{t: t, layout: paths.Under(testkit.EmptyEnvironment(t))}
	var data string
	data, u.file = products[0].locate(u.layout.Home)
	u.check(os.MkdirAll(data, 0o700))
	u.install("openai.chatgpt-26.1.0-linux-x64", "{}")
	return u
}

func (u user) install(extension, manifest string) {
	folder := filepath.Join(u.layout.Home, ".vscode", "extensions", extension)
	u.check(os.MkdirAll(folder, 0o700))
	u.check(os.WriteFile(filepath.Join(folder, "package.json"), []byte(manifest), 0o600))
}

func (u user) check(err error) {
	u.t.Helper()
	if err != nil {
		u.t.Fatal(err)
	}
}

func (u user) save(text string) { u.check(os.WriteFile(u.file, []byte(text), 0o640)) }

func (u user) text() string {
	data, err := os.ReadFile(u.file)
	u.check(err)
	return string(data)
}

func (u user) wire() ([]string, error) { return Wire(u.layout, Find(u.layout)[0], "/bin/everest") }

func (u user) mustWire() {
	u.t.Helper()
	_, err := u.wire()
	u.check(err)
}

func (u user) unwire() {
	u.t.Helper()
	_, err := UnwireAll(u.layout)
	u.check(err)
}

func (u user) wrappers() []string {
	files, _ := filepath.Glob(filepath.Join(u.layout.Home, ".vscode", "everest-*"))
	return files
}

// wantWired reads the file with another reader than the one that edits it.
func (u user) wantWired() {
	u.t.Helper()
	text := strings.ReplaceAll(strings.TrimPrefix(u.text(), "\ufeff"), "\r", "\n")
	read, err := settings.ParseJSON("the file", text)
	u.check(err)
	values := map[string]string{}
	for name, value := range read.ForEach {
		values[name.Str] = value.Str
	}
	isUnwired := func(e Extension) bool { return !e.Wired }
	named := []string{values[codexSetting]}
	if !slices.Equal(named, u.wrappers()) || slices.ContainsFunc(Find(u.layout)[0].Extensions, isUnwired) {
		u.t.Fatalf("not wired:\n%s", u.text())
	}
}

var savedFiles = map[string]string{
	"plain":              "{\n    \"editor.fontSize\": 14\n}\n",
	"CRLF, BOM and tabs": "\ufeff{\r\n\t\"a\": \"é\",\r\n\t\"b\": [1, 2,],\r\n}",
	"bare CR":            "// mine\r{\r  \"a\": 1\r}\r",
	"comments": "// top {\n{ // after the brace\n  /* \"chatgpt.cliExecutable\": \"/old\", */\n" +
		"  \"url\": \"http://x/*y\" // }\n} /* end */",
	"a comment over lines":  "{ /* one\n two */ \"a\": 1 }",
	"one line":              `{"a":1,"b":{"chatgpt.cliExecutable":"nested"}}`,
	"empty":                 "",
	"a BOM alone":           "\ufeff",
	"space alone":           " \r\n",
	"a comment alone":       "// nothing yet",
	"no members":            "{}",
	"no members, two lines": "{\n}\n",
	"only a comment inside": "{\n    // \"a\": 1\n}",
	"the default values":    "{\n  \"chatgpt.cliExecutable\" : null, // unset\n  \"claudeCode.claudeProcessWrapper\": \"\"\n}",
	"a name twice":          `{"chatgpt.cliExecutable": "/old", "chatgpt.cliExecutable": null}`,
}

func TestUnwireRestoresEveryByte(t *testing.T) {
	for name, text := range savedFiles {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.save(text)
			u.mustWire()
			u.wantWired()
			if strings.Contains(text, "\r\n") && strings.Count(u.text(), "\n") != strings.Count(u.text(), "\r\n") {
				t.Errorf("mixed line ends: %q", u.text())
			}
			if changed, err := u.wire(); len(changed) > 0 || err != nil {
				t.Errorf("wiring again changed %v: %v", changed, err)
			}
			u.unwire()
			if info, _ := os.Stat(u.file); u.text() != text || info.Mode() != 0o640 || len(u.wrappers()) > 0 {
				t.Errorf("got %q, %v and %v", u.text(), info.Mode(), u.wrappers())
			}
		})
	}
}

func TestAFileThatWasMadeIsRemoved(t *testing.T) {
	u := newUser(t)
	u.mustWire()
	u.wantWired()
	u.unwire()
	if _, err := os.Stat(u.file); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("left: %q", u.text())
	}
}

func TestLaterChangesSurvive(t *testing.T) {
	const ours = `"chatgpt.cliExecutable": "/elsewhere/everest-codex"`
	for text, want := range map[string]string{
		"{\n  " + ours + ",\n  \"a\": 1\n}":              "{\n  \"a\": 1\n}",
		"{\r\n  \"a\": 1, // why\r\n  " + ours + "\r\n}": "{\r\n  \"a\": 1 // why\r\n}",
		"{ // c\n  " + ours + ", \"a\": 1\n}":            "{ // c\n   \"a\": 1\n}",
		`{"chatgpt.cliExecutable": "/their/own"}`:        `{"chatgpt.cliExecutable": "/their/own"}`,
		"{ // " + ours + "\n}":                           "{ // " + ours + "\n}",
	} {
		for _, recordIsLost := range []bool{false, true} {
			u := newUser(t)
			u.mustWire()
			u.save(text)
			if recordIsLost {
				u.check(os.RemoveAll(u.layout.Config))
			}
			u.unwire()
			if u.text() != want {
				t.Errorf("%q became %q", text, u.text())
			}
		}
	}
}

func TestAFileThatCannotBeWiredIsLeftAloneWithItsCause(t *testing.T) {
	for text, cause := range map[string]string{
		"{\n\"key\": \"sk-secret\"\n\"b\": 2}":    "line 3",
		"\xff\xfe{\x00}\x00":                      "UTF-8",
		"{\x00}\x00":                              "UTF-8",
		"[]":                                      "no JSON object",
		`{"chatgpt.cliExecutable": "/mine"}`:      "already sets",
		`{"chatgpt": {"cliExecutable": "/mine"}}`: "already sets",
	} {
		u := newUser(t)
		u.save(text)
		_, err := u.wire()
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "secret") ||
			u.text() != text || len(u.wrappers()) > 0 {
			t.Errorf("%q: %v", text, err)
		}
		u.unwire()
	}
}

func TestAWrapperStaysWhileABrokenFileNamesIt(t *testing.T) {
	u := newUser(t)
	u.save("{}")
	u.mustWire()
	wired := u.text()
	u.save(wired + "}")
	if _, err := UnwireAll(u.layout); err == nil || len(u.wrappers()) != 1 {
		t.Fatalf("%v, with %v", err, u.wrappers())
	}
	u.save(wired)
	u.unwire()
	if u.text() != "{}" {
		t.Error(u.text())
	}
}

func TestEditorsAndProfilesAreWiredAndUnwiredApart(t *testing.T) {
	u := newUser(t)
	profile := filepath.Join(filepath.Dir(u.file), "profiles", "-1a2b", "settings.json")
	remote := filepath.Join(u.layout.Home, ".cursor-server")
	for _, folder := range []string{filepath.Dir(profile), remote + "/data", remote + "/extensions/openai.chatgpt-1.0.0"} {
		u.check(os.MkdirAll(folder, 0o700))
	}
	u.check(os.WriteFile(profile, []byte("{}"), 0o600))
	var changed []string
	for _, editor := range Find(u.layout) {
		files, err := Wire(u.layout, editor, "/bin/everest")
		u.check(err)
		changed = append(changed, files...)
	}
	if want := []string{u.file, profile, remote + "/data/Machine/settings.json"}; !slices.Equal(changed, want) {
		t.Fatalf("changed %v", changed)
	}
	_, err := Unwire(u.layout, Find(u.layout)[0])
	found := Find(u.layout)
	if err != nil || found[0].Extensions[0].Wired || len(found[1].Extensions) != 1 || !found[1].Extensions[0].Wired {
		t.Errorf("%+v: %v", found, err)
	}
}

const sharedByAllWindows = `{"contributes": {"configuration": [{}, {"properties": {"chatgpt.cliExecutable": {"scope": "application"}}}]}}`

func TestCodexIsNotWiredWhereThePathWouldReachAnotherMachine(t *testing.T) {
	writeBesideSettings := func(name, text string) func(user) {
		return func(u user) { testkit.WriteFile(t, filepath.Join(filepath.Dir(u.file), name), text) }
	}
	for _, c := range []struct {
		prepare        func(user)
		settings, want string
	}{
		{func(u user) { u.install("ms-vscode-remote.remote-ssh-0.120.0", "{}") }, "{}", "remote windows"},
		{func(u user) { u.install("anysphere.remote-containers-1.0.2", "{}") }, "{}", "remote windows"},
		{writeBesideSettings("globalStorage/storage.json", `{"folder": "vscode-remote://ssh-remote+box/src"}`), "{}", "remote windows"},
		{writeBesideSettings("sync/settings/lastSyncsettings.json", "{}"), "{}", "Settings Sync"},
		{writeBesideSettings("sync/settings/lastSyncsettings.json", "{}"), `{"settingsSync.ignoredSettings": ["chatgpt.cliExecutable",]}`, ""},
		{func(u user) { u.install("ms-python.python-2026.1.0", "{}") }, "{}", ""},
	} {
		u := newUser(t)
		u.install("openai.chatgpt-26.1.0-linux-x64", sharedByAllWindows)
		u.save(c.settings)
		c.prepare(u)
		_, err := u.wire()
		if isRefused := c.want != ""; isRefused != (u.text() == c.settings) || isRefused && !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("want %q, got %v and %s", c.want, err, u.text())
		}
	}
}

func TestASettingOfAllWindowsIsNotWiredOnARemoteMachine(t *testing.T) {
	u := newUser(t)
	server := filepath.Join(u.layout.Home, ".vscode-server")
	u.check(os.MkdirAll(filepath.Join(server, "data"), 0o700))
	testkit.WriteFile(t, filepath.Join(server, "extensions", "openai.chatgpt-26.1.0-linux-x64", "package.json"), sharedByAllWindows)
	if changed, err := Wire(u.layout, Find(u.layout)[1], "/bin/everest"); len(changed) > 0 || !strings.Contains(fmt.Sprint(err), "ignores") {
		t.Errorf("%v, %v", changed, err)
	}
}

func TestClaudeCodeGetsThePluginWhichStaysIfTheUserHadAskedForIt(t *testing.T) {
	for _, wasAskedFor := range []bool{false, true} {
		u := newUser(t)
		u.install("Anthropic.claude-code-2.1.358", "{}")
		if wasAskedFor {
			_, err := hooks.Wire(claude.Agent, agent.HookTarget{Layout: u.layout, Program: "/bin/everest"})
			u.check(err)
		}
		u.mustWire()
		if !hooks.IsWired(u.layout, claude.Agent) || !Find(u.layout)[0].Extensions[1].Wired || strings.Contains(u.text(), "claude") {
			t.Errorf("%+v: %s", Find(u.layout), u.text())
		}
		u.unwire()
		if hooks.IsWired(u.layout, claude.Agent) != wasAskedFor || Find(u.layout)[0].Extensions[1].Wired {
			t.Errorf("asked for: %v: %+v", wasAskedFor, Find(u.layout))
		}
	}
}

func TestZedIsWiredOnlyWhereCodexWouldStillStart(t *testing.T) {
	const listed = `"agent_servers": {"codex-acp": {"type": "registry"}}`
	for _, c := range []struct {
		settings, want string
		hasCopy        bool
	}{
		{"// mine\n{" + listed + ",}", "", true},
		{"{" + listed + "}", "start a thread", false},
		{`{"ssh_connections": [{"host": "box"}], ` + listed + "}", "remote projects", true},
		{`{"agent_servers": {"codex-acp": {"type": "registry", "env": {"CODEX_PATH": "/mine"}}}}`, "already sets", true},
		{"{\n" + listed, "cannot be read", true},
	} {
		u := user{t: t, layout: paths.Under(testkit.EmptyEnvironment(t))}
		u.file = filepath.Join(u.layout.Home, ".config", "zed", "settings.json")
		testkit.WriteFile(t, u.file, c.settings)
		if c.hasCopy {
			const bundled = "external_agents/registry/npx/codex-acp/node_modules/@openai/codex-linux-x64/vendor/x86_64/bin/codex"
			testkit.WriteFile(t, filepath.Join(Find(u.layout)[0].folder, bundled), "")
		}
		_, err := u.wire()
		if isRefused := c.want != ""; isRefused != (u.text() == c.settings) || isRefused && !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("want %q, got %v and %s", c.want, err, u.text())
		}
		u.unwire()
		if u.text() != c.settings {
			t.Errorf("%q came back as %q", c.settings, u.text())
		}
	}
}
