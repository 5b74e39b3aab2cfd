// Package process finds out about other processes: whose a connection is, which one made it, and which were given an address.
package process

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

var errNoOwner = errors.New("no process of this user holds the connection")

// ErrOtherUser is Verify's error for a connection that is neither this user's nor root's.
var ErrOtherUser = errors.New("the connection is another user's")

// A Connection is a TCP connection on this machine that has been accepted.
// One goroutine at a time may use it.
type Connection struct {
	Client, Server netip.AddrPort
	caller         int // once it is known
}

// Accepted gives the Connection of which this process has the server's end.
func Accepted(connection net.Conn) *Connection {
	return &Connection{Client: connection.RemoteAddr().(*net.TCPAddr).AddrPort(), Server: connection.LocalAddr().(*net.TCPAddr).AddrPort()}
}

// Caller gives the process that made the connection.
func (c *Connection) Caller() (pid int, err error) {
	if c.caller == 0 {
		c.caller, err = c.findCaller()
	}
	return c.caller, err
}

// Lineage gives a process and then its ancestors.
func Lineage(pid int) (pids []int) {
	for pid > 0 {
		pids = append(pids, pid)
		pid, _ = Parent(pid) // one that has just ended has none
	}
	return pids
}

// IsAlive reports whether a process exists.
func IsAlive(pid int) bool { return !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }

// Arguments gives what a process was started with, after its own name.
func Arguments(pid int) ([]string, error) {
	words, err := commandLine(pid)
	if err != nil || len(words) == 0 {
		return nil, errors.Join(errors.New("a process's arguments cannot be read"), err)
	}
	return words[1:], nil
}

// Peer gives the process at the other end of a Unix socket, or 0.
func Peer(connection *net.UnixConn) (pid int) {
	if raw, err := connection.SyscallConn(); err == nil {
		_ = raw.Control(func(descriptor uintptr) { pid = peerOf(int(descriptor)) })
	}
	return pid
}

// Confines describes the limits that this process passes on to its children: its priority and its resource limits.
func Confines() string {
	var text strings.Builder
	priority, _ := unix.Getpriority(unix.PRIO_PROCESS, 0)
	fmt.Fprint(&text, priority)
	for _, resource := range []int{unix.RLIMIT_AS, unix.RLIMIT_CPU, unix.RLIMIT_DATA, unix.RLIMIT_FSIZE, unix.RLIMIT_NOFILE, unix.RLIMIT_NPROC} {
		var limit unix.Rlimit
		_ = unix.Getrlimit(resource, &limit) // one that the system lacks is the same everywhere
		fmt.Fprint(&text, " ", limit.Cur)
	}
	return text.String()
}

// Machine tells a host, and a container on it, from others that share the same home. Only Linux has namespaces.
func Machine() string {
	name, _ := os.Hostname()
	for _, kind := range []string{"net", "pid"} {
		namespace, _ := os.Readlink("/proc/self/ns/" + kind)
		name += " " + namespace
	}
	return name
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
