package app

import (
	"time"

	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/updater"
)

// askToQuit warns first if a client would lose the proxy.
func (a *App) askToQuit() {
	// The menu's state may be a few seconds old.
	a.background(func(env *service.Env) func() {
		last := a.monitor.LastClient(env)
		return func() {
			if last.IsZero() || a.state.ProxyAddress == "" {
				a.quit()
				return
			}
			a.state.LastClient = last
			a.open(desktop.PageQuit)
		}
	})
}

func (a *App) quit() { a.leave(desktop.Quitting, a.stopMonitor) }

// leave keeps the menu up while stop waits for open streams, so that the user can cut them off.
func (a *App) leave(phase desktop.Phase, stop func()) {
	if a.state.Phase != desktop.Serving {
		return
	}
	a.state.Phase = phase
	a.render()
	a.working.Go(func() {
		stop()
		a.Do(a.endLoop)
	})
}

// restart hands over to the installed copy, which may have been put there a moment ago. It first sees that this copy starts.
func (a *App) restart(page desktop.Page) {
	a.background(func(*service.Env) func() {
		installed := desktop.InstalledPrograms(a.Installer.Status(), a.Programs)
		_, err := updater.VersionOf(a.ctx, installed.Desktop())
		return func() {
			if err != nil {
				a.changed("Everest could not be restarted", err)
				return
			}
			a.handOver(installed, page)
		}
	})
}

func (a *App) handOver(installed paths.Programs, page desktop.Page) {
	a.leave(desktop.Restarting, func() {
		a.stop.Do(func() {
			socket := a.monitor.HandOver(a.drain)
			if a.ctx.Err() == nil { // otherwise a signal has come meanwhile
				a.successor = &desktop.Successor{Program: installed.Desktop(), FirstPage: page, Socket: socket}
			}
		})
	})
}

func (a *App) uninstall(purge bool) {
	a.background(func(*service.Env) func() {
		removal, err := a.Installer.Uninstall(false)
		return func() {
			if err != nil {
				a.changed("Everest was not uninstalled", err)
				return
			}
			a.lastly = func() error { return a.finishUninstall(purge, removal.Left) }
			time.AfterFunc(signalGrace, a.cutOff)
			a.quit()
		}
	})
}

// finishUninstall waits for the proxy and the windows to stop, or they would make their folders again.
func (a *App) finishUninstall(purge bool, left string) error {
	notice := desktop.Notice{Title: "Everest was uninstalled", Body: "Your settings and history were kept."}
	if purge {
		notice.Body = "Your settings and history were removed too."
	}
	if left != "" {
		notice.Body += " " + desktop.Sentence(left)
	}
	_, err := a.Installer.Uninstall(purge)
	if err != nil {
		notice = desktop.Notice{Title: "Everest was not fully removed", Body: desktop.Sentence(err.Error())}
	}
	a.Notify(notice)
	return err
}
