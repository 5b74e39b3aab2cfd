package desktop

import (
	"net"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// OpenFlag names a page for the tray to open as it starts.
const OpenFlag = "open"

// socketVariable gives a Successor the number of the descriptor that it has inherited.
const socketVariable = "EVEREST_STANDING_SOCKET"

// A Successor is the program that takes the tray's place. It gets the same process, so launchd or systemd goes on
// watching it. The proxy's socket stays open throughout, so a client that connects meanwhile waits, and is not refused.
type Successor struct {
	Program   string
	FirstPage Page
	// Socket is nil if no proxy was running.
	Socket *os.File
}

// Exec returns only if it fails.
func (s *Successor) Exec() error {
	args := []string{s.Program, "--background"}
	if s.FirstPage != "" {
		args = append(args, "--"+OpenFlag, string(s.FirstPage))
	}
	environment := os.Environ()
	if s.Socket != nil {
		if _, err := unix.FcntlInt(s.Socket.Fd(), unix.F_SETFD, 0); err != nil {
			return err
		}
		environment = append(environment, socketVariable+"="+strconv.Itoa(int(s.Socket.Fd())))
	}
	return syscall.Exec(s.Program, args, environment)
}

// inheritedListener gives the socket that the tray before this one has left, or nil. Call it before any child is started.
func inheritedListener() net.Listener {
	descriptor, err := strconv.Atoi(os.Getenv(socketVariable))
	if err != nil {
		return nil
	}
	_ = os.Unsetenv(socketVariable)
	file := os.NewFile(uintptr(descriptor), "the standing proxy's socket")
	defer file.Close()
	listener, _ := net.FileListener(file) // without it, the proxy listens anew
	return listener
}
