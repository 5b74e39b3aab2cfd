//go:build !ci

package native

import (
	"runtime"
	"slices"
	"strings"

	"fyne.io/systray"

	"everestagi.com/everest/app"
	"everestagi.com/everest/internal/host/appfiles"
)

// A tray drives Fyne's systray library directly. Fyne's own wrapper keeps an OpenGL
// window for as long as it runs, and builds the menu anew, under the pointer, at every change.
type tray struct {
	do      func(func())
	started bool
	mood    appfiles.Mood
	tooltip string
	figure  string
	entries []*entry
}

// An entry is an item, with what the library shows for it.
type entry struct {
	app.Item
	shown   *systray.MenuItem // nil for a separator
	entries []*entry
}

func newTray(do func(func())) app.Tray { return &tray{do: do} }

func (t *tray) Show(mood appfiles.Mood, tooltip string, items []app.Item) {
	first := !t.started
	t.started = true
	// A Linux panel reads the icon as soon as the tray is started. On a Mac, besideEventLoop has started it.
	if first && runtime.GOOS != "darwin" {
		start, _ := systray.RunWithExternalLoop(nil, nil)
		systray.SetTitle("Everest")
		defer start()
	}
	if first || mood != t.mood {
		t.mood = mood
		systray.SetTemplateIcon(appfiles.TemplateIcon(mood), appfiles.TrayIcon(mood))
		enlargeMenuBarIcon()
	}
	if tooltip != t.tooltip {
		t.tooltip = tooltip
		systray.SetTooltip(tooltip)
	}
	if haveShapeOf(t.entries, items) {
		update(t.entries, items)
		return
	}
	if !first {
		systray.ResetMenu()
	}
	t.entries = t.add(nil, items)
}

// ShowFigure does nothing on Linux, where the title is the tray's name and no panel draws it.
func (t *tray) ShowFigure(figure string) {
	if runtime.GOOS == "darwin" && figure != t.figure {
		t.figure = figure
		systray.SetTitle(figure)
	}
}

func haveShapeOf(entries []*entry, items []app.Item) bool {
	return slices.EqualFunc(entries, items, func(e *entry, item app.Item) bool { return e.Kind == item.Kind && haveShapeOf(e.entries, item.Items) })
}

// add appends to a submenu, or with no parent to the menu.
func (t *tray) add(parent *systray.MenuItem, items []app.Item) (entries []*entry) {
	addSeparator, addCommand, addToggle := systray.AddSeparator, systray.AddMenuItem, systray.AddMenuItemCheckbox
	if parent != nil {
		addSeparator, addCommand, addToggle = parent.AddSeparator, parent.AddSubMenuItem, parent.AddSubMenuItemCheckbox
	}
	for _, item := range items {
		added := &entry{Item: item}
		entries = append(entries, added)
		switch item.Kind {
		case app.Separator:
			addSeparator()
			continue
		case app.Toggle:
			added.shown = addToggle(label(item), "", item.Checked)
		default:
			added.shown = addCommand(label(item), "")
		}
		added.entries = t.add(added.shown, item.Items)
		added.draw() // the library tells the panel of a changed item, but not of a new one
		go t.listen(added)
	}
	return entries
}

// listen ends when the item is removed.
func (t *tray) listen(e *entry) {
	for range e.shown.ClickedCh {
		t.do(func() {
			if e.Action != nil && len(e.Items) == 0 {
				e.Action()
			}
		})
	}
}

func update(entries []*entry, items []app.Item) {
	for n, e := range entries {
		hasChanged := !e.LooksLike(items[n])
		e.Item = items[n]
		if hasChanged {
			e.draw()
		}
		update(e.entries, e.Items)
	}
}

func (e *entry) draw() {
	e.shown.SetTitle(label(e.Item))
	if e.Checked && !e.shown.Checked() {
		e.shown.Check()
	} else if !e.Checked && e.shown.Checked() {
		e.shown.Uncheck()
	}
	if e.Action == nil && !e.shown.Disabled() {
		e.shown.Disable()
	} else if e.Action != nil && e.shown.Disabled() {
		e.shown.Enable()
	}
}

func label(item app.Item) string {
	if runtime.GOOS == "darwin" {
		return item.Label
	}
	return strings.ReplaceAll(item.Label, "_", "__") // a single underscore would mark a keyboard shortcut
}
