// Package claude holds what is particular to Anthropic's Claude Code.
//
// Claude Code gets a plugin and no base URL: behind one it picks other models, drops tools and betas, and skips its organisation's policy.
package claude

import (
	"cmp"
	"os"
	"path/filepath"

	"everestagi.com/everest/internal/agent"
)

// Agent is Claude Code.
var Agent = &agent.Agent{
	Dialect:     ownDialect,
	Title:       "Claude Code",
	Install:     "npm install -g @anthropic-ai/claude-code",
	Syntax:      syntax,
	Launcher:    launcher{},
	Files:       userFiles,
	Hooks:       hooks{},
	Transcripts: &transcripts,
	Plugin:      &agent.Plugin{Serve: serve, Obstacle: pluginObstacle},
	ReadStatus:  readStatus,
	Tunings:     tuningsNow,
	Offer:       offer,
	Adapter:     &agent.Adapter{ID: "claude-acp"},
	Extension:   &agent.Extension{ID: "anthropic.claude-code", Setting: "claudeCode.claudeProcessWrapper"},

	TestedVersion: "2.1.358",
}

// folder holds Claude Code's settings and transcripts.
func folder(home string) string {
	return cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude"))
}

func userFiles(home string) agent.Files {
	return agent.Files{Settings: hooks{}.File(home), Instructions: filepath.Join(folder(home), "CLAUDE.md")}
}
