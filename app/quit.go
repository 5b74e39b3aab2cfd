package app

import (
	"fmt"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/widget"

	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/agent/launch"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/service"
)

// askToQuit warns first if a client would lose the proxy. A restart needs no warning: the proxy is back in a moment.
func (a *App) askToQuit(restart bool) {
	if a.quitting {
		return
	}
	a.restart = restart
	if restart {
		a.quit()
		return
	}
	// The menu's state may be a few seconds old.
	a.background(func(env *service.Env) func() {
		last := a.monitor.LastClient(env)
		return func() {
			if last.IsZero() {
				a.quit()
				return
			}
			a.open("Quit Everest", 460, 210, func(w *window) fyne.CanvasObject {
				text := fmt.Sprintf("An editor or another client used the proxy at %s. ", last.Format("15:04")) +
					"Once Everest has quit, it cannot reach its model until you start Everest again."
				body := tight(heading("Quit Everest?"), paragraph(text), note("Open requests finish first. Agents in a terminal are not affected."))
				return page(body, widget.NewButton("Cancel", w.Close), primary("Quit", func() { a.quit(); w.Close() }))
			})
		}
	})
}

// quit keeps the menu up while open streams finish, so that the user can end them with "Quit now".
func (a *App) quit() {
	a.quitting = true
	a.render()
	a.working.Go(func() {
		a.stopMonitor()
		a.Do(a.toolkit.Quit)
	})
}

func (a *App) showUninstall() {
	a.open("Uninstall Everest", 500, 290, func(w *window) fyne.CanvasObject {
		text := "This takes Everest out of your shell and your agents, removes what it installed, and quits."
		if !a.state.LastClient.IsZero() {
			text += " An editor that points at the proxy needs its own address back."
		}
		purge, status := widget.NewCheck("Also remove settings, history, originals and the login", nil), note("")
		confirm := &widget.Button{Text: "Uninstall", Importance: widget.DangerImportance}
		confirm.OnTapped = func() {
			confirm.Disable()
			everything := purge.Checked
			a.background(func(*service.Env) func() {
				_, err := a.Installer.Uninstall(false)
				return func() {
					confirm.Enable()
					if err != nil {
						report(status, "", err)
						return
					}
					a.lastly = func() error { return a.finishUninstall(everything) }
					time.AfterFunc(signalGrace, a.cutOff)
					a.quit()
				}
			})
		}
		header := tight(heading("Uninstall Everest?"), paragraph(text), note(desktop.Sentence(launch.PriceOfLeaving(agents.All()...))))
		return page(container.NewVBox(header, purge, status), widget.NewButton("Cancel", w.Close), confirm)
	})
}

// finishUninstall waits for the proxy and Fyne to stop, or they would make their folders again.
func (a *App) finishUninstall(purge bool) error {
	notice := desktop.Notice{Title: "Everest was uninstalled", Body: "Your settings and history were kept."}
	if purge {
		notice.Body = "Your settings and history were removed too."
	}
	if a.Programs.Managed() {
		notice.Body += " Remove the package with your package manager."
	}
	_, err := a.Installer.Uninstall(purge)
	if err != nil {
		notice = desktop.Notice{Title: "Everest was not fully removed", Body: desktop.Sentence(err.Error())}
	}
	a.Notify(notice)
	return err
}
