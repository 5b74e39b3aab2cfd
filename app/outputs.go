package app

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/widget"

	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/brief"
)

const recentOutputs = 200

// outputs lists recent tool results, and compares the one that is picked.
type outputs struct {
	*App
	object        *fyne.Container
	split         *container.Split
	list          *widget.List
	decisions     []*store.Decision
	picked        *store.Decision
	reason        *widget.Label
	before, after *textPane
}

func newOutputs(a *App) *outputs {
	v := &outputs{App: a, object: container.NewStack(), reason: clipped(widget.NewLabel("")), before: newTextPane(), after: newTextPane()}
	v.list = widget.NewList(func() int { return len(v.decisions) }, newOutputRow, func(n widget.ListItemID, row fyne.CanvasObject) {
		d, cells := v.decisions[n], row.(*fyne.Container).Objects
		for column, text := range []string{d.Created.Format("Jan 2 15:04"), brief.OneLine(cmp.Or(d.Command, "(no command)"), 160), outcomeOf(d)} {
			cells[column].(*widget.Label).SetText(text)
		}
	})
	v.list.OnSelected = func(n widget.ListItemID) { v.pick(v.decisions[n]) }
	comparison := container.NewBorder(v.reason, nil, nil, nil, container.NewGridWithColumns(2, v.before.object, v.after.object))
	v.split = container.NewVSplit(inset(6, margin, v.list), inset(6, margin, comparison))
	v.split.Offset = 0.33
	return v
}

func newOutputRow() fyne.CanvasObject {
	when, command := &widget.Label{Importance: widget.LowImportance}, clipped(widget.NewLabel(""))
	outcome := &widget.Label{Importance: widget.LowImportance, Alignment: fyne.TextAlignTrailing}
	return container.New(placement{fyne.NewSize(480, command.MinSize().Height), func(size fyne.Size) {
		const whenWidth, outcomeWidth = 110, 220
		put(when, 0, 0, whenWidth, size.Height)
		put(command, whenWidth, 0, size.Width-whenWidth-outcomeWidth, size.Height)
		put(outcome, size.Width-outcomeWidth, 0, outcomeWidth, size.Height)
	}}, when, command, outcome)
}

func outcomeOf(d *store.Decision) string {
	switch {
	case d.Failed && d.Parts == nil:
		return "unchanged after a failure"
	case d.Parts == nil:
		return "unchanged"
	case d.TokensBefore == 0: // not counted yet
		return fmt.Sprintf("from %s to %s bytes", compact(int64(d.BytesBefore)), compact(int64(d.BytesAfter)))
	}
	return fmt.Sprintf("from %s to %s tokens", compact(int64(d.TokensBefore)), compact(int64(d.TokensAfter)))
}

func (v *outputs) isPicked(d *store.Decision) bool {
	return v.picked != nil && d.Key == v.picked.Key && d.Variant == v.picked.Variant
}

func (v *outputs) load() {
	v.background(func(env *service.Env) func() {
		var decisions []*store.Decision
		var err error
		if env.Store.Exists() {
			decisions, err = env.Store.Recent(recentOutputs)
		}
		return func() {
			v.decisions = decisions
			switch {
			case err != nil:
				v.object.Objects = []fyne.CanvasObject{emptyState("The history cannot be read", desktop.Sentence(err.Error()))}
			case len(decisions) == 0:
				advice := v.firstStep() + "\nShort outputs are never changed, and are not listed."
				v.object.Objects = []fyne.CanvasObject{emptyState("No outputs yet", advice)}
			default:
				v.object.Objects = []fyne.CanvasObject{v.split}
			}
			v.object.Refresh()
			if len(decisions) > 0 {
				at := max(0, slices.IndexFunc(decisions, v.isPicked))
				v.list.Select(at)
				v.pick(decisions[at])
			}
		}
	})
}

func (v *outputs) pick(d *store.Decision) {
	if v.isPicked(d) {
		return
	}
	v.picked = d
	if d.Parts == nil {
		v.reason.SetText("Sent unchanged: " + brief.OneLine(d.Reason, 300))
		v.before.explain("Original", "Everest keeps no copy of an output that it leaves unchanged.")
		v.after.explain("What the model got", "All "+brief.Counted(d.BytesBefore, "byte")+".")
		return
	}
	v.background(func(env *service.Env) func() {
		original, err := env.Store.Original(d.Key.ID())
		return func() {
			if v.isPicked(d) {
				v.compare(d, original, err)
			}
		}
	})
}

func (v *outputs) compare(d *store.Decision, original string, err error) {
	v.reason.SetText("Shortened: " + brief.OneLine(d.Reason, 300))
	var sent strings.Builder
	for _, part := range d.Parts {
		sent.WriteString(strings.TrimSuffix(part, "\n") + "\n")
	}
	v.after.show("What the model got", sent.String(), nil)
	switch {
	case errors.Is(err, store.ErrNotFound) && len(d.Gaps) == 0:
		v.before.explain("Original", "Only the form changed and no line was left out, so no copy was kept.")
	case errors.Is(err, store.ErrNotFound):
		v.before.explain("Original", "The original has expired.")
	case err != nil:
		v.before.explain("Original", desktop.Sentence(err.Error()))
	default:
		v.before.show("Original", original, d.Gaps)
	}
}
