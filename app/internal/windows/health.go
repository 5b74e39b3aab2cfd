package windows

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"everestagi.com/everest/app/internal/ui"
	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/agent/hooks"
	"everestagi.com/everest/internal/agent/launch"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/doctor"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/config"
)

// The doctor words its remedies for a terminal, as in "remove it, or run: everest install --force".
var (
	ownCommand   = regexp.MustCompile(`(?:run|see):? everest ([a-z]+)[^,;]*`)
	otherCommand = regexp.MustCompile(`run: (.+)$`)
)

// commandButtons stand in for Everest's commands.
var commandButtons = map[string]desktop.Line{
	"install": {Label: "Set up Everest…", Action: desktop.Opens(desktop.PageWelcome)},
	"login":   {Label: "Log in…", Action: desktop.Opens(desktop.PageLogin)},
	"show":    {Label: "Recent outputs…", Action: desktop.Opens(desktop.PageOutputs)},
	"update":  {Label: "Check for updates…", Action: desktop.Opens(desktop.PageUpdates)},
	"editors": {Label: "Choose editors…", Action: desktop.Opens(desktop.PageAgents)},
}

func (v *settingsView) health() fyne.CanvasObject {
	rows, again := ui.Stacked(-4, ui.Note("Checking…")), ui.NewButton("Check again", nil)
	diagnosis := ui.Strong("Is everything in order?")
	checks := &loader{set: v.Set, window: v.window, plan: func() reading {
		again.SetText("Checking…")
		return func(env *service.Env) func() {
			found := doctor.Run(v.window.ctx, env)
			return func() {
				again.SetText("Check again")
				diagnosis.SetText(found.Diagnosis)
				ui.Replace(rows, v.checkRows(found.Checks)...)
				v.tabs.Refresh()
			}
		}
	}}
	again.OnTapped = checks.load
	v.checkAgain = checks.load
	// A button here mends something, which then shows in the state.
	var seen string
	v.followers = append(v.followers, func() {
		if now := fmt.Sprint(v.state.On, v.state.Installed, v.state.AccountLine().Label, v.state.SettingsStamp, v.state.Agents); now != seen {
			seen = now
			checks.load()
		}
	})
	return container.NewVBox(ui.Row(diagnosis, layout.NewSpacer(), again), ui.Card(rows), v.help())
}

func (v *settingsView) checkRows(checks []doctor.Check) (rows []fyne.CanvasObject) {
	for _, check := range checks {
		var icon fyne.Resource = theme.NewSuccessThemedResource(theme.ConfirmIcon())
		switch check.Status {
		case doctor.Warning:
			icon = theme.NewWarningThemedResource(theme.WarningIcon())
		case doctor.Failure:
			icon = theme.NewErrorThemedResource(theme.ErrorIcon())
		}
		detail := strings.ReplaceAll(check.Detail, v.Layout.Home+"/", "~/")
		advice, buttons := v.remedyOf(check)
		lines := ui.Tight(ui.Paragraph(strings.TrimSuffix(desktop.Sentence(detail), ".")))
		if advice != "" {
			lines.Add(ui.Note(desktop.Sentence(advice)))
		}
		name := container.NewHBox(widget.NewIcon(icon), ui.AtLeast(96, 0, ui.Strong(check.Name)))
		rows = append(rows, container.NewBorder(nil, nil, container.NewVBox(name), container.NewVBox(ui.Inset(2, 2, ui.Row(buttons...))), lines))
	}
	return rows
}

// mendButton has the checks made again after its work.
func (v *settingsView) mendButton(label string, mend func() error) *ui.Button {
	return ui.NewButton(label, func() {
		ui.Report(v.status, "", mend())
		v.Perform(desktop.Action{Verb: desktop.Reread})
		v.checkAgain()
	})
}

// wireHooks gives hooks to the agents that cannot use a proxy here, and mends those that are wired.
func (v *settingsView) wireHooks() (err error) {
	env := service.Open(v.Layout)
	defer env.Close()
	target := agent.HookTarget{Layout: v.Layout, Program: v.Installer.Status().Program}
	for _, each := range agents.Found() {
		if each.Hooks != nil && (hooks.IsWired(v.Layout, each) || each.Plugin == nil && launch.Check(each, env) != nil) {
			_, failure := hooks.Wire(each, target)
			err = errors.Join(err, failure)
		}
	}
	return err
}

// remedyOf puts a button in the place of a remedy's command.
func (v *settingsView) remedyOf(check doctor.Check) (advice string, buttons []fyne.CanvasObject) {
	switch {
	case strings.HasSuffix(check.Remedy, "run: everest on"):
		return "", []fyne.CanvasObject{v.mendButton("Switch on", func() error { return config.SetEnabled(v.Layout, true) })}
	case strings.Contains(check.Remedy, "everest config set proxy.listen"):
		return "Another program may have that port", []fyne.CanvasObject{v.button("Change the address…", desktop.Opens(desktop.PageProxy))}
	case strings.Contains(check.Remedy, config.ExcludedAgents):
		return "", []fyne.CanvasObject{v.button("Choose agents…", desktop.Opens(desktop.PageAgents))}
	case strings.HasPrefix(check.Remedy, "run: everest hooks wire"):
		return "Hooks work inside the agent, with no proxy", []fyne.CanvasObject{v.mendButton("Use hooks", v.wireHooks)}
	case strings.HasPrefix(check.Remedy, "run: everest config set hooks.post_tool"):
		return "", []fyne.CanvasObject{v.mendButton("Switch hooks on", func() error { return v.stores("hooks.post_tool")(true) })}
	}
	if own := ownCommand.FindStringSubmatch(check.Remedy); own != nil {
		if line, known := commandButtons[own[1]]; known {
			if own[0] != check.Remedy {
				advice = strings.Replace(check.Remedy, own[0], "press "+strings.TrimSuffix(line.Label, "…"), 1)
			}
			return advice, []fyne.CanvasObject{v.button(line.Label, line.Action)}
		}
	}
	if other := otherCommand.FindStringSubmatch(check.Remedy); other != nil {
		return check.Remedy, []fyne.CanvasObject{v.copyButton("Copy command", func() string { return other[1] })}
	}
	if check.Name == "config" && check.Status != doctor.OK {
		return check.Remedy, []fyne.CanvasObject{v.openFileButton("Open the file", v.Layout.ConfigFile())}
	}
	return check.Remedy, nil
}
