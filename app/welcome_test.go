package app

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"fyne.io/fyne/v2"

	"everestagi.com/everest/app/internal/ui"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/replay"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/testkit"
)

func TestFirstRunWithOnlyClaudeCode(t *testing.T) {
	h := start(t, "claude")
	h.write(".bashrc", "alias claude=mine\n")
	h.item("Set up Everest").Action()
	h.see("No past conversation was found", "Before: ", "After: ")
	if ticked := h.ticked(); !slices.Equal(ticked, []string{"Claude Code"}) || strings.Contains(h.text(), ".bashrc") {
		t.Errorf("%q are ticked in:\n%s", ticked, h.text())
	}
	h.press("Which files")
	h.see("~/.bashrc gets one marked block", "~/.local/bin gets the programs")

	h.tick("Claude Code")
	h.key(fyne.KeyReturn)
	h.see("Tick an agent")
	h.tick("Claude Code")
	h.key(fyne.KeyReturn)
	h.see("~/.bashrc, line 1, already defines the alias claude")
	h.tick("Take its place")
	h.press("Install")

	h.until("it hands over", func() bool { return h.ended })
	restart, err := h.Finish()
	must(t, err)
	if !restart || !strings.HasSuffix(strings.Join(h.successor, " "), "/.local/bin/everest-desktop --background --open ready") {
		t.Errorf("it hands over to %+v", h.successor)
	}
	if agents := h.Installer.Status().Agents; !slices.Equal(agents, []string{"claude"}) || !h.Installer.StartsAtLogin() {
		t.Errorf("it covers %q", agents)
	}
}

func TestFirstRunShowsTheUsersOwnFigure(t *testing.T) {
	h := start(t, "codex")
	h.write(".codex/sessions/rollout.jsonl", testkit.CodexRollout(4))
	options, err := replay.NewOptions(service.Open(h.Layout))
	must(t, err)
	report, err := replay.Run(t.Context(), options)
	must(t, err)
	headline := func(level config.Level) string {
		return fmt.Sprintf("Everest would have saved you %.1f%%", report.Levels.Of(level).NetPercent)
	}
	if headline(config.Standard) == headline(config.Lossless) {
		t.Fatalf("the sample does not tell the levels apart: %+v", report.Levels)
	}

	h.item("Set up Everest").Action()
	h.see(headline(config.Standard), "1 recent conversation")
	h.choose("Lossless")
	h.see(headline(config.Lossless))
	h.press("Install")
	h.until("it hands over", func() bool { return h.ended })
	if h.settings().Level != config.Lossless {
		t.Errorf("the level is %s", h.settings().Level)
	}
}

func TestFirstRunWithOnlyEditors(t *testing.T) {
	const own = `{"chatgpt.cliExecutable": "/my/own"}`
	h := start(t)
	code, cursor, kiro := h.addEditor("Code", ".vscode", "{}"), h.addEditor("Cursor", ".cursor", "{}"), h.addEditor("Kiro", ".kiro", own)
	h.item("Set up Everest").Action()
	if ticked := h.ticked(); !slices.Equal(ticked, []string{"Codex", "VS Code", "Cursor"}) {
		t.Errorf("%q are ticked", ticked)
	}
	h.tick("Cursor")
	h.tick("Kiro")
	h.press("Which files")
	h.see("Code/User/settings.json gets a setting for Codex")
	h.press("Install")
	h.until("it hands over", func() bool { return h.ended })
	if !strings.Contains(h.read(code), "everest-codex") || h.read(cursor) != "{}" || h.read(kiro) != own {
		t.Errorf("the settings are %s, %s and %s", h.read(code), h.read(cursor), h.read(kiro))
	}
	if wrapper := h.read(".vscode/everest-codex"); !strings.Contains(wrapper, "/.local/bin/everest") {
		t.Errorf("the editor does not call the installed copy:\n%s", wrapper)
	}
	h.open(desktop.PageReady)
	h.see("In VS Code, Codex goes through Everest. Reload", "In Cursor, Codex starts without", "In Kiro, Codex cannot be covered")
}

func (h *harness) ticked() (labels []string) {
	for _, check := range visible[*ui.Check](h) {
		if check.Checked {
			labels = append(labels, check.Text)
		}
	}
	return labels
}

func TestTheWindowAfterAnInstallFitsWithManyEditors(t *testing.T) {
	h := startInstalled(t, "claude")
	for product, folder := range map[string]string{
		"Code": ".vscode", "Code - Insiders": ".vscode-insiders", "VSCodium": ".vscode-oss",
		"Cursor": ".cursor", "Windsurf": ".windsurf", "Kiro": ".kiro",
	} {
		h.addEditor(product, folder, `{"chatgpt.cliExecutable": "/my/own"}`)
		h.write(folder+"/extensions/anthropic.claude-code-2.1.358/package.json", "{}")
	}
	h.open(desktop.PageReady)
	h.see("In Kiro", "Before: ")
	if canvas := h.window().Canvas(); max(canvas.Size().Height, canvas.Content().MinSize().Height) > 640 {
		t.Errorf("it is %v, and needs %v", canvas.Size(), canvas.Content().MinSize())
	}
}
