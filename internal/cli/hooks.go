package cli

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/agent/hooks"
	"everestagi.com/everest/internal/agent/lasting"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/text/brief"
)

func (a *app) hooksCommand() *cobra.Command {
	names := agents.WithHooks().Names()
	choices := strings.Join(names, "|")
	titles := brief.Series(agents.WithHooks().Titles(), "or")
	command := &cobra.Command{
		Use:   "hooks",
		Short: "Shorten output inside " + titles + ", with no proxy",
		Long: "Install Everest's plugin in " + titles + " for good, so that the agent is covered however it is started.\n" +
			"The settings hooks.post_tool and hooks.pre_compact switch the plugin's parts.",
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return usagef("choose wire or unwire") },
	}
	command.AddCommand(&cobra.Command{
		Use: "wire [" + choices + "]...", Short: "Install the hooks (default: for each agent that is installed)",
		ValidArgs: names, RunE: a.action(a.wireHooks),
	}, &cobra.Command{
		Use: "unwire [" + choices + "]...", Short: "Remove the hooks (default: for every agent)",
		ValidArgs: names, RunE: a.quietAction(a.unwireHooks),
	}, &cobra.Command{
		Use: "answer " + choices, Short: "Answer one call of a hook", Hidden: true,
		ValidArgs: names, Args: cobra.ExactArgs(1), RunE: a.quietAction(a.answerHook),
	}, &cobra.Command{
		Use: "serve AGENT", Short: "Be the helper of an agent's plugin, for one session", Hidden: true,
		Args: cobra.ExactArgs(1), RunE: a.quietAction(a.servePlugin),
	})
	return command
}

// agentsWithHooks gives the agents that a command line names. Each must have hooks.
func agentsWithHooks(names []string) (chosen agents.List, err error) {
	for _, name := range names {
		found, ok := agents.Find(name)
		if !ok {
			return nil, usagef("%q is not an agent with hooks; choose %s", name, brief.Series(agents.WithHooks().Names(), "or"))
		}
		if err := hooks.Check(found); err != nil {
			return nil, usageError{err}
		}
		chosen = append(chosen, found)
	}
	return chosen, nil
}

func (a *app) installedAgentsWithHooks() (installed agents.List) {
	for _, candidate := range agents.WithHooks() {
		_, folderErr := os.Stat(candidate.Hooks.Folder(a.env.Layout.Home))
		if candidate.IsOnPath() || folderErr == nil {
			installed = append(installed, candidate)
		}
	}
	return installed
}

func (a *app) wireHooks(_ *cobra.Command, names []string) error {
	chosen, err := agentsWithHooks(names)
	if err != nil {
		return err
	}
	if len(chosen) == 0 {
		chosen = a.installedAgentsWithHooks()
	}
	if len(chosen) == 0 {
		all := agents.WithHooks()
		return fmt.Errorf("found neither %s; to wire one anyway, run: everest hooks wire %s",
			brief.Series(all.Titles(), "nor"), strings.Join(all.Names(), "|"))
	}
	program, err := ownPath()
	if err != nil {
		return err
	}
	layout := a.env.Layout
	target := agent.HookTarget{Layout: layout, Program: program}
	var failures []error
	for _, each := range chosen {
		file := layout.Display(hooks.File(layout, each))
		changed, err := hooks.Wire(each, target)
		switch {
		case err != nil:
			failures = append(failures, err)
		case changed:
			a.say("wired %s in %s; it takes effect at the next start", each.Name(), file)
		default:
			a.say("%s is wired already, in %s", each.Name(), file)
		}
		if err != nil {
			continue
		}
		if obstacle := agent.ObstacleOf(each, a.env, true); obstacle != nil {
			a.say("as things stand %s will not load it: %v", each.Title, obstacle)
		}
	}
	if !a.env.Config.Hooks.PostTool {
		a.say("hooks.post_tool is off in %s, so the hooks shorten nothing", layout.Display(layout.ConfigFile()))
	}
	return errors.Join(failures...)
}

func (a *app) unwireHooks(_ *cobra.Command, names []string) error {
	chosen, err := agentsWithHooks(names)
	if err != nil {
		return err
	}
	if len(chosen) == 0 {
		chosen = agents.WithHooks()
	}
	changed, err := hooks.Unwire(a.env.Layout, chosen)
	for _, file := range changed {
		a.say("removed the hooks from %s", a.env.Layout.Display(file))
	}
	if len(changed) == 0 && err == nil {
		a.say("no hooks were wired")
	}
	return err
}

func (a *app) answerHook(command *cobra.Command, names []string) error {
	chosen, err := agentsWithHooks(names)
	if err != nil {
		return err
	}
	program, err := ownPath()
	if err != nil {
		return err
	}
	_, err = a.stdout.Write(hooks.Answer(command.Context(), a.env, chosen[0], program, a.stdin))
	return err
}

func (a *app) servePlugin(command *cobra.Command, names []string) error {
	chosen, ok := agents.Find(names[0])
	if !ok || chosen.Plugin == nil {
		return usagef("%q has no plugin with a helper", names[0])
	}
	if membership, err := lasting.Helpers(a.env.Layout).Enter(); err == nil { // without it, an uninstall only does not end this process
		defer membership.Close()
	}
	ctx, stop := signal.NotifyContext(command.Context(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	service.SpareMemory()
	return chosen.Plugin.Serve(ctx, a.env, a.stdin, a.stdout)
}
