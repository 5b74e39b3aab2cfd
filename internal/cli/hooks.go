package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"everestagi.com/everest/internal/agent/hooks"
)

func (a *app) hooksCommand() *cobra.Command {
	names := strings.Join(hooks.Agents, "|")
	command := &cobra.Command{
		Use:   "hooks",
		Short: "Shorten output inside Claude Code or OpenCode, with no proxy",
		Long: "Hooks shorten tool output inside Claude Code or OpenCode, with no proxy. They save less than\n" +
			"'everest run', and keep Remote Control. The settings hooks.post_tool and hooks.pre_compact switch them.",
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return usagef("choose wire or unwire") },
	}
	known := cobra.OnlyValidArgs
	command.AddCommand(&cobra.Command{
		Use: "wire [" + names + "]...", Short: "Install the hooks (default: for each agent that is installed)",
		ValidArgs: hooks.Agents, Args: known, RunE: a.action(a.wireHooks),
	}, &cobra.Command{
		Use: "unwire [" + names + "]...", Short: "Remove the hooks (default: for every agent)",
		ValidArgs: hooks.Agents, Args: known, RunE: a.quietAction(a.unwireHooks),
	}, &cobra.Command{
		Use: "answer " + names, Short: "Answer one call of a hook", Hidden: true,
		ValidArgs: hooks.Agents, Args: cobra.MatchAll(cobra.ExactArgs(1), known),
		RunE: a.quietAction(func(command *cobra.Command, args []string) error {
			_, err := a.stdout.Write(hooks.Answer(command.Context(), a.env, args[0], a.stdin))
			return err
		}),
	})
	return command
}

func (a *app) wireHooks(_ *cobra.Command, agents []string) error {
	layout := a.env.Layout
	if len(agents) == 0 {
		folders := map[string]string{hooks.Claude: hooks.ClaudeDir(layout.Home), hooks.OpenCode: hooks.OpenCodeDir(layout.Home)}
		agents = slices.DeleteFunc(slices.Clone(hooks.Agents), func(agent string) bool {
			_, noProgram := exec.LookPath(agent)
			_, noFolder := os.Stat(folders[agent])
			return noProgram != nil && noFolder != nil
		})
	}
	if len(agents) == 0 {
		return fmt.Errorf("found neither Claude Code nor OpenCode; to wire one anyway, run: everest hooks wire %s", strings.Join(hooks.Agents, "|"))
	}
	program, err := ownPath()
	if err != nil {
		return err
	}
	target := hooks.Target{Program: program, Originals: filepath.Dir(a.env.Store.OriginalPath("id"))}
	for _, agent := range agents {
		file := layout.Display(hooks.File(layout, agent))
		switch changed, failure := hooks.Wire(layout, agent, target); {
		case failure != nil:
			err = errors.Join(err, failure)
		case changed:
			a.say("wired %s in %s; it takes effect at the next start", agent, file)
		default:
			a.say("%s is wired already, in %s", agent, file)
		}
	}
	if settings := a.env.Config.Hooks; !settings.PostTool {
		a.say("hooks.post_tool is off in %s, so the hooks shorten nothing", layout.Display(layout.ConfigFile()))
	}
	return err
}

func (a *app) unwireHooks(_ *cobra.Command, agents []string) error {
	if len(agents) == 0 {
		agents = hooks.Agents
	}
	changed, err := hooks.UnwireOnly(a.env.Layout, agents)
	for _, file := range changed {
		a.say("removed the hooks from %s", a.env.Layout.Display(file))
	}
	if len(changed) == 0 && err == nil {
		a.say("no hooks were wired")
	}
	return err
}
