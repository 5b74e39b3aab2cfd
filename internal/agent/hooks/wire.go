// Package hooks shortens tool output from inside an agent, however that is started. It
// writes the hooks into the agents' settings, and answers their calls.
package hooks

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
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
	// Program is the everest that the hooks call.
	Program string `json:"program,omitempty"`
	// Editors are those for which the hooks were wired. With EditorsOnly, the hooks go when the last of them is unwired.
	Editors     []string `json:"editors,omitempty"`
	EditorsOnly bool     `json:"editors_only,omitempty"`
}

func (w wiring) before() agent.Before {
	parts := slices.DeleteFunc(slices.Clone(w.Found), func(part string) bool { return part == theFileItself })
	return agent.Before{FileExisted: slices.Contains(w.Found, theFileItself), Parts: parts}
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

// IsWired reports whether an agent's settings hold the hooks.
func IsWired(layout paths.Layout, a *agent.Agent) bool {
	if a.Hooks == nil {
		return false
	}
	text, err := os.ReadFile(File(layout, a))
	return err == nil && a.Hooks.IsWired(text)
}

// Wire installs an agent's hooks, or brings them up to date. It reports whether File changed.
func Wire(a *agent.Agent, target agent.HookTarget) (changed bool, err error) {
	return install(a, target, func(w *wiring, _ bool) { w.EditorsOnly = false })
}

// WireFor is Wire on behalf of an editor.
func WireFor(editor string, a *agent.Agent, target agent.HookTarget) (changed bool, err error) {
	return install(a, target, func(w *wiring, wasWired bool) {
		w.EditorsOnly = w.EditorsOnly || !wasWired
		if !slices.Contains(w.Editors, editor) {
			w.Editors = append(w.Editors, editor)
		}
	})
}

// Renew brings hooks that are wired up to date. They go on calling the same program, unless that has gone.
func Renew(a *agent.Agent, target agent.HookTarget) error {
	if !IsWired(target.Layout, a) {
		return nil
	}
	if program := recordOf(target.Layout, a).Program; safefile.StampOf(program).Size > 0 {
		target.Program = program
	}
	_, err := install(a, target, func(*wiring, bool) {})
	return err
}

// IsWiredFor reports whether the hooks are wired on behalf of an editor.
func IsWiredFor(editor string, layout paths.Layout, a *agent.Agent) bool {
	return IsWired(layout, a) && slices.Contains(recordOf(layout, a).Editors, editor)
}

// MissingProgram gives the everest that the hooks call, if that has gone.
func MissingProgram(layout paths.Layout, a *agent.Agent) string {
	if program := recordOf(layout, a).Program; safefile.StampOf(program).Size == 0 {
		return program
	}
	return ""
}

// recordOf gives what is known of the wiring of File. If the record has been lost, the file counts as the user's.
func recordOf(layout paths.Layout, a *agent.Agent) wiring {
	wirings, file := readRecord(layout), File(layout, a)
	if at := indexOf(wirings, file); at >= 0 {
		return wirings[at]
	}
	return wiring{Agent: a.Name(), File: file, Found: []string{theFileItself}}
}

func install(a *agent.Agent, target agent.HookTarget, noteWhoAsks func(w *wiring, wasWired bool)) (changed bool, err error) {
	if err := Check(a); err != nil {
		return false, err
	}
	w := recordOf(target.Layout, a)
	text, err := os.ReadFile(w.File)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	// Once the hooks are there, only the record knows what the user had.
	before, wasWired := w.before(), a.Hooks.IsWired(text)
	if !wasWired {
		before = agent.Before{FileExisted: err == nil}
		w.Editors = nil
	}
	wired, err := a.Hooks.Wire(text, target, &before)
	if err != nil {
		return false, fmt.Errorf("%s was left as it is: %w", w.File, err)
	}
	w.Program = target.Program
	w.Found = before.Parts
	if before.FileExisted {
		w.Found = append(w.Found, theFileItself)
	}
	noteWhoAsks(&w, wasWired)
	if err := record(target.Layout, w); err != nil || bytes.Equal(text, wired) {
		return false, err
	}
	err = safefile.Edit(w.File, wired, safefile.PrivateFile)
	return err == nil, err
}

func record(layout paths.Layout, w wiring) error {
	wirings := readRecord(layout)
	at := indexOf(wirings, w.File)
	switch {
	case at < 0:
		wirings = append(wirings, w)
	case reflect.DeepEqual(wirings[at], w):
		return nil
	default:
		wirings[at] = w
	}
	return writeRecord(layout, wirings)
}

// UnwireFor undoes WireFor for some editors, and gives the files that changed. The hooks stay while anyone else has asked for them.
func UnwireFor(isChosen func(editor string) bool, layout paths.Layout, a *agent.Agent) (changed []string, err error) {
	w := recordOf(layout, a)
	if !slices.ContainsFunc(w.Editors, isChosen) {
		return nil, nil
	}
	w.Editors = slices.DeleteFunc(w.Editors, isChosen)
	if w.EditorsOnly && len(w.Editors) == 0 {
		return Unwire(layout, []*agent.Agent{a})
	}
	return nil, record(layout, w)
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
		if indexOf(recorded, File(layout, a)) < 0 {
			wirings = append(wirings, recordOf(layout, a))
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
	return hooks.Unwire(w.File, text, w.before())
}
