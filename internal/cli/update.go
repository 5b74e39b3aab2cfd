package cli

import (
	"github.com/spf13/cobra"

	"everestagi.com/everest/internal/host/instance"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/updater"
)

func (a *app) updateCommand() *cobra.Command {
	var checkOnly, daily, asJSON bool
	command := &cobra.Command{
		Use:   "update",
		Short: "Install the latest release",
		Long: "Download the latest release, verify it, check that it starts, and swap it in.\n" +
			"After any failure the old programs stay. Running agents are not disturbed.",
		Args: cobra.NoArgs,
		RunE: a.action(func(command *cobra.Command, _ []string) error {
			own, err := paths.OwnPrograms()
			if err != nil {
				return err
			}
			u := updater.New(a.env.Layout, own, a.env.Transport())
			act := u.Update
			if checkOnly {
				act = u.Check
			} else if daily {
				act = u.Daily
			}
			outcome, err := act(command.Context())
			if err != nil {
				if daily {
					a.env.Log.Warn("the daily update failed", "cause", err)
				}
				return err
			}
			if asJSON {
				return a.printJSON(outcome)
			}
			a.printf("%s\n", outcome)
			return nil
		}),
	}
	command.Flags().BoolVar(&checkOnly, "check", false, "only say whether there is a newer version")
	command.Flags().BoolVar(&daily, "daily", false, "the check that a launch starts")
	_ = command.Flags().MarkHidden("daily")
	jsonFlag(command, &asJSON)
	return command
}

// startDailyCheck leaves the check to a process of its own, so that neither the
// agent's start nor its end waits for it.
func (a *app) startDailyCheck() {
	if err := updater.RecordOptOut(a.env.Layout); err != nil {
		a.env.Log.Warn("COMPRESS_AUTO_UPDATE could not be recorded", "cause", err)
	}
	if !updater.Due(a.env.Layout, a.env.Config, a.env.ConfigError) {
		return
	}
	program, err := ownPath()
	if err == nil {
		err = instance.Detach(program, "update", "--daily")
	}
	if err != nil {
		a.env.Log.Warn("the daily update could not be started", "cause", err)
	}
}
