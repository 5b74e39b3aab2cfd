// Package hooks shortens tool output from inside an agent, for people who want no
// proxy. It writes the hooks into the agents' settings, and answers their calls.
package hooks

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
)

// Check fails for an agent that has no hooks.
func Check(a *agent.Agent) error {
	if a.Hooks == nil {
		return fmt.Errorf("there are no hooks for %s; start it with: everest run %s", a.Title, a.Name())
	}
	return nil
}

// File is the file that holds, or would hold, the hooks of an agent that has some.
func File(layout paths.Layout, a *agent.Agent) string {
	file := a.Hooks.File(layout.Home)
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
	// Found lists the lists and objects that the file had before, and theFileItself if it existed.
	Found []string `json:"found,omitempty"`
}

// theFileItself is the empty path into a file. Records that users have stored fix its spelling.
const theFileItself = ""

func recordFile(layout paths.Layout) string { return filepath.Join(layout.Config, "hooks.json") }

// readRecord may come back empty, since the usual places are searched anyway.
func readRecord(layout paths.Layout) []wiring {
	return safefile.ReadJSON[[]wiring](recordFile(layout))
}

func writeRecord(layout paths.Layout, wirings []wiring) error {
	return safefile.WriteList(recordFile(layout), wirings)
}

// Wire installs an agent's hooks, or brings them up to date. It reports whether File changed.
func Wire(layout paths.Layout, a *agent.Agent, target agent.HookTarget) (changed bool, err error) {
	if err := Check(a); err != nil {
		return false, err
	}
	file := File(layout, a)
	before, err := os.ReadFile(file)
	exists := err == nil
	if !exists && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	after, found, err := a.Hooks.Wire(before, exists, target)
	if err != nil {
		return false, fmt.Errorf("%s was left as it is: %w", file, err)
	}
	if exists {
		found = append(found, theFileItself)
	}
	w := wiring{Agent: a.Name(), File: file, Found: found}
	wirings := readRecord(layout)
	switch at := indexOf(wirings, file); {
	case at < 0:
		wirings = append(wirings, w)
	case !a.Hooks.IsWired(before): // otherwise only the earlier record knows what the user had
		wirings[at] = w
	}
	if err := writeRecord(layout, wirings); err != nil || bytes.Equal(before, after) {
		return false, err
	}
	err = safefile.Edit(file, after, safefile.PrivateFile)
	return err == nil, err
}

func indexOf(wirings []wiring, file string) int {
	return slices.IndexFunc(wirings, func(w wiring) bool { return w.File == file })
}

// Unwire takes some agents' hooks out again, and gives the files that changed.
// A file that it cannot edit does not keep it from the others.
func Unwire(layout paths.Layout, agents []*agent.Agent) (changed []string, err error) {
	recorded := readRecord(layout)
	wirings := slices.Clone(recorded)
	hooksOf := map[string]agent.Hooks{}
	for _, a := range agents {
		if err := Check(a); err != nil {
			return nil, err
		}
		hooksOf[a.Name()] = a.Hooks
		// The record may have been lost, so the usual file is looked at too.
		if file := File(layout, a); indexOf(recorded, file) < 0 {
			wirings = append(wirings, wiring{Agent: a.Name(), File: file, Found: []string{theFileItself}})
		}
	}
	for _, w := range wirings {
		hooks, chosen := hooksOf[w.Agent]
		if !chosen {
			continue
		}
		undone, failure := w.undo(hooks)
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("the hooks are still in %s: %w", w.File, failure))
			continue
		}
		if undone {
			changed = append(changed, w.File)
		}
		recorded = slices.DeleteFunc(recorded, func(other wiring) bool { return other.File == w.File })
	}
	return changed, errors.Join(err, writeRecord(layout, recorded))
}

func (w wiring) undo(hooks agent.Hooks) (changed bool, err error) {
	text, err := os.ReadFile(w.File)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil || !hooks.IsWired(text) {
		return false, err
	}
	parts := slices.DeleteFunc(slices.Clone(w.Found), func(part string) bool { return part == theFileItself })
	return hooks.Unwire(w.File, text, agent.Before{FileExisted: slices.Contains(w.Found, theFileItself), Parts: parts})
}
