package installer

import (
	"encoding/xml"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/claude"
	"everestagi.com/everest/internal/agent/hooks"
	"everestagi.com/everest/internal/host/paths"
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func pairIn(t *testing.T, programs paths.Programs) Options {
	must(t, os.MkdirAll(string(programs), 0o755))
	for _, file := range []string{programs.CLI(), programs.Desktop()} {
		must(t, os.WriteFile(file, []byte(filepath.Base(file)), 0o755))
	}
	return Options{Program: programs.CLI(), Desktop: programs.Desktop()}
}

func TestLoginItemThatTheUserSwitchedOffStaysOff(t *testing.T) {
	for name, switchOff := range map[string]func(*Installer) error{
		"in the tray": func(in *Installer) error { return in.SetStartAtLogin(false, "") },
		"in the desktop's settings": func(in *Installer) error {
			return os.WriteFile(in.loginItem(), []byte("[Desktop Entry]\r\nHidden = true\r\n"), 0o644)
		},
	} {
		in := newInstaller(t)
		before, options := snapshot(t, in.layout.Home), pairIn(t, paths.Programs(filepath.Join(t.TempDir(), "50% $off")))
		_, err := in.Install(options)
		must(t, err)
		if entry := read(t, in.loginItem()); !in.StartsAtLogin() || !strings.Contains(entry, `/50%% \\$off/everest-desktop" --background`) {
			t.Fatal(entry)
		}
		must(t, switchOff(in))
		if _, err := in.Install(options); err != nil || in.StartsAtLogin() {
			t.Errorf("%s: it is on again, or %v", name, err)
		}
		must(t, in.SetStartAtLogin(true, ""))
		if !in.StartsAtLogin() {
			t.Errorf("%s: it cannot be switched on", name)
		}
		_, err = in.Uninstall(true)
		if after := snapshot(t, in.layout.Home); err != nil || !maps.Equal(before, after) {
			t.Errorf("%s: %v: %v", name, err, slices.Sorted(maps.Keys(after)))
		}
	}
}

func TestMacBundleIsCopiedWholeAndRemoved(t *testing.T) {
	in := newInstaller(t)
	in.machine.OS, in.machine.Shell = "darwin", "/bin/zsh"
	source := filepath.Join(t.TempDir(), paths.BundleName)
	before, options := snapshot(t, in.layout.Home), pairIn(t, paths.InBundle(source))
	must(t, os.WriteFile(filepath.Join(source, "Contents", "Info.plist"), []byte("sealed"), 0o644))
	options.Copy = true
	result, err := in.Install(options)
	must(t, err)

	var agent struct {
		Arguments []string `xml:"dict>array>string"`
	}
	must(t, xml.Unmarshal([]byte(read(t, filepath.Join(in.layout.Home, "Library/LaunchAgents/com.everestagi.everest.plist"))), &agent))
	bundle := filepath.Join(in.layout.Home, "Applications/Everest.app")
	if !slices.Equal(agent.Arguments, []string{bundle + "/Contents/MacOS/everest-desktop", "--background"}) {
		t.Errorf("the LaunchAgent runs %q", agent.Arguments)
	}
	target, _ := os.Readlink(result.Program)
	if target != bundle+"/Contents/MacOS/everest" || read(t, bundle+"/Contents/Info.plist") != "sealed" || exists(in.layout.Data) {
		t.Errorf("%v", snapshot(t, in.layout.Home))
	}
	_, err = in.Uninstall(true)
	if after := snapshot(t, in.layout.Home); err != nil || !maps.Equal(before, after) || !exists(options.Desktop) {
		t.Errorf("%v: %v", err, after)
	}
}

func TestChoiceOfAgentsIsKept(t *testing.T) {
	in := newInstaller(t)
	want := func(agents ...string) {
		t.Helper()
		var wrapped []string
		for _, agent := range []string{"codex", "claude", "opencode"} {
			if strings.Contains(read(t, in.layout.ShellScript()), "function "+agent+" ") {
				wrapped = append(wrapped, agent)
			}
		}
		if !slices.Equal(wrapped, agents) || !slices.Equal(in.Status().Agents, agents) {
			t.Errorf("want %v, got %v and %v", agents, wrapped, in.Status().Agents)
		}
	}
	install := func(agents ...string) error {
		_, err := in.Install(Options{Program: "/bin/everest", Agents: agents})
		return err
	}
	must(t, install())
	want("codex")
	must(t, install("claude", "opencode"))
	must(t, install())
	want("claude", "opencode")
	must(t, in.Wrap([]string{"codex", "claude"}))
	want("codex", "claude")

	must(t, os.WriteFile(filepath.Join(in.layout.Home, ".bash_aliases"), []byte("alias opencode=x\n"), 0o644))
	if install("opencode") == nil || in.Wrap([]string{"opencode"}) == nil {
		t.Error("the user's alias was passed over")
	}
	want("codex", "claude")
}

func TestUninstallTakesTheHooksOut(t *testing.T) {
	in := newInstaller(t)
	settings := hooks.File(in.layout, claude.Agent)
	must(t, os.MkdirAll(filepath.Dir(settings), 0o755))
	const own = "{\n  \"model\": \"mine\"\n}\n"
	must(t, os.WriteFile(settings, []byte(own), 0o644))
	_, err := hooks.Wire(claude.Agent, agent.HookTarget{Layout: in.layout, Program: "/bin/everest"})
	must(t, err)
	if done, err := in.Uninstall(false); err != nil || !slices.Contains(done.Restored, settings) || read(t, settings) != own {
		t.Errorf("%+v, %v: %s", done, err, read(t, settings))
	}
}
