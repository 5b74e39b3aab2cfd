package codex

import (
	"regexp"

	"everestagi.com/everest/internal/engine/dialect"
)

// ownDialect covers Codex's present and older versions.
var ownDialect = &dialect.Dialect{
	Name:  "codex",
	Signs: []dialect.Sign{{Header: "Originator", Prefix: "codex"}, {Header: "X-Codex-Turn-Metadata"}},
	// "Chunk ID: 5f2a\nWall time: 0.1 seconds\nProcess exited with code 0\nOutput:\n"
	ResultHeader: regexp.MustCompile(`\A(?:(?:Chunk ID:|Wall time|Process (?:exited|running)|Original token count:|Exit code:|` +
		`Total output lines:|Script (?:completed|failed|running|terminated))[^\n]*\n)+Output:\n?\n?`),
	Echo: "Command: ",
	// `{"chunk_id":"5f2a","wall_time_seconds":0.1,"exit_code":0,"original_token_count":7,"output":`
	Wrapper: regexp.MustCompile(`\{"chunk_id":"\w+",(?:"\w+":[\w.-]+,)+(?:"output":|"original_token_count":\d+\})`),
	Noise: regexp.MustCompile(`^(?:Chunk ID: \w+|Original token count: \d+|Wall time:? 0(?:\.\d+)? seconds)$|` +
		`"(?:chunk_id":"\w+"|original_token_count":\d+|wall_time_seconds":(?:0|0\.\d+|[\d.]+e-\d+)),|,"original_token_count":\d+\b`),
	// "Warning: truncated output (original token count: 30772)\nTotal output lines: 2100\n\n"
	TruncationWarning: regexp.MustCompile(`\A(?:(?:Warning: truncated output[^\n]*\n)?Total output lines: \d+\n\n)+`),
	// "…20772 tokens truncated…"
	TruncationMark: regexp.MustCompile(`…\d+ (?:tokens|chars) truncated…`),
	RunningScript:  "Script running with cell ID ",
	Tools: map[string]dialect.Role{
		"exec": dialect.RunsScript, "wait": dialect.WaitsForScript, "write_stdin": dialect.TypesIntoCommand,
		"exec_command": dialect.RunsCommand, "shell_command": dialect.RunsCommand,
	},
	ResendsHistory:  true,
	WorkingFolder:   dialect.Marks{Before: `<environment_context>\n  <cwd>`, After: `</cwd>`},
	WaitsForNetwork: true,
	Switches: dialect.Switches{
		File:     "~/.codex/config.toml",
		Server:   &dialect.Switch{Key: []string{"mcp_servers", dialect.Name, "enabled"}, Value: false, NeedsTable: true},
		Skill:    dialect.Adds(map[string]any{"name": dialect.Name, "enabled": false}, "skills", "config"),
		Effort:   dialect.Sets("medium", "model_reasoning_effort"),
		FastTier: dialect.Sets("default", "service_tier"),
		Tools:    map[string]*dialect.Switch{"collaboration": dialect.Sets(false, "agents", "enabled")},
	},
}
