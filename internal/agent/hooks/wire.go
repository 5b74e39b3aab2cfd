// Package hooks shortens tool output from inside an agent, for people who want no
// proxy. It writes the hooks into the agents' settings, and answers their calls.
package hooks

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
)

// The agents that have hooks, by their commands.
const (
	Claude   = "claude"
	OpenCode = "opencode"
)

// Agents lists them.
var Agents = []string{Claude, OpenCode}

// ClaudeDir is the folder with Claude Code's settings.
func ClaudeDir(home string) string {
	return cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude"))
}

// OpenCodeDir is the folder with OpenCode's settings.
func OpenCodeDir(home string) string {
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "opencode")
}

// File is the file that holds, or would hold, an agent's hooks.
func File(layout paths.Layout, agent string) string {
	file := filepath.Join(OpenCodeDir(layout.Home), "plugins", "everest.js")
	if agent == Claude {
		file = filepath.Join(ClaudeDir(layout.Home), "settings.json")
	}
	if absolute, err := filepath.Abs(file); err == nil {
		return absolute
	}
	return file
}

// A wiring records one edit, so that it can be undone exactly, and from a shell
// that no longer has the variable that moved the agent's folder.
type wiring struct {
	Agent string `json:"agent"`
	File  string `json:"file"`
	// Found lists the lists and objects that the file had before, with "" for the file itself.
	Found []string `json:"found,omitempty"`
}

func recordFile(layout paths.Layout) string { return filepath.Join(layout.Config, "hooks.json") }

// readRecord may come back empty, since the usual places are searched anyway.
func readRecord(layout paths.Layout) []wiring {
	return safefile.ReadJSON[[]wiring](recordFile(layout))
}

func writeRecord(layout paths.Layout, wirings []wiring) error {
	if len(wirings) == 0 {
		return removeIfThere(recordFile(layout))
	}
	data, _ := json.MarshalIndent(wirings, "", "  ") // strings always encode
	return safefile.Write(recordFile(layout), append(data, '\n'), safefile.PrivateFile)
}

func removeIfThere(file string) error {
	if _, err := os.Lstat(file); err != nil {
		return nil //nolint:nilerr // there is nothing to remove
	}
	return os.Remove(file)
}

// A Target is what the hooks must know of this installation.
type Target struct {
	Program   string // the everest that they call
	Originals string // the folder that the agent may read without asking
}

// Wire installs an agent's hooks, or brings them up to date. It reports whether File changed.
func Wire(layout paths.Layout, agent string, target Target) (changed bool, err error) {
	w := wiring{Agent: agent, File: File(layout, agent)}
	before, err := os.ReadFile(w.File)
	exists := err == nil
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	} else if err != nil {
		return false, err
	}
	var after []byte
	if agent == Claude {
		if after, w.Found, err = wireClaude(before, target); exists {
			w.Found = append(w.Found, "")
		}
	} else if after = plugin(target); exists && !isPlugin(before) {
		err = errors.New("it is not Everest's plugin; move it away")
	}
	if err != nil {
		return false, fmt.Errorf("%s was left as it is: %w", w.File, err)
	}
	wirings := readRecord(layout)
	at := slices.IndexFunc(wirings, func(earlier wiring) bool { return earlier.File == w.File })
	if at < 0 {
		wirings = append(wirings, w)
	} else if !hasClaudeHooks(before) {
		wirings[at] = w
	}
	if err := writeRecord(layout, wirings); err != nil || bytes.Equal(before, after) {
		return false, err
	}
	err = safefile.Edit(w.File, after, safefile.PrivateFile)
	return err == nil, err
}

// Unwire takes every agent's hooks out again, and gives the files that changed.
// A file that it cannot edit does not keep it from the others.
func Unwire(layout paths.Layout) (changed []string, err error) { return UnwireOnly(layout, Agents) }

// UnwireOnly is Unwire for some of the agents.
func UnwireOnly(layout paths.Layout, agents []string) (changed []string, err error) {
	recorded := readRecord(layout)
	wirings := slices.Clone(recorded)
	for _, agent := range agents {
		if file := File(layout, agent); !slices.ContainsFunc(recorded, func(w wiring) bool { return w.File == file }) {
			wirings = append(wirings, wiring{Agent: agent, File: file, Found: []string{""}})
		}
	}
	var left []wiring
	for i, w := range wirings {
		if slices.Contains(agents, w.Agent) {
			did, failure := w.undo()
			if did {
				changed = append(changed, w.File)
			}
			if failure == nil {
				continue
			}
			err = errors.Join(err, fmt.Errorf("the hooks are still in %s: %w", w.File, failure))
		}
		if i < len(recorded) {
			left = append(left, w)
		}
	}
	return changed, errors.Join(err, writeRecord(layout, left))
}

func (w wiring) undo() (changed bool, err error) {
	before, err := os.ReadFile(w.File)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	case w.Agent == OpenCode && isPlugin(before):
		err = os.Remove(w.File)
		_ = os.Remove(filepath.Dir(w.File)) // only if that has emptied it
	case w.Agent == Claude && hasClaudeHooks(before):
		var after []byte
		if after, err = unwireClaude(before, w.Found); err != nil || bytes.Equal(before, after) {
			return false, err
		}
		_, notLink := os.Readlink(w.File)
		if string(bytes.TrimSpace(after)) == "{}" && !slices.Contains(w.Found, "") && notLink != nil {
			err = os.Remove(w.File)
		} else {
			err = safefile.Edit(w.File, after, safefile.PrivateFile)
		}
	default:
		return false, nil
	}
	return err == nil, err
}
