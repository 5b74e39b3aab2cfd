package app

import (
	"slices"
	"time"

	"everestagi.com/everest/internal/account"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/status"
)

// An Item is a line in the menu. One with no Action is greyed out.
type Item struct {
	Kind    desktop.LineKind
	Label   string
	Checked bool
	Action  func()
	// Items are its submenu. A Tray that shows them does not call Action.
	Items []Item
}

// LooksLike reports whether two items are drawn the same, apart from their submenus.
func (i Item) LooksLike(other Item) bool {
	return i.Kind == other.Kind && i.Label == other.Label && i.Checked == other.Checked && (i.Action == nil) == (other.Action == nil)
}

func (a *App) items(lines []desktop.Line) (items []Item) {
	for _, line := range lines {
		item := Item{Kind: line.Kind, Label: line.Label, Checked: line.Checked, Items: a.items(line.Lines)}
		if line.Action.Verb != "" {
			item.Action = func() { a.Perform(line.Action) }
		}
		items = append(items, item)
	}
	return items
}

// Perform does what a line of the menu, a popup or a window asks for.
func (a *App) Perform(action desktop.Action) {
	switch action.Verb {
	case desktop.Open:
		a.windows.Show(desktop.Update{State: a.state, Open: action})
	case desktop.Switch:
		a.changed("The switch could not be moved", config.SetEnabled(a.Layout, action.On))
	case desktop.Pause:
		a.changed("Everest could not be paused", config.Pause(a.Layout, time.Now().Add(time.Hour)))
	case desktop.SwitchAgent:
		a.changed(desktop.AgentTitle(action.Agent)+" could not be switched", a.switchAgent(action.Agent, action.On))
	case desktop.SetLevel:
		a.changed("The level could not be changed", config.Set(a.Layout.ConfigFile(), config.Change{Key: "level", Value: string(action.Level)}))
	case desktop.LogOut:
		a.background(func(env *service.Env) func() {
			err := account.Logout(a.ctx, env)
			return func() { a.changed("Logging out failed", err) }
		})
	case desktop.Reread:
		a.monitor.Poke()
	case desktop.Restart:
		a.restart(action.Page)
	case desktop.Quit:
		a.endLoop()
	case desktop.Uninstall:
		a.uninstall(action.Purge)
	}
}

// switchAgent leaves an agent that is switched off behind its proxy. So the switch reaches a conversation
// that is under way, and what was shortened in it stays as the model saw it.
func (a *App) switchAgent(name string, on bool) error {
	file := a.Layout.ConfigFile()
	if !on {
		return config.AddTo(file, config.ExcludedAgents, name)
	}
	// An agent that the user has kept to an editor or to hooks stays out of the shell.
	isLeftOut := func(agent status.Agent) bool { return agent.Name == name && !agent.GoesThroughEverest() }
	wrapped := a.Installer.Status().Agents
	if a.state.Installed && slices.ContainsFunc(a.state.Agents, isLeftOut) && !slices.Contains(wrapped, name) {
		if err := a.Installer.Wrap(append(wrapped, name)); err != nil {
			return err
		}
	}
	settings, err := config.Load(file)
	if err != nil || !slices.Contains(settings.Exclude.Agents, name) {
		return err
	}
	return config.RemoveFrom(file, config.ExcludedAgents, name)
}

// changed reads the state again after a change, so that a check mark shows what is on disk. It reports a failure in a window.
func (a *App) changed(failure string, err error) {
	a.monitor.Poke()
	if err != nil {
		a.render()
		a.windows.Show(desktop.Update{State: a.state, Tell: &desktop.Notice{Title: failure, Body: desktop.Sentence(a.Layout.Display(err.Error()))}})
	}
}
