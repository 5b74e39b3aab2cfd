//go:build !darwin && !ci

package native

// besideEventLoop has no loop to run here: the tray library serves the bus from goroutines.
func besideEventLoop(_, serve func()) { serve() }

func adaptWindowsToMac() {}

func enlargeMenuBarIcon() {}
