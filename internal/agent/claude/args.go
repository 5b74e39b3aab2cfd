package claude

import (
	"os"
	"slices"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/settings"
)

var (
	localCommands = []string{
		"accept-program", "auth", "auto-mode", "config", "daemon", "doctor", "gateway", "import", "install", "logs", "mcp",
		"migrate-installer", "plugin", "plugins", "purge", "rm", "setup-token", "stop", "kill", "update", "upgrade",
	}
	// These start or open sessions in the background, which need their proxy.
	backgroundCommands = []string{"agents", "attach", "respawn", "daemon"}
	// These run on another machine, or in another program.
	elsewhere     = []string{"ultrareview", "--cloud", "--remote", "--environment", "--desktop", "--teleport"}
	remoteControl = []string{"remote-control", "rc", "--remote-control", "--rc"}
	valuedFlags   = []string{
		"--agent", "--agents", "--append-system-prompt", "--append-system-prompt-file", "--autocompact", "--debug-file", "--effort",
		"--environment", "--fallback-model", "--input-format", "--json-schema", "--max-budget-usd", "--max-turns", "--model", "-n", "--name",
		"--output-format", "--permission-mode", "--permission-prompts", "--permission-prompt-tool", "--plugin-dir", "--plugin-url",
		"--remote-control-session-name-prefix", "--session-id", "--setting-sources", "--settings", "--system-prompt", "--system-prompt-file",
		"--system-prompt-snapshot",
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
	runsDaemon := len(line.Args) > 1 && line.Args[0] == "daemon" && line.Args[1] == "run"
	return agent.Purpose{
		CallsModel:  !line.Local || runsDaemon,
		Interactive: !line.Has("-p", "--print"),
		Resumes:     line.Has("-c", "--continue", "-r", "--resume", "--from-pr"),
	}
}

// checkArgs fails for a command line that cannot work through a proxy.
func checkArgs(line agent.CommandLine) error {
	switch {
	case line.Has(remoteControl...) || slices.Contains(remoteControl, line.Operand(0)):
		return agent.Obstacle(`Remote Control refuses any proxy ("everest hooks wire" needs none)`)
	case line.Has(elsewhere...) || slices.Contains(elsewhere, line.Operand(0)):
		return agent.Obstacle("this session runs on another machine or in another program")
	}
	return nil
}

// takesFlags is false for what may be a subcommand, known or not. A flag before one can turn it into a prompt,
// and a flag after it is an error. A prompt of one word looks the same, and goes without Everest's flags too.
func takesFlags(line agent.CommandLine) bool {
	return len(line.Args) == 0 || !agent.LooksLikeCommand(line.Args[0]) || line.Has("-p", "--print")
}

// isAgentView is true of "claude agents", which gives its --settings to the sessions that are started from it.
func isAgentView(line agent.CommandLine) bool {
	return len(line.Args) > 0 && line.Args[0] == "agents" && !line.Has("--json")
}

// isRestricted is true of a run that ignores the user's and the project's settings, and reads only within its project.
func isRestricted(line agent.CommandLine) bool {
	return line.Has("--restricted") || settings.IsOn(os.Getenv("CLAUDE_CODE_RESTRICTED"))
}
