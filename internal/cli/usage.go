package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"everestagi.com/everest/internal/replay"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/usage"
	"everestagi.com/everest/internal/text/brief"
)

func (a *app) usageCommand() *cobra.Command {
	var scope scopeFlags
	var fromTranscripts, asJSON bool
	command := &cobra.Command{
		Use:   "usage [PATH...]",
		Short: "Say where the tokens went, and what you could do about it",
		Long: "Say where the tokens of this project's latest run, or of a span of time, went. With a PATH or --transcripts it reads\n" +
			"the agents' own transcripts instead, as it also does if Everest has relayed no such request. It sends nothing.",
		RunE: a.action(func(command *cobra.Command, paths []string) error {
			var report usage.Report
			var err error
			readsTranscripts := fromTranscripts || len(paths) > 0
			if readsTranscripts && scope.run != "" {
				return usagef("--run names a run in Everest's history, so it cannot go with transcripts")
			}
			if readsTranscripts {
				report, err = a.usageOfTranscripts(command.Context(), scope, paths)
			} else {
				report, err = a.usageSoFar(command.Context(), scope)
			}
			switch {
			case err != nil:
				return err
			case asJSON:
				return a.printJSON(report)
			case report.Total.Count == 0:
				a.printf("No requests%s. Work with an agent for a while, then look here again.\n", a.describeScope(report.Since, report.Filter))
			default:
				a.printUsage(report)
			}
			return nil
		}),
	}
	scope.register(command)
	command.Flags().BoolVar(&fromTranscripts, "transcripts", false, "read your agents' transcripts, not Everest's history")
	jsonFlag(command, &asJSON)
	return command
}

// usageSoFar turns to the transcripts if the history has no request to show: before the install, and for an agent with hooks alone.
func (a *app) usageSoFar(ctx context.Context, scope scopeFlags) (usage.Report, error) {
	since, filter, err := scope.parse(a.env.Layout.Home)
	if err != nil {
		return usage.Report{}, err
	}
	var report usage.Report
	pick, err := a.pickRuns(scope.run)
	if err != nil {
		return report, err
	}
	if scope.isOneRun() {
		report, err = usage.Latest(a.env.Store, a.env.Prices(), pick)
	} else {
		report, err = usage.Since(a.env.Store, a.env.Prices(), since, filter)
	}
	if err != nil {
		return report, fmt.Errorf("%w; run: everest doctor", err)
	}
	if report.Total.Count > 0 || scope.run != "" {
		return report, nil
	}
	if !scope.all && scope.since == "" {
		scope.since = "30d"
	}
	past, err := a.usageOfTranscripts(ctx, scope, nil)
	if errors.Is(err, replay.ErrNoTranscripts) {
		return report, nil
	}
	return past, err
}

func (a *app) usageOfTranscripts(ctx context.Context, scope scopeFlags, paths []string) (usage.Report, error) {
	since, filter, err := scope.parse(a.env.Layout.Home)
	if err != nil {
		return usage.Report{}, err
	}
	options, err := replay.NewOptions(a.env, paths...)
	if err != nil {
		return usage.Report{}, err
	}
	options.Since = since
	options.Filter = filter
	if isTerminal(a.stderr) {
		options.Progress = func(files, _ int) {
			fmt.Fprintf(a.stderr, "\r\x1b[Keverest: reading file %d of %d", files, len(options.Files))
		}
	}
	report, skipped, err := replay.Usage(ctx, options)
	a.endProgress(skipped.Files)
	if err != nil {
		return report, err
	}
	if skipped.Lines > 0 {
		a.say("skipped %s as incomplete or unknown", brief.Counted(skipped.Lines, "line"))
	}
	if len(paths) > 0 && report.Total.Count == 0 {
		return report, fmt.Errorf("found no request%s in %s", a.describeScope(report.Since, filter), brief.Counted(len(options.Files), "file"))
	}
	return report, nil
}

func (a *app) printUsage(report usage.Report) {
	title := "All runs" + a.describeScope(report.Since, report.Filter)
	if report.FromTranscripts {
		title = "Transcripts" + a.describeScope(report.Since, report.Filter)
	} else if report.Run != nil {
		title = a.describeRun(*report.Run)
	}
	a.printf("%s\n%s\n\n", a.paint(bold, title), report.Extent())

	parts := [][]string{{"WHERE THEY WENT", "SHARE", "TOKENS", "DOLLARS"}}
	for _, part := range report.Parts {
		parts = append(parts, usageRow(part.Title, part))
		if part.Name != string(usage.Tools) {
			continue
		}
		const shown = 5
		for _, server := range report.Servers[:min(len(report.Servers), shown)] {
			parts = append(parts, usageRow(fmt.Sprintf("  of the MCP server %s (%s)", server.Name, brief.Counted(server.Count, "call")), server))
		}
	}
	a.printUsageTable(parts, report)
	a.printDearest("DEAREST COMMANDS", report.Commands, report)
	a.printDearest("DEAREST FILES", report.Files, report)
	if len(report.Advice) > 0 {
		a.printf("\n%s\n", a.paint(bold, "What you could do"))
	}
	for n, advice := range report.Advice {
		a.printf("  %d. %s\n", n+1, advice.Text)
	}
	a.printf("\n%s\n", a.paint(faint, "An estimate. Shares are of the cost, in which a result counts on every request that carries it."))
	if report.Guessed > 0 {
		a.printf("%s\n", a.paint(faint, "No usage was recorded for "+brief.Counted(report.Guessed, "request")+
			". There, the size of the instructions is a guess, and the model's output is left out."))
	}
}

func (a *app) printDearest(title string, items []usage.Item, report usage.Report) {
	const shown, width = 5, 60
	if len(items) == 0 {
		return
	}
	rows := [][]string{{title, "SHARE", "TOKENS", "DOLLARS"}}
	for _, item := range items[:min(len(items), shown)] {
		name := []rune(a.env.Layout.Display(item.Name))
		if len(name) > width { // the end of a path tells most
			name = append([]rune("…"), name[len(name)-width+1:]...)
		}
		text := string(name)
		if report.Run == nil && item.Project != "" && !filepath.IsAbs(item.Name) {
			text += " in " + filepath.Base(item.Project)
		}
		rows = append(rows, usageRow(fmt.Sprintf("%s (%s)", text, brief.Counted(item.Count, "time")), item))
	}
	a.printf("\n")
	a.printUsageTable(rows, report)
}

func usageRow(name string, item usage.Item) []string {
	row := []string{name, fmt.Sprintf("%.1f%%", item.Percent), brief.Number(item.TokenCount())}
	if item.CostUSD != nil {
		row = append(row, savings.Dollars(*item.CostUSD))
	}
	return row
}

func (a *app) printUsageTable(rows [][]string, report usage.Report) {
	if report.Total.CostUSD == nil {
		rows[0] = rows[0][:len(rows[0])-1]
	}
	a.printTable("lrrr", rows)
}
