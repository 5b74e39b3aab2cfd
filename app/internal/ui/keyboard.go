package ui

import (
	"slices"
	"strconv"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/driver/desktop"
	"fyne.io/fyne/v2/theme"
)

// Fyne gives a key to the focused control alone, and its own controls drop those that they have no use
// for. The controls of this package pass them on, so that Escape and Return work wherever the focus is.

// BindKeys gives a window the keys that all have. Escape and Ctrl+W (Cmd+W on a Mac) call dismiss, Return presses
// the Primary button, Ctrl+Tab and Ctrl+1 to 9 pick a tab, and the arrow and page keys scroll.
func BindKeys(window fyne.Window, dismiss func()) {
	window.Canvas().SetOnTypedKey(func(event *fyne.KeyEvent) {
		switch {
		case event.Name == fyne.KeyEscape:
			dismiss()
		case isReturn(event):
			pressPrimary(window.Content())
		default:
			for _, scroll := range Shown[*container.Scroll](window.Content()) {
				scrollByKey(scroll, event.Name)
			}
		}
	})
	Bind(window, fyne.KeyW, fyne.KeyModifierShortcutDefault, dismiss)
	withTabs := func(act func(*Tabs)) func() {
		return func() {
			if tabs, ok := window.Content().(*Tabs); ok {
				act(tabs)
			}
		}
	}
	Bind(window, fyne.KeyTab, fyne.KeyModifierControl, withTabs(func(tabs *Tabs) { tabs.step(1) }))
	Bind(window, fyne.KeyTab, fyne.KeyModifierControl|fyne.KeyModifierShift, withTabs(func(tabs *Tabs) { tabs.step(-1) }))
	for n := range 9 {
		Bind(window, fyne.KeyName(strconv.Itoa(n+1)), fyne.KeyModifierShortcutDefault, withTabs(func(tabs *Tabs) { tabs.Select(n) }))
	}
}

// Bind gives a window a shortcut.
func Bind(window fyne.Window, key fyne.KeyName, modifier fyne.KeyModifier, act func()) {
	window.Canvas().AddShortcut(&desktop.CustomShortcut{KeyName: key, Modifier: modifier}, func(fyne.Shortcut) { act() })
}

func isReturn(event *fyne.KeyEvent) bool {
	return event.Name == fyne.KeyReturn || event.Name == fyne.KeyEnter
}

func pressPrimary(content fyne.CanvasObject) {
	for _, button := range Shown[*Button](content) {
		if button.isPrimary() {
			button.Tapped(nil)
			return
		}
	}
}

// scrollDistance says how far a key scrolls a view of some content, and whether it scrolls at all.
func scrollDistance(key fyne.KeyName, view, content float32) (distance float32, scrolls bool) {
	const step = 36
	distance, scrolls = map[fyne.KeyName]float32{
		fyne.KeyDown: step, fyne.KeyUp: -step, fyne.KeyPageDown: view - step, fyne.KeyPageUp: step - view,
		fyne.KeyEnd: content, fyne.KeyHome: -content,
	}[key]
	return distance, scrolls
}

func scrollByKey(scroll *container.Scroll, key fyne.KeyName) {
	if distance, scrolls := scrollDistance(key, scroll.Size().Height, scroll.Content.Size().Height); scrolls {
		scrollTo(scroll, scroll.Offset.Y+distance)
	}
}

func scrollTo(scroll *container.Scroll, offset float32) {
	scroll.ScrollToOffset(fyne.NewPos(0, max(0, min(offset, scroll.Content.Size().Height-scroll.Size().Height))))
}

// Shown lists the objects of a type in some content, but for those that are hidden or are part of a control.
func Shown[T fyne.CanvasObject](content fyne.CanvasObject) (found []T) {
	if content == nil || !content.Visible() {
		return nil
	}
	if match, ok := content.(T); ok {
		found = append(found, match)
	}
	for _, child := range childrenOf(content) {
		found = append(found, Shown[T](child)...)
	}
	return found
}

func childrenOf(object fyne.CanvasObject) []fyne.CanvasObject {
	switch parent := object.(type) {
	case *fyne.Container:
		return parent.Objects
	case *container.Scroll:
		return []fyne.CanvasObject{parent.Content}
	case *Tabs:
		return []fyne.CanvasObject{parent.frame}
	}
	return nil
}

// topWithin gives how far down an object lies in some content.
func topWithin(content, object fyne.CanvasObject) (top float32, found bool) {
	if content == object {
		return 0, true
	}
	for _, child := range childrenOf(content) {
		if top, found := topWithin(child, object); found {
			return child.Position().Y + top, true
		}
	}
	return 0, false
}

// A control is a widget that can have the focus.
type control interface {
	fyne.Focusable
	fyne.CanvasObject
}

// windowOf gives the window in which a control has the focus, or nil. Fyne's CanvasForObject knows a control only once it is painted.
func windowOf(focused control) fyne.Window {
	for _, window := range fyne.CurrentApp().Driver().AllWindows() {
		if window.Canvas().Focused() == focused {
			return window
		}
	}
	return nil
}

// passOn gives a key to the focused control's window.
func passOn(focused control, event *fyne.KeyEvent) {
	if window := windowOf(focused); window != nil {
		window.Canvas().OnTypedKey()(event)
	}
}

// reveal scrolls a control that has just got the focus into view.
func reveal(focused control) {
	const room = 40
	window := windowOf(focused)
	if window == nil {
		return
	}
	for _, scroll := range Shown[*container.Scroll](window.Content()) {
		if top, found := topWithin(scroll.Content, focused); found {
			lowest := top + focused.Size().Height + room - scroll.Size().Height
			scrollTo(scroll, min(max(scroll.Offset.Y, lowest), top-room))
		}
	}
}

// A ring is drawn round the control that has the focus.
type ring struct {
	canvas.Rectangle
	lit bool
	// inside is for a control that keeps room round itself.
	inside bool
}

func (r *ring) light(owner control, on bool) {
	r.lit = on
	if on {
		reveal(owner)
	}
	owner.Refresh()
}

// around adds the ring to a control's renderer.
func (r *ring) around(inner fyne.WidgetRenderer) fyne.WidgetRenderer {
	r.StrokeWidth = 2
	r.CornerRadius = 8
	renderer := ringRenderer{inner, r}
	renderer.paintRing()
	return renderer
}

type ringRenderer struct {
	fyne.WidgetRenderer
	ring *ring
}

func (r ringRenderer) Objects() []fyne.CanvasObject {
	return append(slices.Clip(r.WidgetRenderer.Objects()), &r.ring.Rectangle)
}

func (r ringRenderer) Layout(size fyne.Size) {
	r.WidgetRenderer.Layout(size)
	if r.ring.inside {
		Put(&r.ring.Rectangle, 0, 2, min(size.Width, r.MinSize().Width), size.Height-4)
		return
	}
	const gap = 3
	Put(&r.ring.Rectangle, -gap, -gap, size.Width+2*gap, size.Height+2*gap)
}

func (r ringRenderer) Refresh() {
	r.WidgetRenderer.Refresh()
	r.paintRing()
}

func (r ringRenderer) paintRing() {
	r.ring.Hidden = !r.ring.lit
	r.ring.StrokeColor = theme.Color(colorRing)
	r.ring.Refresh()
}
