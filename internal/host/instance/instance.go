// Package instance keeps the tray to one process for each user, and lets other processes
// find, start and stop it and the proxies. Each holds a POSIX lock, so the kernel names its
// process id, and no stale file can point at a stranger.
package instance

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"syscall"

	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
)

// RaiseSignal asks the tray to show a window.
const RaiseSignal = syscall.SIGUSR1

// ErrRunning is Acquire's error when another tray holds the lock.
var ErrRunning = errors.New("the tray is running already")

// held is set while this process holds the lock. Find must then not open the lock file:
// closing any descriptor of a file drops all of a process's POSIX locks on it.
var held atomic.Bool

func lockFile(layout paths.Layout) string { return filepath.Join(layout.State, "desktop.lock") }

// Acquire makes this process the user's tray.
func Acquire(layout paths.Layout) (release func(), err error) {
	if err := os.MkdirAll(layout.State, safefile.PrivateDir); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(lockFile(layout), os.O_CREATE|os.O_RDWR, safefile.PrivateFile)
	if err != nil {
		return nil, err
	}
	if err := syscall.FcntlFlock(file.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK}); err != nil {
		_ = file.Close()
		if errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EACCES) {
			return nil, ErrRunning
		}
		return nil, fmt.Errorf("lock %s: %w", file.Name(), err)
	}
	held.Store(true)
	return func() {
		_ = file.Close()
		held.Store(false)
	}, nil
}

// Find gives the tray, if it is running and is not this process.
func Find(layout paths.Layout) *os.Process {
	if held.Load() {
		return nil
	}
	return lockHolder(lockFile(layout))
}

// Stop ends the tray and waits for it. It reports whether there was one.
func Stop(layout paths.Layout) (stopped bool, err error) {
	tray := Find(layout)
	if tray == nil {
		return false, nil
	}
	if err := end(tray, func() bool { return Find(layout) == nil }, syscall.SIGTERM, syscall.SIGKILL); err != nil {
		return false, fmt.Errorf("the tray: %w; quit it from its menu", err)
	}
	return true, nil
}

// Detach starts a program that outlives this one and its terminal.
func Detach(program string, args ...string) error {
	command := exec.Command(program, args...)
	command.Dir = "/"
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := command.Start(); err != nil {
		return err
	}
	go command.Wait() //nolint:errcheck // it only reaps the process
	return nil
}

// HasDisplay reports whether a window could be shown. On Wayland that takes XWayland.
func HasDisplay() bool {
	if runtime.GOOS == "darwin" {
		return os.Getenv("SSH_CONNECTION") == ""
	}
	return os.Getenv("DISPLAY") != ""
}
