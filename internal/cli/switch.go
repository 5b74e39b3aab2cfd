package cli

import (
	"time"

	"github.com/spf13/cobra"

	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/limits"
)

func (a *app) onCommand() *cobra.Command {
	return &cobra.Command{
		Use: "on", Short: "Shorten new tool results, in every running agent", Args: cobra.NoArgs,
		RunE: a.action(func(*cobra.Command, []string) error {
			if err := config.SetEnabled(a.env.Layout, true); err != nil {
				return err
			}
			a.say("on: new tool results are shortened")
			return nil
		}),
	}
}

func (a *app) offCommand() *cobra.Command {
	const effect = "new tool results are not shortened; earlier ones stay as they were sent, which keeps the prompt cache"
	var span string
	command := &cobra.Command{
		Use: "off", Short: "Stop shortening new tool results, in every running agent", Args: cobra.NoArgs,
		RunE: a.action(func(command *cobra.Command, _ []string) error {
			if !command.Flags().Changed("for") {
				if err := config.SetEnabled(a.env.Layout, false); err != nil {
					return err
				}
				a.say("off: %s", effect)
				return nil
			}
			length, ok := parseSpan(span)
			if !ok {
				return usagef("--for takes a span such as 30m, 1h or 2d, not %q", span)
			}
			now := time.Now()
			if err := config.Pause(a.env.Layout, now.Add(length)); err != nil {
				return err
			}
			a.say("paused until %s: %s", limits.Clock(now.Add(length), now), effect)
			return nil
		}),
	}
	command.Flags().StringVar(&span, "for", "", "come on again after `SPAN`: 30m, 1h or 2d")
	return command
}
