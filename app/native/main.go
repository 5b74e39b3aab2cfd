// Package native runs the app on a real desktop. It alone links OpenGL and the
// system's tray, so the rest of the app builds and tests without them.
package native

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"

	"fyne.io/fyne/v2"
	fyneapp "fyne.io/fyne/v2/app"

	"everestagi.com/everest/app"
	"everestagi.com/everest/installer"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/host/appfiles"
	"everestagi.com/everest/internal/host/instance"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/host/version"
)

var errNoDisplay = errors.New("there is no display to show the tray on (on Wayland it needs XWayland).\n" +
	"Everything works from a terminal too: 'everest install' sets it up, and 'everest proxy' runs the standing proxy")

// Main runs the tray and gives the exit code: 0, 1 for a failure, or 2 for wrong usage.
func Main(args []string) int {
	flags := flag.NewFlagSet(paths.DesktopName, flag.ContinueOnError)
	background := flags.Bool("background", false, "open no window if there is a tray, as at login")
	printVersion := flags.Bool("version", false, "print the version")
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return 2
	case flags.NArg() > 0:
		fmt.Fprintf(os.Stderr, "%s: it takes no command; try: everest %s\n", paths.DesktopName, flags.Arg(0))
		return 2
	case *printVersion:
		fmt.Println(paths.DesktopName, version.Number)
		return 0
	}
	if err := run(*background); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", paths.DesktopName, err)
		return 1
	}
	return 0
}

func run(background bool) (err error) {
	if !instance.HasDisplay() {
		return errNoDisplay
	}
	options := app.Options{Background: background}
	options.Layout, err = paths.FromEnv()
	if err != nil {
		return err
	}
	options.Programs, err = paths.OwnPrograms()
	if err != nil {
		return err
	}
	options.Installer, err = installer.New()
	if err != nil {
		return err
	}
	// Fyne makes a folder of its own, which a purge should take away again.
	if err := options.Installer.NoteFolders(fyneFolder(options.Layout)); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", paths.DesktopName, err)
	}
	// Listen before taking the lock: a second start sends this signal to the lock's holder, and it would end a process that is not listening.
	raised := make(chan os.Signal, 1)
	signal.Notify(raised, instance.RaiseSignal)
	release, err := instance.Acquire(options.Layout)
	if errors.Is(err, instance.ErrRunning) {
		if tray := instance.Find(options.Layout); tray != nil && !background {
			return tray.Signal(instance.RaiseSignal)
		}
		return nil
	}
	if err != nil {
		return err
	}
	defer release()
	keepCrashes(options.Layout)

	restart, err := show(options, raised)
	if restart && err == nil {
		return syscall.Exec(options.Programs.Desktop(), []string{options.Programs.Desktop(), "--background"}, os.Environ())
	}
	return err
}

func show(options app.Options, raised <-chan os.Signal) (restart bool, err error) {
	// GLFW only logs a display that it cannot open, and panics at its next call.
	defer func() {
		if failure := recover(); strings.Contains(fmt.Sprint(failure), "NotInitialized") {
			err = errNoDisplay
		} else if failure != nil {
			panic(failure)
		}
	}()
	desktop.WidenPath(options.Layout)
	connectDesktop(&options)
	// With no id Fyne keeps no preferences, of which Everest has none.
	fyneapp.SetMetadata(fyne.AppMetadata{Name: "Everest", Version: version.Number, Migrations: map[string]bool{"fyneDo": true}})
	toolkit := fyneapp.NewWithID("")
	toolkit.SetIcon(fyne.NewStaticResource("everest.png", appfiles.AppIcon(128)))
	// Fyne quits with its last window. One that is never shown costs no graphics context.
	toolkit.NewWindow("Everest")

	everest := app.New(toolkit, options)
	toolkit.Lifecycle().SetOnStarted(func() {
		hideFromDock()
		everest.Start()
		go func() {
			for range raised {
				fyne.Do(everest.Raise)
			}
		}()
	})
	toolkit.Run()
	return everest.Finish()
}

func connectDesktop(options *app.Options) {
	options.Do = fyne.Do
	options.FreeMemory = func() {
		debug.FreeOSMemory()
		trimHeap()
	}
	if runtime.GOOS == "darwin" {
		options.Tray = newTray()
		options.HasTrayHost = func() bool { return true }
		options.Notify = func(notice desktop.Notice) {
			fyne.CurrentApp().SendNotification(fyne.NewNotification(notice.Title, notice.Body))
		}
		return
	}
	bus := desktop.OpenBus()
	options.HasTrayHost = bus.HasTrayHost
	options.Notify = bus.Notify
	if bus != nil {
		options.Tray = newTray()
	}
}

func fyneFolder(layout paths.Layout) string {
	if runtime.GOOS == "darwin" {
		return filepath.Join(layout.Home, "Library", "Preferences", "fyne")
	}
	return filepath.Join(filepath.Dir(layout.Config), "fyne")
}

// keepCrashes sends a panic's trace to the log, since a login item has no terminal.
func keepCrashes(layout paths.Layout) {
	if log, err := os.OpenFile(layout.LogFile(), os.O_APPEND|os.O_CREATE|os.O_WRONLY, safefile.PrivateFile); err == nil {
		_ = debug.SetCrashOutput(log, debug.CrashOptions{})
		_ = log.Close()
	}
}
