package cli

import (
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"everestagi.com/everest/installer"
	"everestagi.com/everest/internal/doctor"
	"everestagi.com/everest/internal/launch"
	"everestagi.com/everest/shellint"
)

func (a *app) installCommand() *cobra.Command {
	var options installer.Options
	var shell string
	command := &cobra.Command{
		Use:   "install",
		Short: "Make 'codex' go through Everest in new terminals",
		Long:  "Write shell.sh and one marked block in the shell's start-up file, then run the self-test.\nNone of the agent's own files is touched. It is safe to repeat.",
		Args:  cobra.NoArgs,
		RunE: a.action(func(command *cobra.Command, _ []string) error {
			switch options.Shell = shellint.Shell(shell); options.Shell {
			case "auto":
				options.Shell = ""
			case shellint.Bash, shellint.Zsh:
			default:
				return usagef("--shell takes auto, bash or zsh, not %q", shell)
			}
			return a.install(command, options)
		}),
	}
	command.Flags().StringVar(&shell, "shell", "auto", "the `SHELL` to wire: auto, bash or zsh")
	command.Flags().BoolVar(&options.Force, "force", false, "take the place of an alias or function with an agent's name")
	command.Flags().BoolVar(&options.Copy, "copy", false, "first copy this program into ~/.local/bin, or COMPRESS_BIN_DIR")
	_ = command.RegisterFlagCompletionFunc("shell", cobra.FixedCompletions([]string{"auto", "bash", "zsh"}, cobra.ShellCompDirectiveNoFileComp))
	return command
}

func (a *app) install(command *cobra.Command, options installer.Options) error {
	in, err := installer.New()
	if err != nil {
		return err
	}
	if options.Program, err = ownPath(); err != nil {
		return err
	}
	result, err := in.Install(options)
	if err != nil {
		return err
	}
	display := a.env.Layout.Display
	if options.Copy {
		a.say("installed %s", display(result.Program))
	}
	if result.Changed {
		a.say("wrote %s, and a block in %s that reads it", display(result.Script), display(result.StartupFile))
	} else {
		a.say("wrote %s; %s reads it already", display(result.Script), display(result.StartupFile))
	}
	test, check := doctor.RunSelfTest(command.Context())
	a.printSelfTest(test)
	a.printChecks([]doctor.Check{check})
	if check.Status != doctor.OK {
		return exitCode(1)
	}
	agent := launch.Agents[0]
	if _, err := exec.LookPath(agent.Command); err != nil {
		a.say("%s is not installed yet. Get it with: %s", agent.Title, agent.Install)
	}
	a.say("ready. Open a new terminal and type %s as always.", agent.Command)
	return nil
}

// ownPath prefers the name on PATH, which outlives the versioned folders that package managers link to.
func ownPath() (string, error) {
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	if onPath, err := exec.LookPath("everest"); err == nil && filepath.IsAbs(onPath) {
		running, errRunning := os.Stat(program)
		if found, err := os.Stat(onPath); err == nil && errRunning == nil && os.SameFile(found, running) {
			return onPath, nil
		}
	}
	return program, nil
}

func (a *app) uninstallCommand() *cobra.Command {
	var purge bool
	command := &cobra.Command{
		Use:   "uninstall",
		Short: "Undo the install; settings and history stay unless --purge is given",
		Args:  cobra.NoArgs,
		RunE: a.quietAction(func(*cobra.Command, []string) error {
			in, err := installer.New()
			if err != nil {
				return err
			}
			hadHistory, display := a.env.Store.Exists(), a.env.Layout.Display
			done, err := in.Uninstall(purge)
			for _, file := range done.Restored {
				a.say("restored %s", display(file))
			}
			for _, path := range done.Removed {
				a.say("removed %s", display(path))
			}
			if err != nil {
				return err
			}
			if len(done.Restored)+len(done.Removed) == 0 {
				a.say("nothing was installed")
			}
			if hadHistory {
				a.say("%s", launch.PriceOfLeaving)
			}
			if hadHistory && !purge {
				a.say("kept your settings and history, in %s and %s", display(a.env.Layout.Config), display(a.env.Layout.State))
			}
			return nil
		}),
	}
	command.Flags().BoolVar(&purge, "purge", false, "also remove settings, credentials, originals and history")
	return command
}
