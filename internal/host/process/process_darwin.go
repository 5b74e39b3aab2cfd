package process

import (
	"context"
	"encoding/binary"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

func list() (pids []int, err error) {
	processes, err := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	for _, each := range processes {
		pids = append(pids, int(each.Proc.P_pid))
	}
	return pids, err
}

// startedWith gives a process's arguments and environment, each ended by a NUL.
func startedWith(pid int) []byte {
	data, _ := unix.SysctlRaw("kern.procargs2", pid)
	return data
}

// Parent gives the id of a process's parent.
func Parent(pid int) (ppid int, err error) {
	found, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return 0, err
	}
	return int(found.Eproc.Ppid), nil
}

// commandLine reads kern.procargs2: the number of arguments, the program's path, some padding, and then the arguments.
func commandLine(pid int) ([]string, error) {
	const countBytes = 4
	data := startedWith(pid)
	if len(data) < countBytes {
		return nil, errors.New("the system does not show them")
	}
	_, padded, _ := strings.Cut(string(data[countBytes:]), "\x00")
	words := strings.Split(strings.TrimLeft(padded, "\x00"), "\x00")
	return words[:min(len(words), int(binary.NativeEndian.Uint32(data)))], nil
}

func peerOf(descriptor int) int {
	pid, _ := unix.GetsockoptInt(descriptor, unix.SOL_LOCAL, unix.LOCAL_PEERPID)
	return max(0, pid)
}

// Verify fails unless the client is this user.
func (c *Connection) Verify() error {
	_, err := c.Caller()
	return err
}

// findCaller asks lsof which of this user's
// processes have a socket at the client's end, which it lists as "p812", "f9" and "n127.0.0.1:5000->127.0.0.1:80".
func (c *Connection) findCaller() (pid int, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	output, err := exec.CommandContext(ctx, "/usr/sbin/lsof", "-nPwFn", "-a", "-u", strconv.Itoa(os.Geteuid()), "-iTCP@"+c.Client.String()).Output()
	if errors.Is(err, os.ErrNotExist) {
		return 0, errors.Join(errors.ErrUnsupported, err)
	}
	if len(output) == 0 {
		return 0, errors.Join(errNoOwner, err)
	}
	var holders []int
	for field := range strings.FieldsSeq(string(output)) {
		if number, isProcess := strings.CutPrefix(field, "p"); isProcess {
			pid, _ = strconv.Atoi(number)
		} else if strings.HasPrefix(field, "n"+c.Client.String()+"->") {
			holders = append(holders, pid)
		}
	}
	if len(holders) == 0 {
		return 0, ErrOtherUser
	}
	return originalHolder(holders, func(pid int) bool { return slices.Contains(holders, pid) })
}
