package windows

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/theme"
	"fyne.io/fyne/v2/widget"

	"everestagi.com/everest/app/internal/ui"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/brief"
)

const (
	recentOutputs = 1000
	outputHeight  = 24

	allAgents   = "All agents"
	allProjects = "All projects"
)

// An output is one tool result, with the names of where it came from.
type output struct {
	*store.Decision
	agent, project string
}

func (o output) is(other output) bool {
	return o.Decision != nil && other.Decision != nil && o.Key == other.Key && o.Variant == other.Variant
}

func (o output) isShortened() bool { return o.Parts != nil }

// An outputList is the Recent outputs tab.
type outputList struct {
	*Set
	all, listed []output
	comparison  *comparison

	body, filled    *fyne.Container
	search          *ui.Entry
	agent, project  *ui.Select
	unchanged       *ui.Check
	list            *ui.List
	nothingIsListed *widget.Label
}

func (s *Set) newOutputs(w *window) historyPage {
	v := &outputList{Set: s, body: container.NewStack(), comparison: s.newComparison(w), nothingIsListed: ui.Note("")}
	v.search = ui.NewEntry("Search the commands")
	v.search.OnChanged = func(string) { v.filter() }
	v.agent = ui.NewSelect([]string{allAgents}, v.filter)
	v.project = ui.NewSelect([]string{allProjects}, v.filter)
	v.unchanged = ui.NewCheck("Also those sent unchanged", false, func(bool) { v.filter() })
	ui.Bind(w, fyne.KeyF, fyne.KeyModifierShortcutDefault, func() { w.Canvas().Focus(v.search) })

	v.list = ui.NewList(func() int { return len(v.listed) }, newOutputRow, v.fillRow)
	v.list.OnKey = v.move
	v.list.OnSelected = func(n int) {
		v.list.Unselect(n) // Fyne's own mark goes by the row's number, which changes as outputs arrive
		v.pick(v.listed[n])
	}
	filters := ui.Beside(ui.Inset(4, 2, v.search), ui.AtLeast(140, 0, v.agent), ui.AtLeast(220, 0, v.project), v.unchanged)
	table := ui.AtLeast(0, 6*(outputHeight+theme.Padding())+8, ui.Card(container.NewStack(v.list, v.nothingIsListed)))
	v.filled = ui.Frame(ui.Stacked(0, filters, table), v.comparison.content, nil)

	reader := &loader{set: s, window: w, plan: func() reading { return v.read }}
	return historyPage{container.New(layout.NewCustomPaddedLayout(0, 12, ui.Margin, ui.Margin), v.body), reader}
}

func newOutputRow() fyne.CanvasObject {
	grey := func() *widget.Label { return ui.Clipped(&widget.Label{Importance: widget.LowImportance}) }
	highlight := ui.Highlight()
	cells := []fyne.CanvasObject{grey(), ui.Clipped(widget.NewLabel("")), grey(), grey(), ui.Trailing(grey())}
	return ui.Placed(fyne.NewSize(640, outputHeight), func(size fyne.Size) {
		const when, agent, project, outcome = 104, 110, 190, 170
		highlight.Resize(size)
		var x float32
		for n, width := range []float32{when, size.Width - when - agent - project - outcome, agent, project, outcome} {
			height := cells[n].MinSize().Height
			ui.Put(cells[n], x, (size.Height-height)/2, width, height)
			x += width
		}
	}, append([]fyne.CanvasObject{highlight}, cells...)...)
}

func (v *outputList) fillRow(n int, row fyne.CanvasObject) {
	o, parts := v.listed[n], row.(*fyne.Container).Objects
	if o.is(v.comparison.shown) {
		parts[0].Show()
	} else {
		parts[0].Hide()
	}
	command := brief.OneLine(cmp.Or(o.Command, "(no command)"), 160)
	for column, text := range []string{o.Created.Format("Jan 2 15:04"), command, o.agent, o.project, outcomeOf(o)} {
		ui.SetText(parts[1+column].(*widget.Label), text)
	}
}

func outcomeOf(o output) string {
	switch {
	case !o.isShortened():
		return "sent unchanged"
	case o.TokensBefore == 0: // not counted yet
		return fmt.Sprintf("%s to %s bytes", ui.Compact(int64(o.BytesBefore)), ui.Compact(int64(o.BytesAfter)))
	}
	return fmt.Sprintf("%s to %s tokens", ui.Compact(int64(o.TokensBefore)), ui.Compact(int64(o.TokensAfter)))
}

