//go:build !ci

package native

import (
	"runtime"
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/systray"

	"everestagi.com/everest/app"
	"everestagi.com/everest/internal/host/appfiles"
)

// A tray drives Fyne's systray library directly. Fyne's own wrapper keeps an OpenGL
// window for as long as it runs, and builds the menu anew, under the pointer, at every change.
type tray struct {
	started bool
	mood    appfiles.Mood
	items   []app.Item
	shown   []*systray.MenuItem // nil for a separator
}

func newTray() app.Tray { return &tray{} }

func (t *tray) Show(mood appfiles.Mood, tooltip string, items []app.Item) {
	first := !t.started
	if first {
		t.started = true
		start, _ := systray.RunWithExternalLoop(nil, nil)
		// A Mac has no item until it is started. A Linux panel reads the icon as soon as it is.
		if runtime.GOOS == "darwin" {
			start()
		} else {
			systray.SetTitle("Everest")
			defer start()
		}
	}
	if first || mood != t.mood {
		t.mood = mood
		systray.SetTemplateIcon(appfiles.TemplateIcon(mood), appfiles.TrayIcon(mood))
	}
	systray.SetTooltip(tooltip)

	rebuilt := !slices.EqualFunc(items, t.items, func(a, b app.Item) bool { return a.Kind == b.Kind })
	if rebuilt {
		t.rebuild(items)
	}
	for n, item := range items {
		if t.shown[n] != nil && (rebuilt || !item.LooksLike(t.items[n])) {
			update(t.shown[n], item)
		}
	}
	t.items = items
}

func (t *tray) rebuild(items []app.Item) {
	if t.shown != nil {
		systray.ResetMenu()
	}
	t.shown = make([]*systray.MenuItem, len(items))
	for n, item := range items {
		switch item.Kind {
		case app.Separator:
			systray.AddSeparator()
			continue
		case app.Toggle:
			t.shown[n] = systray.AddMenuItemCheckbox(label(item), "", item.Checked)
		default:
			t.shown[n] = systray.AddMenuItem(label(item), "")
		}
		go t.listen(t.shown[n])
	}
}

// listen ends when the item is removed.
func (t *tray) listen(shown *systray.MenuItem) {
	for range shown.ClickedCh {
		fyne.Do(func() {
			if n := slices.Index(t.shown, shown); n >= 0 && t.items[n].Action != nil {
				t.items[n].Action()
			}
		})
	}
}

func update(shown *systray.MenuItem, item app.Item) {
	shown.SetTitle(label(item))
	if item.Checked && !shown.Checked() {
		shown.Check()
	} else if !item.Checked && shown.Checked() {
		shown.Uncheck()
	}
	if item.Action == nil && !shown.Disabled() {
		shown.Disable()
	} else if item.Action != nil && shown.Disabled() {
		shown.Enable()
	}
}

func label(item app.Item) string {
	if runtime.GOOS == "darwin" {
		return item.Label
	}
	return strings.ReplaceAll(item.Label, "_", "__") // a single underscore would mark a keyboard shortcut
}
