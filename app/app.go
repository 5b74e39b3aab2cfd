// Package app is the tray's menu and windows. It owns no state: it shows what a
// desktop.Monitor reads, and writes to the files that every Everest process shares.
// Unless it says otherwise, everything here runs on Fyne's main goroutine.
package app

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"fyne.io/fyne/v2"

	"everestagi.com/everest/installer"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/host/appfiles"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/service"
)

const (
	// At login the panel may start after the tray.
	panelPatience = 15 * time.Second
	// After a signal, which means a logout or an uninstall, open streams get only this long.
	signalGrace = 3 * time.Second
)

// A Tray shows the icon and its menu.
type Tray interface {
	Show(mood appfiles.Mood, tooltip string, items []Item)
}

// Options tie the app to a user and a desktop.
type Options struct {
	Layout    paths.Layout
	Programs  paths.Programs
	Installer *installer.Installer
	// Background is set for a start at login, which opens a window only if no panel shows the icon.
	Background bool

	// Tray is nil on a desktop that could never show one.
	Tray Tray
	// These three are called from any goroutine. Do runs a function on the main one.
	HasTrayHost func() bool
	Notify      func(desktop.Notice)
	Do          func(func())
	// FreeMemory, if set, is called a moment after the last window has closed.
	FreeMemory func()
}

// An App is the running tray.
type App struct {
	Options
	toolkit fyne.App
	monitor *desktop.Monitor
	state   desktop.State
	greeted bool
	windows []*window // the most recent is last

	ctx     context.Context // ends with the app
	cancel  context.CancelFunc
	working sync.WaitGroup

	quitting bool
	drain    context.Context // open streams may run until it ends
	cutOff   context.CancelFunc
	stop     sync.Once
	restart  bool
	// lastly, if set, runs after Fyne has stopped and writes no more to the user's folders.
	lastly func() error
}

// New makes an app that does nothing until Start.
func New(toolkit fyne.App, options Options) *App {
	a := &App{Options: options, toolkit: toolkit}
	a.ctx, a.cancel = context.WithCancel(context.Background())
	a.drain, a.cutOff = context.WithCancel(context.Background())
	return a
}

// Start runs the proxy and shows the tray. Fyne must have started: given a theme
// before that, it stops following the desktop between light and dark.
func (a *App) Start() {
	a.toolkit.Settings().SetTheme(newTheme())
	a.monitor = desktop.Start(desktop.Options{
		Layout: a.Layout, Programs: a.Programs, Installer: a.Installer, Notify: a.Notify,
		OnChange: func(state desktop.State) { a.Do(func() { a.setState(state) }) },
	})
}

// Finish cleans up after Fyne has stopped, and says whether the program should start again.
func (a *App) Finish() (restart bool, err error) {
	a.cancel()
	defer time.AfterFunc(signalGrace, a.cutOff).Stop()
	a.stopMonitor()
	a.working.Wait()
	if a.lastly != nil {
		err = a.lastly()
	}
	return a.restart, err
}

func (a *App) stopMonitor() {
	a.stop.Do(func() {
		if a.monitor != nil {
			a.monitor.Stop(a.drain)
		}
	})
}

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
	if a.Tray != nil {
		a.Tray.Show(a.mood(), "Everest: "+a.summary(), a.menu())
	}
	for _, w := range a.windows {
		if w.onState != nil {
			w.onState()
		}
	}
}

// greet opens the menu as a window where no panel shows the icon, and the welcome window on a first run.
func (a *App) greet() {
	a.background(func(*service.Env) func() {
		hasHost := a.HasTrayHost()
		panelMayCome := a.Background && a.Tray != nil
		deadline := time.Now().Add(panelPatience)
		for !hasHost && panelMayCome && a.ctx.Err() == nil && time.Now().Before(deadline) {
			time.Sleep(250 * time.Millisecond)
			hasHost = a.HasTrayHost()
		}
		return func() {
			if !hasHost {
				a.showStatus()
			}
			if !a.state.Installed && !a.Background {
				a.showWelcome()
			}
		}
	})
}

// Raise answers a second start of the program.
func (a *App) Raise() {
	if len(a.windows) == 0 {
		a.showStatus()
		return
	}
	a.windows[len(a.windows)-1].raise()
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
		a.monitor.Poke()
		a.Do(func() {
			if then != nil && a.ctx.Err() == nil {
				then()
			}
		})
	})
}

// A window is open at most once, by its title.
type window struct {
	fyne.Window
	ctx     context.Context // ends when it closes
	onState func()
}

func (w *window) raise() {
	w.Show()
	w.RequestFocus()
}

// open raises the window with this title, or has build fill a new one.
func (a *App) open(title string, width, height float32, build func(w *window) fyne.CanvasObject) *window {
	if w := a.find(title); w != nil {
		w.raise()
		return w
	}
	defer a.redirectCaches()()
	ctx, cancel := context.WithCancel(a.ctx)
	w := &window{Window: a.toolkit.NewWindow(title), ctx: ctx}
	a.windows = append(a.windows, w)
	w.SetOnClosed(func() {
		cancel()
		a.forget(w)
		if len(a.windows) == 0 {
			time.AfterFunc(2*time.Second, func() { a.Do(a.shrink) })
		}
	})
	w.SetPadded(false)
	w.SetContent(build(w))
	w.Resize(fyne.NewSize(width, height))
	w.CenterOnScreen()
	w.raise()
	return w
}

// redirectCaches points XDG_CACHE_HOME at a folder that a purge removes. The font and graphics libraries
// read it when the first window opens. It must be undone, or a browser that we start would inherit it.
func (a *App) redirectCaches() (undo func()) {
	const variable = "XDG_CACHE_HOME"
	before, wasSet := os.LookupEnv(variable)
	dir := filepath.Join(a.Layout.State, "cache")
	_ = os.MkdirAll(dir, safefile.PrivateDir) // they work without a cache
	_ = os.Setenv(variable, dir)
	return func() {
		_ = os.Unsetenv(variable)
		if wasSet {
			_ = os.Setenv(variable, before)
		}
	}
}

func (a *App) shrink() {
	if len(a.windows) == 0 && a.ctx.Err() == nil && a.FreeMemory != nil {
		a.toolkit.Settings().SetTheme(newTheme()) // the one way to have Fyne drop its parsed fonts
		go a.FreeMemory()
	}
}

func (a *App) find(title string) *window {
	if at := slices.IndexFunc(a.windows, func(w *window) bool { return w.Title() == title }); at >= 0 {
		return a.windows[at]
	}
	return nil
}

func (a *App) forget(closed *window) {
	a.windows = slices.DeleteFunc(slices.Clone(a.windows), func(w *window) bool { return w == closed })
}
