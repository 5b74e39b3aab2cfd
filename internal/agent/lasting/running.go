package lasting

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"everestagi.com/everest/internal/host/instance"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/process"
)

// A Proxy is one that is running.
type Proxy struct {
	Address string `json:"address"`
	// Fixed is set for that of "everest proxy" or the tray. The others serve launched agents.
	Fixed bool `json:"fixed"`
	PID   int  `json:"-"`

	control string
}

// Running lists a user's proxies, the fixed ones first. It waits for none.
func Running(layout paths.Layout) []Proxy {
	proxies := []Proxy{}
	for _, file := range controlSockets(layout, "") {
		if connection, err := connect(file); err == nil {
			isFixed := strings.HasPrefix(filepath.Base(file), fixedKind)
			proxies = append(proxies, Proxy{Address: addressIn(file), Fixed: isFixed, PID: process.Peer(connection), control: file})
			_ = connection.Close()
		}
	}
	return proxies
}

func addressIn(control string) string { return control[strings.LastIndexByte(control, '@')+1:] }

// Describe gives its address and what it is for.
func (p Proxy) Describe() string {
	if p.Fixed {
		return p.Address + ", for any client"
	}
	return p.Address + ", for launched agents"
}

// Answers reports whether the proxy would take a holder.
func (p Proxy) Answers() bool { return p.ask(request{}) == nil }

func (p Proxy) ask(message request) error {
	connection, err := connect(p.control)
	if err != nil {
		return err
	}
	defer connection.Close()
	hasOwnProcess := !strings.Contains(filepath.Base(p.control), "-"+inProcessSlot)
	l, socket, err := receiveGreeting(connection, hasOwnProcess)
	if err != nil {
		return err
	}
	_, err = l.ask(message)
	return errors.Join(err, socket.Close())
}

// Helpers are the processes that agents start, and that write to the store: a launch's MCP server, and the plugin's helper.
func Helpers(layout paths.Layout) instance.Group {
	return instance.Group(filepath.Join(folder(layout), "helpers.lock"))
}

// Uninstall has every proxy do no more than relay, until its agents end, and stops the Helpers.
// After that nothing writes to the user's folders. It gives the proxies.
func Uninstall(layout paths.Layout) (relaying []Proxy, err error) {
	relaying = Running(layout)
	for _, running := range relaying {
		// A proxy that nothing uses may end before it has answered.
		if running.ask(request{Uninstall: true}) != nil && !endsSoon(running.PID) {
			err = errors.Join(err, errors.New("the proxy at "+running.Address+" does not answer; end its agents, and try again"))
		}
	}
	groups, _ := os.ReadDir(folder(layout)) // no folder, no helpers
	for _, group := range groups {
		if filepath.Ext(group.Name()) == ".lock" {
			err = errors.Join(err, instance.Group(filepath.Join(folder(layout), group.Name())).Stop())
		}
	}
	if err != nil || len(groups) == 0 {
		return relaying, err
	}
	return relaying, os.RemoveAll(folder(layout))
}

func endsSoon(pid int) bool {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		// A process that has ended still exists until its parent has noticed, but it has no arguments.
		if _, err := process.Arguments(pid); err != nil {
			return pid > 0
		}
	}
	return false
}
