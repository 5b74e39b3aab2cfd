package cli

import (
	"errors"
	"fmt"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/replay"
	"everestagi.com/everest/internal/request/prune"
	"everestagi.com/everest/internal/state/savings"
)

func (a *app) replayCommand() *cobra.Command {
	var asJSON bool
	var agent string
	command := &cobra.Command{
		Use:   "replay [PATH...]",
		Short: "Work out what Everest would have saved on your past transcripts",
		Long:  "Replay transcripts through the built-in engine, on a throwaway store. With no path it finds those\nof Codex and Claude Code. It changes nothing and sends nothing.",
		RunE: a.action(func(command *cobra.Command, args []string) error {
			if agent == "claude" {
				agent = transcript.ClaudeCode
			} else if agent != "" && agent != transcript.Codex && agent != transcript.ClaudeCode {
				return usagef("--agent takes codex or claude-code, not %q", agent)
			}
			files, err := a.findTranscripts(args)
			if err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(command.Context(), syscall.SIGINT, syscall.SIGTERM) // so that the store is removed
			defer stop()
			report, err := replay.Run(ctx, replay.Options{Files: files, Agent: agent, Pruning: a.env.Pruning(prune.Local{}), Progress: a.progress(len(files))})
			if isTerminal(a.stderr) {
				fmt.Fprint(a.stderr, "\r\x1b[K")
			}
			for _, problem := range report.Unreadable {
				a.say("skipped %s", problem)
			}
			switch {
			case err != nil:
				return err
			case report.Conversations == 0:
				return fmt.Errorf("found no conversation to replay in %s (%s skipped)", savings.Counted(len(files), "file"), savings.Counted(report.SkippedLines, "line"))
			case asJSON:
				return a.printJSON(report)
			}
			a.printReplay(report)
			return nil
		}),
	}
	command.Flags().StringVar(&agent, "agent", "", "replay only this `AGENT`'s conversations: codex or claude-code")
	jsonFlag(command, &asJSON)
	return command
}

func (a *app) findTranscripts(paths []string) (files []string, err error) {
	roots := paths
	if len(paths) == 0 {
		roots = transcript.Folders(a.env.Layout.Home)
	}
	for _, root := range roots {
		found, err := transcript.Find(root)
		if files = append(files, found...); err != nil && len(paths) > 0 {
			return nil, err
		}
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
		line := fmt.Sprintf("replayed %s, at file %d of %d", savings.Counted(conversations, "conversation"), files, total)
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
		report.NetPercent, savings.Counted(report.Requests, "request"), savings.Counted(report.Conversations, "conversation"))))
	rows := [][]string{{"KIND OF OUTPUT", "GROSS", "NET", "QUOTES KEPT", "BLOCKS KEPT", "NAMES KEPT"}}
	add := func(name string, s replay.Saving) {
		row := []string{name, fmt.Sprintf("%.1f%%", s.GrossPercent), fmt.Sprintf("%.1f%%", s.NetPercent)}
		for _, share := range []replay.Share{s.Kept.Quotes, s.Kept.Blocks, s.Kept.Names} {
			if row = append(row, "-"); share.Used > 0 {
				row[len(row)-1] = fmt.Sprintf("%.1f%%", share.Percent)
			}
		}
		rows = append(rows, row)
	}
	for _, kind := range report.Kinds {
		add(kind.Name, kind.Saving)
	}
	add("all", report.Saving)
	add("all, with pruning on", report.Pruning.On)
	a.printTable("lrrrrr", rows)
	a.printf("\npruning: %+.1f points in %s, net of the cache that it rewrote\n", report.Pruning.NetPercent, savings.Counted(report.Pruning.Prunings, "step"))

	if c := report.Pruning.Comparison; c.Conversations > 0 {
		a.printf("\nScorers, each pruning once where a history passes %s tokens (%s):\n", savings.Count(replay.LongConversation), savings.Counted(c.Conversations, "time"))
		rows = [][]string{{"SCORER", "REMOVED", fmt.Sprintf("LATER-USED EVIDENCE LOST, OF %s", savings.Count(c.Evidence))}}
		for _, s := range c.Scorers {
			rows = append(rows, []string{s.Name, fmt.Sprintf("%.1f%%", s.ReductionPercent), fmt.Sprintf("%.1f (%.1f%%)", s.Lost, s.LostPercent)})
		}
		a.printTable("lrr", rows)
	}
	a.printf("\nNet is less %s for evidence that was out of sight. %s skipped as cut or unknown.\nA replay is not a live trial: it cannot show how the model would have acted.\n",
		savings.Counted(report.Retrievals, "extra request"), savings.Counted(report.SkippedLines, "line"))
}
