package native

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"time"

	"fyne.io/fyne/v2"

	"everestagi.com/everest/app"
	"everestagi.com/everest/installer"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/host/instance"
	"everestagi.com/everest/internal/host/paths"
)

// runResident is the process that stays: the icon, the menu and the hold on the standing proxy. It starts no window toolkit.
func runResident(options app.Options) error {
	// Fyne makes a folder of its own, which a purge should take away again.
	if err := options.Installer.NoteFolders(fyneFolder(options.Layout)); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", paths.DesktopName, err)
	}
	// Listen before taking the lock: other processes signal the lock's holder, and that would end one that is not listening.
	raised := make(chan os.Signal, 1)
	signal.Notify(raised, instance.RaiseSignal)
	ctx, end := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer end()
	release, err := instance.Acquire(options.Layout)
	if errors.Is(err, instance.ErrRunning) {
		if tray := instance.Find(options.Layout); tray != nil && !options.Background {
			return tray.Signal(instance.RaiseSignal)
		}
		return nil
	}
	if err != nil {
		return err
	}
	defer release()
	keepCrashes(options.Layout)
	dismissWatchdog := func() {}
	if runtime.GOOS != "darwin" { // there, launchd does that
		dismissWatchdog = instance.StartWatchdog(options.Programs.Desktop(), "--background")
	}
	desktop.WidenPath(options.Layout)
	if err := installer.RenewWiring(options.Layout, desktop.InstalledPrograms(options.Installer.Status(), options.Programs).CLI()); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", paths.DesktopName, err)
	}

	// The loop has a context of its own, so that a second signal cannot kill a tray that is cleaning up.
	ctx, endLoop := context.WithCancel(ctx)
	defer endLoop()
	tasks := make(chan func())
	options.Do = func(task func()) {
		select {
		case tasks <- task:
		case <-ctx.Done():
		}
	}
	bus := connectDesktop(&options)
	everest := app.NewResident(options, endLoop)
	bus.FollowClicks(func(action desktop.Action) { options.Do(func() { everest.Perform(action) }) })
	var restart bool
	besideEventLoop(endLoop, func() {
		everest.Start()
		for ctx.Err() == nil {
			select {
			case task := <-tasks:
				task()
			case <-raised:
				everest.Raise()
			case <-ctx.Done():
			}
		}
		dismissWatchdog() // first, since a tray that is slow to end may be killed
		restart, err = everest.Finish()
	})
	if restart && err == nil {
		return everest.Restart()
	}
	return err
}

// connectDesktop gives nil where there is no bus.
func connectDesktop(options *app.Options) *desktop.Bus {
	if runtime.GOOS == "darwin" {
		options.Tray = newTray(options.Do)
		options.HasTrayHost = func() bool { return true }
		// A Fyne app starts GLFW only when it is run or given a window, and this one never is.
		toolkit := sync.OnceValue(newToolkit)
		options.Notify = func(notice desktop.Notice) {
			toolkit().SendNotification(fyne.NewNotification(notice.Title, notice.Body))
			// Fyne posts it from a callback of the system's. The one after an uninstall would be lost as the process ends.
			time.Sleep(time.Second)
		}
		// The first release's login item did not start the tray again after a crash.
		if options.Installer.StartsAtLogin() {
			_ = options.Installer.SetStartAtLogin(true, options.Programs.Desktop()) // the old one still works
		}
		return nil
	}
	bus := desktop.OpenBus()
	options.HasTrayHost = bus.HasTrayHost
	options.Notify = bus.Notify
	if bus != nil {
		options.Tray = newTray(options.Do)
	}
	return bus
}

func fyneFolder(layout paths.Layout) string {
	if runtime.GOOS == "darwin" {
		return filepath.Join(layout.Home, "Library", "Preferences", "fyne")
	}
	return filepath.Join(filepath.Dir(layout.Config), "fyne")
}
