//go:build ci

package native

import "everestagi.com/everest/app"

// Fyne's "ci" tag builds without cgo, which GLFW and the macOS tray need.

func newTray(func(func())) app.Tray { return nil }

func besideEventLoop(_, serve func()) { serve() }

func beforeGLFW() {}

func afterGLFW() {}

func fontScale() float64 { return 0 }
