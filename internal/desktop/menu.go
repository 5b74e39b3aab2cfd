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
	"everestagi.com/everest/internal/text/brief"
)

const maxLabel = 64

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

func text(label string) Line { return Line{Kind: Text, Label: brief.OneLine(label, maxLabel)} }

// Mood says what the icon looks like.
func (s State) Mood() appfiles.Mood {
	switch {
	case len(s.Problems) > 0:
		return appfiles.Attention
	case !s.InUse():
		return appfiles.NotSetUp
	case !s.On:
		return appfiles.Off
	}
	return appfiles.On
}

// Headline gives Everest's name and its state.
func (s State) Headline(now time.Time) string {
	switch {
	case len(s.Problems) > 0:
		return "Everest needs attention"
	case !s.InUse():
		return "Everest is not set up"
	case s.PausedUntil != nil:
		return "Everest is paused until " + limits.Clock(*s.PausedUntil, now)
	case !s.On:
		return "Everest is off"
	}
	return "Everest is on"
}

// Menu gives the menu's lines. The first is the Headline.
func (s State) Menu(now time.Time) (lines []Line) {
	sections := [][]Line{s.stateLines(now)}
	if s.InUse() {
		sections = append(sections, s.figureLines(now), s.agentLines(), s.controlLines(), []Line{text(s.Privacy()), s.AccountLine()})
	}
	sections = append(sections, s.windowLines(), []Line{{Label: "Quit Everest", Action: Action{Verb: Quit}}})
	for _, section := range sections {
		if len(lines) > 0 && len(section) > 0 {
			lines = append(lines, Line{Kind: Separator})
		}
		lines = append(lines, section...)
	}
	return lines
}

func (s State) stateLines(now time.Time) []Line {
	lines := []Line{text(s.Headline(now))}
	for _, problem := range s.Problems {
		lines = append(lines, text("⚠ "+problem.Title), text(strings.TrimSuffix(Sentence(problem.Detail), ".")),
			Line{Label: problem.Remedy, Action: problem.Action})
	}
	offersSetup := slices.ContainsFunc(s.Problems, func(p Problem) bool { return p.Action == Opens(PageWelcome) })
	if !s.Installed && !offersSetup {
		lines = append(lines, Line{Label: "Set up Everest…", Action: Opens(PageWelcome)})
	}
	if s.InUse() {
		lines = append(lines, Line{Kind: Toggle, Label: "Shorten tool output", Checked: s.On, Action: Action{Verb: Switch, On: !s.On}})
	}
	return lines
}

func (s State) figureLines(now time.Time) (lines []Line) {
	for _, window := range s.Limits {
		lines = append(lines, text(window.Owner()+": "+window.Describe(now)))
	}
	lines = append(lines, text("Today: "+s.todayText()))
	// A line with no action is greyed out, and these must be read at a glance.
	for n := range lines {
		lines[n].Action = Opens(PageSavings)
	}
	return lines
}

func (s State) todayText() string {
	switch today := s.Today; {
	case today.IsEmpty():
		return "no requests yet"
	case today.Responses > 0 && today.Responses == today.Unmetered:
		return "no estimate, as the server reports no usage"
	case today.MoreWork() != "":
		return today.MoreWork()
	default:
		return today.Amount()
	}
}

func (s State) agentLines() (lines []Line) {
	for _, agent := range s.Agents {
		label := brief.OneLine(agent.Title+": "+s.StandingOf(agent), maxLabel)
		switch {
		case s.Installed && agent.Found || agent.GoesThroughEverest():
			action := Action{Verb: SwitchAgent, Agent: agent.Name, On: !agent.IsCovered()}
			lines = append(lines, Line{Kind: Toggle, Label: label, Checked: agent.IsCovered(), Action: action})
		case len(agent.Projects) > 0:
			lines = append(lines, text(label))
		}
	}
	if !s.LastClient.IsZero() {
		lines = append(lines, text("Proxy last used at "+s.LastClient.Format("15:04")))
	}
	return lines
}

// StandingOf says in a few words how an agent stands.
func (s State) StandingOf(a Agent) string {
	switch running := len(a.Projects); {
	case a.SwitchedOff:
		return "off"
	case !s.On && a.IsCovered():
		return "sent unchanged for now"
	case running == 1 && a.Projects[0] != "":
		return "running in " + a.Projects[0]
	case running > 0:
		return fmt.Sprintf("%d running", running)
	case a.Hindered:
		return "starts without Everest; see Settings, Health"
	case a.Found && a.Wrapped:
		return "ready"
	case len(a.Editors) > 0:
		return "ready in " + strings.Join(a.Editors, " and ")
	case a.Hooked:
		return "ready, through its hooks"
	case !a.Found:
		return "not found on this machine"
	}
	return "starts without Everest"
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

func (s State) controlLines() []Line {
	current, _ := LevelWords(s.Level)
	levels := Line{Label: "Level: " + current, Action: Opens(PageShortening)}
	for _, level := range config.Levels() {
		name, meaning := LevelWords(level)
		action := Action{Verb: SetLevel, Level: level}
		levels.Lines = append(levels.Lines, Line{Kind: Toggle, Label: name + ": " + meaning, Checked: level == s.Level, Action: action})
	}
	switch {
	case s.PausedUntil != nil:
		return []Line{levels, {Label: "Resume now", Action: Action{Verb: Switch, On: true}}}
	case s.On:
		return []Line{levels, {Label: "Pause for an hour", Action: Action{Verb: Pause}}}
	}
	return []Line{levels}
}

// Privacy says whether output leaves the machine to be shortened.
func (s State) Privacy() string {
	if len(s.Recipients) == 0 {
		return "Output is shortened on this machine"
	}
	return "Long outputs are sent to " + strings.Join(s.Recipients, " and ")
}

// AccountLine logs the user in or out.
func (s State) AccountLine() Line {
	if s.LoggedIn {
		return Line{Label: "Log out", Action: Action{Verb: LogOut}}
	}
	return Line{Label: "Log in…", Action: Opens(PageLogin)}
}

func (s State) windowLines() []Line {
	lines := []Line{
		{Label: "Savings…", Action: Opens(PageSavings)},
		{Label: "Recent outputs…", Action: Opens(PageOutputs)},
		{Label: "Settings…", Action: Opens(PageSettings)},
	}
	switch {
	case s.Pending != "":
		return append(lines, Line{Label: "Restart to use version " + s.Pending, Action: Action{Verb: Restart}})
	case s.Available != "":
		return append(lines, Line{Label: "Version " + s.Available + " is available…", Action: Opens(PageUpdates)})
	}
	return lines
}

// Figure gives a few characters to stand beside the icon: the use of the fullest limit, or else today's saving.
func (s State) Figure() string {
	if !s.ShowsFigure {
		return ""
	}
	if len(s.Limits) > 0 {
		fullest := slices.MaxFunc(s.Limits, func(a, b limits.Window) int { return cmp.Compare(a.UsedPercent, b.UsedPercent) })
		return fmt.Sprintf("%d%%", int(fullest.UsedPercent))
	}
	if s.Today.SavedUSD != nil && s.Today.MoreWorkPercent == nil {
		return savings.Dollars(*s.Today.SavedUSD)
	}
	return ""
}
