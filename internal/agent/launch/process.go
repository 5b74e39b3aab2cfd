package launch

import (
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Exit is the way an agent ended.
type Exit struct {
	Code   int            // as a shell would give it
	Signal syscall.Signal // 0 unless a signal ended it
}

// Repeat ends this process by the agent's signal, where that matters to a shell:
// a script stops at Ctrl-C only if its command died of it. Otherwise it returns.
func (e Exit) Repeat() {
	if e.Signal == syscall.SIGINT || e.Signal == syscall.SIGTERM || e.Signal == syscall.SIGHUP {
		signal.Reset(e.Signal)
		_ = syscall.Kill(os.Getpid(), e.Signal)
		time.Sleep(time.Second) // delivery is asynchronous
	}
}

// supervise runs the agent on this process's terminal and passes signals on.
func supervise(child *exec.Cmd) (Exit, error) {
	child.Stdin, child.Stdout, child.Stderr = os.Stdin, os.Stdout, os.Stderr
	child.SysProcAttr = endsWithParent()
	signals := make(chan os.Signal, 8)
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2} {
		if !signal.Ignored(s) { // as under nohup; the agent inherits that
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)

	// Linux ties the parent-death signal to the thread that forked.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := child.Start(); err != nil {
		return Exit{Code: 1}, err
	}
	done := make(chan error, 1)
	go func() { done <- child.Wait() }()
	for {
		select {
		case s := <-signals:
			// The terminal has sent these to the agent too, and a second Ctrl-C means more than one.
			if fromKeyboard := (s == syscall.SIGINT || s == syscall.SIGQUIT) && inForeground(); !fromKeyboard {
				_ = child.Process.Signal(s)
			}
		case err := <-done:
			if child.ProcessState == nil {
				return Exit{Code: 1}, err
			}
			if status, ok := child.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
				return Exit{Code: 128 + int(status.Signal()), Signal: status.Signal()}, nil
			}
			return Exit{Code: child.ProcessState.ExitCode()}, nil
		}
	}
}

func inForeground() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}
