package instance

import (
	"fmt"
	"os"
	"syscall"
	"time"

	"everestagi.com/everest/internal/host/safefile"
)

// A Group is the processes that hold a shared lock on one file. A member must not call Member or
// Stop on its own group: closing any descriptor of a file drops all of a process's POSIX locks on it.
type Group string

// Enter makes this process a member, until it ends or closes the file.
func (g Group) Enter() (*os.File, error) {
	file, err := os.OpenFile(string(g), os.O_CREATE|os.O_RDWR, safefile.PrivateFile)
	if err != nil {
		return nil, err
	}
	if err := syscall.FcntlFlock(file.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_RDLCK}); err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("lock %s: %w", g, err)
	}
	return file, nil
}

// Member gives one of the members, or nil if there is none.
func (g Group) Member() *os.Process { return lockHolder(string(g)) }

// Stop ends every member, and waits for that. It reports whether there was one.
func (g Group) Stop() (stopped bool, err error) {
	for member := g.Member(); member != nil; member = g.Member() {
		hasLeft := func() bool {
			next := g.Member()
			return next == nil || next.Pid != member.Pid
		}
		if err := end(member, hasLeft); err != nil {
			return stopped, err
		}
		stopped = true
	}
	return stopped, nil
}

func lockHolder(path string) *os.Process {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	lock := syscall.Flock_t{Type: syscall.F_WRLCK}
	if syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &lock) != nil || lock.Type == syscall.F_UNLCK || lock.Pid <= 0 {
		return nil
	}
	process, _ := os.FindProcess(int(lock.Pid)) // it cannot fail on Unix
	return process
}

// end asks a process to stop, and kills it if it does not.
func end(process *os.Process, hasEnded func() bool) error {
	for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		_ = process.Signal(signal) // it may have just ended
		for deadline := time.Now().Add(15 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
			if hasEnded() {
				return nil
			}
		}
	}
	return fmt.Errorf("process %d did not stop", process.Pid)
}
