package desktop

import (
	"cmp"
	"net/url"
	"os"
	"slices"
	"time"

	"everestagi.com/everest/installer"
	"everestagi.com/everest/internal/account"
	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/doctor"
	"everestagi.com/everest/internal/host/outbound"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/host/version"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/limits"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/updater"
)

// State is everything that the menu shows.
type State struct {
	config.Switch
	// Installed is set when new terminals go through Everest.
	Installed, StartsAtLogin bool
	ShowsFigure              bool
	Level                    config.Level
	Problems                 []Problem

	Limits []limits.Window
	Today  savings.Summary
	Agents []Agent
	// These are of the database with its journal, and of config.toml.
	HistoryStamp  [2]safefile.Stamp
	SettingsStamp safefile.Stamp

	LoggedIn, LoginExpired bool
	// Recipients are the other machines that Everest sends tool output to, apart from an agent's own model.
	Recipients []string

	// ProxyAddress is the standing proxy's HOST:PORT, or "" while it is down.
	ProxyAddress string
	// LastClient is when a client last used the standing proxy, if that was lately.
	LastClient time.Time

	// Programs is the copy that is updated and restarted: the installed one, or else the one that is running.
	Programs paths.Programs
	// Available is a version that could be installed, and Pending one that waits for a restart.
	Available, Pending string
}

// An Agent is how one coding agent stands with Everest.
type Agent struct {
	Name, Title string
	// Found is set if it is on this machine, Wrapped if the shell starts it through Everest, and SwitchedOff if its outputs are left alone.
	Found, Wrapped, SwitchedOff bool
	// Hindered is set if it was set up, and yet starts without Everest: by an alias, a rule of its own, or broken settings.
	Hindered bool
	// Hooked is set if Everest's hooks are at work in its own settings, however it is started.
	Hooked bool
	// Editors names those in which its extension goes through Everest.
	Editors []string
	// Projects has the folder of each launch that is running, as it is displayed.
	Projects []string
}

// IsCovered reports whether the agent's switch is on.
func (a Agent) IsCovered() bool { return a.GoesThroughEverest() && !a.SwitchedOff }

// GoesThroughEverest reports whether the agent is set up in any way, even if its switch is off.
func (a Agent) GoesThroughEverest() bool { return a.Wrapped || a.needsNoShell() }

func (a Agent) needsNoShell() bool { return a.Hooked || len(a.Editors) > 0 }

// A Problem is something that needs the user.
type Problem struct {
	Title, Detail string
	// Remedy names the Action that mends it, or leads to where it is mended.
	Remedy string
	Action Action
}

// InUse reports whether anything goes through Everest. That can be so with no install:
// through "everest run", an editor, a hook or the standing proxy.
func (s State) InUse() bool {
	isServed := func(a Agent) bool { return len(a.Projects) > 0 || a.needsNoShell() }
	return s.Installed || !s.LastClient.IsZero() || slices.ContainsFunc(s.Agents, isServed)
}

// read also gives the runs that were active lately.
func (m *Monitor) read(now time.Time) (state State, runs []store.Run) {
	status := m.Installer.Status()
	state = State{
		Switch: config.ReadSwitch(m.Layout, now), Installed: status.Wired(), StartsAtLogin: m.Installer.StartsAtLogin(), Level: m.env.Config.Level,
		Limits: limits.Read(m.Layout.State, now), LoggedIn: account.LoggedIn(m.env), Recipients: recipients(m.env.Config),
		ProxyAddress: m.proxy.address(), Programs: InstalledPrograms(status, m.Programs), ShowsFigure: m.env.Config.Desktop.Figure,
		SettingsStamp: m.settingsStamp, LoginExpired: account.LoginExpired(m.env),
	}
	// A proxy that is running keeps the settings from before the error.
	if m.env.ConfigError != nil {
		state.Recipients = m.state.Recipients
		state.Level = cmp.Or(m.state.Level, state.Level)
	}
	m.checkSetup(&state, status)
	m.readAgents(&state, status)
	// Broken settings hinder every agent, which is no second problem.
	if state.Installed && m.env.ConfigError == nil {
		state.checkCoverage()
	}
	runs, err := m.readStore(&state, now)
	if err != nil {
		state.report("The history cannot be read", err.Error(), "See how to mend it…", Opens(PageHealth))
	}
	// Taken last, since the first read makes SQLite's own files.
	state.HistoryStamp = [2]safefile.Stamp{safefile.StampOf(m.env.Store.Path()), safefile.StampOf(m.env.Store.Path() + "-wal")}
	m.readUpdates(&state)
	return state, runs
}

func (s *State) report(title, detail, remedy string, action Action) {
	s.Problems = append(s.Problems, Problem{Title: title, Detail: detail, Remedy: remedy, Action: action})
}

// InstalledPrograms gives the copy whose tray is installed, or else own.
func InstalledPrograms(status installer.Status, own paths.Programs) paths.Programs {
	if installed, err := paths.ProgramsOf(status.Desktop); status.Desktop != "" && err == nil {
		return installed
	}
	return own
}

