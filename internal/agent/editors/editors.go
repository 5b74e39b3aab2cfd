// Package editors makes the agents' extensions for VS Code and its forks go through Everest.
//
// An agent with a plugin gets that installed for good. Any other's extension has a setting that names a program to start
// in the agent's place. Wire points that at a small script, the wrapper, which calls "everest run". The wrapper lies in the
// editor's own folder and starts the agent directly if Everest is gone, so that deleting Everest's files cannot break the editor.
package editors

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/agent/hooks"
	"everestagi.com/everest/internal/host/paths"
)

// An Editor is one that the user has.
type Editor struct {
	Name  string `json:"name"` // as typed on the command line
	Title string `json:"title"`
	// Settings are its settings files: the user's, which need not exist yet, and then one for each profile that has its own.
	Settings []string `json:"settings"`
	// Extensions are those that are installed or wired.
	Extensions []Extension `json:"extensions"`

	folder   string // holds its extensions, and the wrappers
	data     string // holds its settings, and what it remembers
	isRemote bool   // it is the server of a window on another machine
}

// An Extension is one agent's, in one editor.
type Extension struct {
	Agent string `json:"agent"`
	Title string `json:"title"`
	Wired bool   `json:"wired"`
	// Problem is why it must not be wired as things stand, if it must not. It may have come up since it was wired.
	Problem string `json:"problem,omitempty"`
	// MissingProgram is the everest executable that it calls, if that has gone. The agent then starts without Everest.
	MissingProgram string `json:"missing_program,omitempty"`
	// ByPlugin is set if wiring installs the agent's plugin, and leaves the editor's settings alone.
	ByPlugin bool `json:"-"`

	agent *agent.Agent
}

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

// Names lists every editor that Everest knows.
func Names() (names []string) {
	for _, p := range products {
		names = append(names, p.name)
	}
	return names
}

// Find gives the user's editors, with the state of each agent's extension. It writes nothing.
func Find(layout paths.Layout) []Editor {
	found := []Editor{}
	for _, p := range products {
		data, settings := p.locate(layout.Home)
		if _, err := os.Stat(data); err != nil {
			continue
		}
		editor := Editor{
			Name: p.name, Title: p.title, Settings: append([]string{settings}, profileSettings(data)...),
			Extensions: []Extension{}, folder: filepath.Join(layout.Home, p.folder), data: data, isRemote: p.data == "",
		}
		for _, a := range withExtensions() {
			if extension := editor.examine(layout, a); extension.Wired || len(editor.installed(a)) > 0 {
				editor.Extensions = append(editor.Extensions, extension)
			}
		}
		found = append(found, editor)
	}
	return found
}

func withExtensions() agents.List {
	return slices.DeleteFunc(agents.All(), func(a *agent.Agent) bool { return a.Extension == nil })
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

func (e Editor) examine(layout paths.Layout, a *agent.Agent) Extension {
	extension := Extension{Agent: a.Name(), Title: a.Title, ByPlugin: a.Plugin != nil, agent: a}
	if extension.ByPlugin {
		extension.Wired = e.namesWrapper(a) || hooks.IsWiredFor(e.Name, layout, a)
		extension.MissingProgram = hooks.MissingProgram(layout, a)
		return extension
	}
	program := e.programOfWrapper(a)
	extension.Wired = program != "" && (!e.isRemote || !e.isSharedByAllWindows(a))
	extension.Problem = e.harmOfWiring(a)
	for _, file := range e.Settings {
		planned, err := planWiring(file, a, e.wrapper(a))
		if err != nil && extension.Problem == "" {
			extension.Problem = err.Error()
		}
		if err != nil || planned.changes() {
			extension.Wired = false
		}
	}
	if _, err := os.Stat(program); err != nil && extension.Wired {
		extension.MissingProgram = program
	}
	return extension
}

// FilesFor gives the files that wiring one of the editor's extensions edits.
func (e Editor) FilesFor(layout paths.Layout, extension Extension) []string {
	switch {
	case extension.Problem != "":
		return nil
	case extension.ByPlugin:
		return []string{hooks.File(layout, extension.agent)}
	}
	return e.Settings
}
