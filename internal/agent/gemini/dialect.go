package gemini

import (
	"os"
	"path/filepath"
	"regexp"

	"everestagi.com/everest/internal/agent/settings"
	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/request/wire"
)

const workspaceOpening = "- **Workspace Directories:**\n  - "

var ownDialect = &dialect.Dialect{
	Name: "gemini",
	// In VS Code's terminal it takes the second name.
	Signs:    []dialect.Sign{{Header: "User-Agent", Prefix: "geminicli"}, {Header: "User-Agent", Prefix: "cloudcodevscode/"}},
	Upstream: wire.Google,
	// A command's output starts on the line of "Output: ". The last form is that of a part of a file.
	ResultHeader: regexp.MustCompile(`\A(?:Output too large\. Showing [^\n]*\n)?<untrusted_context>\n(?:Output: )?|` +
		`\A\nIMPORTANT: The file content has been truncated\.\n(?:[^\n]+\n)+\n--- FILE CONTENT \(truncated\) ---\n`),
	ResultFooter: regexp.MustCompile(`(?m)^(?:(?:Error|Exit Code|Signal|Background PIDs|Process Group PGID): [^\n]*\n)*</untrusted_context>\z`),
	Stump:        regexp.MustCompile(`(?:\[Tool output collapsed from previous turn: [^\n]*\] \.\.\.|\n</tool_output_masked>)\z`),
	Tools: map[string]dialect.Role{
		"grep_search": dialect.Searches, "google_web_search": dialect.Fetches, "read_background_output": dialect.WaitsForCommand,
	},
	WorkingFolder: dialect.Marks{Before: `- **Workspace Directories:**\n  - `, After: `\n`},
	OwnFolder:     temporaryFolder,
}

// temporaryFolder is the one place outside a project that Gemini CLI reads. A folder that
// was added to its workspace would be listed to the model, searched with the project, and writable.
func temporaryFolder(project string) string {
	home, _ := os.UserHomeDir() // without one, no folder is found
	name := settings.PeekJSON(filepath.Join(folder(home), "projects.json")).Get("projects").Map()[project].Str
	if !filepath.IsLocal(name) {
		return ""
	}
	return filepath.Join(folder(home), "tmp", name)
}
