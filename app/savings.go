package app

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/text/brief"
)

const (
	overviewTab = iota
	outputsTab
)

const breakdownRows = 5

// A span is a choice of how far back to look. With no days it is the whole history.
type span struct {
	name string
	days int
}

var spans = []span{{"Last 7 days", 7}, {"Last 30 days", 30}, {"Last 365 days", 365}, {"All time", 0}}

func (a *App) showSavings(tab int) {
	w := a.open("Everest savings", 960, 700, func(w *window) fyne.CanvasObject {
		totals, recent := newOverview(a), newOutputs(a)
		tabs := container.NewAppTabs(container.NewTabItem("Overview", totals.object), container.NewTabItem("Recent outputs", recent.object))
		load := func() { []func(){totals.load, recent.load}[tabs.SelectedIndex()]() }
		tabs.OnSelected = func(*container.TabItem) { load() }
		w.onState = load
		load()
		return tabs
	})
	w.Content().(*container.AppTabs).SelectIndex(tab)
}

type overview struct {
	*App
	object, body *fyne.Container
	span         span
	// One read runs at a time. A change during it sets stale, so that another read follows.
	loading, stale bool
}

func newOverview(a *App) *overview {
	v := &overview{App: a, span: spans[1], body: container.NewStack()}
	choice := widget.NewSelect(nil, nil)
	for _, s := range spans {
		choice.Options = append(choice.Options, s.name)
	}
	choice.Selected = v.span.name
	choice.OnChanged = func(string) {
		v.span = spans[choice.SelectedIndex()]
		v.load()
	}
	header := container.NewHBox(heading("Savings"), layout.NewSpacer(), container.NewCenter(container.NewStack(spacer(140, 0), choice)))
	v.object = inset(10, margin, container.NewBorder(header, nil, nil, nil, v.body))
	return v
}

func (v *overview) load() {
	if v.loading {
		v.stale = true
		return
	}
	v.stale = false
	v.loading = true
	var since time.Time
	if year, month, day := time.Now().Date(); v.span.days > 0 {
		since = time.Date(year, month, day-v.span.days+1, 0, 0, 0, 0, time.Local)
	}
	v.background(func(env *service.Env) func() {
		found, err := savings.Since(env.Store, env.Prices(), since)
		return func() {
			v.body.Objects = []fyne.CanvasObject{v.content(found, since, err)}
			v.body.Refresh()
			v.loading = false
			if v.stale {
				v.load()
			}
		}
	})
}

func emptyState(title, advice string) fyne.CanvasObject {
	name, text := heading(title), note(advice)
	name.Alignment, text.Alignment = fyne.TextAlignCenter, fyne.TextAlignCenter
	return container.NewVBox(layout.NewSpacer(), logo(72), tight(name, text), layout.NewSpacer(), spacer(0, 40))
}

func (a *App) firstStep() string {
	switch {
	case !a.state.Installed:
		return "Choose Install in Everest's menu, then start your agent in a new terminal."
	case !a.state.Enabled:
		return "Compression is off. Switch it on in Everest's menu."
	}
	return "Open a new terminal, type " + strings.Join(a.Installer.Status().Agents, " or ") + " and work as always."
}

func (v *overview) content(found savings.Report, since time.Time, err error) fyne.CanvasObject {
	if err != nil {
		return emptyState("The history cannot be read", desktop.Sentence(err.Error())+"\nThe Health tab in Settings says how to mend it.")
	}
	if found.Totals.Responses == 0 {
		return emptyState("No savings to show yet", v.firstStep()+"\nWhat Everest saves appears here after the first request.")
	}
	projects := breakdown("By project", found.Projects, func(name string) string {
		if name == "" {
			return "No project"
		}
		if shown := v.Layout.Display(name); len(shown) <= 24 {
			return shown
		}
		return "…/" + filepath.Base(name)
	})
	kinds := breakdown("By kind of output", found.Kinds, func(name string) string { return cmp.Or(kindNames[name], name) })
	footnote := note(basisOf(found))
	footnote.SizeName = theme.SizeNameCaptionText
	return container.NewBorder(totalCards(found.Totals), container.NewVBox(container.NewGridWithColumns(2, projects, kinds), footnote), nil, nil,
		card(newChart(found.Days, since)))
}

