package editors

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent"
)

func (e Editor) extensionsFolder() string { return filepath.Join(e.folder, "extensions") }

// installed gives the folder of each version of an agent's extension.
func (e Editor) installed(a *agent.Agent) (folders []string) {
	entries, _ := os.ReadDir(e.extensionsFolder()) // without the folder it has none
	for _, entry := range entries {
		version, isIts := strings.CutPrefix(strings.ToLower(entry.Name()), a.Extension.ID+"-")
		if isIts && strings.IndexAny(version, "0123456789") == 0 {
			folders = append(folders, filepath.Join(e.extensionsFolder(), entry.Name()))
		}
	}
	return folders
}

// isSharedByAllWindows reports whether the extension gives its setting the scope "application", as Codex's does. The editor
// then takes it from the local settings alone, also for a window whose extensions run over SSH or in a container.
func (e Editor) isSharedByAllWindows(a *agent.Agent) bool {
	return slices.ContainsFunc(e.installed(a), func(folder string) bool {
		manifest, _ := os.ReadFile(filepath.Join(folder, "package.json")) // what cannot be read declares nothing
		sections := gjson.GetBytes(manifest, "contributes.configuration").Array()
		return slices.ContainsFunc(sections, func(section gjson.Result) bool {
			return section.Get("properties").Map()[a.Extension.Setting].Get("scope").Str == "application"
		})
	})
}