func (v *outputList) read(env *service.Env) (show func()) {
	all, err := readOutputs(env.Store)
	return func() {
		switch {
		case err != nil:
			ui.Replace(v.body, v.unreadable(err))
		case len(all) == 0:
			ui.Replace(v.body, v.nothingYet("No outputs yet", "Short outputs are never changed, and are not listed."))
		default:
			v.take(all)
		}
	}
}

func readOutputs(history *store.Store) (all []output, err error) {
	if !history.Exists() {
		return nil, nil
	}
	decisions, err := history.Recent(store.Pick{}, recentOutputs)
	if err != nil || len(decisions) == 0 {
		return nil, err
	}
	// A run's time is written a little after its outputs, or before them if it was killed.
	runs, err := history.RunsSince(decisions[len(decisions)-1].Created.Add(-24 * time.Hour))
	byID := map[string]store.Run{}
	folders := map[string]bool{}
	for _, run := range runs {
		byID[run.ID] = run
		folders[run.Project] = true
	}
	projects := brief.ProjectNames(slices.Collect(maps.Keys(folders)), projectWidth)
	for _, decision := range decisions {
		run := byID[decision.Run]
		all = append(all, output{decision, desktop.AgentTitle(run.Agent), projects[run.Project]})
	}
	return all, err
}

// take lists the outputs anew, and keeps in view the rows that the user has scrolled to.
func (v *outputList) take(all []output) {
	if !slices.Contains(v.body.Objects, fyne.CanvasObject(v.filled)) {
		ui.Replace(v.body, v.filled)
	}
	v.all = all
	v.comparison.recent = nil
	for _, o := range all {
		v.comparison.recent = append(v.comparison.recent, o.Decision)
	}
	v.agent.Options = optionsOf(allAgents, all, func(o output) string { return o.agent })
	v.project.Options = optionsOf(allProjects, all, func(o output) string { return o.project })

	offset, before := v.list.GetScrollOffset(), v.listed
	v.relist()
	if offset > 0 && len(before) > 0 {
		arrived := max(0, slices.IndexFunc(v.listed, before[0].is))
		v.list.ScrollToOffset(offset + float32(arrived)*(outputHeight+theme.Padding()))
	}
}

func optionsOf(first string, all []output, nameOf func(output) string) []string {
	names := map[string]bool{}
	for _, o := range all {
		names[nameOf(o)] = true
	}
	return append([]string{first}, slices.Sorted(maps.Keys(names))...)
}

func (v *outputList) filter() {
	v.relist()
	v.list.ScrollToTop()
}

func (v *outputList) relist() {
	words := strings.Fields(strings.ToLower(v.search.Text))
	v.listed = slices.DeleteFunc(slices.Clone(v.all), func(o output) bool {
		isMissing := func(word string) bool { return !strings.Contains(strings.ToLower(o.Command), word) }
		return !o.isShortened() && !v.unchanged.Checked || slices.ContainsFunc(words, isMissing) ||
			v.agent.Selected != allAgents && v.agent.Selected != o.agent || v.project.Selected != allProjects && v.project.Selected != o.project
	})
	if len(v.listed) == 0 {
		v.nothingIsListed.SetText("None of the last " + brief.Counted(len(v.all), "output") + " matches.")
		v.pick(output{})
		return
	}
	ui.SetText(v.nothingIsListed, "")
	v.pick(v.listed[max(0, slices.IndexFunc(v.listed, v.comparison.shown.is))])
}

func (v *outputList) pick(o output) {
	v.comparison.show(o)
	v.list.Refresh()
}

func (v *outputList) move(key fyne.KeyName) bool {
	const page = 5
	by, moves := map[fyne.KeyName]int{
		fyne.KeyUp: -1, fyne.KeyDown: 1, fyne.KeyPageUp: -page, fyne.KeyPageDown: page, fyne.KeyHome: -len(v.listed), fyne.KeyEnd: len(v.listed),
	}[key]
	if moves && len(v.listed) > 0 {
		n := min(max(0, slices.IndexFunc(v.listed, v.comparison.shown.is)+by), len(v.listed)-1)
		v.pick(v.listed[n])
		v.list.ScrollTo(n)
	}
	return moves
}
