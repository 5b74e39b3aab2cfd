package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/doctor"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/receipt"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/brief"
)

// scopeFlags say which part of the history a report covers.
type scopeFlags struct {
	all                        bool
	since, agent, project, run string
}

const sinceForms = "today, yesterday, 12h, 7d, 4w or 2026-12-01"

func (s *scopeFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&s.all, "all", false, "cover every run, not only this project's latest")
	flags.StringVar(&s.since, "since", "", "cover every run from `WHEN` on: "+sinceForms)
	flags.StringVar(&s.agent, "agent", "", "cover this `AGENT`'s runs: "+brief.Series(agentChoices(), "or"))
	flags.StringVar(&s.project, "project", "", "cover the runs in this `FOLDER` and below it")
	runFlag(command, &s.run)
	for _, other := range []string{"all", "since", "agent", "project"} {
		command.MarkFlagsMutuallyExclusive("run", other)
	}
	// These fail only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc("agent", cobra.FixedCompletions(agentChoices(), cobra.ShellCompDirectiveNoFileComp))
	_ = command.RegisterFlagCompletionFunc("since", cobra.FixedCompletions([]string{"today", "yesterday", "7d"}, cobra.ShellCompDirectiveNoFileComp))
	_ = command.MarkFlagDirname("project")
}

func agentChoices() []string { return append(agents.All().Names(), doctor.OtherAgent) }

func runFlag(command *cobra.Command, value *string) {
	command.Flags().StringVar(value, "run", "", `cover the run whose id starts with `+"`ID`"+`, as "everest runs" lists them`)
}

// isOneRun reports whether no flag asks for more than that.
func (s scopeFlags) isOneRun() bool { return s == scopeFlags{run: s.run} }

// pickRuns gives the run with an id, or else the runs of the project in the working folder.
func (a *app) pickRuns(id string) (pick store.Pick, err error) {
	if id != "" {
		pick.Run, err = receipt.FindRun(a.env.Store, id)
		return pick, err
	}
	pick.Folder, _ = os.Getwd() // a folder that has gone is no project's
	return pick, nil
}

func (s scopeFlags) parse(home string) (since time.Time, filter store.Filter, err error) {
	since, err = parseSince(s.since, time.Now())
	if err != nil {
		return since, filter, err
	}
	filter.Agent = strings.ToLower(s.agent)
	if format, known := agents.Formats().Find(filter.Agent); known {
		filter.Agent = format.Agent
	}
	if filter.Agent != "" && !slices.Contains(agentChoices(), filter.Agent) {
		return since, filter, usagef("--agent takes %s, not %q", brief.Series(agentChoices(), "or"), s.agent)
	}
	if s.project == "" {
		return since, filter, nil
	}
	// A shell leaves the "~" in "--project=~/src" alone.
	filter.Project, err = filepath.Abs(config.ExpandHome(s.project, home))
	return since, filter, err
}

// describeScope gives words that can follow "All runs" or "No requests", such as " of codex since Dec 1 00:00".
func (a *app) describeScope(since *time.Time, filter store.Filter) (words string) {
	if filter.Agent != "" {
		words += " of " + filter.Agent
	}
	if filter.Project != "" {
		words += " in " + a.env.Layout.Display(filter.Project)
	}
	if since != nil {
		words += " since " + shortTime(*since)
	}
	return words
}

func (a *app) describeRun(run store.Run) string {
	words := "Run " + run.ID + ": " + run.Agent + ", " + shortTime(run.Started)
	if run.Project != "" {
		words += ", in " + a.env.Layout.Display(run.Project)
	}
	return words
}

var daysOrWeeks = regexp.MustCompile(`^(\d{1,4})([dw])$`)

// parseSpan reads "90m" or "1h30m", and also "7d" and "4w".
func parseSpan(text string) (span time.Duration, ok bool) {
	if match := daysOrWeeks.FindStringSubmatch(text); match != nil {
		days, _ := strconv.Atoi(match[1])
		if match[2] == "w" {
			days *= 7
		}
		return time.Duration(days) * 24 * time.Hour, days > 0
	}
	span, err := time.ParseDuration(text)
	return span, err == nil && span > 0
}

func parseSince(text string, now time.Time) (time.Time, error) {
	year, month, day := now.Date()
	switch strings.ToLower(text) {
	case "":
		return time.Time{}, nil
	case "today", "0d":
		return time.Date(year, month, day, 0, 0, 0, 0, now.Location()), nil
	case "yesterday":
		return time.Date(year, month, day-1, 0, 0, 0, 0, now.Location()), nil
	}
	if span, ok := parseSpan(text); ok {
		return now.Add(-span), nil
	}
	if date, err := time.ParseInLocation(time.DateOnly, text, now.Location()); err == nil {
		return date, nil
	}
	return time.Time{}, usagef("--since takes a span or a date, such as %s, not %q", sinceForms, text)
}
