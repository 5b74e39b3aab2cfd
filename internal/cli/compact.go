package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/replay"
	"everestagi.com/everest/internal/request/prune"
	"everestagi.com/everest/internal/text/brief"
)

type compactedPair struct {
	CallID  string `json:"call_id"`
	Command string `json:"command"`
	Bytes   int    `json:"bytes"`
	prune.Choice
}

type compactReport struct {
	Pairs     []compactedPair `json:"pairs"`
	Reduction float64         `json:"reduction_ratio"`
	// Obstacle says why the plan should not be carried out.
	Obstacle string `json:"obstacle,omitempty"`
}

func (a *app) compactCommand() *cobra.Command {
	var asJSON bool
	var output string
	command := &cobra.Command{
		Use:   "compact PATH",
		Short: "Show what pruning would keep of a transcript or a request body",
		Args:  oneArgument,
		RunE: a.action(func(command *cobra.Command, args []string) error {
			return a.compact(command.Context(), args[0], output, asJSON)
		}),
	}
	command.Flags().StringVar(&output, "output", "", "write a pruned copy to `FILE`")
	jsonFlag(command, &asJSON)
	return command
}

// compact prints the plan for a file and, if an output is named, writes the pruned copy there.
func (a *app) compact(ctx context.Context, input, output string, asJSON bool) error {
	if isSameFile(input, output) {
		return usagef("--output must not be the input, which is never changed")
	}
	document, err := agents.Formats().Load(input)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", input, err)
	}
	if document.Skipped > 0 {
		a.say("%s skipped as incomplete or unknown", brief.Counted(document.Skipped, "line"))
	}
	compaction, err := replay.PlanCompaction(ctx, a.env, document)
	if err != nil {
		return fmt.Errorf("%w; nothing was pruned", err)
	}
	if err := a.printCompaction(compaction, asJSON); err != nil || output == "" {
		return err
	}
	if compaction.Obstacle != nil {
		return fmt.Errorf("%s was not written: %w", output, compaction.Obstacle)
	}
	pruned, err := compaction.PrunedCopy(a.env)
	if err != nil {
		return err
	}
	return safefile.Edit(output, pruned, safefile.PrivateFile)
}

func isSameFile(first, second string) bool {
	firstInfo, firstErr := os.Stat(first)
	secondInfo, secondErr := os.Stat(second)
	return firstErr == nil && secondErr == nil && os.SameFile(firstInfo, secondInfo)
}

func (a *app) printCompaction(c *replay.Compaction, asJSON bool) error {
	report := compactReport{Pairs: []compactedPair{}, Reduction: c.Plan.Reduction}
	if c.Obstacle != nil {
		report.Obstacle = c.Obstacle.Error()
	}
	rows := [][]string{{"OUTCOME", "CALL", "RESULT", "BYTES", "COMMAND", "REASON"}}
	counts := map[prune.Outcome]int{}
	for i, v := range c.Plan.Choices {
		p := c.History.Pairs[i]
		report.Pairs = append(report.Pairs, compactedPair{p.Call.ID, brief.OneLine(p.Command(), 200), len(p.Result), v})
		rows = append(rows, []string{
			string(v.Outcome), fmt.Sprintf("%.2f", v.Call), fmt.Sprintf("%.2f", v.Result), brief.Number(len(p.Result)),
			brief.OneLine(p.Command(), 40), v.Reason,
		})
		counts[v.Outcome]++
	}
	if asJSON {
		return a.printJSON(report)
	}
	a.printTable("lrrrll", rows)
	a.printf("\n%d kept, %d cut, %d dropped: %.0f%% of the history.\n",
		counts[prune.Keep], counts[prune.Replace], counts[prune.Drop], 100*c.Plan.Reduction)
	if c.Obstacle != nil {
		a.printf("It would not be pruned: %s.\n", report.Obstacle)
	}
	return nil
}
