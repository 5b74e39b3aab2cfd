package dialect

import "regexp"

// table holds every dialect. Recognise tries them in this order.
var table = []*Dialect{OpenCode, Claude, Codex}

// Codex is the dialect of OpenAI's Codex, in its present and older versions.
var Codex = &Dialect{
	Name:  "codex",
	Signs: []Sign{{Header: "Originator", Prefix: "codex"}, {Header: "X-Codex-Turn-Metadata"}},
	// "Chunk ID: 5f2a\nWall time: 0.1 seconds\nProcess exited with code 0\nOutput:\n"
	ResultHeader: regexp.MustCompile(`\A(?:(?:Chunk ID:|Wall time|Process (?:exited|running)|Original token count:|Exit code:|` +
		`Total output lines:|Script (?:completed|failed|running|terminated))[^\n]*\n)+Output:\n?\n?`),
	// "Warning: truncated output (original token count: 30772)\nTotal output lines: 2100\n\n"
	TruncationWarning: regexp.MustCompile(`\A(?:(?:Warning: truncated output[^\n]*\n)?Total output lines: \d+\n\n)+`),
	// "…20772 tokens truncated…"
	TruncationMark: regexp.MustCompile(`…\d+ (?:tokens|chars) truncated…`),
	RunningScript:  "Script running with cell ID ",
	Tools: map[string]Role{
		"exec": RunsScript, "wait": WaitsForScript, "write_stdin": TypesIntoCommand,
		"exec_command": RunsCommand, "shell_command": RunsCommand,
	},
	ResendsHistory:  true,
	WorkingFolder:   Marks{Before: `<environment_context>\n  <cwd>`, After: `</cwd>`},
	WaitsForNetwork: true,
}

// Claude is the dialect of Anthropic's Claude Code.
var Claude = &Dialect{
	Name:         "claude",
	Signs:        []Sign{{Header: "X-Claude-Code-Session-Id"}, {Header: "User-Agent", Prefix: "claude-cli/"}},
	ResultHeader: regexp.MustCompile(`\AExit code \d+\n`),
	ReminderTag:  "system-reminder",
	Tools: map[string]Role{
		"task": Reports, "agent": Reports, "skill": Reports, "exitplanmode": Reports, "toolsearch": FindsTools,
	},
	WorkingFolder: Marks{Before: `Primary working directory: `, After: `\n`},
}

// OpenCode is the dialect of OpenCode.
var OpenCode = &Dialect{
	Name:  "opencode",
	Signs: []Sign{{Header: "User-Agent", Prefix: "opencode/"}},
	Tools: map[string]Role{"task": Reports, "skill": Reports},
}
