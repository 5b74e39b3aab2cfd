package windows

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/widget"

	"everestagi.com/everest/app/internal/ui"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/replay"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/limits"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/brief"
)

const breakdownRows = 5

// An overview is the Savings tab. Its chart stays from one read to the next, since it may have the focus.
type overview struct {
	*Set
	window                   *window
	reader                   *loader
	body, figures            *fyne.Container
	totals, limits, analysis *fyne.Container
	chart                    *ui.Chart
	footnote                 *widget.Label

	span    *ui.Choice
	project *ui.Select
	// names are those of the projects that have been seen, by their folders.
	names map[string]string
	// opened is the folder of the project that is shown alone, if one is.
	opened string
}

func (s *Set) newOverview(w *window) historyPage {
	v := &overview{
		Set: s, window: w, body: container.NewStack(ui.Note("Reading the history…")), chart: ui.NewChart(), footnote: ui.Footnote(""),
		totals: container.NewGridWithRows(1), limits: container.NewStack(), analysis: container.NewGridWithRows(1), names: map[string]string{},
	}
	middle := container.NewBorder(nil, nil, nil, v.limits, ui.Card(v.chart))
	v.figures = ui.Frame(v.totals, middle, ui.Stacked(-2, v.analysis, v.footnote))

	v.reader = &loader{set: s, window: w, plan: v.plan}
	v.span = newSpanChoice(v.reader.load)
	v.project = ui.NewSelect([]string{allProjects}, v.openProject)
	header := ui.Row(v.span, ui.AtLeast(220, 0, v.project), layout.NewSpacer(),
		s.button("Receipts…", desktop.Opens(desktop.PageReceipt)), ui.NewButton("Export", v.export), ui.Spacer(0, 0))
	return historyPage{ui.Inset(0, ui.Margin, ui.Frame(ui.Inset(2, 2, header), v.body, nil)), v.reader}
}

func (v *overview) scope() (since time.Time, filter store.Filter) {
	return spans[v.span.Picked].start(time.Now()), store.Filter{Project: v.opened}
}

func (v *overview) plan() reading {
	since, filter := v.scope()
	return func(env *service.Env) func() {
		found, err := savings.SinceOf(env.Store, env.Prices(), since, filter)
		var before replay.Before
		if err == nil && since.IsZero() && filter.Project == "" {
			before, err = replay.ReadBefore(v.window.ctx, env, nil)
		}
		return func() { v.present(found, since, before.Sentence(v.state.Level), err) }
	}
}

func (v *overview) openProject() {
	v.opened = ""
	for folder, name := range v.names {
		if name == v.project.Selected {
			v.opened = folder
		}
	}
	v.reader.load()
}

func (v *overview) export() {
	since, filter := v.scope()
	file := filepath.Join(v.downloadsFolder(), "everest-savings-"+time.Now().Format("2006-01-02-150405")+".csv")
	v.background(v.window, func(env *service.Env) func() {
		var table bytes.Buffer
		err := savings.Export(&table, env.Store, env.Prices(), since, filter)
		if err == nil {
			err = safefile.Write(file, table.Bytes(), safefile.PrivateFile)
		}
		body := v.Layout.Display(file) + " has a row for each day, agent, project and model."
		notice := desktop.Notice{Title: "The savings were exported", Body: body}
		if err != nil {
			notice = desktop.Notice{Title: "Nothing was exported", Body: desktop.Sentence(err.Error())}
		}
		return func() { v.tell(notice) }
	})
}

func (v *overview) present(found savings.Report, since time.Time, before string, err error) {
	switch {
	case err != nil:
		ui.Replace(v.body, v.unreadable(err))
		return
	case found.Totals.IsEmpty():
		ui.Replace(v.body, v.nothingYet("No savings in this time", cmp.Or(before, "What Everest saves appears here after the first request.")))
		return
	}
	v.totals.Objects = totalCards(found.Totals)
	v.limits.Objects = nil
	if len(v.state.Limits) > 0 {
		v.limits.Objects = []fyne.CanvasObject{limitsCard(v.state.Limits, time.Now())}
	}
	v.chart.Plot(plotOf(found.Days, since, time.Now()))
	v.learnProjects(found.Projects)
	projects := savedBy(found.Projects, func(folder string) string { return v.names[folder] })
	for n, project := range found.Projects {
		if project.Name != "" {
			projects[n].Open = func() { v.project.SetSelected(v.names[project.Name]) }
		}
	}
	v.analysis.Objects = []fyne.CanvasObject{
		breakdown("By agent", savedBy(found.Agents, desktop.AgentTitle)), breakdown("By project", projects),
		breakdown("By lever and kind of output", savedBy(found.Kinds, func(kind string) string { return cmp.Or(kindNames[kind], kind) })),
	}
	v.footnote.Text = strings.TrimSpace(before + "\n" + strings.Join(found.Notes(), " "))
	ui.Replace(v.body, v.figures)
}

