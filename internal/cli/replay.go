package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/replay"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/text/brief"
)

func (a *app) replayCommand() *cobra.Command {
	var asJSON bool
	var agentName, since string
	choices := series(agents.WithTranscripts().Names(), "or")
	command := &cobra.Command{
		Use:   "replay [PATH...]",
		Short: "Work out what Everest would have saved on your past transcripts",
		Long: "Replay transcripts through the built-in engine, on a throwaway store. With no path it finds those\n" +
			"of " + series(agents.WithTranscripts().Titles(), "and") + ". It changes nothing and sends nothing.",
		RunE: a.action(func(command *cobra.Command, args []string) error {
			format, known := agents.Formats().Find(agentName)
			if agentName != "" && !known {
				return usagef("--agent takes %s, not %q", choices, agentName)
			}
			from, err := parseSince(since, time.Now())
			if err != nil {
				return err
			}
			options, err := replay.NewOptions(a.env, args...)
			if errors.Is(err, replay.ErrNoTranscripts) {
				return fmt.Errorf("%w; name a file or a folder", err)
			}
			if err != nil {
				return err
			}
			options.Agent = format.Agent
			options.Since = from
			report, err := a.replay(command.Context(), options)
			if err != nil {
				return err
			}
			if asJSON {
				return a.printJSON(report)
			}
			a.printReplay(report)
			return nil
		}),
	}
	command.Flags().StringVar(&agentName, "agent", "", "replay only this `AGENT`'s conversations: "+choices)
	command.Flags().StringVar(&since, "since", "", "count only the requests from `WHEN` on: "+sinceForms)
	jsonFlag(command, &asJSON)
	return command
}

func (a *app) replay(ctx context.Context, options replay.Options) (replay.Report, error) {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM) // so that the throwaway store is removed
	defer stop()
	options.Progress = a.progress(len(options.Files))
	report, err := replay.Run(ctx, options)
	a.endProgress(report.Unreadable)
	if err != nil || report.Conversations > 0 {
		return report, err
	}
	where := brief.Counted(len(options.Files), "file")
	if !options.Since.IsZero() {
		where += " since " + shortTime(options.Since)
	}
	return report, fmt.Errorf("found no conversation to replay in %s (%s skipped)", where, brief.Counted(report.SkippedLines, "line"))
}

func (a *app) endProgress(unreadable []string) {
	if isTerminal(a.stderr) {
		fmt.Fprint(a.stderr, "\r\x1b[K")
	}
	for _, problem := range unreadable {
		a.say("skipped %s", problem)
	}
}

// progress overwrites one line on a terminal, and elsewhere writes a line now and then.
func (a *app) progress(total int) func(files, conversations int) {
	said := 0
	return func(files, conversations int) {
		line := fmt.Sprintf("replayed %s, at file %d of %d", brief.Counted(conversations, "conversation"), files, total)
		if isTerminal(a.stderr) {
			fmt.Fprintf(a.stderr, "\r\x1b[Keverest: %s", line)
		} else if conversations >= said+25 || said == 0 && conversations > 0 {
			said = conversations
			a.say("%s", line)
		}
	}
}

func (a *app) printReplay(report replay.Report) {
	bill := "the bill"
	if report.Recorded == 0 {
		bill = "the input bill"
	}
	a.printf("%s\n\n", a.paint(bold, fmt.Sprintf("Everest would have saved %.1f%% of %s, over %s in %s",
		report.NetPercent, bill, brief.Counted(report.Requests, "request"), brief.Counted(report.Conversations, "conversation"))))
	levels := [][]string{savingHeadings("LEVEL")}
	for _, level := range report.Levels {
		levels = append(levels, savingRow(string(level.Level), level.Saving))
	}
	a.printTable("lrrrrr", levels)
	a.printReplayedProjects(report.Projects)

	kinds := [][]string{savingHeadings("KIND OF OUTPUT, AT STANDARD")}
	for _, kind := range report.Kinds {
		kinds = append(kinds, savingRow(kind.Name, kind.Saving))
	}
	a.printf("\n")
	a.printTable("lrrrrr", kinds)
	a.printScorers(report.Pruning.Comparison)
	a.printf("\n%s\n", strings.Join(replayNotes(report), "\n"))
}

func savingHeadings(subject string) []string {
	return []string{subject, "GROSS", "NET", "QUOTES KEPT", "BLOCKS KEPT", "NAMES KEPT"}
}

func savingRow(name string, s replay.Saving) []string {
	row := []string{name, fmt.Sprintf("%.1f%%", s.GrossPercent), fmt.Sprintf("%.1f%%", s.NetPercent)}
	for _, share := range []replay.Share{s.Kept.Quotes, s.Kept.Blocks, s.Kept.Names} {
		cell := "-"
		if share.Used > 0 {
			cell = fmt.Sprintf("%.1f%%", share.Percent)
		}
		row = append(row, cell)
	}
	return row
}

func (a *app) printReplayedProjects(projects []replay.Project) {
	rows := [][]string{{"PROJECT, NET", "REQUESTS", "LOSSLESS", "STANDARD", "MAX"}}
	for _, project := range projects {
		row := []string{brief.OneLine(a.env.Layout.Display(cmp.Or(project.Name, "(not known)")), 60), brief.Number(project.Requests)}
		for _, level := range project.Levels {
			row = append(row, fmt.Sprintf("%.1f%%", level.NetPercent))
		}
		rows = append(rows, row)
	}
	a.printf("\n")
	a.printTable("lrrrr", rows)
}

func (a *app) printScorers(c replay.Comparison) {
	if c.Conversations == 0 {
		return
	}
	a.printf("\nScorers, each pruning once where a history passes %s tokens (%s):\n",
		brief.Number(replay.LongConversation), brief.Counted(c.Conversations, "time"))
	rows := [][]string{{"SCORER", "REMOVED", fmt.Sprintf("LATER-USED EVIDENCE LOST, OF %s", brief.Number(c.Evidence))}}
	for _, s := range c.Scorers {
		rows = append(rows, []string{s.Name, fmt.Sprintf("%.1f%%", s.ReductionPercent), fmt.Sprintf("%.1f (%.1f%%)", s.Lost, s.LostPercent)})
	}
	a.printTable("lrr", rows)
}

func replayNotes(report replay.Report) (notes []string) {
	if report.BillUSD != nil {
		saved := report.Levels.Of(config.Standard).SavedUSD
		notes = append(notes, fmt.Sprintf("At list prices the bill was %s, and standard would have saved %s of it.",
			savings.Dollars(*report.BillUSD), savings.Dollars(*saved)))
	}
	if estimated := report.Requests - report.Recorded; estimated > 0 {
		notes = append(notes, fmt.Sprintf("No usage was recorded for %s; there, only the input is estimated.", brief.Counted(estimated, "request")))
	}
	notes = append(notes, fmt.Sprintf("Max adds %+.1f points in %s.", report.Pruning.NetPercent, brief.Counted(report.Pruning.Prunings, "pruning")))
	if report.LongCachePercent > 0 {
		notes = append(notes, fmt.Sprintf("Apart from this, Claude's one-hour cache would have saved %.1f%% of the bill.", report.LongCachePercent))
	}
	return append(notes,
		fmt.Sprintf("Net is less the extra requests for evidence that was out of sight: %s at standard.", brief.Number(report.Retrievals)),
		fmt.Sprintf("%s skipped as incomplete or unknown.", brief.Counted(report.SkippedLines, "line")),
		"A replay is not a live trial: it cannot show how the model would have acted.")
}
