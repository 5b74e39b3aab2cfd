package windows

import (
	"context"
	"errors"
	"fmt"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"

	"everestagi.com/everest/app/internal/ui"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/host/version"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/updater"
)

func (s *Set) showUpdates() {
	s.open("Everest updates", 480, 200, func(w *window) fyne.CanvasObject {
		s.runUpdater(w, (*updater.Updater).Check)
		return ui.Page(ui.Tight(ui.Heading("Checking for updates…"), ui.Note("This is version "+version.Number+".")), ui.NewButton("Cancel", w.Close))
	})
}

func (s *Set) runUpdater(w *window, act func(*updater.Updater, context.Context) (updater.Outcome, error)) {
	installed := s.state.Programs
	s.background(w, func(env *service.Env) func() {
		outcome, err := act(updater.New(s.Layout, installed, env.Transport()), w.ctx)
		return func() { w.turnTo(s.updatePage(w, outcome, err)) }
	})
}

func (s *Set) download(w *window, latest string) {
	meter, status := ui.NewMeter(0), ui.Note("Connecting…")
	body := container.NewVBox(ui.Heading("Downloading version "+latest), ui.Inset(0, 8, meter.Container), status)
	w.turnTo(ui.Page(body, ui.NewButton("Cancel", w.Close)))
	s.runUpdater(w, func(update *updater.Updater, ctx context.Context) (updater.Outcome, error) {
		var said string
		update.Progress = func(received, total int64) {
			if text := downloadText(received, total); text != said {
				said = text
				s.whileOpen(w, func() {
					status.SetText(text)
					if total > 0 {
						meter.Fill(float64(received) / float64(total))
					}
				})
			}
		}
		return update.Update(ctx)
	})
}

func downloadText(received, total int64) string {
	switch {
	case received == total:
		return "Checking the download…"
	case total > 0:
		return fmt.Sprintf("%.1f of %.1f MB", float64(received)/1e6, float64(total)/1e6)
	}
	return fmt.Sprintf("%.1f MB so far", float64(received)/1e6)
}

func (s *Set) updatePage(w *window, outcome updater.Outcome, err error) fyne.CanvasObject {
	say := func(title, text string, action *ui.Button) fyne.CanvasObject {
		body := ui.Tight(ui.Heading(title), ui.Paragraph(text))
		if action == nil {
			return ui.Page(body, ui.Primary("Close", w.Close))
		}
		return ui.Page(body, ui.NewButton("Later", w.Close), action)
	}
	switch available := "Version " + outcome.Latest + " is available"; {
	case errors.Is(err, updater.ErrNoAddress):
		return say("This build does not update itself", "It was built without a release address, so it contacts nobody.", nil)
	case err != nil:
		return say("Everest was not updated", desktop.Sentence(err.Error()), nil)
	case outcome.Installed:
		return say("Version "+outcome.Latest+" is installed",
			"Agents use it from their next start, and the tray after a restart. No request is lost.",
			ui.Primary("Restart", func() {
				s.Perform(desktop.Action{Verb: desktop.Restart})
				w.Close()
			}))
	case outcome.Available && outcome.Managed:
		return say(available, "This copy is not Everest's to change. Get the new version from your package manager or administrator.", nil)
	case outcome.Available:
		return say(available, "This is version "+outcome.Current+". Running agents are not disturbed.",
			ui.Primary("Install", func() { s.download(w, outcome.Latest) }))
	}
	return say("Everest is up to date", "Version "+outcome.Current+" is the latest.", nil)
}
