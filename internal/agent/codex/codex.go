// Package codex holds what is particular to OpenAI's Codex.
package codex

import (
	"cmp"
	"os"
	"path/filepath"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/request/proxy"
)

// Agent is Codex. It has no hooks.
var Agent = &agent.Agent{
	Dialect:       ownDialect,
	Title:         "Codex",
	Install:       "npm install -g @openai/codex",
	Syntax:        syntax,
	Launcher:      launcher{},
	Files:         userFiles,
	Transcripts:   &rollouts,
	Offer:         offer,
	Tunings:       tuningsNow,
	Refusal:       refusal,
	Adapter:       &agent.Adapter{ID: "codex-acp", Variable: "CODEX_PATH", Bundled: "node_modules/@openai/codex-*/vendor/*/bin"},
	Extension:     &agent.Extension{ID: "openai.chatgpt", Setting: "chatgpt.cliExecutable", Bundled: "bin/*"},
	Addresses:     []agent.Address{{Client: "Codex, with any login", Setting: "openai_base_url", URL: proxy.CodexMount}},
	TestedVersion: "0.177.3",
	Login:         login,
}

// folder holds Codex's settings and threads.
func folder(home string) string {
	return cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home, ".codex"))
}

func userFiles(home string) agent.Files {
	return agent.Files{Settings: filepath.Join(folder(home), "config.toml"), Instructions: filepath.Join(folder(home), "AGENTS.md")}
}
