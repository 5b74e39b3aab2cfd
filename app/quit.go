package app

import (
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/updater"
)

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
			a.successor = []string{installed.Desktop(), "--background"}
			if page != "" {
				a.successor = append(a.successor, "--"+desktop.OpenFlag, string(page))
			}
			a.endLoop()
		}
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
			a.endLoop()
		}
	})
}

// finishUninstall waits for the monitor and the windows to stop, or they would make their folders again.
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
