// Package process finds out about the user's other processes: which one made a connection, and which were given an address.
package process

import (
	"bytes"
	"errors"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"
)

var errNoOwner = errors.New("no process of this user holds the connection")

// Lineage gives the process that made a TCP connection on this machine, and then its ancestors.
// It stops at the leader of the process's session, so a daemon does not count as its starter's child.
func Lineage(client, server netip.AddrPort) (pids []int, err error) {
	pid, err := owner(client, server)
	if err != nil {
		return nil, err
	}
	for pid > 0 {
		pids = append(pids, pid)
		if leader, _ := unix.Getsid(pid); leader == pid {
			break
		}
		pid, err = Parent(pid)
		if err != nil {
			return nil, err
		}
	}
	return pids, nil
}

// Given lists the user's other processes that were started with a text in their arguments or environment.
func Given(text string) (pids []int, err error) {
	all, err := list()
	for _, pid := range all {
		if pid != os.Getpid() && bytes.Contains(startedWith(pid), []byte(text)) {
			pids = append(pids, pid)
		}
	}
	return pids, err
}
