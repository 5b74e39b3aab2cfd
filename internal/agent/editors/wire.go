package editors

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/agent/hooks"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/text/jsonedit"
)

// A wiring records one setting that was made, so that it can be undone exactly, and
// from a shell that no longer has the variable that moved the editor's folder.
type wiring struct {
	Agent   string `json:"agent"`
	File    string `json:"file"`
	Wrapper string `json:"wrapper"`
	// Key is the setting's. A record without one is of the agent's extension for VS Code.
	Key  []string        `json:"key,omitempty"`
	Edit jsonedit.Change `json:"edit"`
	// Created is set if the file was made for this setting.
	Created bool `json:"created,omitempty"`
}

func recordFile(layout paths.Layout) string { return filepath.Join(layout.Config, "editors.json") }

// readRecord gives the wirings, oldest first. It may come back empty, since the usual places are searched anyway.
func readRecord(layout paths.Layout) []wiring { return safefile.ReadJSON[[]wiring](recordFile(layout)) }

func writeRecord(layout paths.Layout, wirings []wiring) error {
	return safefile.WriteList(recordFile(layout), wirings)
}

// A plan is a wiring that has not been made yet, and the file's text after it.
type plan struct {
	wiring
	text string
}

func (p plan) changes() bool { return p.Edit != jsonedit.Change{} }

// isWrapper goes by the name, so that it also knows a setting that has been copied from another machine.
func isWrapper(value string, a *agent.Agent) bool {
	return filepath.Base(gjson.Parse(value).Str) == wrapperName(a)
}

func (e Editor) wiringOf(file string, a *agent.Agent) wiring {
	return wiring{Agent: a.Name(), File: file, Wrapper: e.wrapper(a), Key: e.family.settingFor(a)}
}

func (w wiring) isOfSameSetting(other wiring) bool {
	return w.File == other.File && w.Agent == other.Agent
}

func (e Editor) planWiring(file string, a *agent.Agent) (plan, error) {
	p := plan{wiring: e.wiringOf(file, a)}
	data, err := os.ReadFile(file)
	p.Created = errors.Is(err, fs.ErrNotExist)
	if err != nil && !p.Created {
		return p, err
	}
	f, err := jsonedit.ParseWithComments(data)
	if err != nil {
		return p, fmt.Errorf("%s: %w", file, err)
	}
	setting := strings.Join(p.Key, ".")
	value := jsonedit.Literal(f.At(p.Key...))
	// VS Code also takes a setting as a member of its section.
	isInSection := len(p.Key) == 1 && f.At(strings.SplitN(setting, ".", 2)...) != nil
	switch {
	case isInSection || !slices.Contains([]string{"", `""`, "null"}, value) && !isWrapper(value, a):
		return p, fmt.Errorf("%s already sets %s; remove that, or have its program call: everest run %s", file, setting, a.Name())
	case gjson.Parse(value).Str == p.Wrapper:
		return p, nil
	}
	if err := f.Set(p.Wrapper, p.Key...); err != nil {
		return p, fmt.Errorf("%s: %w", file, err)
	}
	p.text = string(f.Bytes())
	p.Edit = jsonedit.Between(string(data), p.text)
	return p, nil
}

// Wire makes each of an editor's Extensions start its agent through program, the everest executable. It gives the
// files that changed, and can be repeated. An extension that cannot be wired does not keep it from the others.
func Wire(layout paths.Layout, editor Editor, program string) (changed []string, err error) {
	for _, extension := range editor.Extensions {
		a := extension.agent
		if problem := editor.examine(layout, a).Problem; problem != "" {
			err = errors.Join(err, fmt.Errorf("%s in %s is left as it was: %s", a.Title, editor.Title, problem))
			continue
		}
		if extension.ByPlugin {
			files, failure := installPlugin(layout, editor, a, program)
			changed = appendNew(changed, files...)
			err = errors.Join(err, failure)
			continue
		}
		// The wrapper comes first, so that no setting ever names a missing file.
		if failure := safefile.Write(editor.wrapper(a), []byte(editor.wrapperScript(a, program)), 0o700); failure != nil {
			return changed, errors.Join(err, failure)
		}
		for _, file := range editor.Settings {
			edited, failure := editor.wireFile(layout, file, a)
			err = errors.Join(err, failure)
			if edited {
				changed = appendNew(changed, file)
			}
		}
	}
	return changed, err
}

