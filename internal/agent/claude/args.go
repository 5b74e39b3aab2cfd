package claude

import (
	"slices"

	"everestagi.com/everest/internal/agent"
)

var (
	// These run no session of their own. One in the background keeps the plugin that it was started with.
	localCommands = []string{
		"accept-program", "attach", "auth", "auto-mode", "config", "daemon", "doctor", "gateway", "import", "install", "logs", "mcp",
		"migrate-installer", "plugin", "plugins", "purge", "respawn", "rm", "setup-token", "stop", "kill", "update", "upgrade",
	}
	// These run on another machine, or in another program.
	elsewhere   = []string{"ultrareview", "--cloud", "--remote", "--environment", "--desktop"}
	valuedFlags = []string{
		"--agent", "--agents", "--append-system-prompt", "--append-system-prompt-file", "--autocompact", "--debug-file", "--effort",
		"--environment", "--fallback-model", "--input-format", "--json-schema", "--managed-settings", "--max-budget-usd", "--max-turns",
		"--model", "-n", "--name", "--output-format", "--permission-mode", "--permission-prompts", "--permission-prompt-tool", "--plugin-dir",
		"--plugin-url", "--remote-control-session-name-prefix", "--session-id", "--setting-sources", "--settings", "--system-prompt",
		"--system-prompt-file", "--system-prompt-snapshot",
	}
	optionallyValuedFlags = []string{"-d", "--debug", "--from-pr", "--prompt-suggestions", "-r", "--resume", "-w", "--worktree"}
	listFlags             = []string{
		"--add-dir", "--allowedTools", "--allowed-tools", "--betas", "--disallowedTools", "--disallowed-tools", "--file", "--mcp-config", "--tools",
	}
)

var syntax = agent.Syntax{
	ValuedFlags:           valuedFlags,
	OptionallyValuedFlags: optionallyValuedFlags,
	ListFlags:             listFlags,
	GroupedSwitches:       "cp",
	HelpFlags:             []string{"-h", "--help", "-v", "--version"},
	LocalCommands:         localCommands,
}

func (launcher) Purpose(line agent.CommandLine) agent.Purpose {
	return agent.Purpose{CallsModel: !line.Local && (!isAgentView(line) || !line.Has("--json")), Interactive: !line.Has("-p", "--print")}
}

func runsElsewhere(line agent.CommandLine) bool {
	return line.Has(elsewhere...) || slices.Contains(elsewhere, line.Operand(0))
}

// takesFlags is false for what may be a subcommand, known or not. A flag before one can
// turn it into a prompt, and a flag after it is an error. A prompt of one word looks the same.
func takesFlags(line agent.CommandLine) bool {
	return len(line.Args) == 0 || !agent.LooksLikeCommand(line.Args[0]) || line.Has("-p", "--print")
}

// isAgentView is true of "claude agents", which gives its --plugin-dir to the sessions that are started from it.
func isAgentView(line agent.CommandLine) bool { return len(line.Args) > 0 && line.Args[0] == "agents" }
