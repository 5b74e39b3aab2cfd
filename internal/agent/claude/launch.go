package claude

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/settings"
	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/service"
)

const (
	baseURLVariable    = "ANTHROPIC_BASE_URL"
	toolSearchVariable = "ENABLE_TOOL_SEARCH"
)

var (
	localCommands = []string{
		"auth", "auto-mode", "config", "doctor", "gateway", "import", "install", "logs", "mcp", "migrate-installer",
		"plugin", "plugins", "purge", "rm", "setup-token", "stop", "kill", "update", "upgrade",
	}
	// These outlive the launch, or run on another machine.
	detached = []string{
		"agents", "attach", "respawn", "ultrareview",
		"--bg", "--background", "--cloud", "--remote", "--environment", "--desktop", "--tmux", "--teleport",
	}
	remoteControl = []string{"remote-control", "rc", "--remote-control", "--rc"}
	valuedFlags   = []string{
		"--add-dir", "--agent", "--agents", "--allowedTools", "--allowed-tools", "--append-system-prompt", "--append-system-prompt-file",
		"--autocompact", "--betas", "--debug-file", "--disallowedTools", "--disallowed-tools", "--effort", "--environment", "--fallback-model",
		"--file", "--input-format", "--json-schema", "--max-budget-usd", "--max-turns", "--mcp-config", "--model", "-n", "--name",
		"--output-format", "--permission-mode", "--permission-prompts", "--permission-prompt-tool", "--plugin-dir", "--plugin-url",
		"--session-id", "--setting-sources", "--settings", "--system-prompt", "--system-prompt-file", "--system-prompt-snapshot", "--tools",
	}
)

var syntax = agent.Syntax{ValuedFlags: valuedFlags, HelpFlags: []string{"-h", "--help", "-v", "--version"}, LocalCommands: localCommands}

type launcher struct{}

func (launcher) Purpose(line agent.CommandLine) agent.Purpose {
	return agent.Purpose{
		CallsModel:  !line.Local,
		Interactive: !line.Has("-p", "--print"),
		Resumes:     line.Has("-c", "--continue", "-r", "--resume", "--from-pr"),
	}
}

// checkArgs fails for a command line that cannot work through a proxy.
func checkArgs(line agent.CommandLine) error {
	switch {
	case line.Has(remoteControl...) || slices.Contains(remoteControl, line.Operand(0)):
		return agent.Obstacle(`Remote Control refuses any proxy ("everest hooks wire" needs none)`)
	case line.Has(detached...) || slices.Contains(detached, line.Operand(0)):
		return agent.Obstacle("this session runs apart from the terminal, where the proxy lives")
	}
	return nil
}

// Plan points Claude Code at the proxy through its environment, the weakest of its settings.
// A base URL in a place that Everest cannot see then still wins, so no request goes to the wrong server.
func (l launcher) Plan(line agent.CommandLine, env *service.Env) (agent.Plan, error) {
	if err := checkArgs(line); err != nil {
		return agent.Plan{}, err
	}
	project, _ := os.Getwd()
	config, err := loadConfig(env.Layout.Home, project, line, l.Purpose(line).Interactive)
	if err != nil {
		return agent.Plan{}, err
	}
	if err := config.checkProvider(); err != nil {
		return agent.Plan{}, err
	}

	routes := env.Routes()
	plan := agent.Plan{Project: project, Routes: routes.AllTo(routes.Anthropic), Network: config.networkVariables()}
	base := config.getenv(baseURLVariable)
	if base != "" {
		upstream, ok := settings.PlainURL(base)
		if !ok {
			return agent.Plan{}, agent.Obstacle(baseURLVariable + " is not a plain http or https address")
		}
		plan.Routes = plan.Routes.AllTo(upstream)
		plan.Routes.Mounts = []string{""}
	} else {
		plan.FirstWarning = `Claude Code refuses Remote Control behind any proxy; to use it, start with --remote-control, and see "everest hooks"`
	}
	// A user who has fixed the list of MCP servers, or switched them off, does not get ours.
	plan.WantsServer = !line.Has("--strict-mcp-config", "--safe-mode", "--bare", "--restricted") && !config.serversManaged
	// Our tools stay deferred where they can: a change to the declared tools would void a resumed conversation's thinking.
	plan.ServerCost = agent.DeferredTools
	toolSearch := config.getenv(toolSearchVariable)
	if toolSearch != "" && !settings.IsOn(toolSearch) {
		plan.ServerCost = agent.DeclaredTools
	}
	plan.Redirect = func(site agent.Site) (agent.Start, error) {
		variables := agent.LoopbackBypass(config.getenv)
		variables[baseURLVariable] = site.Origin
		variables[agent.SkipHooksVariable] = agent.ProviderEntry(dialect.Claude.Name, soleProvider)
		// Older versions switch tool search off for any base URL. A gateway of the user's may not support it.
		if base == "" {
			variables[toolSearchVariable] = cmp.Or(toolSearch, "true")
		}
		return start(line, config, site, variables)
	}
	return plan, nil
}

func start(line agent.CommandLine, config config, site agent.Site, variables map[string]string) (agent.Start, error) {
	// Each value is attached with "=". After a space, these flags would take the prompt as a further value.
	var ours []string
	allowed := readRules(site.Originals)
	if len(site.Server) > 0 {
		allowed = append(allowed, "mcp__"+agent.ServerName)
		server := settings.Object{"command": site.Server[0], "args": site.Server[1:]}
		ours = append(ours, "--mcp-config="+settings.EncodeJSON(settings.Object{"mcpServers": settings.Object{agent.ServerName: server}}))
	}
	ours = append(ours, "--allowedTools="+strings.Join(allowed, ","))

	// A variable in a settings file beats the environment, and only --settings beats the file.
	contested := map[string]string{}
	for name, value := range variables {
		if inFile, ok := config.env[name]; ok && inFile != value {
			contested[name] = value
		}
	}
	if len(contested) == 0 {
		return agent.Start{Args: slices.Concat(ours, line.Args), Variables: variables}, nil
	}
	text, err := config.flagWith(contested)
	if err != nil {
		return agent.Start{}, err
	}
	// It goes in a file because it may hold a key, which other users could read on a command line.
	file, err := site.Keep(text)
	if err != nil {
		return agent.Start{}, err
	}
	// Only the last --settings counts, so ours holds the user's and takes its place. If there is none, ours comes first.
	users, _ := line.Last("--settings")
	args := slices.Replace(slices.Clone(line.Args), users.From, users.To, "--settings="+file)
	return agent.Start{Args: slices.Concat(ours, args), Variables: variables}, nil
}