func appendNew(files []string, more ...string) []string {
	for _, file := range more {
		if !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	return files
}

// installPlugin also takes out the wrapper that an earlier version has set for the agent.
func installPlugin(layout paths.Layout, editor Editor, a *agent.Agent, program string) (changed []string, err error) {
	edited, err := hooks.WireFor(editor.Name, a, agent.HookTarget{Layout: layout, Program: program})
	if err != nil {
		return nil, err
	}
	changed, err = unwire(layout, func(w wiring) bool { return w.Agent == a.Name() && slices.Contains(editor.Settings, w.File) })
	if edited {
		changed = append(changed, hooks.File(layout, a))
	}
	return changed, err
}

// Renew puts an agent's plugin in the place of each wrapper that it still has.
func Renew(layout paths.Layout, program string) (err error) {
	for _, editor := range Find(layout) {
		for _, extension := range editor.Extensions {
			if extension.ByPlugin && editor.namesWrapper(extension.agent) {
				_, failure := installPlugin(layout, editor, extension.agent, program)
				err = errors.Join(err, failure)
			}
		}
	}
	return err
}

func (e Editor) namesWrapper(a *agent.Agent) bool {
	return slices.ContainsFunc(e.Settings, func(file string) bool { return mentionsWrapper(file, a) })
}

func mentionsWrapper(file string, a *agent.Agent) bool {
	data, _ := os.ReadFile(file) // what cannot be read names nothing
	return strings.Contains(string(data), wrapperName(a))
}

func (e Editor) wireFile(layout paths.Layout, file string, a *agent.Agent) (edited bool, err error) {
	p, err := e.planWiring(file, a)
	if err != nil || !p.changes() {
		return false, err
	}
	wirings := slices.DeleteFunc(readRecord(layout), p.isOfSameSetting)
	if err := writeRecord(layout, append(wirings, p.wiring)); err != nil {
		return false, err
	}
	err = safefile.Edit(file, []byte(p.text), 0o644)
	return err == nil, err
}

// Unwire undoes Wire, and gives the files that changed.
func Unwire(layout paths.Layout, editor Editor) (changed []string, err error) {
	changed, err = unwire(layout, func(w wiring) bool { return slices.Contains(editor.Settings, w.File) })
	files, failure := removePlugins(layout, func(name string) bool { return name == editor.Name })
	return append(changed, files...), errors.Join(err, failure)
}

// UnwireAll is Unwire for every editor, also one that can no longer be found.
func UnwireAll(layout paths.Layout) (changed []string, err error) {
	changed, err = unwire(layout, func(wiring) bool { return true })
	files, failure := removePlugins(layout, func(string) bool { return true })
	return append(changed, files...), errors.Join(err, failure)
}

func removePlugins(layout paths.Layout, isChosen func(editor string) bool) (changed []string, err error) {
	for _, a := range agents.WithHooks() {
		files, failure := hooks.UnwireFor(isChosen, layout, a)
		changed = append(changed, files...)
		err = errors.Join(err, failure)
	}
	return changed, err
}

func unwire(layout paths.Layout, isChosen func(wiring) bool) (changed []string, err error) {
	recorded := readRecord(layout)
	all := slices.Concat(unrecorded(layout, recorded), recorded)
	stillNamed := map[string]bool{} // wrappers; two editors may share a folder
	for _, w := range slices.Backward(all) {
		if !isChosen(w) {
			stillNamed[w.Wrapper] = true
			continue
		}
		undone, failure := w.undo()
		if failure != nil {
			stillNamed[w.Wrapper] = true
			err = errors.Join(err, fmt.Errorf("the setting is still in %s: %w", w.File, failure))
			continue
		}
		if undone {
			changed = appendNew(changed, w.File)
		}
		recorded = slices.DeleteFunc(recorded, w.isOfSameSetting)
	}
	for _, w := range all {
		if !stillNamed[w.Wrapper] {
			err = errors.Join(err, safefile.Remove(w.Wrapper))
		}
	}
	return changed, errors.Join(err, writeRecord(layout, recorded))
}

// unrecorded finds the settings that name a wrapper although the record does not say so. It may have been lost, or a profile copied.
func unrecorded(layout paths.Layout, recorded []wiring) (found []wiring) {
	for _, editor := range Find(layout) {
		for _, a := range editor.agents() {
			for _, file := range editor.Settings {
				w := editor.wiringOf(file, a)
				if !slices.ContainsFunc(recorded, w.isOfSameSetting) && mentionsWrapper(file, a) {
					found = append(found, w)
				}
			}
		}
	}
	return found
}

func (w wiring) undo() (changed bool, err error) {
	a, known := agents.Find(w.Agent)
	data, err := os.ReadFile(w.File)
	if !known || errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil || !strings.Contains(safefile.Text(data), wrapperName(a)) {
		return false, err
	}
	key := w.Key
	if key == nil {
		key = vsCode{}.settingFor(a)
	}
	f, err := jsonedit.ParseWithComments(data)
	if err != nil || !isWrapper(jsonedit.Literal(f.At(key...)), a) {
		return false, err
	}
	text := f.Undo(w.Edit, key...)
	if w.Created && len(text) == 0 {
		return true, os.Remove(w.File)
	}
	return true, safefile.Edit(w.File, text, 0o644)
}
