//go:build !linux

package launch

import "syscall"

// Only Linux can end a child with its parent.
func endsWithParent() *syscall.SysProcAttr { return nil }
