package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"everestagi.com/everest/installer"
	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/agent/lasting"
	"everestagi.com/everest/internal/doctor"
	"everestagi.com/everest/internal/host/version"
	"everestagi.com/everest/internal/state/limits"
	"everestagi.com/everest/internal/status"
)

// A statusReport adds what takes too long for the tray to keep finding out.
type statusReport struct {
	status.Status
	Headline string          `json:"headline"`
	Tunings  []agent.Tuning  `json:"passed_settings"`
	Proxies  []lasting.Proxy `json:"proxies"`
	Version  string          `json:"version"`
	Engine   string          `json:"engine"`
}

func (a *app) statusCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "status",
		Short: "Say whether Everest is on, what it covers, and how much of your plan's limits is used",
		Args:  cobra.NoArgs,
		RunE: a.quietAction(func(*cobra.Command, []string) error {
			a.sayConfigWarnings()
			in, err := installer.New()
			if err != nil {
				return err
			}
			now := time.Now()
			s := statusReport{
				Tunings: agents.Tunings(a.env), Proxies: lasting.Running(a.env.Layout), Version: version.Number, Engine: a.env.EngineName(),
			}
			s.Status = status.Read(a.env, in.Status(), doctor.StandingFailure(a.env, s.Proxies), now)
			s.Headline = s.Status.Headline(now)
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

// printField prints nothing for a field with no lines.
func (a *app) printField(name string, lines ...string) {
	for _, line := range lines {
		a.printf("  %-8s %s\n", name, line)
		name = ""
	}
}

// describeLimits gives a line for each window. Other devices may have used more since it was seen.
func (a *app) describeLimits(windows []limits.Window) (lines []string) {
	for _, window := range windows {
		line := window.Tell(time.Now())
		if window.UsedPercent >= limits.NearlyUsedPercent {
			line = a.paint(yellow, line)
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
		if place.FollowsFrom(a.env.ConfigError) {
			place.Detail = "it runs without Everest until the settings file is corrected"
		}
		missed = append(missed, a.paint(yellow, place.Title)+": "+strings.TrimSuffix(place.Detail+"; "+place.Remedy, "; "))
	}
	if len(places) == 0 {
		covered = []string{"nothing: no agent was found"}
	}
	a.printField("covers", covered...)
	a.printField("misses", missed...)
}

func (a *app) printHeadline(s statusReport) {
	colour, step := yellow, ""
	switch {
	case s.PausedUntil != nil:
		step = " (to end the pause: everest on)"
	case !s.On:
		step = " (to switch on: everest on)"
	case s.IsAtWork() && len(s.Problems) == 0:
		colour = green
	}
	a.printf("%s%s\n", a.paint(colour, s.Headline), step)
	for _, problem := range s.Problems {
		a.printField("problem", a.paint(red, problem.Title)+": "+problem.Detail, problem.Remedy)
	}
}

func (a *app) printStatus(s statusReport) {
	shell := "wired"
	if !s.Installed {
		shell = "not wired (to wire it: everest install)"
	}
	today := s.TodayText()
	if len(s.Today.Figures()) > 0 {
		today += ", an estimate"
	}
	var standings []string
	for _, each := range s.PresentAgents() {
		standings = append(standings, each.Title+": "+s.StandingOf(each))
	}
	var running []string
	for _, run := range s.Running {
		running = append(running, fmt.Sprintf("%s in %s since %s", run.Agent, a.env.Layout.Display(run.Project), shortTime(run.Started)))
	}
	if len(running) == 0 {
		running = []string{"no agent"}
	}
	a.printHeadline(s)
	a.printField("limits", a.describeLimits(s.Limits)...)
	a.printField("today", today)
	if !s.Has(status.BrokenSettings) {
		a.printField("level", string(s.Level))
		a.printField("engine", s.Engine)
	}
	a.printField("shell", shell)
	a.printField("agents", standings...)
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
}
