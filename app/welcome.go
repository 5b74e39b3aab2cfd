package app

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

	"everestagi.com/everest/installer"
	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/doctor"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/text/brief"
	"everestagi.com/everest/shellint"
	"everestagi.com/everest/updater"
)

const introduction = "Everest shortens your coding agent's tool output before the model sees it.\n" +
	"The agent can still read every original, and your terminal shows it in full.\n" +
	"It runs on this machine, and needs no account."

// A welcome is the first-run window.
type welcome struct {
	*App
	window  *window
	options installer.Options
	files   *widget.Label
	status  *widget.Label
	force   *widget.Check
	install *widget.Button
}

func (a *App) showWelcome() {
	a.open("Welcome to Everest", 740, 520, func(w *window) fyne.CanvasObject {
		v := &welcome{App: a, window: w, files: note(""), status: note(""), force: widget.NewCheck("Take its place", nil)}
		v.options = installer.Options{
			Program: a.Programs.CLI(), Desktop: a.Programs.Desktop(), Copy: a.needsCopy(), Agents: a.Installer.Status().Agents,
		}
		v.install = primary("Install", v.run)
		v.force.Hide()
		agents := agentChecks(v.options.Agents, func(chosen []string) error {
			v.options.Agents = chosen
			return nil
		}, v.status)
		form := container.New(layout.NewFormLayout(), strong("Shell"), v.shellChoice(), strong("Agents"), agents, strong("Files"), v.files)
		v.plan()
		header := container.NewBorder(nil, nil, container.NewCenter(logo(88)), nil, tight(heading("Welcome to Everest"), paragraph(introduction)))
		return page(container.NewVScroll(container.NewVBox(header, spacer(0, 4), card(form), v.status, v.force)), v.install)
	})
}

// needsCopy is true where the programs may not stay, as in a download folder or a disk image.
func (a *App) needsCopy() bool {
	if bundle := a.Programs.Bundle(); bundle != "" {
		return filepath.Base(filepath.Dir(bundle)) != "Applications"
	}
	return !a.Programs.Managed()
}

func (v *welcome) shellChoice() fyne.CanvasObject {
	v.options.Shell, _ = v.Installer.DefaultShell() // with another shell, the user picks
	choice := &widget.RadioGroup{Horizontal: true, Required: true, Selected: string(v.options.Shell)}
	for _, shell := range []shellint.Shell{shellint.Bash, shellint.Zsh} {
		if _, err := exec.LookPath(string(shell)); err == nil || shell == v.options.Shell {
			choice.Options = append(choice.Options, string(shell))
		}
	}
	choice.OnChanged = func(name string) {
		v.options.Shell = shellint.Shell(name)
		v.plan()
	}
	return choice
}

// agentChecks lets the user choose the commands that the shell wraps. A choice that apply refuses is undone.
func agentChecks(chosen []string, apply func(chosen []string) error, status *widget.Label) *fyne.Container {
	checks := container.New(layout.NewCustomPaddedVBoxLayout(-6))
	for _, agent := range agents.All() {
		found := "found"
		if _, err := exec.LookPath(agent.Name()); err != nil {
			found = "not found"
		}
		check := &widget.Check{Text: fmt.Sprintf("%s (%s)", agent.Title, found), Checked: slices.Contains(chosen, agent.Name())}
		check.OnChanged = func(on bool) {
			var next []string
			for n, object := range checks.Objects {
				if object.(*widget.Check).Checked {
					next = append(next, agents.All()[n].Name())
				}
			}
			err := errors.New("choose at least one agent")
			if len(next) > 0 {
				err = apply(next)
			}
			report(status, "", err)
			if err != nil {
				setChecked(check, !on)
			}
		}
		checks.Add(check)
	}
	return checks
}

func (v *welcome) plan() {
	plan, err := v.Installer.Plan(v.options)
	report(v.status, "", err)
	if err != nil {
		v.status.SetText("Everest can wire only bash and zsh. Choose the one that you start agents from.")
		v.install.Disable()
		return
	}
	v.install.Enable()
	show := v.Layout.Display
	lines := []string{
		show(plan.StartupFile) + " gets one marked block",
		show(v.Layout.Config) + " holds the settings",
		show(v.Layout.State) + " holds the history and originals",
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
	v.files.SetText(strings.Join(append(lines, "None of your agents' own files is changed."), "\n"))
}

func (v *welcome) run() {
	v.install.Disable()
	report(v.status, "Installing, then running a self-test…", nil)
	options := v.options
	options.Force = v.force.Checked
	v.background(func(*service.Env) func() {
		result, err := v.Installer.Install(options)
		var test *doctor.SelfTest
		if err == nil {
			err = updater.RecordOptOut(v.Layout)
		}
		if err == nil {
			var check doctor.Check
			test, check = doctor.RunSelfTest(v.ctx)
			if check.Status != doctor.OK {
				err = fmt.Errorf("the files are in place, but the self-test failed: %s; %s", check.Detail, check.Remedy)
			}
		}
		return func() {
			if err == nil {
				v.window.SetContent(v.done(result, test))
				return
			}
			if c, ok := errors.AsType[*shellint.Conflict](err); ok {
				err = fmt.Errorf("%s, line %d, already defines the %s %s", v.Layout.Display(c.File), c.Line, c.Kind, c.Command)
				v.force.Show()
			}
			report(v.status, "", err)
			v.install.Enable()
		}
	})
}

func (v *welcome) done(result installer.Result, test *doctor.SelfTest) fyne.CanvasObject {
	before, after := newTextPane(), newTextPane()
	before.show("Before: "+brief.Counted(test.TokensBefore, "token"), test.Before, nil)
	after.show("After: "+brief.Counted(test.TokensAfter, "token"), test.After, nil)
	header := tight(heading("Everest is ready"),
		paragraph(fmt.Sprintf("Open a new terminal and type %s as always. "+
			"The self-test sent this sample log through a real proxy, and its one failure was kept:", strings.Join(result.Agents, " or "))))
	footer := note("Logging in is optional. It adds a hosted model that can shorten more kinds of output.")
	return page(container.NewBorder(header, footer, nil, nil, container.NewGridWithColumns(2, before.object, after.object)),
		widget.NewButton("Log in…", v.showLogin), primary("Done", v.window.Close))
}
