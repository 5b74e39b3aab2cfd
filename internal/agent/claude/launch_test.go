package claude

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/settings"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/testkit"
)

// user gives the Everest of a user with some files, who works in the folder "shop". The folder "system" stands for the machine's.
func user(t *testing.T, files map[string]string) *service.Env {
	home, _ := filepath.EvalSymlinks(testkit.EmptyEnvironment(t))
	usualDirs, usualProfiles := systemDirs, settings.ManagedPreferences
	systemDirs = []string{filepath.Join(home, "system")}
	settings.ManagedPreferences = systemDirs[0]
	t.Cleanup(func() { systemDirs, settings.ManagedPreferences = usualDirs, usualProfiles })
	testkit.WriteFile(t, filepath.Join(home, "shop", ".git", "HEAD"), "")
	for name, text := range files {
		testkit.WriteFile(t, filepath.Join(home, name), text)
	}
	t.Chdir(filepath.Join(home, "shop"))
	env := service.Open(paths.Under(home))
	t.Cleanup(env.Close)
	return env
}

func start(env *service.Env, args string) (agent.Start, error) {
	plan, err := launcher{}.Plan(syntax.Parse(strings.Fields(args)), env)
	if err != nil || plan.Routes != nil {
		return agent.Start{}, err
	}
	return plan.Prepare(agent.Site{Program: "/bin/everest"})
}

func TestALaunchAddsThePluginAndNothingElse(t *testing.T) {
	for args, want := range map[string]string{
		"":                "[--allowedTools=Read(/SHELF/**) --plugin-dir=PLUGIN] map[]",
		"-p go --model x": "[--allowedTools=Read(/SHELF/**) --plugin-dir=PLUGIN -p go --model x] map[]",
		"--bg task":       "[--allowedTools=Read(/SHELF/**) --plugin-dir=PLUGIN --bg task] map[]",
		"agents":          "[agents --plugin-dir=PLUGIN] map[]",
		"future-command":  "[future-command] map[CLAUDE_CODE_PLUGIN_DIRS:PLUGIN]",
	} {
		env := user(t, nil)
		got, err := start(env, args)
		plugin, _ := writeLaunchPlugin(env.Layout, "/bin/everest")
		names := strings.NewReplacer(plugin, "PLUGIN", env.Store.ShelfOf(filepath.Join(env.Layout.Home, "shop")).Folder, "SHELF")
		if shown := names.Replace(fmt.Sprint(got.Args, got.Variables)); shown != want || err != nil {
			t.Errorf("%q: %s, %v", args, shown, err)
		}
		if text, _ := os.ReadFile(filepath.Join(plugin, "hooks", "installation.ts")); !strings.Contains(string(text), `"/bin/everest"`) {
			t.Errorf("the plugin calls %s", text)
		}
	}
}

func TestWhereThePluginCannotLoadALaunchStepsAside(t *testing.T) {
	const profile = `<plist version="1.0"><dict><key>allowManagedHooksOnly</key><true/></dict></plist>`
	for _, c := range []struct{ file, text, args, want string }{
		{args: "--bare", want: "--bare switches"},
		{args: "--cloud task", want: "another machine"},
		{args: `--settings {"disableAllHooks":true}`, want: "the command line sets disableAllHooks"},
		{"shop/.claude/settings.local.json", "\ufeff{\"disableAllHooks\": true}\r\n", "", "sets disableAllHooks"},
		{".claude/settings.json", `{"disableAllHooks": true, "disableAllHooks": false}`, "", ""},
		{".claude/remote-settings.json", `{"allowManagedModsOnly": true}`, "", "sets allowManagedModsOnly"},
		{"system/managed-settings.d/10.json", `{"disableSideloadFlags": true}`, "", "sets disableSideloadFlags"},
		{"system/managed-settings.json", `{"cut`, "", "cannot be read"},
		{"system/managed-settings.json", `{"permissions": {"deny": ["WebFetch"]}}`, "", ""},
		{"system/com.anthropic.claudecode.plist", profile, "", "sets allowManagedHooksOnly"},
		{".claude.json", `{"cachedGrowthBookFeatures": {"tengu_plugin_hooks_modules": false}}`, "", "Anthropic has switched"},
		{".claude.json", `{"oauthAccount": {"organizationType": "claude_team"}}`, "", ""},
	} {
		files := map[string]string{c.file: c.text}
		delete(files, "")
		if _, err := start(user(t, files), c.args); (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestAGatewayThatOnlyTheProxyKnowsIsNamed(t *testing.T) {
	env := user(t, map[string]string{".config/everest/config.toml": "proxy.upstreams.anthropic = 'https://corp.test'"})
	for _, own := range []string{"", "https://corp.test"} {
		t.Setenv("ANTHROPIC_BASE_URL", own)
		if plan, err := (launcher{}).Plan(agent.CommandLine{}, env); err != nil || (plan.Warning == "") != (own != "") {
			t.Errorf("with %q: %q, %v", own, plan.Warning, err)
		}
	}
}

func TestAnOldVersionGetsNoPlugin(t *testing.T) {
	for version, isTooOld := range map[string]bool{"2.1.99": true, "2.1.339": true, oldestVersion: false, "2.10.0": false, "a fork": false} {
		env := user(t, nil)
		testkit.InstallProgram(t, "claude", "echo '"+version+" (Claude Code)'")
		if _, err := start(env, ""); strings.Contains(fmt.Sprint(err), "too old") != isTooOld {
			t.Errorf("%s: %v", version, err)
		}
	}
}

func TestTheCodeToolsNeedAnAgentThatReadsFreely(t *testing.T) {
	for _, c := range []struct {
		settings, args string
		want           bool
	}{
		{`{"permissions": {"deny": ["Bash(rm *)"], "allow": ["Read"]}}`, "", true},
		{`{"hooks": {"PreToolUse": [{"matcher": "Bash"}]}}`, "--disallowedTools Edit", true},
		{`{"permissions": {"deny": ["Read(./secrets/**)"]}}`, "", false},
		{`{"permissions": {"ask": ["Re*"]}}`, "", false},
		{`{"hooks": {"PreToolUse": [{"hooks": []}]}}`, "", false},
		{`{"cut`, "", false},
		{"{}", "--disallowedTools Edit,Read(~/a)", false},
	} {
		home := user(t, map[string]string{"shop/.claude/settings.json": c.settings}).Layout.Home
		client := agent.ServerClient{Home: home, Project: filepath.Join(home, "shop"), Line: syntax.Parse(strings.Fields(c.args))}
		if got := offer(client).CodeTools; got != c.want {
			t.Errorf("%+v: %v", c, got)
		}
	}
}
