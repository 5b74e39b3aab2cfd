package claude

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/settings"
	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/request/proxy"
	"everestagi.com/everest/internal/service"
	everest "everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/savings"
)

const (
	baseURLVariable    = "ANTHROPIC_BASE_URL"
	headersVariable    = "ANTHROPIC_CUSTOM_HEADERS"
	toolSearchVariable = "ENABLE_TOOL_SEARCH"
	// Of the ways to choose the cache's lifetime this is the weakest, so the user's own choice wins.
	longCacheVariable = "ENABLE_PROMPT_CACHING_1H"
)

type launcher struct{}

// A launch is one command line, with the settings that apply to it.
type launch struct {
	line    agent.CommandLine
	config  config
	env     *service.Env
	project string
	// readsOriginals is set if Claude Code could fetch what is left out of a result.
	readsOriginals bool
}

// Plan points Claude Code at the proxy through its environment, the weakest of its settings.
// A base URL in a place that Everest cannot see then still wins, so no request goes to the wrong server.
func (launcher) Plan(line agent.CommandLine, env *service.Env) (agent.Plan, error) {
	if err := checkArgs(line); err != nil {
		return agent.Plan{}, err
	}
	project, _ := syscall.Getwd() // as Claude Code names it, with no symlinks
	config, err := loadConfig(env.Layout.Home, project, line)
	if err != nil {
		return agent.Plan{}, err
	}
	if err := config.checkProvider(); err != nil {
		return agent.Plan{}, err
	}
	l := launch{line: line, config: config, env: env, project: project}
	l.readsOriginals = config.mayRead(env.Store.OriginalPath("id"))
	if err := config.checkProxyAllowed(); err != nil {
		return agent.Plan{}, l.withoutProxy(err)
	}
	return l.plan()
}

func (l launch) plan() (agent.Plan, error) {
	routes := l.env.Routes()
	plan := agent.Plan{Routes: routes.AllTo(routes.Anthropic), Network: l.config.networkVariables(), Lossless: !l.readsOriginals}
	plan.Project, _ = os.Getwd()
	if base := l.config.getenv(baseURLVariable); base != "" {
		upstream, ok := settings.PlainURL(base)
		if !ok {
			return agent.Plan{}, agent.Obstacle(baseURLVariable + " is not a plain http or https address")
		}
		plan.Routes = plan.Routes.AllTo(upstream)
		plan.Routes.Mounts = []string{""}
	} else {
		plan.FirstWarning = `Claude Code refuses Remote Control behind any proxy; to use it, start with --remote-control, and see "everest hooks"`
	}
	if len(l.config.contested(l.routing("any"))) > 0 && !slices.Contains(backgroundCommands, l.line.Operand(0)) {
		if err := l.checkSettingsFlag(); err != nil {
			return agent.Plan{}, fmt.Errorf("only --settings beats the address in your settings file, and %w", err)
		}
	}
	// A user who has fixed the list of MCP servers, or switched them off, does not get ours.
	wantsNone := l.line.Has("--strict-mcp-config", "--safe-mode", "--bare") || isRestricted(l.line)
	plan.WantsServer = takesFlags(l.line) && !wantsNone && l.config.policy.allowsOurServer()
	// Our tools stay deferred where they can: a change to the declared tools would void a resumed conversation's thinking.
	plan.ServerCost = agent.DeferredTools
	if toolSearch := l.config.getenv(toolSearchVariable); toolSearch != "" && !settings.IsOn(toolSearch) {
		plan.ServerCost = agent.DeclaredTools
	}
	plan.SendsLevel = l.sendsLevel()
	plan.Redirect = l.redirect
	return plan, nil
}

// sendsLevel spares a level an address of its own: the daemon stops a session whose address is not its first one's.
// The user's own headers may hold a key, which must not be copied into a file, or come from a policy, which would beat ours.
func (l launch) sendsLevel() bool {
	_, isInFile := l.config.env[headersVariable]
	return !isInFile && (os.Getenv(headersVariable) == "" || inheritsLevel())
}

// inheritsLevel is true of a launch by a background session, whose commands have that session's header.
func inheritsLevel() bool {
	headers := os.Getenv(headersVariable)
	return strings.HasPrefix(headers, proxy.LevelHeader+": ") && !strings.Contains(headers, "\n")
}

// routing gives the variables that bring the requests to a proxy.
func (l launch) routing(origin string) map[string]string {
	variables := agent.LoopbackBypass(l.config.getenv)
	variables[baseURLVariable] = origin
	return variables
}

