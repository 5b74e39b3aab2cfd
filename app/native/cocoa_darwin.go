//go:build !ci

package native

/*
#cgo LDFLAGS: -framework Cocoa
void everestAdaptTray(int raiseSignal);
void everestAdaptWindows(void);
void everestResizeIcon(double points);
*/
import "C"

import (
	"time"

	"fyne.io/systray"

	"everestagi.com/everest/internal/host/appfiles"
	"everestagi.com/everest/internal/host/instance"
)

// At a logout the tray may clean up for this long. It is a little more than open streams are given.
const logoutPatience = 5 * time.Second

// besideEventLoop gives the main thread to Cocoa, and runs serve beside it. The tray library's delegate
// lets a logout end the program, and first calls back; end makes serve return.
func besideEventLoop(end, serve func()) {
	served := make(chan struct{})
	systray.Run(func() {
		C.everestAdaptTray(C.int(instance.RaiseSignal))
		serve()
		close(served)
		systray.Quit()
	}, func() {
		end()
		// This is the main thread, which serve may be waiting for in a change of the menu.
		select {
		case <-served:
		case <-time.After(logoutPatience):
		}
	})
}

func adaptWindowsToMac() { C.everestAdaptWindows() }

func enlargeMenuBarIcon() { C.everestResizeIcon(appfiles.TemplatePoints) }
