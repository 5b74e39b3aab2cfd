package cli

import (
	"context"
	"errors"
	"fmt"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/replay"
	"everestagi.com/everest/internal/request/prune"
	"everestagi.com/everest/internal/text/brief"
)

func (a *app) replayCommand() *cobra.Command {
	var asJSON bool
	var agentName string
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
			report, err := a.replay(command.Context(), args, format.Agent)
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
	jsonFlag(command, &asJSON)
	return command
}

func (a *app) replay(ctx context.Context, paths []string, onlyAgent string) (replay.Report, error) {
	files, err := a.findTranscripts(paths)
	if err != nil {
		return replay.Report{}, err
	}
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM) // so that the throwaway store is removed
	defer stop()
	report, err := replay.Run(ctx, replay.Options{
		Files: files, Agent: onlyAgent, Pruning: a.env.Pruning(prune.Local{}), Progress: a.progress(len(files)),
	})
	if isTerminal(a.stderr) {
		fmt.Fprint(a.stderr, "\r\x1b[K")
	}
	for _, problem := range report.Unreadable {
		a.say("skipped %s", problem)
	}
	if err == nil && report.Conversations == 0 {
		return report, fmt.Errorf("found no conversation to replay in %s (%s skipped)",
			brief.Counted(len(files), "file"), brief.Counted(report.SkippedLines, "line"))
	}
	return report, err
}

func (a *app) findTranscripts(paths []string) (files []string, err error) {
	roots := paths
	if len(paths) == 0 {
		roots = agents.Formats().Folders(a.env.Layout.Home)
	}
	for _, root := range roots {
		found, err := transcript.Files(root)
		// The folder of an agent that the user does not have is no error.
		if err != nil && len(paths) > 0 {
			return nil, err
		}
		files = append(files, found...)
	}
	if len(files) == 0 {
		return nil, errors.New("found no transcripts in " + strings.Join(roots, ", ") + "; name a file or a folder")
	}
	return files, nil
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
	a.printf("%s\n\n", a.paint(bold, fmt.Sprintf("Everest would have saved %.1f%% of the input bill, over %s in %s",
		report.NetPercent, brief.Counted(report.Requests, "request"), brief.Counted(report.Conversations, "conversation"))))
	rows := [][]string{{"KIND OF OUTPUT", "GROSS", "NET", "QUOTES KEPT", "BLOCKS KEPT", "NAMES KEPT"}}
	add := func(name string, s replay.Saving) {
		row := []string{name, fmt.Sprintf("%.1f%%", s.GrossPercent), fmt.Sprintf("%.1f%%", s.NetPercent)}
		for _, share := range []replay.Share{s.Kept.Quotes, s.Kept.Blocks, s.Kept.Names} {
			cell := "-"
			if share.Used > 0 {
				cell = fmt.Sprintf("%.1f%%", share.Percent)
			}
			row = append(row, cell)
		}
		rows = append(rows, row)
	}
	for _, kind := range report.Kinds {
		add(kind.Name, kind.Saving)
	}
	add("all", report.Saving)
	add("all, with pruning on", report.Pruning.On)
	a.printTable("lrrrrr", rows)
	a.printf("\npruning: %+.1f points in %s, net of the cache that it rewrote\n",
		report.Pruning.NetPercent, brief.Counted(report.Pruning.Prunings, "pruning"))

	if c := report.Pruning.Comparison; c.Conversations > 0 {
		a.printf("\nScorers, each pruning once where a history passes %s tokens (%s):\n",
			brief.Number(replay.LongConversation), brief.Counted(c.Conversations, "time"))
		rows = [][]string{{"SCORER", "REMOVED", fmt.Sprintf("LATER-USED EVIDENCE LOST, OF %s", brief.Number(c.Evidence))}}
		for _, s := range c.Scorers {
			rows = append(rows, []string{s.Name, fmt.Sprintf("%.1f%%", s.ReductionPercent), fmt.Sprintf("%.1f (%.1f%%)", s.Lost, s.LostPercent)})
		}
		a.printTable("lrr", rows)
	}
	a.printf("\nNet is less %s for evidence that was out of sight. %s skipped as incomplete or unknown.\n"+
		"A replay is not a live trial: it cannot show how the model would have acted.\n",
		brief.Counted(report.Retrievals, "extra request"), brief.Counted(report.SkippedLines, "line"))
}
