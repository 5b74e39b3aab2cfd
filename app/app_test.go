package app

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/widget"

	"everestagi.com/everest/installer"
	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/agent/hooks"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/host/appfiles"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/limits"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/testkit"
	"everestagi.com/everest/internal/text/tokens"
)

func TestTheMenuSaysTheTrueState(t *testing.T) {
	h := start(t, "claude")
	const notSetUp = "Everest is not set up|Set up Everest…||Reports||Settings…||Quit the tray"
	if h.menu() != notSetUp || h.icon != appfiles.NotSetUp || h.window() != nil {
		t.Errorf("%s, icon %d, window %v", h.menu(), h.icon, h.window())
	}
	_, err := h.Installer.Install(installer.Options{Program: h.Programs.CLI()})
	must(t, err)
	h.item("Everest is on")
	const on = "Everest is on|Shorten tool output|Pause for an hour||Today: no requests yet|Reports||Agents: Claude Code|Level: Standard|" +
		"Log in, for a model that shortens more…|Settings…||Quit the tray (agents stay covered)"
	if h.menu() != on || h.icon != appfiles.On {
		t.Errorf("%s, icon %d", h.menu(), h.icon)
	}

	h.item("Shorten tool output").Action()
	h.item("Everest is off")
	if h.icon != appfiles.Off || h.item("Shorten tool output").Checked || config.Enabled(h.Layout) {
		t.Errorf("%s, icon %d", h.menu(), h.icon)
	}
	must(t, config.SetEnabled(h.Layout, true))
	h.item("Pause for an hour").Action()
	h.item("Everest is paused until ")
	if left := time.Until(*h.state.PausedUntil); left > time.Hour || left < 50*time.Minute {
		t.Errorf("the pause lasts %v", left)
	}
	h.item("Resume now").Action()
	h.item("Everest is on")
	must(t, config.Pause(h.Layout, time.Now().Add(time.Second)))
	h.until("a pause has ended by itself", func() bool { return config.Enabled(h.Layout) && h.state.On })

	h.item("Level").Items[0].Action()
	if !h.item("Level: Lossless").Items[0].Checked || h.settings().Level != config.Lossless {
		t.Errorf("the level is %s", h.settings().Level)
	}
	h.set("compressor.endpoint", "https://shortener.example/v1")
	h.item("Everest is on, and sends long outputs to shortener.example")
	h.set("compressor.endpoint", h.model.URL)
	h.until("a model on this machine is no recipient", func() bool { return h.items[0].Label == "Everest is on" })

	must(t, os.WriteFile(h.Layout.ConfigFile(), []byte("\noops"), 0o600))
	h.item("⚠ Claude Code: starts without Everest")
	h.item("Level: not known")
	h.item("⚠ The settings file has an error. See how to mend it").Action()
	h.see("line 2")
	if h.icon != appfiles.Attention || h.items[0].Label != "Everest needs attention" {
		t.Errorf("%s, icon %d", h.menu(), h.icon)
	}
}

func TestTheMenuShowsLimitsAndASubscribersSaving(t *testing.T) {
	h := startInstalled(t)
	now := time.Now()
	window := limits.Window{Plan: limits.Claude, Key: "5h", Minutes: 300, UsedPercent: 42, ResetsAt: new(now.Add(time.Hour)), SeenAt: now}
	must(t, limits.Save(h.Layout.State, []limits.Window{window}))
	h.item("Claude 5-hour limit 42% used, resets ")
	env := service.Open(h.Layout)
	defer env.Close()
	entry := func(line string, count int64) store.Entry {
		return store.Entry{Run: "one", At: now, Model: "gpt-6.1-sol", Subscription: true, Line: line, Count: 1, Tokens: tokens.Usage{Uncached: count}}
	}
	must(t, env.Store.Write(store.Batch{Entries: []store.Entry{entry(store.LineUsage, 1000), entry("test", 190)}}, now))
	h.item("Today: gave about 19% more work from your limit")
	h.item("Savings").Action()
	h.see("+19%", "Claude 5-hour limit 42% used", "A plan has no bill")
}

func TestAnAgentThatWasLeftOutIsAProblemWithARemedy(t *testing.T) {
	h := start(t, "claude")
	_, err := h.Installer.Install(installer.Options{Program: h.Programs.CLI(), Agents: []string{"codex"}})
	must(t, err)
	h.item("⚠ Claude Code starts without Everest. Cover it").Action()
	h.item("Everest is on")
	if !h.item("Claude Code: ready").Checked || !slices.Contains(h.Installer.Status().Agents, "claude") {
		t.Error(h.menu())
	}
}

func TestAnAgentBehindAnAliasIsNotCalledReady(t *testing.T) {
	h := startInstalled(t)
	h.item("Codex: ready")
	h.write(".bashrc", h.read(".bashrc")+"alias codex=mine\n")
	h.monitor.Poke()
	if line := h.item("⚠ Codex: starts without Everest"); line.Checked || h.icon != appfiles.Attention ||
		!strings.Contains(h.menu(), "⚠ Codex starts without Everest") {
		t.Errorf("no agent goes through Everest, and yet: %s, icon %d", h.menu(), h.icon)
	}
	h.item("Leave Codex out").Action()
	h.item("Everest is off for every agent") // an agent that is switched off is no problem
}

