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
	Tools: map[string]Role{
		"exec": RunsScript, "wait": WaitsForScript, "write_stdin": TypesIntoCommand,
		"exec_command": RunsCommand, "shell_command": RunsCommand,
	},
	ResendsHistory:  true,
	WorkingFolder:   Marks{Before: `<environment_context>\n  <cwd>`, After: `</cwd>`},
	WaitsForNetwork: true,
	Switches: Switches{
		File:     "~/.codex/config.toml",
		Server:   &Switch{Key: []string{"mcp_servers", Name, "enabled"}, Value: false, NeedsTable: true},
		Skill:    adds(map[string]any{"name": Name, "enabled": false}, "skills", "config"),
		Effort:   sets("medium", "model_reasoning_effort"),
		FastTier: sets("default", "service_tier"),
		Tools:    map[string]*Switch{"collaboration": sets(false, "agents", "enabled")},
	},
}

// Claude is the dialect of Anthropic's Claude Code.
var Claude = &Dialect{
	Name:         "claude",
	Signs:        []Sign{{Header: "X-Claude-Code-Session-Id"}, {Header: "User-Agent", Prefix: "claude-cli/"}},
	ResultHeader: regexp.MustCompile(`\AExit code \d+\n`),
	// "The file /work/shop/cart.go has been updated successfully."
	Receipt: regexp.MustCompile(`\A(?:The file|File created successfully at:) ((?:/|[A-Za-z]:\\)(?:[^/\\]+[/\\])+)[^/\\]+\z`),
	// "... [120 lines truncated] ..."
	TruncationMark: regexp.MustCompile(`\.\.\. \[\d+ (?:lines|characters) truncated\] \.\.\.`),
	ReminderTag:    "system-reminder",
	Tools: map[string]Role{
		"task": Reports, "agent": Reports, "skill": Reports, "exitplanmode": Reports, "toolsearch": FindsTools,
	},
	WorkingFolder: Marks{Before: `Primary working directory: `, After: `\n`},
	Switches: Switches{
		File:        "~/.claude/settings.json",
		Server:      adds("mcp__"+Name, "permissions", "deny"),
		Skill:       sets("user-invocable-only", "skillOverrides", Name),
		Effort:      sets("medium", "modelSettings", Name, "effortLevel"),
		FastTier:    sets(false, "fastMode"),
		Suggestions: sets(false, "promptSuggestionEnabled"),
		Tools:       forEach(adds(Name, "permissions", "deny"), "Artifact", "Workflow", "ScheduleWakeup", "ReportFindings", "ListAgents"),
	},
}

// OpenCode is the dialect of OpenCode.
var OpenCode = &Dialect{
	Name:  "opencode",
	Signs: []Sign{{Header: "User-Agent", Prefix: "opencode/"}},
	// "...120 lines truncated..."
	TruncationMark: regexp.MustCompile(`\.\.\.\d+ (?:lines|bytes) truncated\.\.\.`),
	Tools:          map[string]Role{"task": Reports, "skill": Reports},
	WorkingFolder:  Marks{Before: `\n  Working directory: `, After: `\n`},
	ReadsByFolder:  true,
	Switches: Switches{
		File:  "~/.config/opencode/opencode.json",
		Tools: forEach(sets("deny", "permission", Name), "webfetch", "websearch", "task", "todowrite", "skill"),
	},
}
