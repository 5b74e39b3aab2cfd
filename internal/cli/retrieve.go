package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/excerpt"
)

func (a *app) retrieveCommand() *cobra.Command {
	var lines, pattern string
	command := &cobra.Command{
		Use:   "retrieve ID",
		Short: "Print an original, whole or in part",
		Args:  oneArgument,
		RunE: a.quietAction(func(_ *cobra.Command, args []string) error {
			selection, err := excerpt.Parse(lines, pattern)
			if err != nil {
				return usageError{err}
			}
			id, err := parseID(args[0])
			if err != nil {
				return err
			}
			original, err := a.env.Store.Original(id)
			if errors.Is(err, store.ErrNotFound) {
				return fmt.Errorf("no original has the id %s: it has expired, or was never shortened. "+
					"Do not retry; run the command again if you need its output", id)
			}
			if err != nil {
				return err
			}
			a.env.Store.TouchOriginal(id, time.Now())
			text, err := selection.From(original)
			if err == nil {
				err = a.printData(text)
			}
			return err
		}),
	}
	command.Flags().StringVar(&lines, "lines", "", "only lines `A-B`, as a gap gives them; also A or A-")
	command.Flags().StringVar(&pattern, "grep", "", "only lines that match the regular expression `RE`, with their numbers")
	return command
}
