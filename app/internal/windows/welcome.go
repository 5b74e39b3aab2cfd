package windows

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/widget"

	"everestagi.com/everest/app/internal/ui"
	"everestagi.com/everest/installer"
	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/agent/editors"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/shellint"
	"everestagi.com/everest/updater"
)

const introduction = "Everest shortens your coding agent's tool output before the model sees it, so that your limit or your money goes further. " +
	"The agent can still read every original. It runs on this machine, and needs no account."

// A welcome is the first-run window.
type welcome struct {
	*Set
	window  *window
	options installer.Options
	level   config.Level

	agents  map[string]*ui.Check
	editors []editorChoice

	files   *widget.Label
	status  *widget.Label
	force   *ui.Check
	install *ui.Button
}

type editorChoice struct {
	editors.Editor
	check *ui.Check
}

func (s *Set) showWelcome() {
	s.open("Welcome to Everest", 780, tallest, func(w *window) fyne.CanvasObject {
		v := &welcome{Set: s, window: w, level: s.state.Level, files: ui.Note(""), status: ui.Note("")}
		v.force = ui.NewCheck("Take its place", false, nil)
		v.options = installer.Options{Program: s.Programs.CLI(), Desktop: s.Programs.Desktop(), Copy: s.needsCopy()}
		v.install = ui.Primary("Install", v.run)
		v.force.Hide()
		shells := v.shellChoice()
		form := container.New(layout.NewFormLayout())
		addRow := func(title string, controls fyne.CanvasObject) {
			form.Add(container.NewVBox(ui.Strong(title)))
			form.Add(controls)
		}
		editorChecks := v.editorChecks()
		addRow("Agents", v.agentChecks())
		if len(v.editors) > 0 {
			addRow("Editors", editorChecks)
		}
		addRow("Shell", ui.Row(shells))
		v.plan()

		var scroll *container.Scroll
		files := ui.Disclosure("Which files this changes", v.files, func() *container.Scroll { return scroll })
		greeting := ui.Tight(ui.Heading("Welcome to Everest"), ui.Paragraph(introduction))
		header := container.NewBorder(nil, nil, container.NewCenter(ui.Logo(72)), nil, greeting)
		scroll = ui.Scrolled(ui.Frame(header, v.newPreview(), container.NewVBox(ui.Card(form), files)))
		return ui.Inset(12, 12, ui.Frame(nil, scroll, ui.Beside(ui.Inset(4, 0, v.status), v.force, v.install)))
	})
}

// needsCopy is true where the programs may not stay, as in a download folder or a disk image.
func (s *Set) needsCopy() bool {
	if bundle := s.Programs.Bundle(); bundle != "" {
		return filepath.Base(filepath.Dir(bundle)) != "Applications"
	}
	return !s.Programs.Managed()
}

func (v *welcome) shellChoice() *ui.Choice {
	v.options.Shell, _ = v.Installer.DefaultShell() // with another shell, the user picks
	var names []string
	for _, shell := range shellint.Shells() {
		if _, err := exec.LookPath(string(shell)); err == nil || shell == v.options.Shell {
			names = append(names, string(shell))
		}
	}
	return ui.NewChoice(names, slices.Index(names, string(v.options.Shell)), func(n int) {
		v.options.Shell = shellint.Shell(names[n])
		v.plan()
	})
}

// agentChecks ticks the agents that were found, or those of an earlier install.
func (v *welcome) agentChecks() fyne.CanvasObject {
	found := agents.Found().Names()
	for _, editor := range v.editors {
		for _, extension := range editor.Extensions {
			found = append(found, extension.Agent) // an extension brings its own copy
		}
	}
	ticked := found
	if status := v.Installer.Status(); status.Program != "" {
		ticked = status.Agents
	}
	v.agents = map[string]*ui.Check{}
	row := container.NewHBox()
	for _, agent := range agents.All() {
		label := agent.Title
		if !slices.Contains(found, agent.Name()) {
			label += " (not found)"
		}
		v.agents[agent.Name()] = ui.NewCheck(label, slices.Contains(ticked, agent.Name()), func(bool) { v.plan() })
		row.Add(v.agents[agent.Name()])
	}
	return row
}

// editorChecks ticks the editors in which an extension can be covered, or those that an earlier install has covered.
func (v *welcome) editorChecks() fyne.CanvasObject {
	isFirstInstall := v.Installer.Status().Program == ""
	isFree := func(extension editors.Extension) bool { return extension.Problem == "" }
	checks := container.NewGridWithColumns(4)
	for _, editor := range v.findEditors() {
		isTicked := isCovered(editor) || isFirstInstall && slices.ContainsFunc(editor.Extensions, isFree)
		check := ui.NewCheck(editor.Title, isTicked, func(bool) { v.plan() })
		v.editors = append(v.editors, editorChoice{editor, check})
		checks.Add(check)
	}
	return checks
}

