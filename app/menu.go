package app

import (
	"fmt"
	"strings"

	"everestagi.com/everest/internal/account"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/host/appfiles"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/text/brief"
)

const (
	maxAgentLines = 5
	maxLabel      = 64
)

// An ItemKind is the shape of a line in the menu.
type ItemKind int

// The kinds.
const (
	Command ItemKind = iota
	Toggle
	Text
	Separator
)

// An Item is a line in the menu. One with no Action is greyed out.
type Item struct {
	Kind    ItemKind
	Label   string
	Checked bool
	Action  func()
}

// LooksLike reports whether two items are drawn the same.
func (i Item) LooksLike(other Item) bool {
	return i.Kind == other.Kind && i.Label == other.Label && i.Checked == other.Checked && (i.Action == nil) == (other.Action == nil)
}

func (a *App) mood() appfiles.Mood {
	switch {
	case len(a.state.Problems) > 0:
		return appfiles.Attention
	case !a.state.Enabled || a.quitting:
		return appfiles.Off
	}
	return appfiles.On
}

func (a *App) summary() string {
	return map[appfiles.Mood]string{appfiles.On: "on", appfiles.Off: "off", appfiles.Attention: "needs attention"}[a.mood()]
}

func (a *App) menu() []Item {
	if a.quitting {
		return []Item{{Kind: Text, Label: "Waiting for open requests to finish"}, {Label: "Quit now", Action: a.cutOff}}
	}
	state := a.state
	items := []Item{{Kind: Toggle, Label: "Compression", Checked: state.Enabled, Action: a.toggle}, {Kind: Separator}}
	for _, problem := range state.Problems {
		items = append(items, Item{Label: "⚠ " + problem.Title, Action: func() { a.lookInto(problem.Area) }},
			Item{Kind: Text, Label: brief.OneLine(strings.TrimSuffix(desktop.Sentence(problem.Detail), "."), maxLabel)}, Item{Kind: Separator})
	}
	for _, line := range a.activity() {
		items = append(items, Item{Kind: Text, Label: brief.OneLine(line, maxLabel)})
	}

	account := Item{Label: "Log in…", Action: a.showLogin}
	if state.LoggedIn {
		account = Item{Label: "Log out", Action: a.logOut}
	}
	copyAddress := Item{Label: "Copy proxy address"}
	if state.ProxyAddress != "" {
		copyAddress.Action = func() { a.toolkit.Clipboard().SetContent("http://" + a.state.ProxyAddress + "/v1") }
	}
	update := Item{Label: "Check for updates", Action: a.showUpdates}
	if state.Pending != "" {
		update = Item{Label: "Restart to use version " + state.Pending, Action: func() { a.askToQuit(true) }}
	} else if state.Available != "" {
		update.Label = "Version " + state.Available + " is available…"
	}
	install := Item{Label: "Install…", Action: a.showWelcome}
	if state.Installed {
		install = Item{Label: "Uninstall…", Action: a.showUninstall}
	}
	return append(items, Item{Kind: Separator},
		Item{Label: "Savings…", Action: func() { a.showSavings(overviewTab) }},
		Item{Label: "Settings…", Action: func() { a.showSettings(generalTab) }},
		account, copyAddress, Item{Kind: Separator},
		update,
		Item{Kind: Toggle, Label: "Start at login", Checked: state.StartsAtLogin, Action: a.toggleStartAtLogin},
		install, Item{Kind: Separator},
		Item{Label: "Quit", Action: func() { a.askToQuit(false) }})
}

func (a *App) activity() []string {
	lines := []string{"Today: no requests yet"}
	switch today := a.state.Today; today.Responses {
	case 0:
	case today.Unmetered:
		lines[0] = "Today: no estimate, as the server reports no usage"
	default:
		lines[0] = "Today: " + today.Headline()
	}
	for n, run := range a.state.Running {
		if n == maxAgentLines {
			return append(lines, fmt.Sprintf("and %d more", len(a.state.Running)-n))
		}
		line := desktop.AgentTitle(run.Agent)
		if run.Project != "" {
			line += " in " + a.Layout.Display(run.Project)
		}
		lines = append(lines, line)
	}
	switch {
	case len(a.state.Running) > 0:
		return lines
	case a.state.LastClient.IsZero():
		return append(lines, "No agent is running")
	}
	return append(lines, "Proxy last used at "+a.state.LastClient.Format("15:04"))
}

func (a *App) lookInto(area desktop.Area) {
	switch area {
	case desktop.AreaProxy:
		a.showSettings(proxyTab)
	case desktop.AreaOutputs:
		a.showSavings(outputsTab)
	case desktop.AreaUpdates:
		a.showUpdates()
	default:
		a.showSettings(healthTab)
	}
}

func (a *App) toggle() {
	a.changed("The switch could not be moved", config.SetEnabled(a.Layout, !config.Enabled(a.Layout)))
}

func (a *App) toggleStartAtLogin() {
	a.changed("Start at login could not be changed", a.Installer.SetStartAtLogin(!a.Installer.StartsAtLogin(), a.Programs.Desktop()))
}

func (a *App) logOut() {
	a.background(func(env *service.Env) func() {
		err := account.Logout(a.ctx, env)
		return func() { a.changed("Logging out failed", err) }
	})
}

// changed reads the state again after a change, so that a check mark shows what is on disk. It reports a failure in a window.
func (a *App) changed(failure string, err error) {
	a.monitor.Poke()
	if err != nil {
		a.render()
		a.tell(failure, desktop.Sentence(err.Error()))
	}
}
