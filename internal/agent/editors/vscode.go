package editors

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/settings"
)

// A product is VS Code or a fork.
type product struct {
	name, title string
	// data names its folder among the user's application settings. A server for remote windows has none.
	data   string
	folder string // below the home
}

var products = []product{
	{"code", "VS Code", "Code", ".vscode"},
	{"code-insiders", "VS Code Insiders", "Code - Insiders", ".vscode-insiders"},
	{"code-oss", "Code - OSS", "Code - OSS", ".vscode-oss"},
	{"codium", "VSCodium", "VSCodium", ".vscode-oss"},
	{"cursor", "Cursor", "Cursor", ".cursor"},
	{"windsurf", "Windsurf", "Windsurf", ".windsurf"},
	{"kiro", "Kiro", "Kiro", ".kiro"},
	{"positron", "Positron", "Positron", ".positron"},
	{"trae", "Trae", "Trae", ".trae"},
	{"antigravity", "Antigravity", "Antigravity", ".antigravity"},
	{"code-remote", "VS Code (remote)", "", ".vscode-server"},
	{"cursor-remote", "Cursor (remote)", "", ".cursor-server"},
}

// A vsCode is one of the products, as the user has it.
type vsCode struct {
	folder   string // holds its extensions
	data     string // holds its settings, and what it remembers
	settings string
	isRemote bool // it is the server of a window on another machine
}

func findVSCodes(home string) []Editor {
	found := []Editor{}
	for _, p := range products {
		data, settings := p.locate(home)
		if _, err := os.Stat(data); err != nil {
			continue
		}
		folder := filepath.Join(home, p.folder)
		found = append(found, Editor{
			Name: p.name, Title: p.title, Settings: append([]string{settings}, profileSettings(data)...),
			folder: folder, family: vsCode{folder: folder, data: data, settings: settings, isRemote: p.data == ""},
		})
	}
	return found
}

// locate gives the folder that the editor makes when it first runs, and its settings file.
func (p product) locate(home string) (data, settings string) {
	if p.data == "" {
		data = filepath.Join(home, p.folder, "data")
		return data, filepath.Join(data, "Machine", "settings.json")
	}
	applications := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"))
	if runtime.GOOS == "darwin" {
		applications = filepath.Join(home, "Library", "Application Support")
	}
	data = filepath.Join(applications, p.data, "User")
	return data, filepath.Join(data, "settings.json")
}

func profileSettings(data string) (files []string) {
	profiles, _ := os.ReadDir(filepath.Join(data, "profiles")) // most users have none
	for _, profile := range profiles {
		file := filepath.Join(data, "profiles", profile.Name(), "settings.json")
		if _, err := os.Stat(file); err == nil {
			files = append(files, file)
		}
	}
	return files
}

func (vsCode) settingFor(a *agent.Agent) []string {
	if a.Extension == nil {
		return nil
	}
	return []string{a.Extension.Setting}
}

func (e vsCode) isInstalled(a *agent.Agent) bool { return len(e.installed(a)) > 0 }

func (e vsCode) bundled(a *agent.Agent) (folder, pattern string) {
	return e.extensionsFolder(), a.Extension.ID + "-[0-9]*/" + a.Extension.Bundled
}

func (e vsCode) ignoresSetting(a *agent.Agent) bool { return e.isRemote && e.isSharedByAllWindows(a) }

func (e vsCode) extensionsFolder() string { return filepath.Join(e.folder, "extensions") }

// installed gives the folder of each version of an agent's extension.
func (e vsCode) installed(a *agent.Agent) (folders []string) {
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
func (e vsCode) isSharedByAllWindows(a *agent.Agent) bool {
	return slices.ContainsFunc(e.installed(a), func(folder string) bool {
		manifest, _ := os.ReadFile(filepath.Join(folder, "package.json")) // what cannot be read declares nothing
		sections := gjson.GetBytes(manifest, "contributes.configuration").Array()
		return slices.ContainsFunc(sections, func(section gjson.Result) bool {
			return section.Get("properties").Map()[a.Extension.Setting].Get("scope").Str == "application"
		})
	})
}

func (e vsCode) harmOfWiring(a *agent.Agent) string {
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
func (e vsCode) opensRemoteWindows() bool {
	extensions, _ := os.ReadDir(e.extensionsFolder()) // without the folder it has none
	if slices.ContainsFunc(extensions, func(entry os.DirEntry) bool { return remoteExtension.MatchString(entry.Name()) }) {
		return true
	}
	remembered, _ := os.ReadFile(filepath.Join(e.data, "globalStorage", "storage.json"))
	return bytes.Contains(remembered, []byte("vscode-remote://"))
}

// syncs reports whether Settings Sync has been at work, and is not told to leave a setting out.
func (e vsCode) syncs(setting string) bool {
	if _, err := os.Stat(filepath.Join(e.data, "sync")); err != nil {
		return false
	}
	values, _ := settings.ReadJSON(e.settings) // what cannot be read leaves nothing out
	ignored := values.Map()["settingsSync.ignoredSettings"].Array()
	return !slices.ContainsFunc(ignored, func(name gjson.Result) bool { return name.Str == setting })
}
