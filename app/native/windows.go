package native

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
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
	ours := windows.Options{
		Layout: options.Layout, Programs: options.Programs, Installer: options.Installer,
		Do: fyne.Do, Perform: tray.Perform, Idle: func() { tray.Idle(asked) },
	}
	// On a Mac, Fyne follows the system in both.
	if runtime.GOOS != "darwin" {
		ours.DesktopTheme = desktop.Theme(desktop.OpenBus(), options.Layout)
		ours.Rescale = rescaler()
	}
	set := windows.New(toolkit, ours)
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

// rescaler gives the function that tells Fyne a scale, or with 0 the desktop's. Fyne itself goes only by the screen's size in millimetres.
func rescaler() func(setting float64) {
	const scaleVariable, guessVariable = "FYNE_SCALE", "FYNE_DISABLE_DPI_DETECTION"
	own := os.Getenv(scaleVariable)
	return func(scale float64) {
		if scale == 0 && own == "" {
			scale = desktop.Scale(fontScale())
		}
		value := own
		if scale > 0 {
			value = fmt.Sprint(scale)
		}
		_ = os.Setenv(scaleVariable, value)
		_ = os.Setenv(guessVariable, strconv.FormatBool(scale > 0))
	}
}