// sessionVariables are those that a session must keep when it moves to the background, where it has the daemon's environment.
func (l launch) sessionVariables() map[string]string {
	variables := map[string]string{agent.SkipHooksVariable: agent.ProviderEntry(dialect.Claude.Name, soleProvider)}
	// A wired hook would still shorten a long output, since it sees none of the rules on the command line.
	if !l.readsOriginals {
		variables[agent.SkipHooksVariable] = dialect.Claude.Name
	}
	offer := func(name, value string) { variables[name] = cmp.Or(l.config.getenv(name), value) }
	// Claude Code switches these off for any base URL. A gateway of the user's may not support them.
	if l.config.getenv(baseURLVariable) == "" {
		offer(toolSearchVariable, "true")
		offer(streamingVariable, "0")
		if mayStreamTools(l.config.home, l.project, l.line) {
			offer(streamingVariable, "1")
		}
	}
	if l.env.Config.Level == everest.Max && l.longCachePays() {
		offer(longCacheVariable, "1")
	}
	return variables
}

func (l launch) longCachePays() bool {
	pays, err := savings.LongCachePays(l.env.Store, l.env.Prices())
	if err != nil {
		l.env.Log.Warn("the cache's lifetime is left to the agent", "cause", err)
	}
	return pays
}

func (l launch) redirect(site agent.Site) (agent.Start, error) {
	routing := l.routing(site.Origin)
	added := additions{variables: l.sessionVariables(), statusLine: l.statusLine(site.Program)}
	if site.Level != "" {
		added.variables[headersVariable] = proxy.LevelHeader + ": " + string(site.Level)
	} else if l.sendsLevel() && inheritsLevel() {
		added.variables[headersVariable] = ""
	}
	start := agent.Start{Args: l.line.Args, Variables: maps.Clone(added.variables)}
	maps.Copy(start.Variables, routing)
	if isAgentView(l.line) { // it has no --allowedTools
		added.allowed = readRules(site.Originals)
	}
	if l.checkSettingsFlag() == nil {
		contested := l.config.contested(routing)
		maps.Copy(added.variables, contested)
		// Of a long output the proxy sees only a preview. The hook is given all of it.
		if l.mayHook() && !l.config.wired {
			added.hooks = map[place]hookGroup{postToolUse: {Matcher: "^Bash$", Hooks: hookCalling(site.Program)}}
		}
		args, err := l.argsWith(added, site)
		if err == nil {
			start.Args = args
		} else if len(contested) > 0 { // otherwise the environment is enough to reach the proxy
			return agent.Start{}, err
		}
	}
	if takesFlags(l.line) {
		start.Args = slices.Concat(ourFlags(site), start.Args)
	}
	return start, nil
}

// withoutProxy gives the error for a run that must have no proxy. Where they can work, hooks take its place.
func (l launch) withoutProxy(obstacle error) error {
	takesSettings := l.checkSettingsFlag() == nil
	if !takesFlags(l.line) || !l.mayHook() || !l.config.wired && !takesSettings {
		return obstacle
	}
	return &agent.HooksOnly{Obstacle: obstacle, Args: func(site agent.Site) ([]string, error) {
		added := additions{statusLine: l.statusLine(site.Program)}
		if !l.config.wired {
			added.hooks = allHooks(site.Program)
		} else if added.statusLine == nil || !takesSettings {
			return l.line.Args, nil
		}
		args, err := l.argsWith(added, site)
		return slices.Concat(ourFlags(site), args), err
	}}
}

func (l launch) mayHook() bool {
	switchedOff := l.line.Has("--bare", "--safe-mode") || !l.env.Config.Hooks.PostTool
	return l.readsOriginals && !switchedOff && l.config.allowsOurHooks()
}

// ourFlags attaches each value with "=". After a space, these flags would take the prompt as a further value.
func ourFlags(site agent.Site) (flags []string) {
	allowed := readRules(site.Originals)
	if len(site.Server) > 0 {
		allowed = append(allowed, "mcp__"+agent.ServerName)
		server := settings.Object{"command": site.Server[0], "args": site.Server[1:]}
		flags = append(flags, "--mcp-config="+settings.EncodeJSON(settings.Object{"mcpServers": settings.Object{agent.ServerName: server}}))
	}
	return append(flags, "--allowedTools="+strings.Join(allowed, ","))
}
