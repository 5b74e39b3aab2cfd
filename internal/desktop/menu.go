package desktop

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"everestagi.com/everest/internal/host/appfiles"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/limits"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/status"
	"everestagi.com/everest/internal/text/brief"
)

const maxLabel = 100

// A LineKind is the shape of a line in the menu.
type LineKind int

// The kinds.
const (
	Command LineKind = iota
	Toggle
	Text
	Separator
)

// A Line is one line of the menu.
type Line struct {
	Kind    LineKind
	Label   string
	Checked bool
	Action  Action
	// Lines are its submenu. Where none can be shown, Action opens a window with the same choice.
	Lines []Line
}

// opening gives a line that opens a page. One with no action would be greyed out, and hard to read.
func opening(page Page, label string) Line {
	return Line{Label: brief.Words(label, maxLabel), Action: Opens(page)}
}

// Icon says what the icon looks like.
func (s State) Icon() (icon appfiles.Icon) {
	switch {
	case len(s.Problems) > 0:
		icon.Mood = appfiles.Attention
	case !s.InUse():
		icon.Mood = appfiles.NotSetUp
	case !s.IsAtWork():
		icon.Mood = appfiles.Off
	}
	if fullest, found := limits.Fullest(s.Limits); found {
		icon.Gauge = appfiles.GaugeAt(fullest.UsedPercent, fullest.UsedPercent >= limits.NearlyUsedPercent)
	}
	return icon
}

// Menu gives the menu's lines: at most twelve, and separators. The first is the Headline.
func (s State) Menu(now time.Time) (lines []Line) {
	headline := Line{Kind: Text, Label: brief.Words(s.Headline(now), maxLabel)}
	if len(s.Problems) > 0 {
		headline = opening(PageHealth, s.Headline(now))
	}
	calls := s.callToAct()
	// A full menu has room for only one.
	if !s.Installed && !s.Has(status.ProgramGone) && (calls == nil || !s.InUse()) {
		calls = append(calls, opening(PageWelcome, "Set up Everest…"))
	}
	sections := [][]Line{slices.Concat([]Line{headline}, calls, s.switchLines()), {reportsLine()}, {opening(PageSettings, "Settings…")}}
	if s.InUse() {
		sections[1] = slices.Concat(s.limitLines(now), []Line{opening(PageSavings, "Today: "+s.TodayText())}, sections[1])
		sections[2] = slices.Concat([]Line{s.agentsLine(), s.levelLine(), s.AccountLine()}, sections[2])
	}
	quit := Line{Label: "Quit the tray", Action: Action{Verb: Quit}}
	if slices.ContainsFunc(s.Agents, status.Agent.IsCovered) && (s.On || s.PausedUntil != nil) {
		quit.Label += " (agents stay covered)"
	}
	for _, section := range sections {
		lines = slices.Concat(lines, section, []Line{{Kind: Separator}})
	}
	return append(lines, quit)
}

// callToAct gives a line for the one thing that most needs the user, if anything does.
func (s State) callToAct() []Line {
	switch {
	case len(s.Problems) > 1:
		all := opening(PageHealth, fmt.Sprintf("⚠ %s, and %d more", s.Problems[0].Title, len(s.Problems)-1))
		for _, problem := range s.Problems {
			all.Lines = append(all.Lines, problemLine(problem))
		}
		return []Line{all}
	case len(s.Problems) == 1:
		return []Line{problemLine(s.Problems[0])}
	case s.Pending != "":
		return []Line{{Label: "Restart to use version " + s.Pending, Action: Action{Verb: Restart}}}
	case s.Available != "":
		return []Line{opening(PageUpdates, "Version "+s.Available+" is available…")}
	}
	return nil
}

func problemLine(problem status.Problem) Line {
	remedy := remedyFor(problem)
	return Line{Label: "⚠ " + problem.Title + ". " + remedy.Label, Action: remedy.Action}
}

// remedyFor gives the line that mends a problem, or leads to where it is mended.
func remedyFor(problem status.Problem) Line {
	switch problem.Cause {
	case status.ProxyDown:
		return opening(PageProxy, "See why…")
	case status.AgentLeftOut:
		return Line{Label: "Cover it", Action: Action{Verb: SwitchAgent, Agent: problem.Agent, On: true}}
	case status.ProgramGone:
		return opening(PageWelcome, "Set it up again…")
	case status.LoginExpired:
		return opening(PageLogin, "Log in again…")
	case status.UpdateRefused:
		return opening(PageUpdates, "Try again…")
	}
	return opening(PageHealth, "See how to mend it…")
}

