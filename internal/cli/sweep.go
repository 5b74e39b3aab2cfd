package cli

import (
	"time"

	"github.com/spf13/cobra"

	"everestagi.com/everest/internal/state/store"
)

// sweepCommand is what a short-lived process, such as a hook, starts so that its agent need not wait for a sweep.
func (a *app) sweepCommand() *cobra.Command {
	return &cobra.Command{
		Use: store.SweepCommand, Short: "Remove what has expired from the store", Hidden: true, Args: cobra.NoArgs,
		RunE: a.quietAction(func(*cobra.Command, []string) error {
			limits := a.env.StoreLimits()
			if limits == (store.Limits{}) || !a.env.Store.Exists() {
				return nil
			}
			err := a.env.Store.Sweep(time.Now(), limits)
			if err != nil {
				a.env.Log.Warn("the store could not be tidied", "cause", err)
			}
			return err
		}),
	}
}
