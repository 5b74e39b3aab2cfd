package app

import (
	"slices"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/widget"

	"everestagi.com/everest/internal/host/version"
)

// showStatus shows the menu as a window, for a desktop with no tray and for a second start.
func (a *App) showStatus() {
	a.open("Everest", 360, 0, func(w *window) fyne.CanvasObject {
		title, rows := heading(""), container.NewVBox()
		var shown []Item
		w.onState = func() {
			title.SetText("Everest " + map[bool]string{true: "is "}[len(a.state.Problems) == 0] + a.summary())
			if items := a.menu(); !slices.EqualFunc(items, shown, Item.LooksLike) {
				shown, rows.Objects = items, menuRows(items)
				rows.Refresh()
			}
		}
		w.onState()
		if a.Tray == nil {
			w.SetCloseIntercept(func() { a.askToQuit(false) }) // with no icon, a closed window would leave the app running unseen
		}
		header := container.NewHBox(logo(48), tight(title, caption("Version "+version.Number)))
		return inset(12, 12, container.NewVBox(header, rows))
	})
}

func menuRows(items []Item) (rows []fyne.CanvasObject) {
	var lines *fyne.Container
	for n, item := range items {
		switch item.Kind {
		case Separator:
			rows = append(rows, widget.NewSeparator())
		case Toggle:
			check := &widget.Check{Text: item.Label, Checked: item.Checked}
			check.OnChanged = func(bool) {
				setChecked(check, item.Checked) // undo the click; the next state moves the mark if the change worked
				item.Action()
			}
			rows = append(rows, check)
		case Text:
			if n == 0 || items[n-1].Kind != Text {
				lines = tight()
				rows = append(rows, lines)
			}
			lines.Add(&widget.Label{Text: item.Label, Importance: widget.LowImportance})
		default:
			button := &widget.Button{Text: item.Label, OnTapped: item.Action, Alignment: widget.ButtonAlignLeading, Importance: widget.LowImportance}
			if item.Action == nil {
				button.Disable()
			}
			rows = append(rows, button)
		}
	}
	return rows
}
