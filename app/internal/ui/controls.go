package ui

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/driver/desktop"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"
)

// A Button is pressed with Space or Return.
type Button struct {
	widget.Button
	ring ring
}

// NewButton makes an ordinary button.
func NewButton(text string, action func()) *Button {
	b := &Button{}
	b.Text = text
	b.OnTapped = action
	b.ExtendBaseWidget(b)
	return b
}

// Primary makes the button that Return presses, unless the focus is on another.
func Primary(text string, action func()) *Button {
	b := NewButton(text, action)
	b.Importance = widget.HighImportance
	return b
}

// Flat makes a button that looks like a line of a menu.
func Flat(text string, action func()) *Button {
	b := NewButton(text, action)
	b.Importance = widget.LowImportance
	b.Alignment = widget.ButtonAlignLeading
	return b
}

func (b *Button) isPrimary() bool { return b.Importance == widget.HighImportance }

// MinSize implements fyne.Widget.
func (b *Button) MinSize() fyne.Size {
	return b.Button.MinSize().AddWidthHeight(8, 0).Max(fyne.NewSize(80, 0))
}

// CreateRenderer implements fyne.Widget.
func (b *Button) CreateRenderer() fyne.WidgetRenderer {
	return b.ring.around(b.Button.CreateRenderer())
}

// FocusGained implements fyne.Focusable.
func (b *Button) FocusGained() { b.ring.light(b, true) }

// FocusLost implements fyne.Focusable.
func (b *Button) FocusLost() { b.ring.light(b, false) }

// TypedKey implements fyne.Focusable.
func (b *Button) TypedKey(event *fyne.KeyEvent) {
	if event.Name == fyne.KeySpace || isReturn(event) {
		b.Tapped(nil)
		return
	}
	passOn(b, event)
}

// A Check is ticked with Space.
type Check struct {
	widget.Check
	ring ring
}

// NewCheck makes a check box. Its callback may be nil.
func NewCheck(text string, on bool, changed func(on bool)) *Check {
	c := &Check{}
	c.Text = text
	c.Checked = on
	c.OnChanged = changed
	c.ExtendBaseWidget(c)
	return c
}

// Mark moves the tick without calling back.
func (c *Check) Mark(on bool) {
	if c.Checked != on {
		c.Checked = on
		c.Refresh()
	}
}

// CreateRenderer implements fyne.Widget.
func (c *Check) CreateRenderer() fyne.WidgetRenderer {
	c.ring.inside = true
	return c.ring.around(c.Check.CreateRenderer())
}

// FocusGained implements fyne.Focusable.
func (c *Check) FocusGained() { c.ring.light(c, true) }

// FocusLost implements fyne.Focusable.
func (c *Check) FocusLost() { c.ring.light(c, false) }

// TypedKey implements fyne.Focusable. Space arrives as a rune.
func (c *Check) TypedKey(event *fyne.KeyEvent) { passOn(c, event) }

// Checks stacks check boxes closely.
func Checks(checks ...fyne.CanvasObject) *fyne.Container { return Stacked(-4, checks...) }

// An Entry is a text field. Tab leaves it even if it has several lines. Fyne's own border shows its focus.
type Entry struct{ widget.Entry }

// NewEntry makes a field of one line.
func NewEntry(placeholder string) *Entry {
	e := &Entry{}
	e.PlaceHolder = placeholder
	e.Wrapping = fyne.TextWrap(fyne.TextTruncateClip)
	e.ExtendBaseWidget(e)
	return e
}

// AcceptsTab implements fyne.Tabbable.
func (e *Entry) AcceptsTab() bool { return false }

// FocusGained implements fyne.Focusable.
func (e *Entry) FocusGained() {
	e.Entry.FocusGained()
	reveal(e)
}

// TypedKey implements fyne.Focusable.
func (e *Entry) TypedKey(event *fyne.KeyEvent) {
	if event.Name == fyne.KeyEscape || isReturn(event) && !e.MultiLine {
		passOn(e, event)
		return
	}
	e.Entry.TypedKey(event)
}

// TypedShortcut implements fyne.Shortcutable.
func (e *Entry) TypedShortcut(shortcut fyne.Shortcut) {
	e.Entry.TypedShortcut(shortcut)
	if _, isCustom := shortcut.(*desktop.CustomShortcut); !isCustom {
		return
	}
	if window := windowOf(e); window != nil {
		window.Canvas().(fyne.Shortcutable).TypedShortcut(shortcut)
	}
}

// A Select is a drop-down list. Left and Right step through it, and Space opens it.
type Select struct {
	widget.Select
	ring ring
}

// NewSelect makes a list with its first option picked.
func NewSelect(options []string, changed func()) *Select {
	s := &Select{}
	s.Options = options
	s.Selected = options[0]
	s.OnChanged = func(string) { changed() }
	s.ExtendBaseWidget(s)
	return s
}

// CreateRenderer implements fyne.Widget.
func (s *Select) CreateRenderer() fyne.WidgetRenderer {
	return s.ring.around(s.Select.CreateRenderer())
}

// FocusGained implements fyne.Focusable.
func (s *Select) FocusGained() { s.ring.light(s, true) }

// FocusLost implements fyne.Focusable.
func (s *Select) FocusLost() { s.ring.light(s, false) }

// TypedKey implements fyne.Focusable.
func (s *Select) TypedKey(event *fyne.KeyEvent) {
	if event.Name == fyne.KeyEscape || isReturn(event) {
		passOn(s, event)
		return
	}
	s.Select.TypedKey(event)
}

// Disclosure hides some content behind a button, in a Scrolled place. It scrolls to what it shows.
func Disclosure(title string, content fyne.CanvasObject, place func() *container.Scroll) *fyne.Container {
	button := Flat(title, nil)
	button.Icon = theme.NavigateNextIcon()
	content.Hide()
	button.OnTapped = func() {
		if content.Visible() {
			content.Hide()
			button.SetIcon(theme.NavigateNextIcon())
		} else {
			content.Show()
			button.SetIcon(theme.MenuDropDownIcon())
		}
		// Text that wraps knows its height only once it has been given its width, so this takes two passes.
		place().Refresh()
		place().Refresh()
		place().ScrollToBottom()
	}
	return container.NewVBox(container.NewHBox(button), content)
}

// A List draws only the rows that are in view. Its owner says what the keys do, and draws the row that is picked.
type List struct {
	widget.List
	ring ring
	// OnKey reports whether it had a use for a key.
	OnKey func(key fyne.KeyName) (used bool)
}

// NewList takes the arguments of Fyne's.
func NewList(length func() int, newRow func() fyne.CanvasObject, fillRow func(n int, row fyne.CanvasObject)) *List {
	l := &List{}
	l.Length = length
	l.CreateItem = newRow
	l.UpdateItem = fillRow
	l.HideSeparators = true
	l.ExtendBaseWidget(l)
	return l
}

// CreateRenderer implements fyne.Widget.
func (l *List) CreateRenderer() fyne.WidgetRenderer { return l.ring.around(l.List.CreateRenderer()) }

// FocusGained implements fyne.Focusable.
func (l *List) FocusGained() { l.ring.light(l, true) }

// FocusLost implements fyne.Focusable.
func (l *List) FocusLost() { l.ring.light(l, false) }

// TypedKey implements fyne.Focusable.
func (l *List) TypedKey(event *fyne.KeyEvent) {
	if !l.OnKey(event.Name) {
		passOn(l, event)
	}
}
