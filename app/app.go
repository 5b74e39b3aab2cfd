// Package app is the tray: its icon and menu, and what their lines do. It owns no state: it shows what a
// desktop.Monitor reads, and writes to the files that every Everest process shares. Unless it says
// otherwise, everything here runs on one goroutine, the one that Options.Do leads to.
package app

import (
	"context"
	"errors"
	"os"
	"sync"
	"syscall"
	"time"

	"everestagi.com/everest/installer"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/host/appfiles"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/version"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/updater"
)

// At login the panel may start after the tray.
const panelPatience = 15 * time.Second

// A Tray shows the icon and its menu. If it also has a method ShowFigure(string), it is given the text to stand beside the icon.
type Tray interface {
	Show(icon appfiles.Icon, tooltip string, items []Item)
}

// Options tie the app to a user and a desktop.
type Options struct {
	Layout    paths.Layout
	Programs  paths.Programs
	Installer *installer.Installer
	// Background is set for a start at login, which opens no window.
	Background bool
	// FirstPage, if set, is opened at the start in any case.
	FirstPage desktop.Page

	// Tray is nil on a desktop that could never show one.
	Tray Tray
	// These three are called from any goroutine. Do runs a function on the main one.
	HasTrayHost func() bool
	Notify      func(desktop.Notice)
	Do          func(func())
}

// A windowHost shows the windows. A test's are in its own process.
type windowHost interface {
	Show(desktop.Update)
	Close()
}

// An App is the running tray.
type App struct {
	Options
	windows windowHost
	endLoop func()
	monitor *desktop.Monitor
	state   desktop.State
	greeted bool

	ctx     context.Context // ends with the app
	cancel  context.CancelFunc
	working sync.WaitGroup

	// successor is the command line that takes this process over, if the tray ends in order to start again.
	successor []string
	// lastly, if set, runs once the windows and the monitor have gone, and write no more to the user's folders.
	lastly func() error
}

// NewResident makes an app that starts no toolkit: its windows are a child process's. It does
// nothing until Start, and calls endLoop when it is time for Finish.
func NewResident(options Options, endLoop func()) *App {
	a := &App{Options: options, endLoop: endLoop}
	a.ctx, a.cancel = context.WithCancel(context.Background())
	a.windows = &desktop.ChildWindows{Program: a.Programs.Desktop(), Do: a.Do, Perform: a.Perform, Failed: a.windowFailed}
	return a
}

// Start takes hold of the proxy, and shows the tray.
func (a *App) Start() {
	a.monitor = desktop.Start(desktop.Options{
		Layout: a.Layout, Programs: a.Programs, Installer: a.Installer, Notify: a.Notify,
		OnChange: func(state desktop.State) { a.Do(func() { a.setState(state) }) },
	})
}

// Finish cleans up after the main loop has stopped, and says whether the program should start again.
func (a *App) Finish() (restart bool, err error) {
	a.cancel()
	a.windows.Close()
	if a.monitor != nil {
		a.monitor.Stop(a.successor != nil)
	}
	a.working.Wait()
	if a.lastly != nil {
		err = a.lastly()
	}
	return a.successor != nil, err
}

// Restart turns this process into the installed tray, once Finish has said so. launchd or systemd
// then goes on watching it. It returns only if that fails.
func (a *App) Restart() error { return syscall.Exec(a.successor[0], a.successor, os.Environ()) }

func (a *App) setState(state desktop.State) {
	if a.ctx.Err() != nil {
		return
	}
	a.state = state
	a.render()
	if !a.greeted {
		a.greeted = true
		a.greet()
	}
}

func (a *App) render() {
	if now := time.Now(); a.Tray != nil {
		a.Tray.Show(a.state.Icon(), a.state.Headline(now), a.items(a.state.Menu(now)))
	}
	if tray, ok := a.Tray.(interface{ ShowFigure(string) }); ok {
		tray.ShowFigure(a.state.Figure())
	}
	a.windows.Show(desktop.Update{State: a.state})
}

func (a *App) open(page desktop.Page) { a.Perform(desktop.Opens(page)) }

// greet opens what a start by hand should. A start at login opens nothing, since a window would take the keyboard.
func (a *App) greet() {
	switch {
	case a.FirstPage != "":
		a.open(a.FirstPage)
	case a.Background:
		a.working.Go(a.awaitPanel)
	case !a.state.Installed:
		a.open(desktop.PageWelcome)
	default:
		installed := a.state.Programs
		a.working.Go(func() {
			if page := a.greetingOf(installed); page != "" {
				a.Do(func() { a.open(page) })
			}
		})
	}
}

// greetingOf offers to install a copy that is newer than the installed one, and shows the menu where no panel does.
func (a *App) greetingOf(installed paths.Programs) desktop.Page {
	if installed != a.Programs {
		if theirs, err := updater.VersionOf(a.ctx, installed.CLI()); err == nil && updater.Newer(version.Number, theirs) {
			return desktop.PageWelcome
		}
	}
	if !a.HasTrayHost() {
		return desktop.PageMenu
	}
	return ""
}

func (a *App) awaitPanel() {
	if a.HasTrayHost() {
		return
	}
	select {
	case <-time.After(panelPatience):
		if !a.HasTrayHost() {
			a.monitor.NotePanelIsMissing()
		}
	case <-a.ctx.Done():
	}
}

// Raise answers a second start of the program.
func (a *App) Raise() {
	switch {
	case !a.greeted:
		a.Background = false // so the greeting answers it
	case a.state.InUse():
		a.open(desktop.PageMenu)
	default:
		a.open(desktop.PageWelcome)
	}
}

// windowFailed ends a tray that has no way at all to be seen.
func (a *App) windowFailed(err error) {
	if errors.Is(err, desktop.ErrNoDisplay) && !a.HasTrayHost() {
		a.lastly = func() error { return err }
		a.endLoop()
		return
	}
	a.Notify(desktop.Notice{Title: "Everest cannot show its window", Body: desktop.Sentence(err.Error())})
}

// background runs work off the main goroutine, with the settings as they are now,
// and then the function that it returns on the main one.
func (a *App) background(work func(env *service.Env) (then func())) {
	if a.ctx.Err() != nil {
		return
	}
	a.working.Go(func() {
		env := service.Open(a.Layout)
		then := work(env)
		env.Close()
		a.Do(func() {
			if a.ctx.Err() == nil {
				then()
			}
		})
	})
}
