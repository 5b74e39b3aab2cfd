//go:build ci

package native

import "everestagi.com/everest/app"

// Fyne's "ci" tag builds without cgo, which the macOS tray needs.
func newTray() app.Tray { return nil }
