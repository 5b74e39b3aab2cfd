package codex

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent"
)

// Codex's rules for commands do not see through a shell comment: a forbidden command would run after one.
// A comment in the script around the command leaves them in force. With function tools there is no such place.
const scriptDirective = "Begin an exec script, after any @exec line, with the line `// compress: QUESTION` for only the relevant output, " +
	"or `// compress: raw` for all."

func offer(client agent.ServerClient) (offered agent.Offer) {
	config, err := loadLayers(folder(client.Home), client.Line)
	if err != nil {
		return agent.Offer{}
	}
	if config.hasCodeMode(client.Line) {
		offered.Directive = scriptDirective
	}
	// The built-in profiles, such as ":workspace", let everything be read.
	profile := config.text("default_permissions")
	offered.CodeTools = profile == "" || strings.HasPrefix(profile, ":")
	// A call says what is in force for its own thread, wherever that was set.
	if inForce := client.CallMeta.Get(gjson.Escape("codex/sandbox-state-meta")); inForce.Exists() {
		offered.CodeTools = readsEverything(inForce.Get("permissionProfile"))
	}
	return offered
}

// readsEverything is false for any shape that it does not know.
func readsEverything(profile gjson.Result) bool {
	if profile.Get("type").Str == "disabled" || profile.Get("file_system.type").Str == "unrestricted" {
		return true
	}
	entries := profile.Get("file_system.entries").Array()
	denies := func(entry gjson.Result) bool {
		return !slices.Contains([]string{"read", "write"}, entry.Get("access").Str)
	}
	isRoot := func(entry gjson.Result) bool { return entry.Get("path.value.kind").Str == "root" }
	return slices.ContainsFunc(entries, isRoot) && !slices.ContainsFunc(entries, denies)
}

// hasCodeMode reports whether the model calls its tools from scripts, as the default one does.
func (l layers) hasCodeMode(line agent.CommandLine) bool {
	model := cmp.Or(line.Value("-m", "--model"), l.text("model"))
	return model == "" || strings.HasPrefix(model, "gpt-6") || strings.HasPrefix(model, "gpt-5.6")
}