func (v *overview) learnProjects(projects []savings.Summary) {
	folders := slices.Collect(maps.Keys(v.names))
	for _, project := range projects {
		folders = append(folders, project.Name)
	}
	v.names = brief.ProjectNames(slices.Compact(slices.Sorted(slices.Values(folders))), projectWidth)
	choices := maps.Clone(v.names)
	delete(choices, "")
	v.project.Options = append([]string{allProjects}, slices.Sorted(maps.Values(choices))...)
	v.project.Selected = cmp.Or(choices[v.opened], allProjects)
	v.project.Refresh()
}

var kindNames = map[string]string{
	"read": "File reads", "search": "Search hits", "diff": "Diffs", "listing": "Listings", "test": "Test logs", "log": "Other logs", "json": "JSON",
	"diagnostics": "Diagnostics", "web": "Web pages", "other": "Other output", "retrieval": "Originals read back", "overhead": "Everest's own tools",
	"pruning": "Old outputs trimmed", store.LineWaits: "Fewer polls", store.LineLongCache: "The one-hour cache",
}

func totalCard(name, value string, details ...string) fyne.CanvasObject {
	lines := ui.Stacked(-14, ui.Clipped(ui.Caption(name)), ui.Figure(value))
	for _, detail := range details {
		lines.Add(ui.Clipped(ui.Caption(detail)))
	}
	return ui.Card(lines)
}

func totalCards(totals savings.Summary) (cards []fyne.CanvasObject) {
	for _, figure := range totals.Figures() {
		cards = append(cards, totalCard("On "+figure.Base, figure.Value, figure.Detail, "over "+brief.Counted(figure.Requests, "request")))
	}
	return append(cards,
		totalCard("Tokens saved", ui.Compact(totals.TokensSaved()), fmt.Sprintf("%.1f%% of all tokens", totals.TokenPercent),
			"over "+brief.Counted(totals.Responses, "request")),
		totalCard("Outputs shortened", brief.Number(totals.Shortened), brief.Number(totals.Retrievals)+" fetched again"))
}

func limitsCard(windows []limits.Window, now time.Time) fyne.CanvasObject {
	rows := ui.Stacked(-2)
	fullest, _ := limits.Fullest(windows)
	fullestFirst := func(a, b limits.Window) int { return cmp.Compare(b.UsedPercent, a.UsedPercent) }
	for _, window := range slices.SortedStableFunc(slices.Values(windows), fullestFirst) {
		meter := ui.NewMeter(window.UsedPercent / 100)
		if window.UsedPercent >= limits.NearlyUsedPercent {
			meter.Warn()
		}
		use := ui.Caption(window.Owner() + " " + window.Use())
		use.Importance = widget.MediumImportance
		rows.Add(ui.Stacked(-5, container.NewHBox(use, layout.NewSpacer(), ui.Caption(window.Outlook(now))), ui.Inset(0, 8, meter.Container)))
	}
	header := container.NewHBox(ui.Strong("Plan limits"), layout.NewSpacer(), container.NewCenter(ui.Caption("read "+fullest.Age(now))))
	return ui.AtLeast(322, 0, ui.Card(ui.Frame(header, container.NewVScroll(rows), nil)))
}

func compact(tokens float64) string { return ui.Compact(int64(tokens)) }

// savedBy gives the tokens that each group has saved.
func savedBy(groups []savings.Summary, nameOf func(string) string) (shares []ui.Share) {
	for _, group := range groups {
		saved := float64(group.TokensSaved())
		shares = append(shares, ui.Share{Name: brief.OneLine(nameOf(group.Name), 64), Amount: saved, Text: compact(saved)})
	}
	return shares
}

func breakdown(title string, shares []ui.Share) fyne.CanvasObject {
	return ui.Breakdown(title, "tokens saved", withRestSummed(shares, breakdownRows, compact))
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
