// Package opencode holds what is particular to OpenCode.
package opencode

import (
	"cmp"
	"os"
	"path/filepath"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/engine/dialect"
)

// Agent is OpenCode. Everest does not read its transcripts.
var Agent = &agent.Agent{
	Dialect:  dialect.OpenCode,
	Title:    "OpenCode",
	Install:  "npm install -g opencode-ai",
	Syntax:   syntax,
	Launcher: launcher{},
	Hooks:    hooks{},
	Offer:    offer,
}

// folder holds OpenCode's settings.
func folder(home string) string {
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "opencode")
}
