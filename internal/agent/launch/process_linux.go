package launch

import "syscall"

// An agent whose proxy has been killed would wait for the network for ever.
func endsWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM} }
