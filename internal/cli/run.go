package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"everestagi.com/everest/internal/agent/launch"
)

func agentCommands() []string {
	var names []string
	for _, agent := range launch.Agents {
		names = append(names, agent.Command)
	}
	return names
}

func (a *app) runCommand() *cobra.Command {
	names := strings.Join(agentCommands(), "|")
	return &cobra.Command{
		Use:   "run " + names + " [ARG...]",
		Short: "Start an agent through Everest",
		Long: "Start an agent through a proxy that lives as long as it does. Every argument goes to the agent,\n" +
			"except --uncompressed (or --no-compress), which starts it directly.",
		ValidArgs:          agentCommands(),
		DisableFlagParsing: true,
		RunE: a.quietAction(func(command *cobra.Command, args []string) error {
			if len(args) > 1 && launch.IsBypassFlag(args[0]) {
				args = slices.Concat(args[1:2], args[:1], args[2:])
			}
			if len(args) == 0 {
				return usagef("name an agent: %s", names)
			} else if args[0] == "-h" || args[0] == "--help" {
				return command.Help()
			}
			agent, ok := launch.Find(args[0])
			if !ok {
				return usagef("%q is not an agent that Everest can start; choose %s", args[0], names)
			}
			a.startDailyCheck()
			exit, err := agent.Run(a.env, args[1:], a.stderr, isTerminal(a.stderr))
			if err != nil {
				return err
			}
			a.env.Close()
			exit.Repeat()
			return exitCode(exit.Code)
		}),
	}
}
