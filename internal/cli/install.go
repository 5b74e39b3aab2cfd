package cli

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"everestagi.com/everest/installer"
	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/doctor"
	"everestagi.com/everest/internal/host/instance"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/text/brief"
	"everestagi.com/everest/shellint"
	"everestagi.com/everest/updater"
)

func (a *app) installCommand() *cobra.Command {
	var options installer.Options
	var shell string
	var noDesktop bool
	command := &cobra.Command{
		Use:   "install",
		Short: "Make your agents go through Everest in new terminals",
		Long: "Write a script for the shell and one marked block in its start-up file, then run the self-test.\n" +
			"Scripts that the shell starts, and commands such as 'timeout 30 " + agents.Default().Name() + "', are covered too.\n" +
			"If everest-desktop is beside this program, it is set to start at login, and started.\n" +
			"None of the agent's own files is touched, but hooks that you have wired are brought up to date. It is safe to repeat.",
		Args: cobra.NoArgs,
		RunE: a.action(func(command *cobra.Command, _ []string) error {
			switch named := shellint.Shell(shell); named {
			case "auto": // the installer finds the user's
			case shellint.Bash, shellint.Zsh, shellint.Fish:
				options.Shell = named
			default:
				return usagef("--shell takes auto, bash, zsh or fish, not %q", shell)
			}
			names, err := parseAgents(options.Agents, command.Flags().Changed("agents"))
			if err != nil {
				return err
			}
			options.Agents = names
			return a.install(command, options, !noDesktop)
		}),
	}
	command.Flags().StringVar(&shell, "shell", "auto", "the `SHELL` to wire: auto, bash, zsh or fish")
	command.Flags().BoolVar(&options.Force, "force", false, "take the place of an alias or function with an agent's name")
	command.Flags().BoolVar(&options.Copy, "copy", false, "first copy the programs into ~/.local/bin, or COMPRESS_BIN_DIR")
	command.Flags().StringSliceVar(&options.Agents, "agents", nil,
		"the `COMMANDS` to wrap, from "+strings.Join(agents.All().Names(), ",")+" (default: the earlier choice, or every agent found)")
	command.Flags().BoolVar(&noDesktop, "no-desktop", false, "leave the tray out")
	_ = command.RegisterFlagCompletionFunc("agents", cobra.FixedCompletions(agents.All().Names(), cobra.ShellCompDirectiveNoFileComp))
	shells := []string{"auto", "bash", "zsh", "fish"}
	_ = command.RegisterFlagCompletionFunc("shell", cobra.FixedCompletions(shells, cobra.ShellCompDirectiveNoFileComp))
	return command
}

// parseAgents gives each named agent once.
func parseAgents(names []string, given bool) (chosen []string, err error) {
	choices := strings.Join(agents.All().Names(), ", ")
	if given && len(names) == 0 {
		return nil, usagef("--agents takes one or more of %s", choices)
	}
	for _, name := range names {
		agent, ok := agents.Find(strings.ToLower(strings.TrimSpace(name)))
		if !ok {
			return nil, usagef("--agents takes one or more of %s, not %q", choices, name)
		}
		if !slices.Contains(chosen, agent.Name()) {
			chosen = append(chosen, agent.Name())
		}
	}
	return chosen, nil
}

func (a *app) install(command *cobra.Command, options installer.Options, withDesktop bool) error {
	in, err := installer.New()
	if err != nil {
		return err
	}
	options.Program, err = ownPath()
	if err != nil {
		return err
	}
	if withDesktop {
		options.Desktop = a.findDesktop(command.Context())
	}
	result, err := in.Install(options)
	if err != nil {
		return err
	}
	if err := updater.RecordOptOut(a.env.Layout); err != nil {
		return err
	}
	if err := installer.RenewWiring(a.env.Layout, result.Program); err != nil {
		a.say("%v", err)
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
	if result.LoginFile != "" {
		a.say("%s has that block too, since it changes the PATH later in a login shell", display(result.LoginFile))
	}
	test, check := doctor.RunSelfTest(command.Context())
	a.printSelfTest(test)
	a.printChecks([]doctor.Check{check})
	if check.Status != doctor.OK {
		return exitCode(1)
	}
	if result.Desktop != "" {
		a.startDesktop(result, options.Copy)
	}
	for _, name := range result.Agents {
		agent, known := agents.Find(name)
		if _, err := exec.LookPath(name); err != nil && known {
			a.say("%s is not installed yet. Get it with: %s", agent.Title, agent.Install)
		}
	}
	a.say("ready. Open a new terminal and type %s as always.", brief.Series(result.Agents, "or"))
	return nil
}

// findDesktop gives the tray that came with this program, if it can run here.
func (a *app) findDesktop(ctx context.Context) string {
	own, err := paths.OwnPrograms()
	if err != nil || !own.HasDesktop() {
		return ""
	}
	if _, err := updater.VersionOf(ctx, own.Desktop()); err != nil {
		a.say("the tray is left out: %v", err)
		if runtime.GOOS == "linux" {
			a.say("it needs the packages libgl1 and libx11-6 (on Fedora, libglvnd-glx and libX11)")
		}
		return ""
	}
	return own.Desktop()
}

func (a *app) startDesktop(result installer.Result, replaced bool) {
	if result.LoginItem != "" {
		a.say("the tray starts at login, through %s", a.env.Layout.Display(result.LoginItem))
	}
	if !instance.HasDisplay() {
		a.say("there is no desktop here, so the tray was not started")
		return
	}
	if err := a.startTray(result.Desktop, replaced); err != nil {
		a.say("the tray could not be started: %v", err)
	}
}

// startTray leaves a running tray alone, unless its program has just been replaced.
func (a *app) startTray(program string, replaced bool) error {
	if replaced {
		if _, err := instance.Stop(a.env.Layout); err != nil {
			return err
		}
	}
	if instance.Find(a.env.Layout) != nil {
		return nil
	}
	if err := instance.Detach(program, "--background"); err != nil {
		return err
	}
	a.say("started the tray")
	return nil
}

// ownPath prefers the name on PATH, which outlives the versioned folders that package managers link to.
func ownPath() (string, error) {
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	if onPath, err := exec.LookPath("everest"); err == nil && filepath.IsAbs(onPath) && isSameFile(onPath, program) {
		return onPath, nil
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
			hadHistory := a.env.Store.Exists()
			display := a.env.Layout.Display
			done, err := in.Uninstall(purge)
			if done.StoppedTray {
				a.say("stopped the tray")
			}
			for _, relaying := range done.Relaying {
				a.say("the proxy at %s shortens nothing more, and ends with the agents that use it", relaying.Address)
			}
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
			if done.Left != "" {
				a.say("to finish, %s", done.Left)
			}
			if hadHistory {
				a.say("%s", savings.PriceOfLeaving)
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
