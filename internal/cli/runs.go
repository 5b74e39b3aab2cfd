package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/brief"
)

// projectWidth is that of a table's column of projects.
const projectWidth = 24

func (a *app) runsCommand() *cobra.Command {
	var all, asJSON bool
	var limit int
	command := &cobra.Command{
		Use:   "runs",
		Short: "List this project's latest runs",
		Args:  cobra.NoArgs,
		RunE: a.action(func(*cobra.Command, []string) error {
			if limit < 1 {
				return usagef("--limit must be 1 or more")
			}
			runs, err := a.readRuns(all, limit)
			switch {
			case err != nil:
				return fmt.Errorf("%w; run: everest doctor", err)
			case asJSON:
				return a.printJSON(runs)
			case len(runs) == 0:
				a.printf(noRunsYet)
			default:
				a.printRuns(runs)
			}
			return nil
		}),
	}
	command.Flags().BoolVar(&all, "all", false, "list those of every project")
	command.Flags().IntVar(&limit, "limit", 20, "list at most `N` runs")
	jsonFlag(command, &asJSON)
	return command
}

type listedRun struct {
	store.Run
	Totals savings.Summary `json:"totals"`
}

func (a *app) readRuns(all bool, limit int) ([]listedRun, error) {
	var pick store.Pick
	if !all {
		pick, _ = a.pickRuns("") // only an id can be wrong
	}
	runs, err := a.env.Store.LatestRuns(pick, limit)
	listed := []listedRun{}
	for _, run := range runs {
		report, err := savings.Latest(a.env.Store, a.env.Prices(), store.Pick{Run: run.ID})
		if err != nil {
			return nil, err
		}
		listed = append(listed, listedRun{run, report.Totals})
	}
	return listed, err
}

func (a *app) printRuns(runs []listedRun) {
	var folders []string
	for _, run := range runs {
		folders = append(folders, run.Project)
	}
	projects := brief.ProjectNames(folders, projectWidth)
	rows := [][]string{{"RUN", "STARTED", "AGENT", "PROJECT", "REQUESTS", "EVEREST"}}
	for _, run := range runs {
		rows = append(rows, []string{
			run.ID, shortTime(run.Started), run.Agent, projects[run.Project], brief.Number(run.Totals.Responses), run.Totals.Headline(),
		})
	}
	a.printTable("llllrl", rows)
}
