package windows

import (
	"slices"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/widget"

	"everestagi.com/everest/app/internal/ui"
	"everestagi.com/everest/internal/desktop"
)

// showMenu shows the menu as a window, for a desktop with no tray and for a second start.
func (s *Set) showMenu() {
	s.open("Everest", 440, tallest, func(w *window) fyne.CanvasObject {
		v := &menuView{Set: s, window: w, title: ui.Heading(""), rows: ui.Stacked(-3)}
		w.onState = v.follow
		v.follow()
		header := ui.Row(ui.Logo(44), ui.Tight(v.title, ui.Caption("Closing this window leaves Everest running.")))
		return ui.Inset(8, 12, ui.Frame(header, ui.Scrolled(v.rows), nil))
	})
}

type menuView struct {
	*Set
	window *window
	title  *widget.Label
	rows   *fyne.Container
	lines  []desktop.Line
	// updaters bring the row of each line up to date.
	updaters []func(desktop.Line)
}

// follow keeps the rows, and so the focus, for as long as the menu keeps its shape.
func (v *menuView) follow() {
	menu := v.state.Menu(time.Now())
	ui.SetText(v.title, menu[0].Label)
	lines := menu[1:]
	sameShape := slices.EqualFunc(lines, v.lines, func(a, b desktop.Line) bool { return a.Kind == b.Kind })
	v.lines = lines
	if !sameShape {
		v.rebuild()
	}
	for n, line := range lines {
		v.updaters[n](line)
	}
}

func (v *menuView) rebuild() {
	v.window.Canvas().Unfocus()
	v.updaters = nil
	var rows []fyne.CanvasObject
	var texts *fyne.Container
	for n, line := range v.lines {
		row, update := v.rowOf(n)
		v.updaters = append(v.updaters, update)
		switch {
		case line.Kind != desktop.Text:
			rows = append(rows, row)
		case n > 0 && v.lines[n-1].Kind == desktop.Text:
			texts.Add(row)
		default:
			texts = ui.Tight(row)
			rows = append(rows, texts)
		}
	}
	ui.Replace(v.rows, rows...)
}

func (v *menuView) rowOf(n int) (row fyne.CanvasObject, update func(desktop.Line)) {
	act := func() { v.act(v.lines[n].Action) }
	switch v.lines[n].Kind {
	case desktop.Separator:
		return ui.Inset(2, 0, widget.NewSeparator()), func(desktop.Line) {}
	case desktop.Text:
		label := ui.Note("")
		return label, func(line desktop.Line) { ui.SetText(label, line.Label) }
	case desktop.Toggle:
		check := ui.NewCheck("", false, func(bool) { act() })
		return check, func(line desktop.Line) {
			check.Mark(line.Checked)
			if check.Text != line.Label {
				check.SetText(line.Label)
			}
		}
	}
	button := ui.Flat("", act)
	return button, func(line desktop.Line) {
		if button.Text != line.Label {
			button.SetText(line.Label)
		}
	}
}
