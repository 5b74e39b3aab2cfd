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

// originalHolder gives the process that holds a connection and has not inherited it. A child holds
// all of its parent's connections between its fork and its exec, and may lead a new session by then.
func originalHolder(candidates []int, holds func(pid int) bool) (pid int, err error) {
	for _, pid := range candidates {
		if !holds(pid) {
			continue
		}
		parent, err := Parent(pid)
		if err != nil { // it was a child that has ended since
			continue
		}
		if !holds(parent) {
			return pid, nil
		}
	}
	return 0, errNoOwner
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
