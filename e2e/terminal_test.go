package e2e

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/creack/pty"
)

// A terminal is one that a program runs in. What it has shown is logged if the test fails.
type terminal struct {
	device  *os.File
	program *exec.Cmd
	screen  lockedText
}

func (u *user) inTerminal(program *exec.Cmd) *terminal { return u.inTallTerminal(program, 40) }

func (u *user) inTallTerminal(program *exec.Cmd, rows uint16) *terminal {
	device, err := pty.StartWithSize(program, &pty.Winsize{Rows: rows, Cols: 120})
	must(u.t, err)
	opened := &terminal{device: device, program: program}
	go func() { _, _ = io.Copy(&opened.screen, device) }()
	u.t.Cleanup(func() {
		_ = device.Close()
		if u.t.Failed() {
			u.t.Logf("%q showed:\n%s", program.Args, opened.screen.String())
		}
	})
	return opened
}

func (t *terminal) press(keys string) { _, _ = t.device.WriteString(keys) }

func (t *terminal) hasShown(text string) bool { return strings.Contains(t.screen.String(), text) }

// close hangs up on the program, as closing a window does, and waits for its end.
func (t *terminal) close() {
	_ = syscall.Kill(-t.program.Process.Pid, syscall.SIGHUP)
	_ = t.device.Close()
	_ = t.program.Wait()
}
