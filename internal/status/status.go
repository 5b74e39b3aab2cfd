// Package status reads how Everest stands, and words it. The command line and the tray both show what it gives, so they cannot disagree.
package status

import (
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"everestagi.com/everest/installer"
	"everestagi.com/everest/internal/account"
	"everestagi.com/everest/internal/doctor"
	"everestagi.com/everest/internal/host/outbound"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/limits"
	"everestagi.com/everest/internal/state/outputs"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/state/trial"
)

// Lately is how long a client of the standing proxy counts as present.
const Lately = 30 * time.Minute

// A Status is read from files, and asks no server. It may put an agent.Probe to an agent, whose answer is remembered.
type Status struct {
	config.Switch
	// Installed is set when new terminals go through Everest.
	Installed bool         `json:"shell_wired"`
	Level     config.Level `json:"level"`
	Problems  []Problem    `json:"problems"`
	InTrial   bool         `json:"trial_running"`

	Limits   []limits.Window `json:"limits"`
	Today    savings.Summary `json:"today"`
	Agents   []Agent         `json:"agents"`
	Coverage []doctor.Place  `json:"coverage"`
	Running  []store.Run     `json:"running"`
	// LastClient is when a client last used the standing proxy, if that was lately.
	LastClient time.Time `json:"last_client,omitzero"`

	LoggedIn     bool `json:"logged_in"`
	LoginExpired bool `json:"login_expired"`
	// Recipients are the other machines that Everest sends tool output to, apart from an agent's own model.
	Recipients []string `json:"output_goes_to,omitempty"`

	// LastFailure is the last day's newest result that could not be shortened.
	LastFailure  *outputs.Output `json:"last_failure"`
	StoreProblem string          `json:"store_problem,omitempty"`
	// CompressorProblem is why the built-in engine took the last result that the model-backed one was asked about.
	CompressorProblem string `json:"compressor_problem,omitempty"`
}

// Read takes the installer's findings, and why the tray's proxy is down if it is.
func Read(env *service.Env, wiring installer.Status, proxyFailure error, now time.Time) Status {
	s := Status{
		Switch: config.ReadSwitch(env.Layout, now), Installed: wiring.Wired(), Level: env.Config.Level, InTrial: trial.Read(env.Store).IsRunning(),
		Limits: limits.Read(env.Layout.State, now), Coverage: doctor.Coverage(env), Running: []store.Run{}, Problems: []Problem{},
		LoggedIn: account.LoggedIn(env), LoginExpired: account.LoginExpired(env), Recipients: recipients(env.Config),
	}
	_, err := os.Stat(wiring.Program)
	isProgramGone := s.Installed && wiring.Program != "" && err != nil
	s.Installed = s.Installed && !isProgramGone
	if err := s.readStore(env, now); err != nil {
		s.StoreProblem = err.Error()
	}
	s.readAgents(env, wiring)

	if env.ConfigError != nil { // this holds up the proxy and every agent, which makes no further problem
		s.report(BrokenSettings, "The settings file has an error", env.Layout.Display(env.ConfigError.Error()), "correct that line")
	} else {
		s.checkProxy(proxyFailure)
		s.checkCoverage(wiring)
	}
	if isProgramGone {
		s.report(ProgramGone, "Agents start without Everest", env.Layout.Display(wiring.Program)+" is gone", "run: everest install")
	}
	s.checkWork(env, now)
	return s
}

func (s *Status) readStore(env *service.Env, now time.Time) error {
	history := env.Store
	if !history.Exists() {
		return nil
	}
	today, err := savings.Today(history, env.Prices())
	if err != nil {
		return err
	}
	s.Today = today.Totals
	s.Running, err = history.Running()
	if err != nil {
		return err
	}
	recent, err := history.RunsSince(now.Add(-Lately))
	if err != nil {
		return err
	}
	for _, run := range recent {
		// A hook's run has no launcher either, but it ends with each call.
		if run.PID == 0 && run.Ended == nil {
			s.LastClient = run.Active
		}
	}
	failure, err := history.LastFailure(now.Add(-24 * time.Hour))
	if err != nil {
		return err
	}
	if failure != nil {
		s.LastFailure = &outputs.Describe(history, failure)[0]
	}
	s.CompressorProblem, err = env.CompressorProblem(now)
	return err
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

// InUse reports whether anything is set up to go through Everest. That can be so with
// no install: through "everest run", an editor, a hook or the standing proxy.
func (s Status) InUse() bool {
	isServed := func(a Agent) bool { return len(a.Projects) > 0 || a.needsNoShell() }
	return s.Installed || !s.LastClient.IsZero() || slices.ContainsFunc(s.Agents, isServed)
}

// IsAtWork reports whether some agent's or client's next output would be shortened.
func (s Status) IsAtWork() bool {
	return s.On && (!s.LastClient.IsZero() || slices.ContainsFunc(s.Agents, Agent.isReached))
}

// Headline gives Everest's name and its state.
func (s Status) Headline(now time.Time) string {
	state := s.state(now)
	var remarks []string
	switch {
	case len(s.Problems) > 0 && s.On:
		state = "needs attention"
	case len(s.Problems) > 0:
		remarks = append(remarks, "needs attention")
	}
	if s.On && len(s.Recipients) > 0 {
		remarks = append(remarks, "sends long outputs to "+strings.Join(s.Recipients, " and "))
	}
	if s.IsAtWork() && s.InTrial {
		remarks = append(remarks, "is running a trial")
	}
	return "Everest " + strings.Join(append([]string{state}, remarks...), ", and ")
}

func (s Status) state(now time.Time) string {
	switch {
	case s.PausedUntil != nil:
		return "is paused until " + limits.Clock(*s.PausedUntil, now)
	case !s.On:
		return "is off"
	case s.IsAtWork():
		return "is on"
	case !s.InUse():
		return "is not set up"
	case slices.ContainsFunc(s.Agents, func(a Agent) bool { return a.SwitchedOff }):
		return "is off for every agent"
	}
	return "has found no agent"
}

// TodayText gives the day's saving.
func (s Status) TodayText() string {
	if s.Today.IsEmpty() {
		return "no requests yet"
	}
	return s.Today.Headline()
}
