package launch

import "syscall"

// Whoever kills the launcher means to kill the agent.
func endsWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM} }
