package native

import (
	"fmt"
	"os"
	"strings"

	"fyne.io/fyne/v2"
	fyneapp "fyne.io/fyne/v2/app"

	"everestagi.com/everest/app"
	"everestagi.com/everest/app/internal/ui"
	"everestagi.com/everest/app/internal/windows"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/host/version"
)

func newToolkit() fyne.App {
	// With no id Fyne keeps no preferences, of which Everest has none.
	fyneapp.SetMetadata(fyne.AppMetadata{Name: "Everest", Version: version.Number, Migrations: map[string]bool{"fyneDo": true}})
	return fyneapp.NewWithID("")
}

// runWindows is the child of a desktop.ChildWindows.
func runWindows(options app.Options) (err error) {
	// GLFW only logs a display that it cannot open, and panics at its next call.
	defer func() {
		if failure := recover(); strings.Contains(fmt.Sprint(failure), "NotInitialized") {
			err = desktop.ErrNoDisplay
		} else if failure != nil {
			panic(failure)
		}
	}()
	keepCrashes(options.Layout)
	tray := desktop.NewParent(os.Stdin, os.Stdout)
	os.Stdout = os.Stderr // nothing else may write to the tray, least of all a program that Fyne starts
	os.Stdin, _ = os.Open(os.DevNull)

	beforeGLFW()
	toolkit := newToolkit()
	toolkit.SetIcon(ui.Icon())
	// Fyne quits with its last window. One that is never shown costs no graphics context.
	toolkit.NewWindow("Everest")
	asked := 0
	set := windows.New(toolkit, windows.Options{
		Layout: options.Layout, Programs: options.Programs, Installer: options.Installer,
		Do: fyne.Do, Perform: tray.Perform, Idle: func() { tray.Idle(asked) },
	})
	toolkit.Lifecycle().SetOnStarted(func() {
		afterGLFW()
		go func() {
			for update, ok := tray.Next(); ok; update, ok = tray.Next() {
				fyne.Do(func() {
					if update.OpensWindow() {
						asked++
					}
					set.Show(update)
				})
			}
			fyne.Do(toolkit.Quit)
		}()
	})
	toolkit.Run()
	set.Close()
	return nil
}
