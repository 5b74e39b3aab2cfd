package cli

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"everestagi.com/everest/installer"
	"everestagi.com/everest/internal/account"
	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/agent/lasting"
	"everestagi.com/everest/internal/agent/launch"
	"everestagi.com/everest/internal/mcp"
)

func (a *app) runCommand() *cobra.Command {
	names := strings.Join(agents.All().Names(), "|")
	return &cobra.Command{
		Use:   "run " + names + "|PATH [ARG...]",
		Short: "Start an agent through Everest",
		Long: "Start an agent with Everest's plugin, or else with a proxy on loopback. Every argument goes to the agent,\n" +
			"except --uncompressed (or --no-compress), which starts it directly. A PATH names one copy of an agent's program.",
		ValidArgs:          agents.All().Names(),
		DisableFlagParsing: true,
		RunE: a.withEnv(func(command *cobra.Command, args []string) error {
			// The flag may also come before the agent's name.
			if len(args) > 1 && agent.IsBypassFlag(args[0]) {
				args = slices.Concat(args[1:2], args[:1], args[2:])
			}
			if len(args) == 0 {
				return usagef("name an agent: %s", names)
			}
			if args[0] == "-h" || args[0] == "--help" {
				return command.Help()
			}
			chosen, ok := agents.Find(args[0])
			var path string
			if strings.Contains(args[0], "/") {
				path = args[0]
				chosen, ok = agents.FindByPath(path)
			}
			if !ok {
				return usagef("%q is not an agent that Everest can start; choose %s, or the path of a program with such a name", args[0], names)
			}
			if a.env.Layout.CheckOwner() == nil {
				a.beforeLaunch(path != "")
			}
			program, err := os.Executable()
			if err != nil {
				return err
			}
			exit, err := launch.Run(chosen, args[1:], launch.Options{
				Env: a.env, Stderr: a.stderr, StderrIsTerminal: isTerminal(a.stderr), ServerSize: a.serverSize(),
				ProxyCommand: []string{program, lasting.CommandName}, Program: path,
			})
			if err != nil {
				return err
			}
			a.env.Close()
			exit.Repeat()
			return exitCode(exit.Code)
		}),
	}
}

// beforeLaunch does the chores of a launch. An editor's wrapper names the agent by its path.
func (a *app) beforeLaunch(byPath bool) {
	a.startDailyCheck()
	if account.LoginExpired(a.env) {
		a.say("%s; run: everest login", account.ExpiredNotice)
	}
	if !byPath {
		return
	}
	if err := a.renewWiring(); err != nil {
		a.env.Log.Warn("the wiring could not be brought up to date", "cause", err)
	}
}

// renewWiring brings what is wired into agents and editors up to date.
func (a *app) renewWiring() error {
	program, err := ownPath()
	if err != nil {
		return err
	}
	return installer.RenewWiring(a.env.Layout, program)
}

func (a *app) serverSize() agent.ServerSize {
	config := a.env.Config
	return agent.ServerSize{Tools: len(mcp.ToolNames(config)), Tokens: func() int { return mcp.AddedTokens(config) }}
}
