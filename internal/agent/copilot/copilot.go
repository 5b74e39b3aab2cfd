// Package copilot holds what is particular to GitHub Copilot CLI.
//
// It gets a plugin with a hook, and no base URL: GitHub tells it the address of its account's server, which a launcher cannot know.
package copilot

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/engine/dialect"
)

// Agent is GitHub Copilot CLI.
var Agent = &agent.Agent{
	Dialect:     ownDialect,
	Title:       title,
	Install:     "npm install -g @github/copilot",
	Syntax:      syntax,
	Launcher:    launcher{},
	Files:       userFiles,
	Plugin:      &agent.Plugin{Serve: serve},
	Transcripts: &events,

	TestedVersion: "1.0.102",
}

const title = "Copilot CLI"

var ownDialect = &dialect.Dialect{
	Name:  "copilot",
	Signs: []dialect.Sign{{Header: "User-Agent", Prefix: "copilot/"}},
	// "<shellId: 0 completed with exit code 1>"
	ResultFooter:  regexp.MustCompile(`(?m)^<(?:shellId: |command with shellId: )[^\n]*>\z`),
	OwnShortening: regexp.MustCompile(`\A(?:Shell output was automatically compacted\.|Output too large to read at once )`),
	Tools:         map[string]dialect.Role{"read_bash": dialect.WaitsForCommand},
}

// folder holds Copilot CLI's settings and sessions.
func folder(home string) string {
	return cmp.Or(os.Getenv("COPILOT_HOME"), filepath.Join(home, ".copilot"))
}

func sessionsFolder(home string) string { return filepath.Join(folder(home), "session-state") }

func transcriptOf(home, session string) string {
	return filepath.Join(sessionsFolder(home), session, "events.jsonl")
}

func userFiles(home string) agent.Files {
	return agent.Files{Instructions: filepath.Join(folder(home), "copilot-instructions.md")}
}