func (m *Monitor) checkSetup(state *State, status installer.Status) {
	if m.env.ConfigError != nil {
		state.report("The settings file has an error", m.Layout.Display(m.env.ConfigError.Error()), "See how to mend it…", Opens(PageHealth))
	}
	// With a broken file the proxy only waits for it, which is no second problem.
	if m.proxy.failure != nil && m.env.ConfigError == nil {
		state.report("The proxy is not running", m.proxy.failure.Error(), "Change its address, or switch it off…", Opens(PageProxy))
	}
	if state.LoginExpired {
		state.report("Your login has expired", "the built-in engine goes on meanwhile", "Log in again…", Opens(PageLogin))
	}
	if _, err := os.Stat(status.Program); err != nil && state.Installed && status.Program != "" {
		state.report("Agents start without Everest", m.Layout.Display(status.Program)+" is gone", "Set up Everest again…", Opens(PageWelcome))
		state.Installed = false
	}
}

func (m *Monitor) readAgents(state *State, status installer.Status) {
	found := agents.Found().Names()
	places := doctor.Coverage(m.env)
	wiredIn := map[string][]string{}
	for _, place := range places {
		if place.WiredIn != "" {
			wiredIn[place.Agent] = append(wiredIn[place.Agent], place.WiredIn)
		}
	}
	for _, agent := range agents.All() {
		state.Agents = append(state.Agents, Agent{
			Name: agent.Name(), Title: agent.Title, Found: slices.Contains(found, agent.Name()), Editors: wiredIn[agent.Name()],
			Wrapped:     state.Installed && slices.Contains(status.Agents, agent.Name()),
			SwitchedOff: slices.Contains(m.env.Config.Exclude.Agents, agent.Name()),
		})
	}
	for n, agent := range state.Agents {
		isIts := func(place doctor.Place) bool { return place.Agent == agent.Name }
		coversIt := func(place doctor.Place) bool { return isIts(place) && place.Covered }
		hooksIt := func(place doctor.Place) bool { return coversIt(place) && place.Way == doctor.Hooks }
		state.Agents[n].Hooked = slices.ContainsFunc(places, hooksIt)
		state.Agents[n].Hindered = agent.GoesThroughEverest() && slices.ContainsFunc(places, isIts) && !slices.ContainsFunc(places, coversIt)
	}
}

// checkCoverage reports an install through which none of the agents on this machine goes.
func (s *State) checkCoverage() {
	isReached := func(a Agent) bool { return (a.Found && a.Wrapped || a.needsNoShell()) && !a.Hindered }
	if slices.ContainsFunc(s.Agents, isReached) {
		return
	}
	wanted := slices.DeleteFunc(slices.Clone(s.Agents), func(a Agent) bool { return a.SwitchedOff })
	hindered := slices.IndexFunc(wanted, func(a Agent) bool { return a.Hindered })
	leftOut := slices.IndexFunc(wanted, func(a Agent) bool { return a.Found })
	switch {
	case hindered >= 0:
		s.report(wanted[hindered].Title+" starts without Everest", "it was set up, but an alias or a setting is in the way",
			"See how to mend it…", Opens(PageHealth))
	case leftOut >= 0:
		agent := wanted[leftOut]
		s.report(agent.Title+" starts without Everest", "Everest was set up only for agents that are not on this machine",
			"Use Everest with "+agent.Title, Action{Verb: SwitchAgent, Agent: agent.Name, On: true})
	}
}

func (m *Monitor) readStore(state *State, now time.Time) (runs []store.Run, err error) {
	if !m.env.Store.Exists() {
		return nil, nil
	}
	today, err := savings.Today(m.env.Store, m.env.Prices())
	if err != nil {
		return nil, err
	}
	state.Today = today.Totals
	running, err := m.env.Store.Running()
	if err != nil {
		return nil, err
	}
	for _, run := range running {
		if n := slices.IndexFunc(state.Agents, func(a Agent) bool { return a.Name == run.Agent }); n >= 0 {
			state.Agents[n].Projects = append(state.Agents[n].Projects, m.Layout.Display(run.Project))
		}
	}
	// Far enough back to see a conversation that has just gone quiet.
	runs, err = m.env.Store.RunsSince(now.Add(-lately - noticeEvery))
	if err != nil {
		return nil, err
	}
	state.LastClient = m.lastClient(runs)
	failure, err := m.env.Store.LastFailure(now.Add(-noticeEvery))
	if failure != nil {
		state.report("An output could not be shortened", "it was sent unchanged, so the agent lost nothing", "See why…", Opens(PageHealth))
	}
	return runs, err
}

func (m *Monitor) readUpdates(state *State) {
	update := updater.ReadRecord(m.Layout)
	if update.Rejected != "" {
		state.report("An update was refused", "it failed its verification", "Try again…", Opens(PageUpdates))
	}
	if updater.Newer(update.Available, version.Number) {
		state.Available = update.Available
	}
	if update.Programs == state.Programs && update.InstalledAt.After(m.started) {
		state.Pending = update.Installed
	}
}

func recipients(settings config.Config) (hosts []string) {
	addresses := []string{settings.Compressor.Endpoint}
	if settings.Prunes() && settings.History.Scorer != "local" {
		addresses = append(addresses, settings.History.JevURL)
	}
	for _, address := range addresses {
		if parsed, err := url.Parse(address); err == nil && parsed.Host != "" && !outbound.IsLoopback(parsed.Hostname()) {
			hosts = append(hosts, parsed.Hostname())
		}
	}
	return hosts
}

// AgentTitle gives the name that people know an agent by.
func AgentTitle(name string) string {
	if agent, ok := agents.Find(name); ok {
		return agent.Title
	}
	return "Another client"
}