func TestAnAgentWithOnlyHooksIsCovered(t *testing.T) {
	h := start(t, "claude")
	claude, _ := agents.Find("claude")
	_, err := hooks.Wire(claude, agent.HookTarget{Layout: h.Layout, Program: h.Programs.CLI()})
	must(t, err)
	h.monitor.Poke()
	h.item("Everest is on")

	_, err = h.Installer.Install(installer.Options{Program: h.Programs.CLI(), Agents: []string{"codex"}})
	must(t, err)
	h.until("the install shows", func() bool { return h.state.Installed })
	if !h.item("Claude Code: ready, through its hooks").Checked || len(h.state.Problems) > 0 {
		t.Error(h.menu())
	}
	h.item("Claude Code: ready").Action()
	h.item("Claude Code: off").Action()
	h.item("Claude Code: ready")
	if wrapped := h.Installer.Status().Agents; !slices.Equal(wrapped, []string{"codex"}) {
		t.Errorf("off and on again made the shell wrap %q", wrapped)
	}
}

func TestAHookIsNoClientOfTheProxy(t *testing.T) {
	h := startInstalled(t)
	env := service.Open(h.Layout)
	defer env.Close()
	now := time.Now().Add(time.Second) // clearly after the tray's start, though the store rounds it
	must(t, env.Store.Write(store.Batch{
		Runs:    []store.Run{{ID: "hook", Agent: "claude", Started: now, Active: now, Ended: &now}},
		Entries: []store.Entry{{Run: "hook", At: time.Now(), Line: store.LineUsage, Count: 1, Tokens: tokens.Usage{Uncached: 1000}}},
	}, now))
	h.item("Today: saved")
	if !h.state.LastClient.IsZero() {
		t.Fatal(h.menu())
	}
}

func TestAnAgentsSwitchReachesARunningProxy(t *testing.T) {
	h := startInstalled(t)
	isShortened := func(tests int) bool {
		h.converse(fmt.Sprint("call", tests), fmt.Sprint("pytest part", tests), testkit.TestLog(tests))
		return testkit.OutputText(h.model.LastTurn(t).Outputs()[0]) != testkit.TestLog(tests)
	}
	h.item("Codex: ready").Action()
	if h.item("Codex: off").Checked || isShortened(300) {
		t.Error("it is still on")
	}
	h.item("Codex: off").Action()
	if !h.item("Codex: ready").Checked || !isShortened(301) {
		t.Error("it is still off")
	}
}

func TestUninstallAsksOnce(t *testing.T) {
	for _, purge := range []bool{false, true} {
		t.Run(fmt.Sprint("purge ", purge), func(t *testing.T) {
			h := startInstalled(t)
			h.item("Settings").Action()
			h.press("Uninstall")
			h.key(fyne.KeyReturn)
			h.press("Cancel")
			if !h.Installer.Status().Wired() {
				t.Fatal("Return or Cancel uninstalled it")
			}
			h.press("Uninstall")
			if purge {
				h.tick("Also remove")
			}
			h.press("Uninstall")
			h.until("the tray ends", func() bool { return h.ended })
			_, err := h.Finish()
			if err != nil || h.Installer.Status().Wired() || (h.read(".config/everest/config.toml") == "") != purge {
				t.Errorf("%v; the settings are %q", err, h.read(".config/everest/config.toml"))
			}
		})
	}
}

func TestLoginCanBeCancelledRefusedAndUndone(t *testing.T) {
	h := startInstalled(t)
	var answer atomic.Value
	answer.Store(`{"error":"authorization_pending"}`)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/code") {
			fmt.Fprintf(w, `{"device_code":"d","user_code":"WXYZ-2468","verification_uri":"http://%s/approve","expires_in":600,"interval":1}`, r.Host)
		} else {
			fmt.Fprint(w, answer.Load())
		}
	}))
	defer server.Close()
	h.set("compressor.endpoint", server.URL)

	h.item("Log in").Action()
	h.see(server.URL)
	h.press("Open the browser")
	h.see("WXYZ-2468", server.URL+"/approve")
	h.press("Cancel")

	answer.Store(`{"error":"access_denied"}`)
	h.item("Log in").Action()
	h.press("Open the browser")
	h.until("the refusal shows", func() bool {
		return slices.ContainsFunc(visible[*widget.Label](h), func(l *widget.Label) bool { return l.Importance == widget.DangerImportance })
	})
	answer.Store(`{"access_token":"made-up"}`)
	h.press("Open the browser")
	h.see("You are logged in")
	h.item("Log out").Action()
	h.item("Log in")
	if h.settings().Compressor.Endpoint != "" {
		t.Error("the endpoint outlived the login")
	}
}

func TestCheckForUpdates(t *testing.T) {
	h := start(t)
	h.set("updates.automatic", false)
	h.open(desktop.PageUpdates)
	h.see("This build does not update itself")
	h.press("Close")

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "releases: [{tag_name: v99.0.0, assets: [{name: everest_99.0.0_%s_%s.tar.gz}]}]", runtime.GOOS, runtime.GOARCH)
	}))
	defer server.Close()
	t.Setenv("COMPRESS_DOWNLOAD_BASE_URL", server.URL)
	h.open(desktop.PageUpdates)
	h.see("Version 99.0.0 is available")
	h.item("Version 99.0.0 is available")
	h.press("Install")
	h.see("Everest was not updated", "checksum")
	h.item("⚠ An update was refused. Try again")
}

func TestSecondStartShowsTheMenuAsAWindow(t *testing.T) {
	h := startInstalled(t)
	h.Raise()
	h.Raise()
	h.see("Everest is on")
	h.tick("Shorten tool output")
	h.see("Everest is off")
	h.key(fyne.KeyEscape)
	if h.window() != nil || config.Enabled(h.Layout) {
		t.Error(h.text())
	}
}
