package windows

import (
	"errors"
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"

	"everestagi.com/everest/app/internal/ui"
	"everestagi.com/everest/internal/agent/editors"
)

// findEditors gives the editors that have an agent's extension.
func (s *Set) findEditors() []editors.Editor {
	return slices.DeleteFunc(editors.Find(s.Layout), func(editor editors.Editor) bool { return len(editor.Extensions) == 0 })
}

// isCovered reports whether every extension that can go through Everest does so, and there is one.
func isCovered(editor editors.Editor) bool {
	isWired := func(extension editors.Extension) bool { return extension.Wired }
	isLeftOut := func(extension editors.Extension) bool { return !extension.Wired && extension.Problem == "" }
	return slices.ContainsFunc(editor.Extensions, isWired) && !slices.ContainsFunc(editor.Extensions, isLeftOut)
}

// coverEditor makes an editor's extensions start their agents through the installed Everest, or directly again.
func (s *Set) coverEditor(editor editors.Editor, on bool) error {
	if !on {
		_, err := editors.Unwire(s.Layout, editor)
		return err
	}
	program := s.Installer.Status().Program
	if program == "" {
		return errors.New("set Everest up first")
	}
	// One that cannot be covered does not hold up the rest. extensionsOf names it.
	editor.Extensions = slices.DeleteFunc(slices.Clone(editor.Extensions), func(e editors.Extension) bool { return e.Problem != "" })
	_, err := editors.Wire(s.Layout, editor, program)
	return err
}

// extensionsOf says how each of an editor's extensions stands.
func (s *Set) extensionsOf(editor editors.Editor) string {
	var lines []string
	for _, extension := range editor.Extensions {
		switch {
		case extension.Wired && extension.Problem != "":
			lines = append(lines, extension.Title+" goes through Everest, but "+extension.Problem)
		case extension.Wired:
			lines = append(lines, extension.Title+" goes through Everest")
		case extension.Problem != "":
			lines = append(lines, extension.Title+" cannot be covered: "+s.Layout.Display(extension.Problem))
		default:
			lines = append(lines, extension.Title+" starts without Everest")
		}
	}
	return strings.Join(lines, "; ")
}

// editors is the part of the Agents tab that covers their extensions.
func (v *settingsView) editors() fyne.CanvasObject {
	const title = "In editors"
	found := v.findEditors()
	if len(found) == 0 {
		return section(title, "", ui.Note("No agent's extension was found in VS Code or its forks. The Proxy tab serves other editors."))
	}
	readAgain := func() {
		for _, fresh := range editors.Find(v.Layout) {
			if n := slices.IndexFunc(found, func(editor editors.Editor) bool { return editor.Name == fresh.Name }); n >= 0 {
				found[n] = fresh
			}
		}
	}
	v.followers = append(v.followers, readAgain)
	rows := ui.Checks()
	for n, editor := range found {
		check := v.option(editor.Title, func() bool { return isCovered(found[n]) }, func(on bool) error {
			defer v.follow()
			return v.coverEditor(found[n], on)
		})
		standing := v.live(ui.Footnote(""), func() string { return v.extensionsOf(found[n]) })
		rows.Add(container.NewBorder(nil, nil, container.NewVBox(ui.AtLeast(labelWidth, 0, check)), nil, ui.Inset(1, 0, standing)))
	}
	return section(title, "A tick installs an agent's plugin, or adds a line to the editor's settings. Reload its windows afterwards.", rows)
}
