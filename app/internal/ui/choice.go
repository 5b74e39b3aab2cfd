package ui

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"
)

// A Choice shows a few options side by side, of which one is picked. Left and Right move it.
// It stands in for Fyne's tabs, which no key reaches, and its radio buttons, which swallow Escape.
type Choice struct {
	widget.BaseWidget
	Options []string
	// Picked is -1 while none is.
	Picked  int
	changed func(picked int)
	labels  []fyne.CanvasObject
	ring    ring
}

// NewChoice calls changed when the user, or Pick, moves it.
func NewChoice(options []string, picked int, changed func(picked int)) *Choice {
	c := &Choice{Options: options, Picked: picked, changed: changed}
	c.ExtendBaseWidget(c)
	return c
}

// Pick ignores an option that there is not.
func (c *Choice) Pick(n int) {
	if n != c.Picked && n >= 0 && n < len(c.Options) {
		c.Mark(n)
		c.changed(n)
	}
}

// Mark moves the choice without calling back.
func (c *Choice) Mark(n int) {
	if n != c.Picked {
		c.Picked = n
		c.Refresh()
	}
}

// CreateRenderer implements fyne.Widget.
func (c *Choice) CreateRenderer() fyne.WidgetRenderer {
	const padding = 4
	r := &choiceRenderer{choice: c, marker: newFill(theme.ColorNamePrimary, 6)}
	c.labels = nil
	var least fyne.Size
	for _, option := range c.Options {
		label := widget.NewRichText(&widget.TextSegment{Text: option, Style: widget.RichTextStyle{Alignment: fyne.TextAlignCenter}})
		c.labels = append(c.labels, label)
		least = fyne.NewSize(least.Width+label.MinSize().Width+2*padding, label.MinSize().Height)
	}
	r.row = Placed(least, func(size fyne.Size) {
		var x float32
		for n, label := range c.labels {
			width := label.MinSize().Width + 2*padding
			Put(label, x, 0, width, size.Height)
			if n == c.Picked {
				Put(r.marker, x, 0, width, size.Height)
			}
			x += width
		}
	}, append([]fyne.CanvasObject{r.marker}, c.labels...)...)
	r.WidgetRenderer = widget.NewSimpleRenderer(container.NewStack(newFill(theme.ColorNameButton, 6), r.row))
	r.Refresh()
	return c.ring.around(r)
}

type choiceRenderer struct {
	fyne.WidgetRenderer
	choice *Choice
	row    *fyne.Container
	marker *fill
}

func (r *choiceRenderer) Refresh() {
	r.marker.Hidden = r.choice.Picked < 0
	for n, label := range r.choice.labels {
		style := &label.(*widget.RichText).Segments[0].(*widget.TextSegment).Style
		style.ColorName = theme.ColorNameForeground
		if n == r.choice.Picked {
			style.ColorName = theme.ColorNameForegroundOnPrimary
		}
	}
	r.WidgetRenderer.Refresh()
}

// Tapped implements fyne.Tappable.
func (c *Choice) Tapped(event *fyne.PointEvent) {
	for n, label := range c.labels {
		if event.Position.X < label.Position().X+label.Size().Width {
			c.Pick(n)
			return
		}
	}
}

// FocusGained implements fyne.Focusable.
func (c *Choice) FocusGained() { c.ring.light(c, true) }

// FocusLost implements fyne.Focusable.
func (c *Choice) FocusLost() { c.ring.light(c, false) }

// TypedRune implements fyne.Focusable.
func (c *Choice) TypedRune(rune) {}

// TypedKey implements fyne.Focusable.
func (c *Choice) TypedKey(event *fyne.KeyEvent) {
	switch event.Name {
	case fyne.KeyLeft:
		c.Pick(c.Picked - 1)
	case fyne.KeyRight:
		c.Pick(c.Picked + 1)
	default:
		passOn(c, event)
	}
}

// Tabs fill a window with one of several pages.
type Tabs struct {
	widget.BaseWidget
	bar         *Choice
	body, frame *fyne.Container
}

// NewTabs asks pageOf for a page each time that its tab is picked. None is picked at first. The footer may be nil.
func NewTabs(window fyne.Window, titles []string, pageOf func(n int) fyne.CanvasObject, footer fyne.CanvasObject) *Tabs {
	t := &Tabs{body: container.NewStack()}
	t.bar = NewChoice(titles, -1, func(n int) {
		// A control of the page that goes would otherwise keep the keys.
		if window.Canvas().Focused() != t.bar {
			window.Canvas().Unfocus()
		}
		Replace(t.body, pageOf(n))
	})
	t.frame = Frame(Inset(8, 0, container.NewCenter(t.bar)), t.body, footer)
	t.ExtendBaseWidget(t)
	return t
}

// CreateRenderer implements fyne.Widget.
func (t *Tabs) CreateRenderer() fyne.WidgetRenderer { return widget.NewSimpleRenderer(t.frame) }

// Select picks a tab.
func (t *Tabs) Select(n int) { t.bar.Pick(n) }

// Selected is the tab that is picked.
func (t *Tabs) Selected() int { return t.bar.Picked }

func (t *Tabs) step(by int) {
	count := len(t.bar.Options)
	t.Select((t.bar.Picked + by + count) % count)
}
