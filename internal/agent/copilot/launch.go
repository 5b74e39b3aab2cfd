package copilot

import (
	"cmp"
	"errors"
	"path/filepath"
	"regexp"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/settings"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/shellword"
)

var syntax = agent.Syntax{
	ValuedFlags: []string{
		"-i", "--interactive", "-p", "--prompt", "--model", "--reasoning-effort", "--context", "--auto-tier", "--agent", "-n", "--name",
		"--session-id", "-C", "--log-dir", "--log-level", "--stream", "--output-format", "--add-dir", "--attachment", "--plugin-dir", "--mode",
		"--disable-mcp-server", "--enable-mcp-server", "--add-github-mcp-toolset", "--add-github-mcp-tool", "--additional-mcp-config",
		"--mcp-github-auth", "--max-autopilot-continues", "--max-ai-credits", "--usage-output-file", "--dynamic-retrieval",
	},
	OptionallyValuedFlags: []string{"-r", "--resume", "--connect", "--share", "--bash-env", "--mouse", "--worktree"},
	ListFlags: []string{
		"--allow-tool", "--deny-tool", "--available-tools", "--excluded-tools", "--secret-env-vars", "--allow-url", "--deny-url",
	},
	HelpFlags: []string{"-h", "--help", "-v", "--version"},
}

var requirement = agent.Requirement{
	Title: title, Version: "1.0.0", Remedy: "npm install -g @github/copilot",
	Args: []string{"--no-auto-update", "--version"}, Line: regexp.MustCompile(`(?m)^(?:GitHub Copilot CLI )?(\d+\.\d+\.\d+)`),
}

// runVariable tells the hook which launch it belongs to.
const runVariable = "EVEREST_COPILOT_RUN"

type launcher struct{}

// Purpose takes any operand for a subcommand, since a prompt needs a flag. That also leaves alone AWS's program of the same name.
func (launcher) Purpose(line agent.CommandLine) agent.Purpose {
	return agent.Purpose{
		CallsModel:  !line.Local && len(line.Operands) == 0,
		Interactive: !line.Has("-p", "--prompt", "--acp"),
		Resumes:     line.Has("-r", "--resume", "--continue"),
	}
}

// Plan adds the plugin's folder, and changes nothing else.
func (launcher) Plan(line agent.CommandLine, env *service.Env) (agent.Plan, error) {
	if line.Has("--connect") {
		return agent.Plan{}, agent.Obstacle("this session runs on another machine")
	}
	file := filepath.Join(folder(env.Layout.Home), "settings.json")
	if users, _ := settings.ReadJSON(file); users.Get("disableAllHooks").Bool() { // Copilot CLI names a broken file itself
		return agent.Plan{}, agent.Obstacle(env.Layout.Display(file) + " sets disableAllHooks")
	}
	if _, err := requirement.Check(cmp.Or(line.Program, ownDialect.Name), env.Layout); err != nil {
		return agent.Plan{}, err
	}
	project, err := filepath.Abs(line.Value("-C"))
	prepare := func(site agent.Site) (agent.Start, error) {
		plugin, err := writePlugin(env.Layout, site.Program)
		return agent.Start{
			Args:      append([]string{"--plugin-dir", plugin}, line.Args...),
			Variables: map[string]string{runVariable: site.Run.ID},
			Tally:     newTally(env, site.Run).book,
		}, err
	}
	return agent.Plan{Project: project, Prepare: prepare}, err
}

// writePlugin gives a folder that is named for the program, and so never changes under a session.
func writePlugin(layout paths.Layout, program string) (plugin string, err error) {
	hook := []settings.Object{{
		"type": "command", "timeoutSec": agent.HookSeconds,
		"bash": shellword.Quote(program) + " hooks serve " + ownDialect.Name + " 2>/dev/null || true",
	}}
	plugin = filepath.Join(layout.Plugins(), "copilot", store.KeyOf(program, nil).ID())
	for name, content := range map[string]settings.Object{
		"plugin.json": {"name": "everest", "version": "1.0.0", "hooks": "hooks.json"},
		"hooks.json":  {"version": 1, "hooks": settings.Object{"sessionStart": hook, "postToolUse": hook}},
	} {
		err = errors.Join(err, safefile.WriteUnsynced(filepath.Join(plugin, name), []byte(settings.EncodeJSON(content)), safefile.PrivateFile))
	}
	return plugin, err
}
