// Package cli is the command line: parsing and printing, one file a command.
// Data goes to stdout and messages to stderr.
package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/version"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/text/brief"
)

// An app is what every command shares.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	env            *service.Env // set while a command runs
	// painted holds what paint has made, by its printable form.
	painted map[string]string
}

// An exitCode ends the program with no further message.
type exitCode int

func (code exitCode) Error() string { return fmt.Sprintf("exit code %d", int(code)) }

// A usageError is a command line that makes no sense.
type usageError struct{ error }

func usagef(format string, values ...any) error { return usageError{fmt.Errorf(format, values...)} }

// Main runs the command line and gives the exit code: 0, 1 for a failure, or 2 for wrong usage.
func Main(args []string) int {
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, painted: map[string]string{}}
	root := a.root()
	root.SetArgs(args)
	command, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	a.say("%s", strings.TrimSpace(err.Error()))
	// An error from before the command ran is cobra's, about the command line.
	if _, ok := errors.AsType[usageError](err); ok || a.env == nil {
		fmt.Fprintf(a.stderr, "Run '%s --help' for usage.\n", command.CommandPath())
		return 2
	}
	return 1
}

func introduction() string {
	others := append(agents.All()[1:].Titles(), "any OpenAI- or Anthropic-compatible client")
	return "Everest shortens a coding agent's tool output before the model sees it.\n" +
		"The terminal shows the original, and nothing is lost.\n\n" +
		"Run 'everest install' once, then type '" + agents.Default().Name() + "' as always.\n" +
		"It also works with " + brief.Series(others, "and") + "."
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:           "everest",
		Short:         "Shorten a coding agent's tool output before the model sees it",
		Long:          introduction(),
		Version:       version.Number,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("everest {{.Version}}\n")
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Use", []*cobra.Command{
			a.runCommand(), a.proxyCommand(), a.onCommand(), a.offCommand(), a.compressCommand(), a.mcpCommand(),
		}},
		{"Look", []*cobra.Command{
			a.statusCommand(), a.statusLineCommand(),
			a.savingsCommand(), a.runsCommand(), a.usageCommand(), a.trialCommand(), a.showCommand(), a.reportCommand(),
			a.retrieveCommand(), a.searchCommand(), a.replayCommand(), a.compactCommand(),
		}},
		{"Set up", []*cobra.Command{
			a.installCommand(), a.uninstallCommand(), a.doctorCommand(), a.loginCommand(), a.logoutCommand(),
			a.updateCommand(), a.versionCommand(), a.configCommand(), a.contextCommand(), a.hooksCommand(), a.editorsCommand(),
		}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	root.AddCommand(a.sweepCommand(), a.lastingProxyCommand())
	// Cobra's own completion command would answer an unknown shell with its help, and exit 0.
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.RunE = func(*cobra.Command, []string) error { return usagef("name a shell: bash, zsh, fish or powershell") }
	}
	return root
}

func (a *app) versionCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use: "version", Short: "Print Everest's version", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if asJSON {
				return a.printJSON(map[string]string{"version": version.Number})
			}
			a.printf("everest %s\n", version.Number)
			return nil
		},
	}
	jsonFlag(command, &asJSON)
	return command
}

// atLeast answers too few arguments with the command's form, where cobra would only count them.
func atLeast(count int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < count {
			return usagef("an argument is missing; write: %s %s", command.Parent().CommandPath(), command.Use)
		}
		return nil
	}
}

func oneArgument(command *cobra.Command, args []string) error {
	if len(args) > 1 {
		return usagef("%q is one argument too many; write: %s %s", args[1], command.Parent().CommandPath(), command.Use)
	}
	return atLeast(1)(command, args)
}

// A runner is a command's body. It finds the user's settings in a.env.
type runner func(command *cobra.Command, args []string) error

// action runs a command's body, after saying what is wrong with the config file.
func (a *app) action(body runner) runner {
	return a.quietAction(func(command *cobra.Command, args []string) error {
		if a.env.ConfigError != nil {
			a.say("%v; using the default settings", a.env.ConfigError)
		}
		a.sayConfigWarnings()
		return body(command, args)
	})
}

func (a *app) sayConfigWarnings() {
	for _, warning := range a.env.Config.Warnings {
		a.say("%s", warning)
	}
}

// quietAction is for a command that reports on the config file itself, or needs none.
func (a *app) quietAction(body runner) runner {
	return a.withEnv(func(command *cobra.Command, args []string) error {
		if err := a.env.Layout.CheckOwner(); err != nil {
			return fmt.Errorf("%w; run this as that user, or with root's own HOME", err)
		}
		return body(command, args)
	})
}

// withEnv runs a command's body, which must see for itself whether it may write to the user's folders.
func (a *app) withEnv(body runner) runner {
	return func(command *cobra.Command, args []string) error {
		layout, err := paths.FromEnv()
		if err != nil {
			a.say("%v; set HOME", err)
			return exitCode(1)
		}
		layout.HideShims()
		a.env = service.Open(layout)
		defer a.env.Close()
		return body(command, args)
	}
}
