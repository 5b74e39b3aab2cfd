// Package windows is the tray's windows. They show the state that the tray sends, read the rest from
// the shared files, and ask the tray for what only it can do. Unless it says otherwise, everything
// here runs on Fyne's main goroutine.
package windows

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"fyne.io/fyne/v2"

	"everestagi.com/everest/app/internal/ui"
	"everestagi.com/everest/installer"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/config"
)

// tallest leaves room for a title bar and a panel on a screen that is 720 high.
const tallest = 630

// Options tie the windows to a user and to the tray.
type Options struct {
	Layout    paths.Layout
	Programs  paths.Programs
	Installer *installer.Installer
	// Do runs a function on the main goroutine, and is called from any.
	Do      func(func())
	Perform func(desktop.Action)
	// Idle is called when the last window has closed.
	Idle func()

	// These two are optional. DesktopTheme is "light" or "dark" where Fyne cannot tell, and Rescale takes desktop.scale.
	DesktopTheme string
	Rescale      func(float64)
}

// A Set is all the windows that are open.
type Set struct {
	Options
	toolkit fyne.App
	// look is the settings that Fyne has been told of.
	look    config.Desktop
	state   desktop.State
	windows []*window

	ctx     context.Context
	cancel  context.CancelFunc
	working sync.WaitGroup
}

// New makes a set with no window.
func New(toolkit fyne.App, options Options) *Set {
	s := &Set{Options: options, toolkit: toolkit}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

// Show brings the windows up to date, and opens any that is asked for.
func (s *Set) Show(update desktop.Update) {
	s.state = update.State
	s.followLook()
	for _, w := range s.windows {
		w.onState()
	}
	if update.Open.Page != "" {
		s.show(update.Open)
	}
	if update.Tell != nil {
		s.tell(*update.Tell)
	}
}

// followLook must wait for the first update: given a theme before it has started, Fyne stops following the desktop between light and dark.
func (s *Set) followLook() {
	wanted := config.Desktop{Theme: s.state.Desktop.Theme, Scale: s.state.Desktop.Scale}
	if wanted == s.look {
		return
	}
	s.look = wanted
	if s.Rescale != nil {
		s.Rescale(wanted.Scale)
	}
	if wanted.Theme == config.Themes[0] {
		wanted.Theme = s.DesktopTheme
	}
	defer s.redirectCaches()()
	s.toolkit.Settings().SetTheme(ui.NewTheme(wanted.Theme))
}

// Close saves what has been edited, and waits for the work in the background.
func (s *Set) Close() {
	for _, w := range s.windows {
		w.mayClose()
	}
	s.cancel()
	s.working.Wait()
}

func (s *Set) show(action desktop.Action) {
	switch action.Page {
	case desktop.PageReceipt:
		s.showReceipt(action.Run)
	case desktop.PageWelcome:
		s.showWelcome()
	case desktop.PageReady:
		s.showReady()
	case desktop.PageLogin:
		s.showLogin()
	case desktop.PageUpdates:
		s.showUpdates()
	case desktop.PageUninstall:
		s.showUninstall()
	default:
		s.showTab(action.Page)
	}
}

// A tab is one page of a window that has several.
type tab struct {
	page  desktop.Page
	title string
}

func titlesOf(tabs []tab) (titles []string) {
	for _, t := range tabs {
		titles = append(titles, t.title)
	}
	return titles
}

func (s *Set) showTab(page desktop.Page) {
	isWanted := func(t tab) bool { return t.page == page }
	if n := slices.IndexFunc(savingsTabs, isWanted); n >= 0 {
		s.showSavings(n)
	} else if n := slices.IndexFunc(settingsTabs, isWanted); n >= 0 {
		s.showSettings(n)
	} else {
		s.showMenu()
	}
}

// button makes a button that does what a line of the menu would.
func (s *Set) button(text string, action desktop.Action) *ui.Button {
	return ui.NewButton(text, func() { s.act(action) })
}

func (s *Set) act(action desktop.Action) {
	if action.Verb == desktop.Open {
		s.show(action)
		return
	}
	s.Perform(action)
}

// background runs work off the main goroutine, with the settings as they are now. If the
// window is still open, it then runs the function that work returns on the main one.
func (s *Set) background(w *window, work func(env *service.Env) (then func())) {
	if w.ctx.Err() != nil {
		return
	}
	s.working.Go(func() {
		env := service.Open(s.Layout)
		then := work(env)
		env.Close()
		s.whileOpen(w, then)
	})
}

// whileOpen runs a function on the main goroutine, unless the window has closed by then.
func (s *Set) whileOpen(w *window, do func()) {
	s.Do(func() {
		if w.ctx.Err() == nil {
			do()
		}
	})
}

// A window is open at most once, by the title that it opened with.
type window struct {
	fyne.Window
	firstTitle string
	ctx        context.Context // ends when it closes
	onState    func()
	// mayClose saves the edits, and says whether all could be. It is asked when the user closes the window.
	mayClose func() bool
}

func (w *window) dismiss() {
	if w.mayClose() {
		w.Close()
	}
}

// turnTo replaces all that the window shows.
func (w *window) turnTo(content fyne.CanvasObject) {
	w.Canvas().Unfocus()
	w.fill(content, w.Canvas().Size())
}

// fill gives the window its content and a size, or more if the content needs it.
func (w *window) fill(content fyne.CanvasObject, size fyne.Size) {
	w.SetContent(content)
	// Fyne has just wrapped the text at the least width that it can have, and would make the window tall enough for that.
	content.Resize(size)
	w.Resize(size)
}

// open raises the window with this title, or has build fill a new one.
func (s *Set) open(title string, width, height float32, build func(w *window) fyne.CanvasObject) *window {
	w := s.find(title)
	if w == nil {
		defer s.redirectCaches()()
		w = s.newWindow(title)
		w.fill(build(w), fyne.NewSize(width, height))
		w.CenterOnScreen()
	}
	w.Show()
	w.RequestFocus()
	return w
}

func (s *Set) newWindow(title string) *window {
	ctx, cancel := context.WithCancel(s.ctx)
	w := &window{Window: s.toolkit.NewWindow(title), firstTitle: title, ctx: ctx, onState: func() {}, mayClose: func() bool { return true }}
	s.windows = append(s.windows, w)
	w.SetCloseIntercept(w.dismiss)
	w.SetOnClosed(func() {
		w.mayClose() // as Fyne quits it closes each window without asking, and the edits must still be saved
		cancel()
		s.windows = slices.DeleteFunc(slices.Clone(s.windows), func(other *window) bool { return other == w })
		if len(s.windows) == 0 {
			s.Idle()
		}
	})
	w.SetPadded(false)
	ui.BindKeys(w, w.dismiss)
	return w
}

// redirectCaches points XDG_CACHE_HOME at a folder that a purge removes. The font and graphics libraries
// read it when the first window opens. It must be undone, or a browser that we start would inherit it.
func (s *Set) redirectCaches() (undo func()) {
	const variable = "XDG_CACHE_HOME"
	before, wasSet := os.LookupEnv(variable)
	dir := filepath.Join(s.Layout.State, "cache")
	_ = os.MkdirAll(dir, safefile.PrivateDir) // they work without a cache
	_ = os.Setenv(variable, dir)
	return func() {
		_ = os.Unsetenv(variable)
		if wasSet {
			_ = os.Setenv(variable, before)
		}
	}
}

func (s *Set) find(title string) *window {
	if at := slices.IndexFunc(s.windows, func(w *window) bool { return w.firstTitle == title }); at >= 0 {
		return s.windows[at]
	}
	return nil
}
