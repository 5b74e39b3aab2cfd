package instance

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"everestagi.com/everest/internal/host/safefile"
)

// A Group is the processes that hold a shared lock on one file. A member must not call
// Stop on its own group: closing any descriptor of a file drops all of a process's POSIX locks on it.
type Group string

// Enter makes this process a member, until it ends or closes the file.
func (g Group) Enter() (*os.File, error) {
	_ = os.Mkdir(filepath.Dir(string(g)), safefile.PrivateDir) // it is there as a rule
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

// Stop ends every member, and waits for that.
func (g Group) Stop() error {
	for member := lockHolder(string(g)); member != nil; member = lockHolder(string(g)) {
		hasLeft := func() bool {
			next := lockHolder(string(g))
			return next == nil || next.Pid != member.Pid
		}
		if err := end(member, hasLeft, syscall.SIGTERM, syscall.SIGKILL); err != nil {
			return err
		}
	}
	return nil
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

// end sends a process one signal after another, until it has ended.
func end(process *os.Process, hasEnded func() bool, signals ...os.Signal) error {
	for _, signal := range signals {
		_ = process.Signal(signal)          // it may have just ended
		_ = process.Signal(syscall.SIGCONT) // a suspended process handles no signal
		for deadline := time.Now().Add(15 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
			if hasEnded() {
				return nil
			}
		}
	}
	return fmt.Errorf("process %d did not stop", process.Pid)
}
