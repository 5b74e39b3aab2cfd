package windows

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/widget"

	"everestagi.com/everest/app/internal/ui"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/limits"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/text/brief"
)

const breakdownRows = 5

var savingsTabs = []tab{{desktop.PageSavings, "Savings"}, {desktop.PageUsage, "Where your tokens go"}, {desktop.PageOutputs, "Recent outputs"}}

// A historyPage is a tab that shows a part of the history.
type historyPage struct {
	content fyne.CanvasObject
	loader  *loader
}

func (s *Set) showSavings(n int) {
	w := s.open("Everest savings", 1000, tallest, func(w *window) fyne.CanvasObject {
		builders := []func(*window) historyPage{s.newOverview, s.newUsage, s.newOutputs}
		pages := make([]historyPage, len(builders))
		tabs := ui.NewTabs(w, titlesOf(savingsTabs), func(n int) fyne.CanvasObject {
			if pages[n].content == nil {
				pages[n] = builders[n](w)
			}
			w.onState = pages[n].loader.follow
			pages[n].loader.visit()
			return pages[n].content
		}, nil)
		tabs.Select(n)
		return tabs
	})
	w.Content().(*ui.Tabs).Select(n)
}

// A span is a choice of how far back to look. With no days it is the whole history.
type span struct {
	name string
	days int
}

var spans = []span{{"7 days", 7}, {"30 days", 30}, {"A year", 365}, {"All time", 0}}

func newSpanChoice(changed func()) *ui.Choice {
	var names []string
	for _, s := range spans {
		names = append(names, s.name)
	}
	return ui.NewChoice(names, 1, func(int) { changed() })
}

func (s span) start(now time.Time) time.Time {
	if s.days == 0 {
		return time.Time{}
	}
	year, month, day := now.Date()
	return time.Date(year, month, day-s.days+1, 0, 0, 0, 0, now.Location())
}

// An overview is the Savings tab. Its chart stays from one read to the next, since it may have the focus.
type overview struct {
	*Set
	body, figures            *fyne.Container
	totals, limits, analysis *fyne.Container
	chart                    *ui.Chart
	footnote                 *widget.Label
}

func (s *Set) newOverview(w *window) historyPage {
	v := &overview{
		Set: s, body: container.NewStack(ui.Note("Reading the history…")), chart: ui.NewChart(), footnote: ui.Footnote(""),
		totals: container.NewGridWithRows(1), limits: container.NewStack(), analysis: container.NewGridWithRows(1),
	}
	middle := container.NewBorder(nil, nil, nil, v.limits, ui.Card(v.chart))
	v.figures = ui.Frame(v.totals, middle, ui.Stacked(-2, v.analysis, v.footnote))

	reader := &loader{set: s, window: w}
	choice := newSpanChoice(reader.load)
	reader.plan = func() reading {
		since := spans[choice.Picked].start(time.Now())
		return func(env *service.Env) func() {
			found, err := savings.Since(env.Store, env.Prices(), since)
			return func() { v.present(found, since, err) }
		}
	}
	header := ui.Row(ui.Heading("What Everest saved"), layout.NewSpacer(), choice, ui.Spacer(0, 0))
	return historyPage{ui.Inset(0, ui.Margin, ui.Frame(header, v.body, nil)), reader}
}

// nothingYet fills a page that has no history to show, and leads to the next step.
func (s *Set) nothingYet(title, advice string) fyne.CanvasObject {
	switch {
	case !s.state.Installed:
		return ui.Empty(title, "Everest is not set up yet.", s.button("Set up Everest…", desktop.Opens(desktop.PageWelcome)))
	case !s.state.On:
		return ui.Empty(title, s.state.Headline(time.Now())+".", s.button("Switch it on", desktop.Action{Verb: desktop.Switch, On: true}))
	}
	return ui.Empty(title, "Open a new terminal, type "+s.commands()+" and work as always.\n"+advice)
}

// commands names what the user types to start an agent with Everest.
func (s *Set) commands() string { return strings.Join(s.Installer.Status().Agents, " or ") }

func (s *Set) unreadable(err error) fyne.CanvasObject {
	return ui.Empty("The history cannot be read", desktop.Sentence(err.Error()), s.button("See how to mend it…", desktop.Opens(desktop.PageHealth)))
}

func (v *overview) present(found savings.Report, since time.Time, err error) {
	if err != nil {
		ui.Replace(v.body, v.unreadable(err))
		return
	}
	if found.Totals.IsEmpty() {
		ui.Replace(v.body, v.nothingYet("No savings in this time", "What Everest saves appears here after the first request."))
		return
	}
	v.totals.Objects = totalCards(found.Totals)
	v.limits.Objects = nil
	if len(v.state.Limits) > 0 {
		v.limits.Objects = []fyne.CanvasObject{limitsCard(v.state.Limits, time.Now())}
	}
	v.chart.Plot(plotOf(found.Days, since, time.Now()))
	var folders []string
	for _, project := range found.Projects {
		folders = append(folders, project.Name)
	}
	projects := projectNames(folders)
	v.analysis.Objects = []fyne.CanvasObject{
		breakdown("By agent", found.Agents, desktop.AgentTitle),
		breakdown("By project", found.Projects, func(folder string) string { return projects[folder] }),
		breakdown("By kind of output", found.Kinds, func(kind string) string { return cmp.Or(kindNames[kind], kind) }),
	}
	v.footnote.Text = basisOf(found)
	ui.Replace(v.body, v.figures)
}

