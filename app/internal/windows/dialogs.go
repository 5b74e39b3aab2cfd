package windows

import (
	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/widget"

	"everestagi.com/everest/app/internal/ui"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/state/savings"
)

// tell shows a message in a window of its own.
func (s *Set) tell(notice desktop.Notice) {
	w := s.open(notice.Title, 460, 190, func(*window) fyne.CanvasObject { return container.NewStack() })
	w.turnTo(ui.Page(ui.Tight(ui.Heading(notice.Title), ui.Paragraph(notice.Body)), ui.Primary("Close", w.Close)))
}

func (s *Set) showUninstall() {
	s.open("Uninstall Everest", 520, 280, func(w *window) fyne.CanvasObject {
		text := "This takes Everest out of your shell, your agents and your editors, removes what it installed, and quits."
		if !s.state.LastClient.IsZero() {
			text += " A client that points at the proxy needs its own address back."
		}
		purge := ui.NewCheck("Also remove my settings, history, originals and login", false, nil)
		// It is not the primary button, so a stray Return does not press it.
		confirm := ui.NewButton("Uninstall", func() {
			s.Perform(desktop.Action{Verb: desktop.Uninstall, Purge: purge.Checked})
			w.Close()
		})
		confirm.Importance = widget.DangerImportance
		price := desktop.Sentence(savings.PriceOfLeaving)
		header := ui.Tight(ui.Heading("Uninstall Everest?"), ui.Paragraph(text), ui.Note(price))
		return ui.Page(container.NewVBox(header, purge), ui.NewButton("Cancel", w.Close), confirm)
	})
}
