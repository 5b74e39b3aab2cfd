package cli

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/brief"
)

func (a *app) searchCommand() *cobra.Command {
	var query store.Query
	var all, asJSON bool
	command := &cobra.Command{
		Use:     "search QUERY",
		Short:   "Search this project's originals, and the text that agents stored",
		Example: "  everest search connection refused\n  everest search --all '\"no such table\"'",
		Args:    atLeast(1),
		RunE: a.quietAction(func(command *cobra.Command, args []string) (err error) {
			if query.Limit < 1 || query.Limit > 1000 {
				return usagef("--limit takes a number from 1 to 1000")
			}
			query.Text = strings.Join(args, " ")
			if !all {
				query.Project, err = projectFolder(query.Project)
				if err != nil {
					return err
				}
			}
			found, err := a.env.Store.Search(command.Context(), query)
			if errors.Is(err, store.ErrNoWords) {
				return usageError{err}
			}
			if err != nil {
				return fmt.Errorf("cannot search: %w", err)
			}
			if asJSON {
				return a.printJSON(found)
			}
			return a.printHits(found, query.Project)
		}),
	}
	command.Flags().IntVar(&query.Limit, "limit", 10, "show at most `N` fragments")
	command.Flags().StringVar(&query.Project, "project", "", "the project's folder, `DIR` (default: the working folder)")
	command.Flags().BoolVar(&all, "all", false, "search the originals of every project")
	jsonFlag(command, &asJSON)
	command.MarkFlagsMutuallyExclusive("all", "project")
	return command
}

func (a *app) printHits(found store.Found, project string) error {
	if len(found.Hits) == 0 && project == "" {
		return fmt.Errorf("no match (originals searched: %d)", found.Searched)
	}
	if len(found.Hits) == 0 {
		return fmt.Errorf("no match in %s (originals searched: %d); --all searches every project", a.env.Layout.Display(project), found.Searched)
	}
	for i, hit := range found.Hits {
		if i > 0 {
			a.printf("\n")
		}
		heading := a.paint(bold, fmt.Sprintf("%s line %d", hit.ID, hit.Line))
		a.printf("%s\n", strings.TrimSpace(heading+"  "+brief.OneLine(hit.Command, 70)))
		// An original must not drive the terminal.
		a.printf("%s", strings.Map(func(r rune) rune {
			if unicode.IsControl(r) && r != '\n' && r != '\t' {
				return -1
			}
			return r
		}, hit.Fragment))
	}
	return nil
}
