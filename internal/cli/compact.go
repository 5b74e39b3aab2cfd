package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/request/prune"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/savings"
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
		Args:  cobra.ExactArgs(1),
		RunE: a.action(func(command *cobra.Command, args []string) error {
			input, _ := os.Stat(args[0])
			if existing, err := os.Stat(output); err == nil && input != nil && os.SameFile(input, existing) {
				return usagef("--output must not be the input, which is never changed")
			}
			document, err := transcript.Load(args[0])
			if err != nil {
				return fmt.Errorf("cannot read %s: %w", args[0], err)
			} else if document.Skipped > 0 {
				a.say("%s skipped as cut or unknown", savings.Counted(document.Skipped, "line"))
			}
			plan, err := a.env.PlanCompaction(command.Context(), document)
			if err != nil && !errors.Is(err, prune.ErrTooSmall) {
				return fmt.Errorf("%w; nothing was pruned", err)
			} else if err == nil && document.BoundThinking {
				err = errors.New("its thinking is bound to its history, and pruning would void it")
			}
			if failed := a.printCompaction(plan, err, asJSON); failed != nil || output == "" {
				return failed
			} else if err != nil {
				return fmt.Errorf("%s was not written: %w", output, err)
			}
			pruned, err := a.env.PrunedCopy(plan)
			if err != nil {
				return err
			}
			return safefile.Edit(output, pruned, safefile.PrivateFile)
		}),
	}
	command.Flags().StringVar(&output, "output", "", "write a pruned copy to `FILE`")
	jsonFlag(command, &asJSON)
	return command
}

func (a *app) printCompaction(c *service.Compaction, obstacle error, asJSON bool) error {
	report := compactReport{Pairs: []compactedPair{}, Reduction: c.Plan.Reduction}
	if obstacle != nil {
		report.Obstacle = obstacle.Error()
	}
	rows, counts := [][]string{{"OUTCOME", "CALL", "RESULT", "BYTES", "COMMAND", "REASON"}}, map[prune.Outcome]int{}
	for i, v := range c.Plan.Choices {
		p := c.History.Pairs[i]
		report.Pairs = append(report.Pairs, compactedPair{p.Call.ID, brief.OneLine(p.Command(), 200), len(p.Result), v})
		rows = append(rows, []string{string(v.Outcome), fmt.Sprintf("%.2f", v.Call), fmt.Sprintf("%.2f", v.Result), savings.Count(len(p.Result)), brief.OneLine(p.Command(), 40), v.Reason})
		counts[v.Outcome]++
	}
	if asJSON {
		return a.printJSON(report)
	}
	a.printTable("lrrrll", rows)
	a.printf("\n%d kept, %d cut, %d dropped: %.0f%% of the history.\n", counts[prune.Keep], counts[prune.Replace], counts[prune.Drop], 100*c.Plan.Reduction)
	if obstacle != nil {
		a.printf("It would not be pruned: %s.\n", report.Obstacle)
	}
	return nil
}