var kindNames = map[string]string{
	"read": "File reads", "search": "Search hits", "diff": "Diffs", "listing": "Listings", "test": "Test logs", "log": "Other logs", "json": "JSON",
	"diagnostics": "Diagnostics", "web": "Web pages", "other": "Other output", "retrieval": "Originals fetched", "overhead": "Everest's own tools",
	"pruning": "History pruning",
}

func basisOf(found savings.Report) string {
	text := "These are estimates, net of originals fetched again, with cached tokens priced as cached."
	if found.Subscription && found.Totals.SavedUSD != nil {
		text += " On a subscription, dollars are list-price equivalents."
	}
	if len(found.UnknownModels) > 0 {
		text += " No price is known for " + brief.OneLine(strings.Join(found.UnknownModels, ", "), maxLabel) + "."
	}
	if found.Totals.Unmetered > 0 {
		text += " They leave out " + brief.Counted(found.Totals.Unmetered, "request") + " with no reported usage."
	}
	return text
}

func totalCards(totals savings.Summary) fyne.CanvasObject {
	total := func(name, value, detail string) fyne.CanvasObject {
		figure := heading(value)
		figure.SizeName = theme.SizeNameHeadingText
		return card(tight(caption(name), figure, clipped(caption(detail))))
	}
	dollars := total("Saved", "–", "no price is known")
	if totals.SavedUSD != nil && totals.BillPercent != nil {
		bill := savings.Dollars(*totals.CostUSD + *totals.SavedUSD)
		dollars = total("Saved", savings.Dollars(*totals.SavedUSD), fmt.Sprintf("%.1f%% of a %s bill", *totals.BillPercent, bill))
	}
	return container.NewGridWithColumns(3, dollars,
		total("Tokens saved", compact(totals.TokensSaved()), fmt.Sprintf("%.1f%% of all tokens", totals.TokenPercent)),
		total("Outputs shortened", brief.Number(totals.Shortened),
			brief.Number(totals.Retrievals)+" fetched again, in "+brief.Counted(totals.Responses, "request")))
}

// breakdown draws the largest groups as bars, and sums the rest.
func breakdown(title string, groups []savings.Summary, nameOf func(string) string) fyne.CanvasObject {
	var names []string
	var tokens []int64
	var largest int64 = 1
	for n, group := range groups {
		if last := breakdownRows - 1; n > last {
			names[last], tokens[last] = fmt.Sprintf("%d others", len(groups)-last), tokens[last]+group.TokensSaved()
		} else {
			names, tokens = append(names, brief.OneLine(nameOf(group.Name), maxLabel)), append(tokens, group.TokensSaved())
		}
	}
	for _, count := range tokens {
		largest = max(largest, count)
	}
	rows := container.New(layout.NewCustomPaddedVBoxLayout(-9),
		container.NewHBox(strong(title), layout.NewSpacer(), container.NewCenter(caption("tokens"))))
	for n, count := range tokens {
		name, value := clipped(widget.NewLabel(names[n])), &widget.Label{Text: compact(count), Alignment: fyne.TextAlignTrailing}
		track, bar := newFill(colorTrack, 3), newFill(theme.ColorNamePrimary, 3)
		bar.Hidden = count <= 0
		rows.Add(container.New(placement{fyne.NewSize(300, name.MinSize().Height), func(size fyne.Size) {
			const nameWidth, valueWidth, thickness = 170, 72, 6
			room := size.Width - nameWidth - valueWidth
			put(name, 0, 0, nameWidth, size.Height)
			put(track, nameWidth, (size.Height-thickness)/2, room, thickness)
			put(bar, nameWidth, (size.Height-thickness)/2, max(thickness, room*float32(count)/float32(largest)), thickness)
			put(value, size.Width-valueWidth, 0, valueWidth, size.Height)
		}}, name, track, bar, value))
	}
	return card(rows)
}

// compact writes a count in a few characters, such as 12.4M.
func compact(count int64) string {
	switch {
	case count < 0:
		return "-" + compact(-count)
	case count >= 999_950_000:
		return fmt.Sprintf("%.1fB", float64(count)/1e9)
	case count >= 999_950:
		return fmt.Sprintf("%.1fM", float64(count)/1e6)
	case count >= 10_000:
		return fmt.Sprintf("%.1fk", float64(count)/1e3)
	}
	return brief.Number(count)
}
