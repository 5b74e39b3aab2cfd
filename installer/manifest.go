package installer

import (
	"encoding/json"
	"path/filepath"

	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/host/safefile"
)

// A manifest records what installing has done.
type manifest struct {
	Version      int      `json:"version"`
	Program      string   `json:"program"`
	Force        bool     `json:"force"`
	StartupFiles []string `json:"startup_files"`
	// Agents are the commands that shell.sh wraps. None means Codex alone.
	Agents []string `json:"agents,omitempty"`
	// Desktop is the tray's program, once it has been set up.
	Desktop string `json:"desktop,omitempty"`
	// Bundle is a macOS application that was copied into the home.
	Bundle string `json:"bundle,omitempty"`
	// Files are Everest's own, outside its folders.
	Files []string `json:"files"`
	// Created did not exist before. Each is removed again if it is empty by then.
	Created []string `json:"created"`
}

func (in *Installer) manifestFile() string { return filepath.Join(in.layout.Config, "install.json") }

// readManifest gives an empty record if there is none that can be read.
func (in *Installer) readManifest() manifest {
	return safefile.ReadJSON[manifest](in.manifestFile())
}

func (in *Installer) writeManifest(record manifest) error {
	record.Version = 1
	data, err := json.MarshalIndent(record, "", "  ")
	if err != nil {
		return err
	}
	return safefile.Write(in.manifestFile(), append(data, '\n'), safefile.PrivateFile)
}

// noteMissing records the paths, and the folders above them, that do not exist yet.
func (m *manifest) noteMissing(paths ...string) {
	for _, path := range paths {
		for ; !exists(path) && path != filepath.Dir(path); path = filepath.Dir(path) {
			m.Created = appendOnce(m.Created, path)
		}
	}
}

func (m *manifest) agents() []string {
	if len(m.Agents) == 0 {
		return []string{"codex"}
	}
	return m.Agents
}

// defaultAgents gives the choice of an earlier install, or else the agents that are on this machine.
func (m *manifest) defaultAgents() []string {
	if found := agents.Found().Names(); m.Program == "" && len(found) > 0 {
		return found
	}
	return m.agents()
}

// NoteFolders records which of Everest's folders, and of those given, do not exist yet.
// A program calls it before it first writes there, so that a purge can remove them.
func (in *Installer) NoteFolders(others ...string) error {
	record := in.readManifest()
	known := len(record.Created)
	record.noteMissing(append(others, in.layout.Config, in.layout.State)...)
	if len(record.Created) == known {
		return nil
	}
	return in.writeManifest(record)
}
