package process

import (
	"context"
	"net/netip"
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

// owner asks lsof, which names the processes at both ends. The server's end is this process's.
func owner(client, _ netip.AddrPort) (pid int, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	output, err := exec.CommandContext(ctx, "/usr/sbin/lsof", "-nPt", "-iTCP@"+client.String()).Output()
	if err != nil {
		return 0, err
	}
	var holders []int
	for word := range strings.FieldsSeq(string(output)) {
		if pid, err := strconv.Atoi(word); err == nil && pid != os.Getpid() {
			holders = append(holders, pid)
		}
	}
	return originalHolder(holders, func(pid int) bool { return slices.Contains(holders, pid) })
}
