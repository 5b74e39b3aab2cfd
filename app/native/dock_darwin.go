//go:build cgo

package native

/*
#cgo CFLAGS: -x objective-c
#cgo LDFLAGS: -framework Cocoa
#import <Cocoa/Cocoa.h>

static void becomeAccessory(void) { [NSApp setActivationPolicy:NSApplicationActivationPolicyAccessory]; }
*/
import "C"

// hideFromDock undoes GLFW, which gives the program a Dock icon whatever LSUIElement says.
func hideFromDock() { C.becomeAccessory() }
