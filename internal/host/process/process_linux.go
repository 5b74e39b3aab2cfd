package process

import (
	"bufio"
	"bytes"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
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

func owner(client, server netip.AddrPort) (pid int, err error) {
	inode, err := socketInode("/proc/net/tcp", client, server)
	if err != nil { // the client may reach an IPv4 address through an IPv6 socket
		inode, err = socketInode("/proc/net/tcp6", client, server)
	}
	if err != nil {
		return 0, err
	}
	pids, _ := list()
	return originalHolder(pids, func(pid int) bool { return holdsSocket(pid, inode) })
}

func holdsSocket(pid int, inode string) bool {
	folder := fmt.Sprintf("/proc/%d/fd/", pid)
	descriptors, _ := os.ReadDir(folder)
	return slices.ContainsFunc(descriptors, func(descriptor os.DirEntry) bool {
		target, _ := os.Readlink(folder + descriptor.Name())
		return target == "socket:["+inode+"]"
	})
}

// socketInode reads rows such as "3: 0100007F:D431 0100007F:5A0C 01 0:0 0:0 0 1000 0 52713", which ends in the inode.
func socketInode(table string, client, server netip.AddrPort) (string, error) {
	const localColumn, remoteColumn, inodeColumn = 1, 2, 9
	file, err := os.Open(table)
	if err != nil {
		return "", err
	}
	defer file.Close()
	from := fmt.Sprintf(":%04X", client.Port())
	to := fmt.Sprintf(":%04X", server.Port())
	for rows := bufio.NewScanner(file); rows.Scan(); {
		row := strings.Fields(rows.Text())
		isOpen := len(row) > inodeColumn && row[inodeColumn] != "0"
		if isOpen && strings.HasSuffix(row[localColumn], from) && strings.HasSuffix(row[remoteColumn], to) {
			return row[inodeColumn], nil
		}
	}
	return "", errNoOwner
}
