package launch

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"

	"everestagi.com/everest/internal/agent/hooks"
	"everestagi.com/everest/internal/service"
)

const (
	claudeBaseURL    = "ANTHROPIC_BASE_URL"
	claudeToolSearch = "ENABLE_TOOL_SEARCH"
)

var (
	claudeLocalCommands = []string{
		"auth", "auto-mode", "config", "doctor", "gateway", "import", "install", "logs", "mcp", "migrate-installer",
		"plugin", "plugins", "purge", "rm", "setup-token", "stop", "kill", "update", "upgrade",
	}
	// These outlive the launch, or run on another machine.
	claudeDetached = []string{
		"agents", "attach", "respawn", "ultrareview", "--bg", "--background", "--cloud", "--remote", "--environment", "--desktop", "--tmux", "--teleport",
	}
	claudeRemoteControl = []string{"remote-control", "rc", "--remote-control", "--rc"}
	claudeValuedFlags   = []string{
		"--add-dir", "--agent", "--agents", "--allowedTools", "--allowed-tools", "--append-system-prompt", "--append-system-prompt-file",
		"--autocompact", "--betas", "--debug-file", "--disallowedTools", "--disallowed-tools", "--effort", "--environment", "--fallback-model",
		"--file", "--input-format", "--json-schema", "--max-budget-usd", "--max-turns", "--mcp-config", "--model", "-n", "--name",
		"--output-format", "--permission-mode", "--permission-prompts", "--permission-prompt-tool", "--plugin-dir", "--plugin-url",
		"--session-id", "--setting-sources", "--settings", "--system-prompt", "--system-prompt-file", "--system-prompt-snapshot", "--tools",
	}
)

// planClaude points Claude Code at the proxy through its environment. Settings
// that Everest cannot see then still win, and no request is led astray.
func planClaude(args []string, env *service.Env) plan {
	line := parseCommandLine(args, claudeValuedFlags, claudeLocalCommands)
	p := plan{
		args: line.args, uncompressed: line.uncompressed, interactive: !line.has("-p", "--print"),
		resumes: line.has("-c", "--continue", "-r", "--resume", "--from-pr"),
	}
	p.project, _ = os.Getwd()
	if p.uncompressed || line.has("-h", "--help", "-v", "--version") || slices.Contains(claudeLocalCommands, line.first()) {
		return p
	}
	switch {
	case line.has(claudeRemoteControl...) || slices.Contains(claudeRemoteControl, line.first()):
		p.obstacle = `Remote Control refuses any proxy ("everest hooks wire" needs none)`
		return p
	case line.has(claudeDetached...) || slices.Contains(claudeDetached, line.first()):
		p.obstacle = "this session runs apart from the terminal, where the proxy lives"
		return p
	}
	settings, err := loadClaudeSettings(env.Layout.Home, p.project, line, p.interactive)
	if err != nil {
		p.obstacle = err.Error()
		return p
	}
	if p.obstacle = settings.obstacle(); p.obstacle != "" {
		return p
	}

	p.routes = env.Routes()
	p.routes, p.variables = p.routes.AllTo(p.routes.Anthropic), settings.networkVariables()
	base := settings.getenv(claudeBaseURL)
	if base != "" {
		upstream, ok := parsePlainURL(base)
		if !ok {
			p.obstacle = claudeBaseURL + " is not a plain http or https address"
			return p
		}
		p.routes = p.routes.AllTo(upstream)
		p.routes.Mounts = []string{""}
	} else {
		p.cost = `Claude Code refuses Remote Control behind any proxy; to use it, start with --remote-control, and see "everest hooks"`
	}
	// The user who names the servers, or switches them off, gets no more of them.
	if !line.has("--strict-mcp-config", "--safe-mode", "--bare", "--restricted") && !settings.serversManaged {
		// Left deferred: a change to the declared tools would void a resumed conversation's thinking.
		count := deferredTokens
		if search := settings.getenv(claudeToolSearch); search != "" && !isOn(search) {
			count = declaredTokens
		}
		p.addedTokens = func() int { return count(env.Config) }
	}
	p.redirect = func(s site) (start, error) {
		variables := loopbackBypass(settings.getenv)
		variables[claudeBaseURL], variables[hooks.SkipVariable] = s.origin, hooks.Claude+"/"
		// Older versions switch tool search off for any base URL. A gateway of the user's may not support it.
		if base == "" {
			variables[claudeToolSearch] = cmp.Or(settings.getenv(claudeToolSearch), "true")
		}
		return startClaude(line, settings, s, variables)
	}
	return p
}

func startClaude(line commandLine, settings claudeSettings, s site, variables map[string]string) (start, error) {
	result := start{args: slices.Clone(line.args), variables: variables}
	// With "=": a list after a space would swallow the prompt.
	var ours []string
	allowed := hooks.ClaudeReadRules(s.originals)
	if s.server != nil {
		allowed = append(allowed, "mcp__"+serverName)
		ours = append(ours, "--mcp-config="+encodeJSON(object{"mcpServers": object{serverName: object{"command": s.server[0], "args": s.server[1:]}}}))
	}
	ours = append(ours, "--allowedTools="+strings.Join(allowed, ","))

	// A variable in a settings file beats the environment, and only --settings beats the file.
	contested := maps.Clone(variables)
	maps.DeleteFunc(contested, func(name, value string) bool { set, ok := settings.env[name]; return !ok || set == value })
	if len(contested) > 0 {
		file, err := settings.writeFlagFile(contested)
		if err != nil {
			return start{}, err
		}
		// Only the last --settings counts, so ours holds the user's and takes its place.
		users := line.last("--settings")
		result.args, result.temporary = slices.Replace(result.args, users.from, users.to, "--settings="+file), file
	}
	result.args = append(ours, result.args...)
	return result, nil
}
