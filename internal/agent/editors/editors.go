// Package editors makes the agents' extensions for VS Code and its forks, and their adapters in Zed, go through Everest.
//
// An agent with a plugin gets that installed for good. Any other's extension has a setting that names a program to start
// in the agent's place. Wire points that at a small script, the wrapper, which calls "everest run". The wrapper lies in the
// editor's own folder and starts the agent directly if Everest is gone, so that deleting Everest's files cannot break the editor.
package editors

import (
	"os"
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

	folder string // holds the wrappers
	family family
}

// A family is what differs between VS Code with its forks, and Zed.
type family interface {
	// settingFor gives the key that names a program to start in an agent's place, or nil if the editor cannot run the agent.
	settingFor(a *agent.Agent) []string
	isInstalled(a *agent.Agent) bool
	// bundled gives the folders with the editor's own copy of the agent, as a pattern below some folder.
	bundled(a *agent.Agent) (folder, pattern string)
	// harmOfWiring says what the setting would break, or gives "". It names a file that only this machine has.
	harmOfWiring(a *agent.Agent) string
	ignoresSetting(a *agent.Agent) bool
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

// Names lists every editor that Everest knows.
func Names() (names []string) {
	for _, p := range products {
		names = append(names, p.name)
	}
	return append(names, zedName)
}

// Find gives the user's editors, with the state of each agent's extension. It writes nothing.
func Find(layout paths.Layout) []Editor {
	found := append(findVSCodes(layout.Home), findZed(layout.Home)...)
	for i, editor := range found {
		found[i].Extensions = []Extension{}
		for _, a := range editor.agents() {
			if extension := editor.examine(layout, a); extension.Wired || editor.family.isInstalled(a) {
				found[i].Extensions = append(found[i].Extensions, extension)
			}
		}
	}
	return found
}

// agents gives those that the editor can run.
func (e Editor) agents() agents.List {
	return slices.DeleteFunc(agents.All(), func(a *agent.Agent) bool { return e.family.settingFor(a) == nil })
}

func (e Editor) examine(layout paths.Layout, a *agent.Agent) Extension {
	extension := Extension{Agent: a.Name(), Title: a.Title, ByPlugin: a.Plugin != nil, agent: a}
	if extension.ByPlugin {
		extension.Wired = e.namesWrapper(a) || hooks.IsWiredFor(e.Name, layout, a)
		extension.MissingProgram = hooks.MissingProgram(layout, a)
		return extension
	}
	program := e.programOfWrapper(a)
	extension.Wired = program != "" && !e.family.ignoresSetting(a)
	extension.Problem = e.family.harmOfWiring(a)
	for _, file := range e.Settings {
		planned, err := e.planWiring(file, a)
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
