package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"everestagi.com/everest/internal/state/outputs"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/brief"
)

func (a *app) showCommand() *cobra.Command {
	var all, asJSON bool
	var limit int
	var run string
	command := &cobra.Command{
		Use:               "show [ID|last]",
		Short:             "List this project's recent outputs and what was done with each, or show one before and after",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeOutput,
		RunE: a.action(func(_ *cobra.Command, args []string) error {
			pick, err := a.pickRuns(run)
			if err != nil {
				return err
			}
			if all {
				pick = store.Pick{}
			}
			if len(args) == 1 {
				return a.showOne(pick, args[0], asJSON)
			}
			if limit < 1 {
				return usagef("--limit must be 1 or more")
			}
			return a.showRecent(pick, limit, asJSON)
		}),
	}
	command.Flags().IntVar(&limit, "limit", 20, "list at most `N` outputs")
	command.Flags().BoolVar(&all, "all", false, "cover every project")
	runFlag(command, &run)
	command.MarkFlagsMutuallyExclusive("run", "all")
	jsonFlag(command, &asJSON)
	return command
}

func (a *app) completeOutput(command *cobra.Command, args []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	list := a.quietAction(func(*cobra.Command, []string) error {
		recent, err := outputs.Recent(a.env.Store, store.Pick{}, 20)
		names = append(names, outputs.Last)
		for _, output := range recent {
			names = append(names, cobra.CompletionWithDesc(output.ID, brief.OneLine(output.Command, 60)))
		}
		return err
	})
	if len(args) == 0 {
		_ = list(command, args) // a shell has nowhere to show an error
	}
	return names, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

func (a *app) showRecent(pick store.Pick, limit int, asJSON bool) error {
	recent, err := outputs.Recent(a.env.Store, pick, limit)
	if err != nil {
		return fmt.Errorf("%w; run: everest doctor", err)
	}
	if asJSON {
		return a.printJSON(recent)
	}
	if len(recent) == 0 {
		a.printf("No outputs yet. Work with an agent for a while, then look here again.\n")
		return nil
	}
	rows := [][]string{{"ID", "WHEN", "AGENT", "PROJECT", "BYTES", "SENT", "COMMAND", "WHAT WAS DONE"}}
	var folders []string
	for _, o := range recent {
		folders = append(folders, o.Project)
	}
	projects := brief.ProjectNames(folders, projectWidth)
	for _, o := range recent {
		rows = append(rows, []string{
			o.ID, shortTime(o.Time), cmp.Or(o.Agent, "-"), projects[o.Project], brief.Number(o.BytesBefore), brief.Number(o.BytesAfter),
			brief.OneLine(o.Command, 32), brief.OneLine(o.Explanation(), 160),
		})
	}
	a.printTable("llllrrll", rows)
	return nil
}

func parseID(text string) (string, error) {
	id, ok := store.ParseID(text)
	if !ok {
		return "", fmt.Errorf("%q is not an id, which is 12 hex digits; list them with: everest show", text)
	}
	return id, nil
}

func (a *app) showOne(pick store.Pick, name string, asJSON bool) error {
	o, err := outputs.Find(a.env.Store, pick, name)
	if err != nil {
		return err
	}
	if asJSON {
		return a.printJSON(o)
	}
	for _, field := range [][2]string{
		{"id", o.ID}, {"command", brief.OneLine(o.Command, 200)}, {"agent", o.Agent}, {"project", a.env.Layout.Display(o.Project)},
		{"when", shortTime(o.Time)}, {"run", o.Run}, {"taken for", o.Verdict}, {"decision", o.Explanation()},
	} {
		if field[1] != "" {
			a.printf("%-9s %s\n", field[0], field[1])
		}
	}
	if !o.Shortened {
		a.printf("\nThe model got all %s bytes, so Everest kept no copy.\n", brief.Number(o.BytesBefore))
		return nil
	}
	if o.Before == "" {
		o.Before = "(the original has expired)"
	}
	a.printSide("before", o.Before, o.BytesBefore, o.TokensBefore)
	a.printSide("after, as the model got it", o.After, o.BytesAfter, o.TokensAfter)
	return nil
}

func (a *app) printSide(title, text string, bytes, tokens int) {
	size := brief.Counted(bytes, "byte")
	if tokens > 0 {
		size += ", " + brief.Counted(tokens, "token")
	}
	a.printf("\n%s\n", a.paint(bold, fmt.Sprintf("=== %s (%s) ===", title, size)))
	printText(a.stdout, text)
}
