package editors

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/settings"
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

// harmOfWiring says what the setting would break, or gives "". It names a file that only this machine has.
func (e Editor) harmOfWiring(a *agent.Agent) string {
	setting := a.Extension.Setting
	switch isShared := e.isSharedByAllWindows(a); {
	case isShared && e.isRemote:
		return fmt.Sprintf("its extension ignores %s on a remote machine; give %s an address from: everest editors", setting, a.Title)
	case isShared && e.opensRemoteWindows():
		return fmt.Sprintf("with %s set, %s cannot start in this editor's remote windows; give it an address from: everest editors", setting, a.Title)
	case !e.isRemote && e.syncs(setting):
		return fmt.Sprintf("Settings Sync carries %[1]s to your other machines, where %[2]s then cannot start; "+
			"first add it to settingsSync.ignoredSettings", setting, a.Title)
	}
	return ""
}

// As in "ms-vscode-remote.remote-ssh-0.120.0", "jeanp413.open-remote-ssh-0.0.49" and "github.codespaces-1.17.3".
var remoteExtension = regexp.MustCompile(`(?i)remote-(ssh|containers|wsl|server)|\.codespaces-|dev-?containers?-|\.coder-remote-|\.gitpod-`)

// opensRemoteWindows also goes by the folders that the editor has opened, since some forks need no extension for that.
func (e Editor) opensRemoteWindows() bool {
	extensions, _ := os.ReadDir(e.extensionsFolder()) // without the folder it has none
	if slices.ContainsFunc(extensions, func(entry os.DirEntry) bool { return remoteExtension.MatchString(entry.Name()) }) {
		return true
	}
	remembered, _ := os.ReadFile(filepath.Join(e.data, "globalStorage", "storage.json"))
	return bytes.Contains(remembered, []byte("vscode-remote://"))
}

// syncs reports whether Settings Sync has been at work, and is not told to leave a setting out.
func (e Editor) syncs(setting string) bool {
	if _, err := os.Stat(filepath.Join(e.data, "sync")); err != nil {
		return false
	}
	text, _ := settings.ReadText(e.Settings[0])
	values, _ := settings.ParseJSON("", text) // what cannot be read leaves nothing out
	ignored := values.Map()["settingsSync.ignoredSettings"].Array()
	return !slices.ContainsFunc(ignored, func(name gjson.Result) bool { return name.Str == setting })
}
