package opencode

import (
	"regexp"

	"everestagi.com/everest/internal/engine/dialect"
)

var ownDialect = &dialect.Dialect{
	Name:  "opencode",
	Signs: []dialect.Sign{{Header: "User-Agent", Prefix: "opencode/"}},
	// "...120 lines truncated..."
	TruncationMark: regexp.MustCompile(`\.\.\.\d+ (?:lines|bytes) truncated\.\.\.`),
	Tools:          map[string]dialect.Role{"task": dialect.Reports},
	WorkingFolder:  dialect.Marks{Before: `\n  Working directory: `, After: `\n`},
	ReadsByFolder:  true,
	Switches: dialect.Switches{
		File:  "~/.config/opencode/opencode.json",
		Tools: dialect.ForEach(dialect.Sets("deny", "permission", dialect.Name), "webfetch", "websearch", "task", "todowrite", "skill"),
	},
}
