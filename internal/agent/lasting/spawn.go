package lasting

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// An assignment is what a new process reads on its standard input. It may come from an older version.
type assignment struct {
	Profile Profile `json:"profile"`
	// Control is the path of the control socket to make.
	Control string `json:"control"`
}

// The new process finds its socket at this descriptor, and prints readyWord once it serves it.
const (
	listenerDescriptor = 3
	readyWord          = "ready\n"
)

// spawn starts a process on a listening socket, away from the terminal, and waits until it is ready.
func spawn(command, environment []string, socket *os.File, job assignment) error {
	encoded, _ := json.Marshal(job)
	child := exec.Command(command[0], command[1:]...)
	child.Env = environment
	child.Dir = "/"
	child.Stdin = bytes.NewReader(encoded)
	child.ExtraFiles = []*os.File{socket}
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	output, err := child.StdoutPipe()
	if err != nil {
		return err
	}
	if err := child.Start(); err != nil {
		return err
	}
	giveUp := time.AfterFunc(2*patience, func() { _ = child.Process.Kill() })
	said := make([]byte, len(readyWord))
	_, _ = io.ReadFull(output, said)
	giveUp.Stop()
	if string(said) != readyWord {
		_ = child.Process.Kill()
		return fmt.Errorf("%s did not start a proxy: %w", command[0], child.Wait())
	}
	go child.Wait() //nolint:errcheck // it only reaps the process
	return nil
}

// duplicate is used in place of the listener's File method, which would make the socket block for this process too.
func duplicate(listener net.Listener) (socket *os.File, err error) {
	raw, err := listener.(*net.TCPListener).SyscallConn()
	if err != nil {
		return nil, err
	}
	var copied int
	var copyErr error
	err = raw.Control(func(descriptor uintptr) { copied, copyErr = unix.FcntlInt(descriptor, unix.F_DUPFD_CLOEXEC, 0) })
	if err := errors.Join(err, copyErr); err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(copied), "listener"), nil
}

func inheritedListener() (net.Listener, error) {
	socket := os.NewFile(listenerDescriptor, "listener")
	defer socket.Close()
	return net.FileListener(socket)
}

// closeInheritedDescriptors lets go of the pipes and locks that the launcher's own caller left open, as
// "flock FILE codex" does. Whoever waits for those would otherwise wait as long as the proxy lasts.
// Go opens everything with close-on-exec, so a descriptor without that flag is an inherited one.
func closeInheritedDescriptors() {
	for descriptor := listenerDescriptor + 1; descriptor < 1024; descriptor++ {
		if flags, err := unix.FcntlInt(uintptr(descriptor), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Close(descriptor)
		}
	}
}
