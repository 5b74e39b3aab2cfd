package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"everestagi.com/everest/installer"
	"everestagi.com/everest/internal/account"
	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/agent/lasting"
	"everestagi.com/everest/internal/doctor"
	"everestagi.com/everest/internal/host/version"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/limits"
	"everestagi.com/everest/internal/state/outputs"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
)

type status struct {
	config.Switch
	Level        config.Level    `json:"level"`
	Limits       []limits.Window `json:"limits"`
	Coverage     []doctor.Place  `json:"coverage"`
	Tunings      []agent.Tuning  `json:"passed_settings"`
	Proxies      []lasting.Proxy `json:"proxies"`
	Version      string          `json:"version"`
	Engine       string          `json:"engine"`
	ShellWired   bool            `json:"shell_wired"`
	Running      []store.Run     `json:"running"`
	Today        savings.Summary `json:"today"`
	LastFailure  *outputs.Output `json:"last_failure"`
	StoreProblem string          `json:"store_problem,omitempty"`
	LoginExpired bool            `json:"login_expired"`
	// CompressorProblem is why the built-in engine lately took a result in place of the model-backed one.
	CompressorProblem string `json:"compressor_problem,omitempty"`
}

func (a *app) statusCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "status",
		Short: "Say whether Everest is on, what it covers, and how much of your plan's limits is used",
		Args:  cobra.NoArgs,
		RunE: a.action(func(*cobra.Command, []string) error {
			s := status{
				Switch: config.ReadSwitch(a.env.Layout, time.Now()), Level: a.env.Config.Level, Version: version.Number, Engine: a.env.EngineName(),
				Limits: a.env.Limits(), Coverage: doctor.Coverage(a.env), Proxies: lasting.Running(a.env.Layout), Running: []store.Run{},
			}
			s.Tunings = agents.Tunings(a.env)
			s.LoginExpired = account.LoginExpired(a.env)
			if in, err := installer.New(); err == nil {
				s.ShellWired = in.Status().Wired()
			}
			if err := a.readActivity(&s); err != nil {
				s.StoreProblem = err.Error()
			}
			if asJSON {
				return a.printJSON(s)
			}
			a.printStatus(s)
			return nil
		}),
	}
	jsonFlag(command, &asJSON)
	return command
}

func jsonFlag(command *cobra.Command, value *bool) {
	command.Flags().BoolVar(value, "json", false, "print JSON")
}

func (a *app) readActivity(s *status) error {
	if !a.env.Store.Exists() {
		return nil
	}
	today, err := savings.Today(a.env.Store, a.env.Prices())
	if err != nil {
		return err
	}
	s.Today = today.Totals
	failure, err := a.env.Store.LastFailure(time.Now().Add(-24 * time.Hour))
	if err != nil {
		return err
	}
	if failure != nil {
		s.LastFailure = &outputs.Describe(a.env.Store, failure)[0]
	}
	fallback, err := a.env.Store.LastCompressorFailure(time.Now().Add(-24 * time.Hour))
	if err != nil {
		return err
	}
	if fallback != nil {
		s.CompressorProblem = fmt.Sprintf("the built-in engine took a result at %s, since %s",
			shortTime(fallback.Created), fallback.CompressorFailure)
	}
	s.Running, err = a.env.Store.Running()
	return err
}

func (a *app) describeSwitch(state config.Switch) string {
	switch {
	case state.On:
		return a.paint(green, "on")
	case state.PausedUntil != nil:
		return a.paint(yellow, "paused until "+limits.Clock(*state.PausedUntil, time.Now())) + " (to end the pause: everest on)"
	}
	return a.paint(yellow, "off") + " (to switch on: everest on)"
}

// printField prints nothing for a field with no lines.
func (a *app) printField(name string, lines ...string) {
	for _, line := range lines {
		a.printf("  %-8s %s\n", name, line)
		name = ""
	}
}

// describeLimits gives a line for each window. Other devices may have used more since it was seen.
func (a *app) describeLimits(windows []limits.Window) (lines []string) {
	const stale = 15 * time.Minute
	now := time.Now()
	for _, window := range windows {
		line := window.Owner() + " " + window.Describe(now)
		if window.UsedPercent >= limits.NearlyUsedPercent {
			line = a.paint(yellow, line)
		}
		if now.Sub(window.SeenAt) > stale {
			line += " (as of " + shortTime(window.SeenAt) + ")"
		}
		lines = append(lines, line)
	}
	return lines
}

func (a *app) printCoverage(places []doctor.Place) {
	var covered, missed []string
	for _, place := range places {
		if place.Covered && place.Remedy == "" {
			covered = append(covered, place.Title)
			continue
		}
		missed = append(missed, a.paint(yellow, place.Title)+": "+strings.TrimSuffix(place.Detail+"; "+place.Remedy, "; "))
	}
	if len(places) == 0 {
		covered = []string{"nothing: no agent was found"}
	}
	a.printField("covers", covered...)
	a.printField("misses", missed...)
}

func (a *app) printStatus(s status) {
	shell := "wired"
	if !s.ShellWired {
		shell = "not wired (to wire it: everest install)"
	}
	today := "no requests yet"
	if !s.Today.IsEmpty() {
		today = s.Today.Headline() + ", an estimate"
	}
	var running []string
	for _, run := range s.Running {
		running = append(running, fmt.Sprintf("%s in %s since %s", run.Agent, a.env.Layout.Display(run.Project), shortTime(run.Started)))
	}
	if len(running) == 0 {
		running = []string{"no agent"}
	}
	a.printf("Everest is %s\n", a.describeSwitch(s.Switch))
	a.printField("limits", a.describeLimits(s.Limits)...)
	a.printField("today", today)
	a.printField("level", string(s.Level))
	a.printField("engine", s.Engine)
	a.printField("shell", shell)
	a.printCoverage(s.Coverage)
	var tunings []string
	for _, each := range s.Tunings {
		tunings = append(tunings, fmt.Sprintf("%s=%s to %s", each.Setting, each.Value, each.Agent),
			a.paint(faint, fmt.Sprintf("  %s; to stop: everest config set %s false", each.Reason, each.Switch)))
	}
	a.printField("passes", tunings...)
	var proxies []string
	for _, proxy := range s.Proxies {
		proxies = append(proxies, proxy.Describe())
	}
	a.printField("proxies", proxies...)
	a.printField("running", running...)
	if f := s.LastFailure; f != nil {
		a.printf("  problem  %s could not be shortened at %s: %s\n", f.ID, shortTime(f.Time), f.Reason)
	}
	if s.LoginExpired {
		a.printf("  problem  %s; run: everest login\n", account.ExpiredNotice)
	} else if s.CompressorProblem != "" {
		a.printf("  problem  %s\n", s.CompressorProblem)
	}
	if s.StoreProblem != "" {
		a.printf("  problem  %s; run: everest doctor\n", s.StoreProblem)
	}
}
