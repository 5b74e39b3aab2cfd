//go:build !ci

package native

import (
	"github.com/go-gl/glfw/v3.3/glfw"

	"everestagi.com/everest/internal/host/paths"
)

// Fyne has no say in these settings, but leaves alone what GLFW has been told.

// beforeGLFW turns off the macOS menu bar. With it, GLFW gives the program a Dock icon at its first window, whatever LSUIElement says.
func beforeGLFW() { glfw.InitHint(glfw.CocoaMenubar, glfw.False) }

// fontScale is, on X11, Xft.dpi over 96.
func fontScale() float64 {
	monitor := glfw.GetPrimaryMonitor()
	if monitor == nil {
		return 0
	}
	scale, _ := monitor.GetContentScale()
	return float64(scale)
}

// afterGLFW sets the class by which a Linux desktop finds a window's entry and icon. It would otherwise be the window's title.
func afterGLFW() {
	glfw.WindowHintString(glfw.X11ClassName, paths.AppID)
	glfw.WindowHintString(glfw.X11InstanceName, paths.DesktopName)
	adaptWindowsToMac()
}
