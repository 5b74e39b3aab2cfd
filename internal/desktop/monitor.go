// Package desktop is the part of the tray that needs no screen: it runs the standing proxy, watches
// the files that every Everest process shares, and decides what is worth a notification.
package desktop

import (
	"context"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"everestagi.com/everest/installer"
	"everestagi.com/everest/internal/account"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/version"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/updater"
)

const (
	pollEvery = time.Second
	// A busy agent writes all the time; its figures are read no more often than this.
	readBusyEvery = 3 * time.Second
	// The state is read this often in any case, since midnight and a killed launcher change it without changing a file.
	readIdleEvery = 20 * time.Second
	// This is how long a client of the standing proxy counts as present.
	lately = 30 * time.Minute
)

// A Problem is something that needs the user.
type Problem struct {
	Area   Area
	Title  string
	Detail string
}

// An Area says where a problem can be looked into.
type Area int

// The areas.
const (
	AreaHealth Area = iota
	AreaProxy
	AreaOutputs
	AreaUpdates
)

// State is everything that the menu shows.
type State struct {
	Enabled, Installed, LoggedIn, StartsAtLogin bool

	Today   savings.Summary
	Running []store.Run
	// ProxyAddress is the standing proxy's HOST:PORT, or "" while it is down.
	ProxyAddress string
	// LastClient is when a client last used the standing proxy, if that was lately.
	LastClient time.Time
	Problems   []Problem
	// Available is a version that could be installed, and Pending one that waits for a restart.
	Available, Pending string
}

// Options connect a Monitor to its user. The functions are called from the monitor's goroutine.
type Options struct {
	Layout    paths.Layout
	Programs  paths.Programs
	Installer *installer.Installer
	OnChange  func(State)
	Notify    func(Notice)
}

// A Monitor keeps the standing proxy running and the State current.
type Monitor struct {
	Options
	env     *service.Env
	proxy   standingProxy
	notices *notifier
	started time.Time

	state                     State
	settingsStamp, storeStamp string
	readAt, updateAskedAt     time.Time

	poke    chan struct{}
	cancel  context.CancelFunc
	working sync.WaitGroup
}

// Start begins to watch.
func Start(options Options) *Monitor {
	ctx, cancel := context.WithCancel(context.Background())
	m := &Monitor{Options: options, env: service.Open(options.Layout), started: time.Now(), poke: make(chan struct{}, 1), cancel: cancel}
	m.notices = newNotifier(options.Layout, m.started)
	m.working.Go(func() {
		ticker := time.NewTicker(pollEvery)
		defer ticker.Stop()
		for poked := true; ctx.Err() == nil; {
			m.look(ctx, poked)
			select {
			case <-ctx.Done():
			case <-ticker.C:
				poked = false
			case <-m.poke:
				poked = true
			}
		}
	})
	return m
}

// Poke has the state read again at once.
func (m *Monitor) Poke() {
	select {
	case m.poke <- struct{}{}:
	default:
	}
}

// Stop ends the watch, and gives the proxy's open streams until ctx ends. Call it once.
func (m *Monitor) Stop(ctx context.Context) {
	m.cancel()
	m.working.Wait()
	m.proxy.close(ctx)
	m.env.Close()
}

// look costs a few stat calls unless something has changed.
func (m *Monitor) look(ctx context.Context, poked bool) {
	now := time.Now().Round(0) // by the wall clock, which runs on while the machine sleeps
	age := now.Sub(m.readAt).Abs()
	read := poked || age >= readIdleEvery || config.Enabled(m.Layout) != m.state.Enabled
	if current := stamp(m.Layout.ConfigFile(), m.Layout.Config); current != m.settingsStamp {
		m.env.Close()
		m.env, m.settingsStamp, read = service.Open(m.Layout), current, true
	}
	read = m.proxy.tend(m.env, now) || read
	storeStamp := stamp(m.env.Store.Path(), m.env.Store.Path()+"-wal", m.Layout.State)
	if !read && (storeStamp == m.storeStamp || age < readBusyEvery) {
		return
	}
	m.readAt, m.storeStamp = now, storeStamp

	state, runs := m.read(now)
	if !reflect.DeepEqual(state, m.state) {
		m.state = state
		m.OnChange(state)
	}
	for _, notice := range m.notices.due(m.env, state, runs, now) {
		m.Notify(notice)
	}
	m.updateIfDue(ctx, now)
}

