package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/replay"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/text/brief"
)

func (a *app) replayCommand() *cobra.Command {
	var asJSON, onAPIKey bool
	var agentName, since, asModel string
	choices := brief.Series(agents.WithTranscripts().Names(), "or")
	command := &cobra.Command{
		Use:   "replay [PATH...]",
		Short: "Work out what Everest would have saved on your past transcripts",
		Long: "Replay transcripts through the built-in engine. With no path it finds those of\n" +
			brief.Series(agents.WithTranscripts().Titles(), "and") + ". It changes nothing and sends nothing.",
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
			options.OnAPIKey = onAPIKey
			options.AsModel = asModel
			if _, isPriced := options.Prices.Of(asModel); asModel != "" && !isPriced {
				return usagef("no price is known for the model %q; see [prices] in the settings", asModel)
			}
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
	command.Flags().BoolVar(&onAPIKey, "api-key", false, "take Claude Code to have had an API key, and so the five-minute cache")
	command.Flags().StringVar(&asModel, "model", "", "price every request as this `MODEL`'s")
	jsonFlag(command, &asJSON)
	return command
}

func (a *app) replay(ctx context.Context, options replay.Options) (replay.Report, error) {
	options.Progress = a.progress(len(options.Files))
	report, err := replay.Run(ctx, options)
	a.endProgress(report.Unreadable)
	if err != nil || report.Requests > 0 || report.AlreadyShortened > 0 {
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
	if report.Requests == 0 {
		a.printf("%s\n", leftOut(report))
		return
	}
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
	a.printLevers(report.Levels)
	a.printReplayedProjects(report.Projects)

	kinds := [][]string{savingHeadings("KIND OF OUTPUT, AT STANDARD")}
	for _, kind := range report.Kinds {
		kinds = append(kinds, savingRow(kind.Name, kind.Saving))
	}
	a.printf("\n")
	a.printTable("lrrrrr", kinds)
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

func (a *app) printLevers(levels replay.Levels) {
	rows := [][]string{{"LEVER", "LOSSLESS", "STANDARD", "MAX"}}
	for _, lever := range levels.Of(config.Max).Levers {
		row := []string{lever.Name}
		for _, level := range levels {
			cell := "-"
			if at := slices.IndexFunc(level.Levers, func(other *replay.Part) bool { return other.Name == lever.Name }); at >= 0 {
				cell = fmt.Sprintf("%.1f%%", level.Levers[at].NetPercent)
			}
			row = append(row, cell)
		}
		rows = append(rows, row)
	}
	a.printf("\n")
	a.printTable("lrrr", rows)
}

func leftOut(report replay.Report) string {
	return fmt.Sprintf("Left out: %s that already ran through Everest. For what was saved there, run: everest savings --all",
		brief.Counted(report.AlreadyShortened, "conversation"))
}

func replayNotes(report replay.Report) (notes []string) {
	standard, most := report.Levels.Of(config.Standard), report.Levels.Of(config.Max)
	if report.BillUSD != nil {
		notes = append(notes, fmt.Sprintf("At list prices the bill was %s. Today's agents would spend %s, and standard would save %s of that.",
			savings.Dollars(*report.BillUSD), savings.Dollars(*report.TodaysBillUSD), savings.Dollars(*standard.SavedUSD)))
		if report.Unpriced > 0 {
			notes = append(notes, fmt.Sprintf("Those dollars leave out %s with no price.", brief.Counted(report.Unpriced, "request")))
		}
	}
	if estimated := report.Requests - report.Recorded; estimated > 0 {
		notes = append(notes, fmt.Sprintf("No usage was recorded for %s; there, only the input is estimated.", brief.Counted(estimated, "request")))
	}
	notes = append(notes, fmt.Sprintf("Net is less the extra requests for evidence that was out of sight: %s at standard, and %s at max, in %s.",
		brief.Number(standard.Retrievals), brief.Number(most.Retrievals), brief.Counted(report.Pruning.Prunings, "pruning")))
	if standard.PossiblePercent >= 0.05 {
		const possible = "Possible, and in no total: %.1f%% more, if the model takes the hint on how to wait."
		notes = append(notes, fmt.Sprintf(possible, standard.PossiblePercent))
	}
	if report.Subagents > 0 {
		notes = append(notes, fmt.Sprintf("The figures include %s.", brief.Counted(report.Subagents, "sub-agent")))
	}
	if report.AlreadyShortened > 0 {
		notes = append(notes, leftOut(report))
	}
	if report.SkippedLines > 0 {
		notes = append(notes, fmt.Sprintf("%s skipped as incomplete or unknown.", brief.Counted(report.SkippedLines, "line")))
	}
	return append(notes, "A replay is not a live trial: it cannot show how the model would have acted.")
}
