package e2e

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"everestagi.com/everest/internal/testkit"
)

// restoreFormat2 gives a user what the release with format 2 stored, and then updates the program. It returns the other recorded files.
func (u *user) restoreFormat2() (others map[string]string) {
	others = map[string]string{}
	settingsFolder := filepath.Dir(editorSettings())
	moved := strings.NewReplacer("/home/dev/.config/Code/User", filepath.Join(u.home, settingsFolder), "/home/dev", u.home)
	for _, file := range txtar.Parse([]byte(readReleased(u.t, "format2.txtar"))).Files {
		if !strings.HasPrefix(file.Name, ".") {
			others[file.Name] = strings.TrimSuffix(string(file.Data), "\n")
			continue
		}
		path := moved.Replace("/home/dev/" + file.Name)
		u.succeed(u.command("sh", "-c", `mkdir -p "${0%/*}" && printf %s "$1" >"$0" && chmod 700 "$0"`, path, moved.Replace(string(file.Data))))
	}
	db, err := sql.Open("sqlite", filepath.Join(u.home, stateDir, "everest.db"))
	must(u.t, err)
	_, err = db.Exec(others["everest.sql"])
	must(u.t, err)
	must(u.t, db.Close())
	must(u.t, os.MkdirAll(filepath.Join(u.home, ".local/bin"), 0o700))
	must(u.t, os.Symlink(everest, filepath.Join(u.home, ".local/bin/everest")))
	return others
}

// wantUninstallRestoresFormat2 compares with the files that the user had before the release wired them.
func (u *user) wantUninstallRestoresFormat2() {
	u.t.Helper()
	u.everest("uninstall")
	for file, want := range map[string]string{
		".claude/settings.json": "{\n  \"theme\": \"dark\"\n}\n", editorSettings(): "{\n  // mine\n  \"editor.fontSize\": 14\n}\n",
	} {
		if got := u.read(file); got != want {
			u.t.Errorf("uninstall left %s as:\n%s", file, got)
		}
	}
}

func TestAStoreOfFormat2GoesOn(t *testing.T) {
	u := newUser(t)
	recorded := u.restoreFormat2()
	proxy := startReleasedProxy(t, u)
	if got := proxy.send("old", recorded["request.json"]); got != recorded["sent.json"] {
		t.Errorf("the model got %.600s", got)
	}
	proxy.stop()
	u.everest("sweep")
	wantContains(t, u.everest("retrieve", "1d560d21b11b").stdout, "130 passed") // a command hook's only copy
	wantContains(t, u.everest("savings", "--all").stdout, "Hooks saved about 1,316 tokens")
	u.wantUninstallRestoresFormat2()
}

func TestAClaudeCodeThatWasWiredInFormat2GoesOn(t *testing.T) {
	t.Parallel()
	u := newClaudeUser(t)
	u.restoreFormat2()
	u.plays(bash("pytest -v"), fetches("Read", "file_path", "%s"))
	// The first session has only the command hook, which cannot replace a failure. The second has both, and the third the plugin.
	for _, status := range []string{"0", "0", "1"} {
		u.env = append(u.env, "STATUS="+status)
		u.bareClaude()
		results := u.results(2)
		wantShortenedOnce(t, results[0])
		wantContains(t, results[1], routineLine)
	}
	if settings := u.read(".claude/settings.json"); strings.Contains(settings, "hooks answer") || strings.Contains(settings, "Read(") {
		t.Errorf("the old wiring is left in:\n%s", settings)
	}
	u.wantUninstallRestoresFormat2()
}

func TestAnEditorThatWasWiredInFormat2GoesOn(t *testing.T) {
	t.Parallel()
	u := newClaudeUser(t)
	bundled := u.bundle("claude", claudeFolder)
	u.fake("codex", printArguments)
	u.bundle("codex", codexFolder)
	u.restoreFormat2()
	u.plays(bash("pytest -v"))
	const setting = "claudeCode.claudeProcessWrapper"

	u.succeed(u.command(u.editorSetting(setting), append([]string{bundled}, claudeArgs()...)...))
	wantShortenedOnce(t, u.results(1)[0])
	if wrapper := u.editorSetting(setting); wrapper != "" {
		t.Errorf("the extension still starts %s, and so in Manual mode", wrapper)
	}
	u.succeed(u.command(bundled, claudeArgs()...))
	wantShortenedOnce(t, u.results(1)[0])
	wantContains(t, u.succeed(u.command(u.editorSetting("chatgpt.cliExecutable"), "app-server")).stdout, "openai_base_url")
	u.wantUninstallRestoresFormat2()
}

func TestAnOpenCodeThatWasWiredInFormat2GoesOn(t *testing.T) {
	t.Parallel()
	u := newOpenCodeUser(t)
	u.restoreFormat2()
	u.plays(shell("pytest -v"), fetches("read", "filePath", "%s"))
	u.bareOpenCode()
	told := testkit.OriginalPath(u.results(2)[0])
	wantContains(t, u.results(2)[1], routineLine)

	// The plugin has been renewed by now, and lets OpenCode read only its project's folder. The path that the model was told still works.
	u.plays(shell(""), shell(""), calls("read", testkit.Object{"filePath": told, "offset": 50, "limit": 20}))
	u.bareOpenCode("--continue")
	wantContains(t, u.results(3)[2], routineLine)
	u.wantStable()
	if call := u.model.LastTurn(t).Body.Get("messages.@reverse.1.tool_calls").Raw; !strings.Contains(call, told) {
		t.Errorf("the model's own call came back as %s", call)
	}
}