func (v *welcome) editorsThatAre(ticked bool) (chosen []editors.Editor) {
	for _, editor := range v.editors {
		if editor.check.Checked == ticked {
			chosen = append(chosen, editor.Editor)
		}
	}
	return chosen
}

// plan says what Install would do, or what it lacks.
func (v *welcome) plan() {
	v.options.Agents = slices.DeleteFunc(agents.All().Names(), func(name string) bool { return !v.agents[name].Checked })
	plan, err := v.Installer.Plan(v.options)
	v.install.Disable()
	switch {
	case err != nil:
		ui.Report(v.status, "Choose the shell that you start agents from.", nil)
	case len(v.options.Agents) == 0:
		ui.Report(v.status, "Tick an agent that you use, or mean to install.", nil)
	default:
		ui.Report(v.status, "", nil)
		v.install.Enable()
	}
	if err == nil {
		v.files.SetText(strings.Join(v.changesOf(plan), "\n"))
	}
}

func (v *welcome) changesOf(plan installer.Result) []string {
	show := v.Layout.Display
	lines := []string{
		show(plan.StartupFile) + " gets one marked block",
		show(v.Layout.Config) + " holds the settings",
		show(v.Layout.State) + " holds the history and originals",
	}
	if plan.LoginFile != "" {
		lines = slices.Insert(lines, 1, show(plan.LoginFile)+" gets that block too")
	}
	if v.options.Copy && plan.Desktop != v.options.Desktop {
		lines = append(lines, show(filepath.Dir(plan.Program))+" gets the programs")
	}
	if plan.LoginItem != "" {
		lines = append(lines, show(filepath.Dir(plan.LoginItem))+" gets an entry that starts Everest at login")
	}
	if v.Programs.Bundle() == "" && !v.Programs.Managed() {
		lines = append(lines, show(v.Layout.Data)+" gets a menu entry and an icon")
	}
	for _, editor := range v.editorsThatAre(true) {
		for _, extension := range editor.Extensions {
			for _, file := range editor.FilesFor(v.Layout, extension) {
				if line := show(file) + " gets a setting for " + extension.Title; !slices.Contains(lines, line) {
					lines = append(lines, line)
				}
			}
		}
	}
	return append(lines, "No other file of your agents' is changed. Uninstall, in Settings, undoes it all.")
}

func (v *welcome) run() {
	v.install.Disable()
	ui.Report(v.status, "Installing…", nil)
	options, level := v.options, v.level
	options.Force = v.force.Checked
	ticked, unticked := v.editorsThatAre(true), v.editorsThatAre(false)
	v.background(v.window, func(env *service.Env) func() {
		_, err := v.Installer.Install(options)
		if err == nil {
			err = updater.RecordOptOut(v.Layout)
		}
		if err == nil && level != env.Config.Level {
			err = config.Set(v.Layout.ConfigFile(), config.Change{Key: "level", Value: string(level)})
		}
		if err == nil {
			err = v.coverEditors(ticked, unticked)
		}
		return func() {
			if err != nil {
				v.failed(err)
				return
			}
			v.handOver()
		}
	})
}

func (v *welcome) coverEditors(ticked, unticked []editors.Editor) (err error) {
	for _, editor := range ticked {
		err = errors.Join(err, v.coverEditor(editor, true))
	}
	for _, editor := range unticked {
		if isCovered(editor) {
			err = errors.Join(err, v.coverEditor(editor, false))
		}
	}
	return err
}

func (v *welcome) failed(err error) {
	if c, ok := errors.AsType[*shellint.Conflict](err); ok {
		err = fmt.Errorf("%s, line %d, already defines the %s %s", v.Layout.Display(c.File), c.Line, c.Kind, c.Command)
		v.force.Show()
	}
	ui.Report(v.status, "", err)
	v.install.Enable()
	v.window.Content().Refresh()
}

// handOver leaves the rest to the installed copy, so that the one in a download folder can be deleted.
func (v *welcome) handOver() {
	if desktop.InstalledPrograms(v.Installer.Status(), v.Programs) == v.Programs {
		v.Perform(desktop.Action{Verb: desktop.Reread})
		v.showReady()
	} else {
		v.Perform(desktop.Action{Verb: desktop.Restart, Page: desktop.PageReady})
	}
	v.window.Close()
}
