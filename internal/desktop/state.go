package desktop

import (
	"cmp"
	"time"

	"everestagi.com/everest/installer"
	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/host/version"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/status"
	"everestagi.com/everest/updater"
)

// State is everything that the menu shows: Everest's status, and what only the tray has.
type State struct {
	status.Status
	// Minute is when it was read, while there is a limit whose reading grows older.
	Minute  time.Time
	Desktop config.Desktop
	// These are of the database with its journal, and of config.toml.
	HistoryStamp  [2]safefile.Stamp
	SettingsStamp safefile.Stamp

	// ProxyAddress is the standing proxy's HOST:PORT, or "" while it is down.
	ProxyAddress string
	// Programs is the copy that is updated and restarted: the installed one, or else the one that is running.
	Programs paths.Programs
	// Available is a version that could be installed, and Pending one that waits for a restart.
	Available, Pending string
}

func (m *Monitor) read(now time.Time) State {
	wiring := m.Installer.Status()
	state := State{
		Status: status.Read(m.env, wiring, m.proxy.failure, now), Desktop: m.env.Config.Desktop,
		SettingsStamp: safefile.StampOf(m.Layout.ConfigFile()),
		ProxyAddress:  m.proxy.address(), Programs: InstalledPrograms(wiring, m.Programs),
	}
	if len(state.Limits) > 0 {
		state.Minute = now.Truncate(time.Minute)
	}
	if m.env.ConfigError != nil {
		state.Desktop = cmp.Or(m.state.Desktop, state.Desktop)
	}
	// Taken last, since the first read makes SQLite's own files.
	state.HistoryStamp = [2]safefile.Stamp{safefile.StampOf(m.env.Store.Path()), safefile.StampOf(m.env.Store.Path() + "-wal")}
	m.readUpdates(&state)
	return state
}

// InstalledPrograms gives the copy whose tray is installed, or else own.
func InstalledPrograms(wiring installer.Status, own paths.Programs) paths.Programs {
	if installed, err := paths.ProgramsOf(wiring.Desktop); wiring.Desktop != "" && err == nil {
		return installed
	}
	return own
}

func (m *Monitor) readUpdates(state *State) {
	update := updater.ReadRecord(m.Layout)
	if updater.Newer(update.Available, version.Number) {
		state.Available = update.Available
	}
	if update.Programs == state.Programs && update.InstalledAt.After(m.started) {
		state.Pending = update.Installed
	}
}

// AgentTitle gives the name that people know an agent by.
func AgentTitle(name string) string {
	if agent, ok := agents.Find(name); ok {
		return agent.Title
	}
	return "Another client"
}
