package app

import (
	"net"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/theme"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/agent/hooks"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/request/remote"
	"everestagi.com/everest/internal/state/config"
)

func TestSettingsSwitches(t *testing.T) {
	h := startInstalled(t, "claude")
	h.item("Settings").Action()
	h.tick("Show notifications")
	h.tick("Install updates")
	h.tick("Start at login")
	if got := h.settings(); got.Desktop.Notifications || got.Updates.Automatic || !h.Installer.StartsAtLogin() {
		t.Errorf("%+v, %+v", got.Desktop, got.Updates)
	}
	h.choose("Dark")
	h.choose("200%")
	h.until("the windows are dark", func() bool {
		red, _, _, _ := h.toolkit.Settings().Theme().Color(theme.ColorNameBackground, theme.VariantLight).RGBA()
		return red < 0x4000 && h.state.Desktop.Scale == 2
	})
	h.choose("Agents")
	h.see("starts without Everest")
	h.tick("Claude Code")
	h.item("Claude Code: ready")
	h.choose("Shortening")
	h.choose("Max")
	h.item("Level: Max")
	h.field("one a line, such as: pytest").SetText("make *\r\n\n  cargo test *")
	h.field("one folder a line").SetText("code/shop")
	h.press("Save")
	h.see("“Projects” takes paths that start with")
	h.press("Discard")
	if got := h.settings().Exclude; !slices.Equal(got.Commands, []string{"make *", "cargo test *"}) || got.Projects != nil {
		t.Errorf("%+v", got)
	}

	h.choose("Proxy")
	address := h.state.ProxyAddress
	h.press("Copy")
	if copied := h.toolkit.Clipboard().Content(); copied != "http://"+address+"/v1" {
		t.Errorf("copied %q", copied)
	}
	h.tick("Run the proxy")
	h.until("the proxy has stopped", func() bool { return h.state.ProxyAddress == "" })
	if connection, err := net.Dial("tcp", address); err == nil || len(h.state.Problems) > 0 {
		t.Errorf("it still answers on %v, or being off counts among %v", connection, h.state.Problems)
	}
	h.tick("Run the proxy")
	h.until("the proxy runs", func() bool { return h.state.ProxyAddress != "" })
}

func TestSettingsNeverDropAnEdit(t *testing.T) {
	h := startInstalled(t)
	h.item("Settings").Action()
	h.field("30").SetText("7")
	h.choose("Proxy")
	h.field("https://api.anthropic").SetText("nonsense")
	h.choose("Shortening")
	h.field("none, for the built-in").SetText(h.model.URL)
	h.set("compressor.model", "from-outside")
	h.until("a change of the file shows", func() bool { return h.field(remote.HostedModel).Text == "from-outside" })

	h.key(fyne.KeyEscape)
	h.see("“Anthropic” must be an address")
	got := h.settings()
	if got.Store.RetentionDays != 7 || got.Compressor.Endpoint != h.model.URL || h.field("https://api.anthropic").Text != "nonsense" {
		t.Errorf("%+v", got)
	}
	h.press("Discard")

	before := h.read(".config/everest/config.toml")
	for _, c := range [][3]string{
		{"127.0.0.1:8848", "127.0.0.1", "“Listen on” must be a loopback address"},
		{"none; one PEM", "~/missing.pem", h.Layout.Home + "/missing.pem"},
	} {
		h.field(c[0]).SetText(c[1])
		h.key(fyne.KeyReturn)
		h.press("Save")
		h.see(c[2])
		h.press("Discard")
	}
	if h.read(".config/everest/config.toml") != before {
		t.Error("a refused value was saved")
	}
	free := httptest.NewServer(nil)
	free.Close()
	h.field("127.0.0.1:8848").SetText(" " + free.Listener.Addr().String() + " ")
	h.key(fyne.KeyEscape)
	h.until("the proxy has moved", func() bool { return "http://"+h.state.ProxyAddress == free.URL })
	if h.window() != nil {
		t.Error(h.text())
	}
}

func TestHealthHasButtonsInPlaceOfCommands(t *testing.T) {
	h := start(t)
	must(t, config.SetEnabled(h.Layout, false))
	h.open(desktop.PageHealth)
	h.see("with its failure kept", "Everest is off")
	if command := regexp.MustCompile(`everest [a-z]+`).FindString(h.text()); command != "" {
		t.Errorf("it names the command %q", command)
	}
	h.press("Switch on")
	h.until("the check is made again", func() bool { return config.Enabled(h.Layout) && !strings.Contains(h.text(), "Everest is off") })
	h.press("Set up Everest")
	h.see("Welcome to Everest")
}

func TestSettingsCoverAnEditor(t *testing.T) {
	const settings = "// mine\r\n{\"a\": 1,}\r\n"
	h := startInstalled(t)
	file := h.addEditor("Code", ".vscode", settings)
	h.addEditor("Cursor", ".cursor", "{oops")
	h.open(desktop.PageAgents)
	h.tick("VS Code")
	h.see("Codex goes through Everest", "Codex cannot be covered")
	if h.tick("Cursor").Checked {
		t.Error("an editor with broken settings stays ticked")
	}
	h.tick("VS Code")
	if h.read(file) != settings {
		t.Errorf("the settings are now %q", h.read(file))
	}
}

func TestHealthSwitchesHooksOn(t *testing.T) {
	h := startInstalled(t, "claude")
	claude, _ := agents.Find("claude")
	_, err := hooks.Wire(claude, agent.HookTarget{Layout: h.Layout, Program: h.Programs.CLI()})
	must(t, err)
	h.set("hooks.post_tool", false)
	h.open(desktop.PageHealth)
	h.see("but switched off")
	h.press("Switch hooks on")
	h.see("its hooks cover it")
}

func TestHealthLeadsToAnAgentsSwitch(t *testing.T) {
	h := startInstalled(t)
	h.item("Codex: ready").Action()
	h.open(desktop.PageHealth)
	h.see("nothing is shortened")
	h.press("Choose agents")
	h.see("those that are ticked")
}
