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
	// settling is the timer of settleSoon.
	settling *time.Timer
}

// An entry is an item, with what the library shows for it.
type entry struct {
	app.Item
	shown   *systray.MenuItem // nil for a separator
	entries []*entry          // nil until its submenu has been filled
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
	if slices.EqualFunc(t.entries, items, func(e *entry, item app.Item) bool { return haveOneShape(e.Item, item) }) {
		if update(t.entries, items) {
			t.settleSoon()
		}
		return
	}
	if !first {
		systray.ResetMenu()
	}
	t.entries = t.add(nil, items)
	t.settleSoon()
}

// settleSoon finishes the menu once it has stopped changing. That is for libdbusmenu, which Xfce's and Cinnamon's panels use.
// It drops a submenu's lines if it learns of them together with their parent, so each level comes by itself.
// And it forgets a change that is announced while it is fetching the menu, so the last thing is one more announcement.
func (t *tray) settleSoon() {
	const settleTime = 300 * time.Millisecond
	settle := func() {
		if t.fillSubmenus(t.entries) {
			t.settleSoon()
			return
		}
		t.entries[0].draw()
	}
	if t.settling == nil {
		t.settling = time.AfterFunc(settleTime, func() { t.do(settle) })
	}
	t.settling.Reset(settleTime)
}

// fillSubmenus adds one more level of lines, and reports whether any was missing.
func (t *tray) fillSubmenus(entries []*entry) (anyWasEmpty bool) {
	for _, e := range entries {
		if len(e.Items) > 0 && e.entries == nil {
			e.entries = t.add(e.shown, e.Items)
			anyWasEmpty = true
		} else if t.fillSubmenus(e.entries) {
			anyWasEmpty = true
		}
	}
	return anyWasEmpty
}

// ShowFigure does nothing on Linux, where the title is the tray's name and no panel draws it.
func (t *tray) ShowFigure(figure string) {
	if runtime.GOOS == "darwin" && figure != t.figure {
		t.figure = figure
		systray.SetTitle(figure)
	}
}

func haveOneShape(a, b app.Item) bool {
	return a.Kind == b.Kind && slices.EqualFunc(a.Items, b.Items, haveOneShape)
}

// add appends to a submenu, or with no parent to the menu. The items' own submenus stay empty.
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
		if len(item.Items) > 0 {
			// A panel may never give a submenu to a line that it first saw without one.
			added.shown.AddSubMenuItem("", "").Hide()
		}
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
