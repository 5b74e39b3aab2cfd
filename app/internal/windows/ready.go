package windows

import (
	"fmt"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"

	"everestagi.com/everest/app/internal/ui"
	"everestagi.com/everest/internal/doctor"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/text/brief"
)

// showReady follows an install, and says what to do next.
func (s *Set) showReady() {
	s.open("Everest is set up", 780, 560, func(w *window) fyne.CanvasObject {
		next := ui.Paragraph("Open a new terminal and type " + s.commands() + " as always. Older terminals work without Everest.")
		lines := ui.Tight(ui.Heading("Everest is set up"), next)
		for _, editor := range s.findEditors() {
			text := "In " + editor.Title + ", " + s.extensionsOf(editor) + "."
			if isCovered(editor) {
				text += " Reload its windows."
			}
			lines.Add(ui.Paragraph(text))
		}
		lines.Add(ui.Note("Everest's menu shows your limits and savings, and switches it off."))
		header := container.NewBorder(nil, nil, container.NewCenter(ui.Logo(72)), nil, lines)
		selfTest := ui.AtLeast(0, previewHeight, s.newSelfTest(w, ""))
		return ui.Page(ui.Scrolled(ui.Frame(header, ui.Inset(6, 0, selfTest), nil)), ui.Primary("Done", w.Close))
	})
}

// newSelfTest runs the self-test, and shows its sample before and after.
func (s *Set) newSelfTest(w *window, preface string) fyne.CanvasObject {
	status, panes := ui.Note("Running the self-test…"), container.NewGridWithColumns(2)
	whole := ui.Frame(status, panes, nil)
	s.background(w, func(*service.Env) func() {
		test, check := doctor.RunSelfTest(w.ctx)
		return func() {
			if check.Status != doctor.OK {
				ui.Report(status, "", fmt.Errorf("the self-test failed: %s; %s", check.Detail, check.Remedy))
				return
			}
			before, after := ui.NewTextPane(nil), ui.NewTextPane(nil)
			before.Display("Before: "+brief.Counted(test.TokensBefore, "token"), test.Before, nil)
			after.Display("After: "+brief.Counted(test.TokensAfter, "token"), test.After, nil)
			panes.Objects = []fyne.CanvasObject{before.Container, after.Container}
			status.SetText(preface + "This test log went through a real proxy just now, and its one failure was kept.")
			whole.Refresh()
		}
	})
	return whole
}
