//go:build !ci

package native

import (
	"runtime"
	"slices"
	"strings"
	"time"

	"fyne.io/systray"

	"everestagi.com/everest/app"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/host/appfiles"
)

// A tray drives Fyne's systray library directly. Fyne's own wrapper keeps an OpenGL
// window for as long as it runs, and builds the menu anew, under the pointer, at every change.
type tray struct {
	do      func(func())
	started bool
	icon    appfiles.Icon
	tooltip string
	figure  string
	entries []*entry
	// reminder is the timer of remindPanel.
	reminder *time.Timer
}

// An entry is an item, with what the library shows for it.
type entry struct {
	app.Item
	shown   *systray.MenuItem // nil for a separator
	entries []*entry
}

func newTray(do func(func())) app.Tray { return &tray{do: do} }

func (t *tray) Show(icon appfiles.Icon, tooltip string, items []app.Item) {
	first := !t.started
	t.started = true
	// A Linux panel reads the icon as soon as the tray is started. On a Mac, besideEventLoop has started it.
	if first && runtime.GOOS != "darwin" {
		start, _ := systray.RunWithExternalLoop(nil, nil)
		systray.SetTitle("Everest")
		defer start()
	}
	if first || icon != t.icon {
		t.icon = icon
		systray.SetTemplateIcon(appfiles.TemplateIcon(icon), appfiles.TrayIcon(icon))
		enlargeMenuBarIcon()
	}
	if tooltip != t.tooltip {
		t.tooltip = tooltip
		systray.SetTooltip(tooltip)
	}
	if haveShapeOf(t.entries, items) {
		if update(t.entries, items) {
			t.remindPanel()
		}
		return
	}
	if !first {
		systray.ResetMenu()
	}
	t.entries = t.add(nil, items)
	t.remindPanel()
}

// remindPanel announces the menu once more when it has stopped changing. The tray library announces each line's change by itself,
// and libdbusmenu, which Xfce's panel uses, forgets one that comes while it is fetching the menu. It would go on showing half a menu.
func (t *tray) remindPanel() {
	const settleTime = 300 * time.Millisecond
	if t.reminder == nil {
		t.reminder = time.AfterFunc(settleTime, func() { t.do(func() { t.entries[0].draw() }) })
	}
	t.reminder.Reset(settleTime)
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
		case desktop.Separator:
			addSeparator()
			continue
		case desktop.Toggle:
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

func update(entries []*entry, items []app.Item) (anyHasChanged bool) {
	for n, e := range entries {
		hasChanged := !e.LooksLike(items[n])
		e.Item = items[n]
		if hasChanged {
			e.draw()
		}
		submenuHasChanged := update(e.entries, e.Items)
		anyHasChanged = anyHasChanged || hasChanged || submenuHasChanged
	}
	return anyHasChanged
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
