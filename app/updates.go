package app

import (
	"context"
	"errors"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/widget"

	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/host/version"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/updater"
)

func (a *App) showUpdates() {
	a.open("Everest updates", 460, 200, func(w *window) fyne.CanvasObject {
		a.runUpdater(w, (*updater.Updater).Check)
		return busyPage(w, "Checking for updates…")
	})
}

func busyPage(w *window, title string) fyne.CanvasObject {
	return page(tight(heading(title), note("This is version "+version.Number+".")), widget.NewButton("Cancel", w.Close))
}

func (a *App) runUpdater(w *window, act func(*updater.Updater, context.Context) (updater.Outcome, error)) {
	a.background(func(env *service.Env) func() {
		outcome, err := act(updater.New(a.Layout, a.Programs, env.Transport()), w.ctx)
		return func() {
			if w.ctx.Err() == nil {
				w.SetContent(a.updatePage(w, outcome, err))
			}
		}
	})
}

func (a *App) updatePage(w *window, outcome updater.Outcome, err error) fyne.CanvasObject {
	say := func(title, text string, action *widget.Button) fyne.CanvasObject {
		if action == nil {
			return page(tight(heading(title), paragraph(text)), primary("Close", w.Close))
		}
		return page(tight(heading(title), paragraph(text)), widget.NewButton("Later", w.Close), action)
	}
	switch available := "Version " + outcome.Latest + " is available"; {
	case errors.Is(err, updater.ErrNoAddress):
		return say("This build does not update itself", "It was built without a release address, so it contacts nobody.", nil)
	case err != nil:
		return say("Everest was not updated", desktop.Sentence(err.Error()), nil)
	case outcome.Installed:
		return say("Version "+outcome.Latest+" is installed", "Agents use it from their next start, and the tray after a restart.",
			primary("Restart", func() { a.askToQuit(true) }))
	case outcome.Available && outcome.Managed:
		return say(available, "This copy is not Everest's to change. Get the new version from your package manager or administrator.", nil)
	case outcome.Available:
		return say(available, "This is version "+outcome.Current+". Running agents are not disturbed.", primary("Install", func() {
			w.SetContent(busyPage(w, "Downloading version "+outcome.Latest+"…"))
			a.runUpdater(w, (*updater.Updater).Update)
		}))
	}
	return say("Everest is up to date", "Version "+outcome.Current+" is the latest.", nil)
}
