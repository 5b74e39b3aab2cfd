package claude

import (
	"regexp"

	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/request/wire"
)

var ownDialect = &dialect.Dialect{
	Name:         "claude",
	Signs:        []dialect.Sign{{Header: "X-Claude-Code-Session-Id"}, {Header: "User-Agent", Prefix: "claude-cli/"}},
	Upstream:     wire.Anthropic,
	ResultHeader: regexp.MustCompile(`\AExit code \d+\n`),
	// "The file /work/shop/cart.go has been updated successfully."
	Receipt: regexp.MustCompile(`\A(?:The file|File created successfully at:) ((?:/|[A-Za-z]:\\)(?:[^/\\]+[/\\])+)[^/\\]+\z`),
	// "... [120 lines truncated] ..."
	TruncationMark: regexp.MustCompile(`\.\.\. \[\d+ (?:lines|characters) truncated\] \.\.\.`),
	ReminderTag:    "system-reminder",
	Tools: map[string]dialect.Role{
		"task": dialect.Reports, "agent": dialect.Reports,
		"toolsearch": dialect.FindsTools,
	},
	ReadsByFolder: true,
	WorkingFolder: dialect.Marks{Before: `Primary working directory: `, After: `\n`},
	Switches: dialect.Switches{
		File:        "~/.claude/settings.json",
		Server:      dialect.Adds("mcp__"+dialect.Name, "permissions", "deny"),
		Skill:       dialect.Sets("user-invocable-only", "skillOverrides", dialect.Name),
		Effort:      dialect.Sets("medium", "modelSettings", dialect.Name, "effortLevel"),
		FastTier:    dialect.Sets(false, "fastMode"),
		Suggestions: dialect.Sets(false, "promptSuggestionEnabled"),
		Tools: dialect.ForEach(dialect.Adds(dialect.Name, "permissions", "deny"), "Artifact",
			"Workflow", "ScheduleWakeup", "ReportFindings", "ListAgents"),
	},
}
