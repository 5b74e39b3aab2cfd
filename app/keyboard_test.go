package app

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"fyne.io/fyne/v2"

	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/testkit"
)

func TestTheKeyboardReachesEverythingAndWindowsFitASmallScreen(t *testing.T) {
	h := startInstalled(t, "claude")
	h.addEditor("Code", ".vscode", "{}")
	h.fillHistory(3, "/a")
	h.converse("log", "pytest", testkit.TestLog(300))
	escaped := map[string]bool{}
	for page, loaded := range map[desktop.Page]string{
		desktop.PageMenu: "Closing this", desktop.PageWelcome: "Before: ", desktop.PageReady: "Before: ", desktop.PageSavings: "By project",
		desktop.PageOutputs: "shaded", desktop.PageSettings: "Originals", desktop.PageAgents: "In editors", desktop.PageShortening: "Level",
		desktop.PageProxy: "Listen on", desktop.PageHealth: "failure kept", desktop.PageLogin: "optional", desktop.PageUpdates: "does not update",
		desktop.PageUninstall: "Uninstall Everest?", desktop.PageUsage: "Commands that", desktop.PageAdvice: "MCP server",
		desktop.PageTrial: "How it works", desktop.PageReceipt: "shortened",
	} {
		h.open(page)
		h.see(loaded)
		canvas := h.window().Canvas()
		if size := canvas.Size().Max(canvas.Content().MinSize()); size.Width > 1280 || size.Height > 640 {
			t.Errorf("%s is %v", page, size)
		}
		var reached []fyne.Focusable
		for canvas.FocusNext(); !slices.Contains(reached, canvas.Focused()); canvas.FocusNext() {
			reached = append(reached, canvas.Focused())
		}
		for _, object := range visible[fyne.CanvasObject](h) {
			_, isTappable := object.(fyne.Tappable)
			control, _ := object.(fyne.Focusable)
			isOurs := strings.HasPrefix(fmt.Sprintf("%T", object), "*ui.") && fmt.Sprintf("%T", object) != "*ui.link" // a list opens a project too
			if isOurs && isTappable && !slices.Contains(reached, control) || !isOurs && control != nil {
				t.Errorf("on %s, the keyboard does not work a %T", page, object)
			}
		}
		// Escape is tried on each kind of control.
		for _, control := range reached {
			if kind := fmt.Sprintf("%T", control); !escaped[kind] {
				escaped[kind] = true
				closed := false
				onKey := canvas.OnTypedKey()
				canvas.SetOnTypedKey(func(event *fyne.KeyEvent) { closed = event.Name == fyne.KeyEscape })
				canvas.Focus(control)
				h.key(fyne.KeyEscape)
				canvas.SetOnTypedKey(onKey)
				if !closed {
					t.Errorf("a %s swallows Escape", kind)
				}
			}
		}
		h.key(fyne.KeyEscape)
		if h.window() != nil {
			t.Fatalf("Escape did not close %s", page)
		}
	}
}
