// Package desktop is the part of the tray that needs no screen. It holds the standing proxy, watches the files
// that every Everest process shares, words the menu, and decides what is worth a notification.
package desktop

import (
	"context"
	"reflect"
	"runtime/debug"
	"sync"
	"time"

	"everestagi.com/everest/installer"
	"everestagi.com/everest/internal/agent/lasting"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/updater"
)

const (
	// One change is often several writes, which are waited for.
	settleTime = 50 * time.Millisecond
	// A busy agent writes all the time; its figures are read no more often than this.
	readBusyEvery = 3 * time.Second
	// The state is read this often in any case: midnight, a killed agent and an edited start-up file change no watched file.
	readIdleEvery = time.Minute
)

// Options connect a Monitor to its user. The functions are called from the monitor's goroutine.
type Options struct {
	Layout    paths.Layout
	Programs  paths.Programs
	Installer *installer.Installer
	OnChange  func(State)
	Notify    func(Notice)
}

// A Monitor keeps the standing proxy running and the State current. It sleeps until a file changes.
type Monitor struct {
	Options
	env     *service.Env
	proxy   standingProxy
	notices *notifier
	watch   *watch
	started time.Time

	state         State
	updateAskedAt time.Time
	hasWorked     bool // since the last rest

	poke    chan struct{}
	cancel  context.CancelFunc
	working sync.WaitGroup
}

// Start begins to watch.
func Start(options Options) *Monitor {
	ctx, cancel := context.WithCancel(context.Background())
	m := &Monitor{Options: options, env: service.Open(options.Layout), started: time.Now(), poke: make(chan struct{}, 1), cancel: cancel}
	freeInheritedPort()
	m.proxy.command = []string{InstalledPrograms(m.Installer.Status(), m.Programs).CLI(), lasting.CommandName}
	m.notices = newNotifier(options.Layout, m.started)
	m.watch = newWatch(options.Layout, m.env.Log)
	m.working.Go(func() {
		for ctx.Err() == nil {
			m.watch.renew()
			m.look(ctx)
			m.sleep(ctx)
		}
	})
	return m
}

// Poke has the state read again at once.
func (m *Monitor) Poke() { nudge(m.poke) }

// NotePanelIsMissing has the user told, once ever, how to reach a tray that no panel shows.
func (m *Monitor) NotePanelIsMissing() {
	m.notices.lacksPanel.Store(true)
	m.Poke()
}

// nudge puts a signal into a channel with room for one, unless one is waiting there.
func nudge(signals chan<- struct{}) {
	select {
	case signals <- struct{}{}:
	default:
	}
}

// Stop ends the watch. Before a restart the hold on the proxy is not given up, so that the proxy waits for the next tray. Call it once.
func (m *Monitor) Stop(isRestart bool) {
	m.cancel()
	m.working.Wait()
	if !isRestart {
		m.proxy.release()
	}
	m.env.Close()
	m.watch.close()
}

// sleep returns when there is a reason to look again.
func (m *Monitor) sleep(ctx context.Context) {
	lookedAt := time.Now()
	alarm := time.NewTimer(m.patience())
	defer alarm.Stop()
	for history := m.watch.history; ; history = nil {
		select {
		case <-history:
			m.hasWorked = true
			alarm.Reset(min(m.patience(), max(settleTime, readBusyEvery-time.Since(lookedAt))))
			continue
		case <-m.watch.settings:
			time.Sleep(settleTime)
		case <-m.poke:
		case <-alarm.C:
			if history != nil {
				m.rest()
			}
		case <-ctx.Done():
		}
		return
	}
}

// rest gives back the memory that reading the figures took. Go by itself would keep much of it for many minutes.
func (m *Monitor) rest() {
	if m.hasWorked {
		m.hasWorked = false
		debug.FreeOSMemory()
	}
}

// patience is how long the state stays true if no file changes.
func (m *Monitor) patience() time.Duration {
	patience := readIdleEvery
	if m.proxy.failure != nil && m.env.ConfigError == nil || m.watch.blind {
		patience = retryEvery
	}
	if until := m.state.PausedUntil; until != nil {
		return min(patience, time.Until(*until))
	}
	return patience
}

func (m *Monitor) look(ctx context.Context) {
	now := time.Now().Round(0) // by the wall clock, which runs on while the machine sleeps
	if latest := m.env.Latest(); latest != m.env {
		m.env.Close() // a purge takes the database along with the settings
		m.env = service.Open(m.Layout)
	}
	m.proxy.tend(m.env, now)
	state := m.read(now)
	if !reflect.DeepEqual(state, m.state) {
		m.state = state
		m.OnChange(state)
	}
	for _, notice := range m.notices.due(m.env, state, now) {
		m.Notify(notice)
	}
	m.updateIfDue(ctx, now)
}

func (m *Monitor) updateIfDue(ctx context.Context, now time.Time) {
	// A copy in a download folder must not spend the day's check, which is the installed one's to make.
	if !m.state.InUse() {
		m.updateAskedAt = now
	}
	if now.Sub(m.updateAskedAt).Abs() < time.Hour || !updater.Due(m.Layout, m.env.Config, m.env.ConfigError) {
		return
	}
	m.updateAskedAt = now
	update, log := updater.New(m.Layout, m.state.Programs, m.env.Transport()), m.env.Log
	m.working.Go(func() {
		if _, err := update.Daily(ctx); err != nil {
			log.Warn("the daily update failed", "cause", err)
		}
		debug.FreeOSMemory() // an archive is held whole
		m.Poke()
	})
}
