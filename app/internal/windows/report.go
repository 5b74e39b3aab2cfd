package windows

import (
	"os"
	"path/filepath"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"

	"everestagi.com/everest/app/internal/ui"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/outputs"
)

// showReport lets the user read the report of an output before it is saved.
func (s *Set) showReport(id string) {
	w := s.open("Report an output", 760, 560, func(*window) fyne.CanvasObject { return container.NewStack() })
	pane, status, save := ui.NewTextPane(s.toolkit.Clipboard()), ui.Note(""), ui.Primary("Save the file", nil)
	save.Disable()
	purpose := ui.Paragraph("Attach this to a bug report. Everest sends nothing. " +
		"It has masked what looks like a credential, but read it before you share it.")
	w.turnTo(ui.Page(ui.Frame(ui.Tight(ui.Heading("Report this output"), purpose), pane.Container, status), ui.NewButton("Close", w.Close), save))
	s.background(w, func(env *service.Env) func() {
		found, err := outputs.Find(env.Store, id)
		text := found.Report(s.Layout.Home)
		return func() {
			if err != nil {
				ui.Report(status, "", err)
				return
			}
			pane.Display(found.ReportName(), text, nil)
			save.OnTapped = func() {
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
