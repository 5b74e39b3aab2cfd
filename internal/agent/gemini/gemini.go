// Package gemini holds what is particular to Google's Gemini CLI.
//
// It gets a proxy, since its hooks can replace a result only by an error.
package gemini

import (
	"cmp"
	"os"
	"path/filepath"

	"everestagi.com/everest/internal/agent"
)

// Agent is Gemini CLI.
var Agent = &agent.Agent{
	Dialect:     ownDialect,
	Title:       "Gemini CLI",
	Install:     "npm install -g @google/gemini-cli",
	Syntax:      syntax,
	Launcher:    launcher{},
	Files:       userFiles,
	Transcripts: &chats,

	TestedVersion: "0.72.0",
}

const homeVariable = "GEMINI_CLI_HOME"

// folder holds Gemini CLI's settings and transcripts.
func folder(home string) string {
	return filepath.Join(cmp.Or(os.Getenv(homeVariable), home), ".gemini")
}

func userFiles(home string) agent.Files {
	return agent.Files{
		Settings: filepath.Join(folder(home), "settings.json"), TakesComments: true, Instructions: filepath.Join(folder(home), "GEMINI.md"),
	}
}
