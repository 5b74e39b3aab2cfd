// Package opencode holds what is particular to OpenCode.
package opencode

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"everestagi.com/everest/internal/agent"
)

// Agent is OpenCode. Everest does not read its transcripts.
var Agent = &agent.Agent{
	Dialect:  ownDialect,
	Title:    "OpenCode",
	Install:  "npm install -g opencode-ai",
	Syntax:   syntax,
	Launcher: launcher{},
	Files:    userFiles,
	Hooks:    hooks{},
	Offer:    offer,
}

// folder holds OpenCode's settings.
func folder(home string) string {
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "opencode")
}

func userFiles(home string) agent.Files {
	// It has no Instructions, since a new AGENTS.md would hide the CLAUDE.md that OpenCode reads in its absence.
	file := filepath.Join(folder(home), "opencode.jsonc")
	if _, err := os.Stat(file); err != nil {
		file = strings.TrimSuffix(file, "c")
	}
	return agent.Files{Settings: file, TakesComments: true}
}
