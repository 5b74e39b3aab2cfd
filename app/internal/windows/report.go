package windows

import (
	"os"
	"path/filepath"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"

	"everestagi.com/everest/app/internal/ui"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/outputs"
	"everestagi.com/everest/internal/state/store"
)

// showReport lets the user read the report of an output before it is saved.
func (s *Set) showReport(id string) {
	w := s.open("Report an output", 760, 560, func(*window) fyne.CanvasObject { return container.NewStack() })
	pane, status, save := ui.NewTextPane(s.toolkit.Clipboard()), ui.Note(""), ui.Primary("Save the file", nil)
	save.Disable()
	purpose := ui.Paragraph("Attach this to a bug report. Everest sends nothing. " +
		"It has masked what looks like a credential, but read it before you share it.")
	needed := ui.NewEntry("What did the agent need, and not get?")
	header := container.NewVBox(ui.Tight(ui.Heading("Report this output"), purpose), ui.Inset(4, 2, needed))
	w.turnTo(ui.Page(ui.Frame(header, pane.Container, status), ui.NewButton("Close", w.Close), save))
	s.background(w, func(env *service.Env) func() {
		found, err := outputs.Find(env.Store, store.Pick{}, id)
		text := found.Report(s.Layout.Home)
		return func() {
			if err != nil {
				ui.Report(status, "", err)
				return
			}
			pane.Display(found.ReportName(), text, nil)
			save.OnTapped = func() {
				found.Needed = needed.Text
				pane.Display(found.ReportName(), found.Report(s.Layout.Home), nil)
				file := filepath.Join(s.downloadsFolder(), found.ReportName())
				ui.Report(status, "Saved as "+s.Layout.Display(file), found.WriteReport(file, s.Layout.Home))
			}
			save.Enable()
		}
	})
}

// downloadsFolder is the home for a user who has no such folder.
func (s *Set) downloadsFolder() string {
	folder := filepath.Join(s.Layout.Home, "Downloads")
	if _, err := os.Stat(folder); err != nil {
		return s.Layout.Home
	}
	return folder
}
