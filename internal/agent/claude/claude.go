// Package claude holds what is particular to Anthropic's Claude Code.
package claude

import (
	"cmp"
	"os"
	"path/filepath"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/engine/dialect"
)

// Agent is Claude Code.
var Agent = &agent.Agent{
	Dialect:     dialect.Claude,
	Title:       "Claude Code",
	Install:     "npm install -g @anthropic-ai/claude-code",
	Syntax:      syntax,
	Launcher:    launcher{},
	Hooks:       hooks{},
	Transcripts: &transcripts,
	ReadStatus:  readStatus,
	Extension: &agent.Extension{
		ID: "anthropic.claude-code", Setting: "claudeCode.claudeProcessWrapper", Bundled: "resources/native-binary", PassesProgram: true,
		Notice: "Claude Code's extension now starts conversations in Manual mode, unless you set claudeCode.initialPermissionMode",
	},
	Addresses: []agent.Address{{Client: "Claude Code", Setting: baseURLVariable}},

	TestedVersion:  "2.1.358",
	LossOnLeaving:  "its earlier thinking",
	StopBackground: "claude daemon stop --any",
}

// folder holds Claude Code's settings and transcripts.
func folder(home string) string {
	return cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude"))
}
