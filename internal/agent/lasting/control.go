package lasting

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/mod/semver"
	"golang.org/x/sys/unix"

	"everestagi.com/everest/internal/host/process"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/host/version"
	"everestagi.com/everest/internal/state/store"
)

// On a control socket the proxy sends a greeting, with a copy of its listening socket, and then answers each request with a report.
// It sends one report unasked, at an uninstall. Versions meet here, so the messages may only gain fields.

// patience bounds each wait for the other side.
const patience = 5 * time.Second

type greeting struct {
	Build build `json:"build"`
}

// A request holds one of its fields.
type request struct {
	Hold *Launch `json:"hold,omitempty"`
	// Leave ends a hold, with the agent's exit code.
	Leave *int `json:"leave,omitempty"`
	// Retire says that a newer process has the socket now.
	Retire    bool `json:"retire,omitempty"`
	Uninstall bool `json:"uninstall,omitempty"`
}

type report struct {
	Uninstalled bool `json:"uninstalled,omitempty"`
}

// A Launch is one run of an agent, as its proxy knows it. The tray's is empty.
type Launch struct {
	// Run has the launcher's process id. Requests from that process's descendants are filed under it.
	Run store.Run `json:"run"`
	// ManyProjects files each conversation as a run of its own, under the project that it names.
	ManyProjects bool `json:"many_projects"`
	// Lot is as a rewriter's LaunchLot.
	Lot *store.Lot `json:"lot,omitempty"`
}

// A build tells one copy of Everest from another.
type build struct {
	Version  string `json:"version"`
	Program  string `json:"program"`
	Modified int64  `json:"modified"`
}

func buildOf(program string) build {
	program, _ = filepath.EvalSymlinks(program)
	return build{Version: version.Number, Program: program, Modified: safefile.StampOf(program).Modified}
}

// supersedes is true of a newer version, and of whatever has replaced the other's file, as a roll-back does.
func (b build) supersedes(other build) bool {
	if b.Program == other.Program {
		return b.Modified != other.Modified
	}
	return semver.Compare("v"+b.Version, "v"+other.Version) > 0
}

// A link is one end of a connection to a control socket.
type link struct {
	net.Conn
	decoder *json.Decoder
	// These are known at the end that has dialled.
	pid   int
	build build
}

func newLink(connection net.Conn) *link {
	return &link{Conn: connection, decoder: json.NewDecoder(connection)}
}

func (l *link) send(message any) error {
	_ = l.SetWriteDeadline(time.Now().Add(patience)) // the write fails too if this does
	return json.NewEncoder(l).Encode(message)
}

// ask sends a request and waits until it has been carried out.
func (l *link) ask(message request) (answer report, err error) {
	if err := l.send(message); err != nil {
		return answer, err
	}
	_ = l.SetReadDeadline(time.Now().Add(patience))
	defer l.SetReadDeadline(time.Time{}) //nolint:errcheck // a later read fails too if this does
	err = l.decoder.Decode(&answer)
	return answer, err
}

// signal reaches the proxy's process, if it has one of its own.
func (l *link) signal(signal syscall.Signal) {
	if l.pid > 0 {
		_ = syscall.Kill(l.pid, signal) // it may have just ended
	}
}

func connect(file string) (connection *net.UnixConn, err error) {
	err = withSocketAddress(file, func(address *net.UnixAddr) error {
		connection, err = net.DialUnix("unix", nil, address)
		return err
	})
	return connection, err
}

// receiveGreeting makes a link of a connection, and gives the proxy's listening socket. The link is returned even with an error.
func receiveGreeting(connection *net.UnixConn, maySignal bool) (l *link, socket *os.File, err error) {
	l = newLink(connection)
	if maySignal {
		l.pid = process.Peer(connection)
	}
	l.signal(syscall.SIGCONT) // it may have been suspended
	_ = l.SetReadDeadline(time.Now().Add(patience))
	text, attached := make([]byte, 8<<10), make([]byte, unix.CmsgSpace(4))
	length, attachedLength, _, _, err := connection.ReadMsgUnix(text, attached)
	if err != nil {
		return l, nil, err
	}
	messages, _ := unix.ParseSocketControlMessage(attached[:attachedLength])
	var hello greeting
	if len(messages) != 1 || json.Unmarshal(text[:length], &hello) != nil {
		return l, nil, errors.New("the proxy's greeting is not understood")
	}
	descriptors, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return l, nil, err
	}
	l.build = hello.Build
	return l, os.NewFile(uintptr(descriptors[0]), "listener"), nil
}

func sendGreeting(connection *net.UnixConn, hello greeting, listener *net.TCPListener) error {
	raw, err := listener.SyscallConn()
	if err != nil {
		return err
	}
	text, _ := json.Marshal(hello)
	var sendErr error
	err = raw.Control(func(descriptor uintptr) {
		_, _, sendErr = connection.WriteMsgUnix(text, unix.UnixRights(int(descriptor)), nil)
	})
	return errors.Join(err, sendErr)
}

// A controlSocket is the proxy's end. Its file may be taken over by a successor.
type controlSocket struct {
	*net.UnixListener
	path string
	file os.FileInfo
}

// listenForControl takes the place of any socket at the path in one step.
func listenForControl(path string) (control *controlSocket, err error) {
	if err := os.MkdirAll(filepath.Dir(path), safefile.PrivateDir); err != nil {
		return nil, err
	}
	control = &controlSocket{path: path}
	draft := filepath.Join(filepath.Dir(path), fmt.Sprint(".", os.Getpid()))
	_ = os.Remove(draft) // an earlier process with this id may have been killed
	err = withSocketAddress(draft, func(address *net.UnixAddr) error {
		control.UnixListener, err = net.ListenUnix("unix", address)
		return err
	})
	if err != nil {
		return nil, err
	}
	control.SetUnlinkOnClose(false)
	control.file, err = os.Stat(draft)
	if err := errors.Join(err, os.Chmod(draft, safefile.PrivateFile), os.Rename(draft, path)); err != nil {
		return nil, errors.Join(err, control.Close())
	}
	return control, nil
}

// isInPlace is false for a nil socket too.
func (c *controlSocket) isInPlace() bool {
	if c == nil {
		return false
	}
	now, err := os.Stat(c.path)
	return err == nil && os.SameFile(now, c.file)
}

func (c *controlSocket) withdraw() {
	if c.isInPlace() {
		_ = os.Remove(c.path)
	}
	if c != nil {
		_ = c.Close() // it may be closed already
	}
}

// withSocketAddress works round the limit of about 100 bytes on a socket's path. Only Linux has a way to.
func withSocketAddress(path string, use func(*net.UnixAddr) error) error {
	const longest = 100
	if len(path) <= longest || runtime.GOOS != "linux" {
		return use(&net.UnixAddr{Net: "unix", Name: path})
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	return use(&net.UnixAddr{Net: "unix", Name: fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), filepath.Base(path))})
}