var kindNames = map[string]string{
	"read": "File reads", "search": "Search hits", "diff": "Diffs", "listing": "Listings", "test": "Test logs", "log": "Other logs", "json": "JSON",
	"diagnostics": "Diagnostics", "web": "Web pages", "other": "Other output", "retrieval": "Originals read back", "overhead": "Everest's own tools",
	"pruning": "Old outputs trimmed",
}

func basisOf(found savings.Report) string {
	text := "These are estimates. Originals that the agent read back are taken off, and cached tokens are priced as cached."
	if found.Subscription && found.Totals.SavedUSD != nil {
		text += " A subscription has no bill: its dollars are at list prices."
	}
	if len(found.UnknownModels) > 0 {
		text += " No price is known for " + brief.OneLine(strings.Join(found.UnknownModels, ", "), 64) + "."
	}
	if found.Totals.Unmetered > 0 {
		text += " They leave out " + brief.Counted(found.Totals.Unmetered, "request") + " with no reported usage."
	}
	if hooks := found.Totals.Hooks; hooks.Results > 0 {
		text += " Hooks saved about " + brief.Counted(hooks.TokensSaved(), "token") + " more."
	}
	return text
}

func totalCard(name, value, detail string) fyne.CanvasObject {
	return ui.Card(ui.Stacked(-14, ui.Caption(name), ui.Figure(value), ui.Clipped(ui.Caption(detail))))
}

func totalCards(totals savings.Summary) (cards []fyne.CanvasObject) {
	onPlan := totals.MoreWorkPercent != nil
	if onPlan {
		cards = append(cards, totalCard("Work from your limit", fmt.Sprintf("%+.0f%%", *totals.MoreWorkPercent), "compared with no Everest"))
	}
	switch {
	case totals.SavedUSD == nil || totals.BillPercent == nil:
		cards = append(cards, totalCard("Saved", "–", "no price is known"))
	case onPlan:
		cards = append(cards, totalCard("Saved at list prices", savings.Dollars(*totals.SavedUSD),
			fmt.Sprintf("%.1f%% of %s", *totals.BillPercent, savings.Dollars(*totals.CostUSD+*totals.SavedUSD))))
	default:
		cards = append(cards, totalCard("Saved", savings.Dollars(*totals.SavedUSD),
			fmt.Sprintf("%.1f%% of a %s bill", *totals.BillPercent, savings.Dollars(*totals.CostUSD+*totals.SavedUSD))))
	}
	return append(cards,
		totalCard("Tokens saved", ui.Compact(totals.TokensSaved()), fmt.Sprintf("%.1f%% of all tokens", totals.TokenPercent)),
		totalCard("Outputs shortened", brief.Number(totals.Shortened),
			"in "+brief.Counted(totals.Responses, "request")+"; "+brief.Number(totals.Retrievals)+" read back"))
}

func limitsCard(windows []limits.Window, now time.Time) fyne.CanvasObject {
	rows := ui.Stacked(-2)
	for _, window := range windows {
		meter, reset := ui.NewMeter(window.UsedPercent/100), ""
		if window.UsedPercent >= limits.NearlyUsedPercent {
			meter.Warn()
		}
		if window.ResetsAt != nil {
			reset = "resets " + limits.Clock(*window.ResetsAt, now)
		}
		line := container.NewHBox(ui.Caption(window.Owner()+" "+window.Use()), layout.NewSpacer(), ui.Caption(reset))
		line.Objects[0].(*widget.Label).Importance = widget.MediumImportance
		rows.Add(ui.Stacked(-5, line, ui.Inset(0, 8, meter.Container)))
	}
	return ui.AtLeast(322, 0, ui.Card(ui.Frame(ui.Strong("Plan limits now"), container.NewVScroll(rows), nil)))
}

// breakdown draws the tokens that each group has saved.
func breakdown(title string, groups []savings.Summary, nameOf func(string) string) fyne.CanvasObject {
	say := func(tokens float64) string { return ui.Compact(int64(tokens)) }
	var shares []ui.Share
	for _, group := range groups {
		saved := float64(group.TokensSaved())
		shares = append(shares, ui.Share{Name: brief.OneLine(nameOf(group.Name), 64), Amount: saved, Text: say(saved)})
	}
	return ui.Breakdown(title, "tokens saved", withRestSummed(shares, breakdownRows, say))
}

// withRestSummed gives at most so many rows, of which the last holds all the shares that have none of their own.
func withRestSummed(shares []ui.Share, rows int, say func(amount float64) string) []ui.Share {
	if len(shares) <= rows {
		return shares
	}
	kept, others := shares[:rows-1:rows-1], shares[rows-1:]
	var rest float64
	for _, other := range others {
		rest += other.Amount
	}
	return append(kept, ui.Share{Name: fmt.Sprintf("%d others", len(others)), Amount: rest, Text: say(rest)})
}
