package lasting

import "everestagi.com/everest/internal/host/paths"

// A Proxy is one that is running.
type Proxy struct {
	Address string
	PID     int
	record  record
}

// Running lists a user's proxies. It goes by their locks, and connects to none.
func Running(layout paths.Layout) (proxies []Proxy) {
	for _, each := range slotsIn(Folder(layout)) {
		stored, found := each.read()
		if member := each.processes().Member(); found && member != nil {
			proxies = append(proxies, Proxy{Address: stored.Address, PID: member.Pid, record: stored})
		}
	}
	return proxies
}

// Answers reports whether the proxy greets a launcher.
func (p Proxy) Answers() bool {
	connected, err := dial(p.record)
	if err != nil {
		return false
	}
	_ = connected.CloseNow()
	return true
}
