package process

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// list gives every process, the highest id first: a new process is the likeliest to be looked for.
func list() (pids []int, err error) {
	entries, err := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	slices.Sort(pids)
	slices.Reverse(pids)
	return pids, err
}

// startedWith gives a process's arguments and environment, each ended by a NUL. Another user's gives nothing.
func startedWith(pid int) []byte {
	environment, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	if err != nil {
		return nil
	}
	arguments, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return append(arguments, environment...)
}

// Parent gives the id of a process's parent.
func Parent(pid int) (ppid int, err error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, err
	}
	// As in "812 (a (b) c) S 790 ...": the name may hold anything.
	var state string
	_, err = fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &ppid)
	return ppid, err
}

func commandLine(pid int) ([]string, error) {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	if len(data) == 0 {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00"), err
}

func peerOf(descriptor int) int {
	credentials, err := unix.GetsockoptUcred(descriptor, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0
	}
	return int(credentials.Pid)
}

// Verify fails unless the client is this user or root. It gives errors.ErrUnsupported on a system that never tells.
func (c *Connection) Verify() error {
	client, err := findSocket(c.Client, c.Server)
	if err != nil {
		if _, ownErr := findSocket(c.Server, c.Client); ownErr != nil {
			return errors.Join(errors.ErrUnsupported, ownErr)
		}
		return err
	}
	if client.UID != 0 && int(client.UID) != os.Geteuid() {
		return ErrOtherUser
	}
	return nil
}

// lastCaller is looked at first: going through every process's descriptors takes tens of milliseconds on a desktop.
var lastCaller atomic.Int64

func (c *Connection) findCaller() (pid int, err error) {
	client, err := findSocket(c.Client, c.Server)
	if err != nil {
		return 0, err
	}
	pids, _ := list()
	holds := func(pid int) bool { return holdsSocket(pid, fmt.Sprint(client.Inode)) }
	pid, err = originalHolder(slices.Insert(pids, 0, int(lastCaller.Load())), holds)
	lastCaller.Store(int64(pid))
	return pid, err
}

func holdsSocket(pid int, inode string) bool {
	folder := fmt.Sprintf("/proc/%d/fd/", pid)
	descriptors, _ := os.ReadDir(folder)
	return slices.ContainsFunc(descriptors, func(descriptor os.DirEntry) bool {
		target, _ := os.Readlink(folder + descriptor.Name())
		return target == "socket:["+inode+"]"
	})
}
