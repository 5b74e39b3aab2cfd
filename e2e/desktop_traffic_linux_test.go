package e2e

import (
	"sync"
	"testing"

	"github.com/godbus/dbus/v5"
)

// menuTraffic listens on the bus to tell whether the panel has fetched a tray's menu, which nothing on the screen shows.
// The panel asks for the layout whenever its own revision is older than the one signalled, and then for the properties of the lines.
type menuTraffic struct {
	mu    sync.Mutex
	trays map[string]*menuFetch // by the tray's unique name on the bus
}

type menuFetch struct {
	announced     uint32 // the latest revision of the menu that the tray has signalled
	fetched       uint32 // the revision that the panel last got
	hasProperties bool
	unanswered    map[uint32]string // the methods that the panel has called, by serial number
}

// watchMenuTraffic leaves out the calls of the test's own connection, which has the name tester.
func watchMenuTraffic(t testing.TB, address, tester string) *menuTraffic {
	monitor, err := dbus.Connect(address)
	must(t, err)
	t.Cleanup(func() { _ = monitor.Close() })
	rules := []string{"interface='com.canonical.dbusmenu'", "type='method_return'", "type='error'"}
	must(t, monitor.BusObject().Call("org.freedesktop.DBus.Monitoring.BecomeMonitor", 0, rules, uint32(0)).Err)
	messages := make(chan *dbus.Message, 10_000) // the library drops what does not fit
	monitor.Eavesdrop(messages)

	traffic := &menuTraffic{trays: map[string]*menuFetch{}}
	go func() {
		for message := range messages {
			traffic.note(message, tester)
		}
	}()
	return traffic
}

func (m *menuTraffic) note(message *dbus.Message, tester string) {
	header := func(field dbus.HeaderField) string {
		text, _ := message.Headers[field].Value().(string)
		return text
	}
	sender, destination, member := header(dbus.FieldSender), header(dbus.FieldDestination), header(dbus.FieldMember)
	if sender == tester || destination == tester {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	switch member {
	case "LayoutUpdated":
		m.fetchOf(sender).announced = message.Body[0].(uint32)
	case "GetLayout":
		m.fetchOf(destination).unanswered[message.Serial()] = member
	case "GetGroupProperties":
		m.fetchOf(destination).hasProperties = true
		m.fetchOf(destination).unanswered[message.Serial()] = member
	}
	if call, isAnswer := message.Headers[dbus.FieldReplySerial].Value().(uint32); isAnswer {
		fetch := m.fetchOf(sender)
		if fetch.unanswered[call] == "GetLayout" && message.Type == dbus.TypeMethodReply {
			fetch.fetched = message.Body[0].(uint32)
		}
		delete(fetch.unanswered, call)
	}
}

func (m *menuTraffic) fetchOf(tray string) *menuFetch {
	if m.trays[tray] == nil {
		m.trays[tray] = &menuFetch{unanswered: map[uint32]string{}}
	}
	return m.trays[tray]
}

// delivered reports whether the tray's latest menu has been sent to the panel.
func (m *menuTraffic) delivered(tray string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	fetch := m.fetchOf(tray)
	return fetch.hasProperties && fetch.fetched >= fetch.announced && len(fetch.unanswered) == 0
}