func (s State) switchLines() []Line {
	toggle := Line{Kind: Toggle, Label: "Shorten tool output", Checked: s.On, Action: Action{Verb: Switch, On: !s.On}}
	switch {
	case s.PausedUntil != nil:
		return []Line{toggle, {Label: "Resume now", Action: toggle.Action}}
	case !s.On:
		return []Line{toggle}
	case s.InUse():
		return []Line{toggle, {Label: "Pause for an hour", Action: Action{Verb: Pause}}}
	}
	return nil
}

// limitLines gives one for the fullest limit, with all of them in its submenu.
func (s State) limitLines(now time.Time) []Line {
	fullest, found := limits.Fullest(s.Limits)
	if !found {
		return nil
	}
	use := strings.TrimSuffix(fullest.Use()+", "+fullest.Outlook(now), ", ")
	line := opening(PageSavings, fmt.Sprintf("%s %s (%s)", fullest.Owner(), use, fullest.Age(now)))
	for _, window := range s.Limits {
		line.Lines = append(line.Lines, Line{Label: window.Tell(now), Action: line.Action})
	}
	return []Line{line}
}

func reportsLine() Line {
	line := opening(PageSavings, "Reports")
	line.Lines = []Line{
		opening(PageSavings, "Savings…"), opening(PageReceipt, "The last run's receipt…"), opening(PageUsage, "Where your tokens go…"),
		opening(PageOutputs, "Recent outputs…"), opening(PageAdvice, "Advice…"), opening(PageTrial, "Trial…"),
	}
	return line
}

func (s State) agentsLine() Line {
	var lines []Line
	var covered, missed []string
	for _, agent := range s.PresentAgents() {
		lines = append(lines, s.agentLine(agent))
		if agent.IsCovered() || len(agent.Projects) > 0 && !agent.SwitchedOff {
			covered = append(covered, agent.Title)
		} else {
			missed = append(missed, agent.Title)
		}
	}
	if !s.LastClient.IsZero() {
		lines = append(lines, opening(PageProxy, "Proxy last used at "+s.LastClient.Format("15:04")))
	}
	label := "Agents: " + cmp.Or(strings.Join(covered, ", "), "none")
	if len(missed) > 0 && len(covered) > 0 {
		label += "; not " + strings.Join(missed, ", ")
	}
	line := opening(PageAgents, label)
	line.Lines = lines
	return line
}

func (s State) agentLine(agent status.Agent) Line {
	line := opening(PageAgents, agent.Title+": "+s.StandingOf(agent))
	toggle := Action{Verb: SwitchAgent, Agent: agent.Name, On: !agent.IsCovered()}
	switch {
	case agent.IsHindered():
		toggle.On = false
		line.Label = "⚠ " + line.Label
		line.Lines = []Line{opening(PageHealth, "See how to mend it…"), {Label: "Leave " + agent.Title + " out", Action: toggle}}
	case s.Installed && agent.Found || agent.GoesThroughEverest():
		line.Kind, line.Checked, line.Action = Toggle, agent.IsCovered(), toggle
	}
	return line
}

// LevelWords give a level's name, and what it does.
func LevelWords(level config.Level) (name, meaning string) {
	meaning = map[config.Level]string{
		config.Lossless: "hides nothing, only drops repeats and padding",
		config.Standard: "also folds lines that are unlikely to matter",
		config.Max:      "also trims old outputs from long conversations",
	}[level]
	return strings.TrimSuffix(Sentence(string(level)), "."), meaning
}

func (s State) levelLine() Line {
	if s.Has(status.BrokenSettings) {
		return opening(PageHealth, "Level: not known")
	}
	current, _ := LevelWords(s.Level)
	line := opening(PageShortening, "Level: "+current)
	for _, level := range config.Levels() {
		name, meaning := LevelWords(level)
		action := Action{Verb: SetLevel, Level: level}
		line.Lines = append(line.Lines, Line{Kind: Toggle, Label: name + ": " + meaning, Checked: level == s.Level, Action: action})
	}
	return line
}

// AccountLine logs the user in or out.
func (s State) AccountLine() Line {
	if s.LoggedIn {
		return Line{Label: "Log out", Action: Action{Verb: LogOut}}
	}
	return opening(PageLogin, "Log in, for a model that shortens more…")
}

// Figure gives a few characters to stand beside the icon: the use of the fullest limit, or else today's saving on API keys.
func (s State) Figure() string {
	switch fullest, hasLimit := limits.Fullest(s.Limits); {
	case !s.Desktop.Figure:
		return ""
	case hasLimit:
		return fmt.Sprintf("%d%%", int(fullest.UsedPercent))
	case s.Today.OnKeys.Requests > 0:
		return savings.Dollars(s.Today.OnKeys.SavedUSD)
	}
	return ""
}