func stamp(files ...string) string {
	var text strings.Builder
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			fmt.Fprint(&text, info.ModTime().UnixNano(), info.Size())
		}
		text.WriteByte(';')
	}
	return text.String()
}

// read also gives the runs that were active lately.
func (m *Monitor) read(now time.Time) (state State, runs []store.Run) {
	status := m.Installer.Status()
	state = State{
		Enabled: config.Enabled(m.Layout), Installed: status.Wired(), StartsAtLogin: m.Installer.StartsAtLogin(),
		LoggedIn: account.LoggedIn(m.env), ProxyAddress: m.proxy.address(),
	}
	report := func(area Area, title, detail string) {
		state.Problems = append(state.Problems, Problem{area, title, detail})
	}
	if m.env.ConfigError != nil {
		report(AreaHealth, "The settings file has an error", m.Layout.Display(m.env.ConfigError.Error()))
	}
	if m.proxy.failure != nil {
		report(AreaProxy, "The proxy is not running", m.proxy.failure.Error())
	}
	if _, err := os.Stat(status.Program); err != nil && state.Installed && status.Program != "" {
		report(AreaHealth, "Agents start without Everest", m.Layout.Display(status.Program)+" is gone")
		state.Installed = false
	}
	runs, err := m.readStore(&state, now)
	if err != nil {
		report(AreaHealth, "The history cannot be read", err.Error())
	}
	update := updater.ReadRecord(m.Layout)
	if update.Rejected != "" {
		report(AreaUpdates, "An update was refused", "it failed its verification")
	}
	if updater.Newer(update.Available, version.Number) {
		state.Available = update.Available
	}
	if update.Programs == m.Programs && update.InstalledAt.After(m.started) {
		state.Pending = update.Installed
	}
	return state, runs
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
	state.Running, err = m.env.Store.Running()
	if err != nil {
		return nil, err
	}
	// Far enough back to see a conversation that has just gone quiet.
	runs, err = m.env.Store.RunsSince(now.Add(-lately - noticeEvery))
	if err != nil {
		return nil, err
	}
	state.LastClient = m.lastClient(runs)
	failure, err := m.env.Store.LastFailure(now.Add(-noticeEvery))
	if failure != nil {
		state.Problems = append(state.Problems, Problem{
			AreaOutputs, "An output could not be shortened", "it was sent unchanged; the list of recent outputs says why",
		})
	}
	return runs, err
}

// LastClient reads State.LastClient afresh. Any goroutine may call it, with an Env of its own.
func (m *Monitor) LastClient(env *service.Env) time.Time {
	if !env.Store.Exists() {
		return time.Time{}
	}
	runs, _ := env.Store.RunsSince(time.Now().Add(-lately)) // a broken store shows in the menu
	return m.lastClient(runs)
}

func (m *Monitor) lastClient(runs []store.Run) time.Time {
	for _, run := range slices.Backward(runs) {
		if run.PID == 0 && run.Active.After(m.started) && time.Since(run.Active) < lately {
			return run.Active
		}
	}
	return time.Time{}
}

func (m *Monitor) updateIfDue(ctx context.Context, now time.Time) {
	if now.Sub(m.updateAskedAt).Abs() < time.Hour || !updater.Due(m.Layout, m.env.Config, m.env.ConfigError) {
		return
	}
	m.updateAskedAt = now
	update, log := updater.New(m.Layout, m.Programs, m.env.Transport()), m.env.Log
	m.working.Go(func() {
		if _, err := update.Daily(ctx); err != nil {
			log.Warn("the daily update failed", "cause", err)
		}
		m.Poke()
	})
}
