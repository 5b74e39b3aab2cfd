package claude

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/settings"
	"everestagi.com/everest/internal/service"
	everest "everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/store"
)

const pluginsVariable = "CLAUDE_CODE_PLUGIN_DIRS"

type launcher struct{}

// Plan adds the plugin's folder and leave to read the project's originals, and changes nothing else.
func (launcher) Plan(line agent.CommandLine, env *service.Env) (agent.Plan, error) {
	if runsElsewhere(line) {
		return agent.Plan{}, agent.Obstacle("this session runs on another machine or in another program")
	}
	project, _ := os.Getwd()
	config := loadConfig(env.Layout.Home, project, line)
	if err := config.checkPluginsLoad(line, env.Layout); err != nil {
		return agent.Plan{}, err
	}
	// Such a policy makes Claude Code end at once if it is given a plugin's folder. It does not stop a plugin that is installed.
	sideLoading := cmp.Or(config.policyErr, config.policy.setting("disableSideloadFlags", "policyHelper"))
	if sideLoading != nil && config.checkWiredPlugin(env.Layout) != nil {
		return agent.Plan{}, sideLoading
	}
	prepare := func(site agent.Site) (start agent.Start, err error) {
		start = agent.Start{Args: line.Args, Variables: map[string]string{}}
		if sideLoading != nil {
			return start, nil //nolint:nilerr // the wired plugin serves this launch
		}
		plugin, err := writeLaunchPlugin(env.Layout, site.Program)
		switch flag := "--plugin-dir=" + plugin; {
		case isAgentView(line):
			start.Args = slices.Insert(slices.Clone(line.Args), 1, flag)
		case takesFlags(line):
			start.Args = slices.Concat(allowReading(env.Store.ShelfOf(project)), []string{flag}, line.Args)
			awaitPlugin(env.Layout)
		default:
			start.Variables[pluginsVariable] = strings.TrimPrefix(os.Getenv(pluginsVariable)+":"+plugin, ":")
		}
		return start, err
	}
	plan := agent.Plan{Project: project, Prepare: prepare}
	if env.Config.Proxy.Upstreams.Anthropic != everest.Default().Proxy.Upstreams.Anthropic && config.getenv("ANTHROPIC_BASE_URL") == "" {
		plan.Warning = "Claude Code passes no proxy, so proxy.upstreams.anthropic does not apply to it; for a gateway, set ANTHROPIC_BASE_URL"
	}
	return plan, nil
}

// allowReading gives the flag for a rule. The plugin can spare the user the same prompt, but not where a policy has rules of its own.
func allowReading(shelf store.Shelf) (flags []string) {
	for _, folder := range settings.Spellings(shelf.Folder) {
		if !strings.ContainsAny(folder, "()*?[]\\") { // these would change what the rule means
			flags = append(flags, "--allowedTools=Read(/"+folder+"/**)")
		}
	}
	return flags
}
