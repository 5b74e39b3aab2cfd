package windows

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/widget"

	"everestagi.com/everest/app/internal/ui"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/replay"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/text/brief"
)

const previewHeight = 244

// newPreview shows what Everest would have saved on this user's transcripts, or else the self-test.
func (v *welcome) newPreview() fyne.CanvasObject {
	meter, progress := ui.NewMeter(0), ui.Note("Looking for your past conversations…")
	waiting := container.NewVBox(ui.Heading("Working out what it would have saved you"), ui.Inset(8, 8, meter.Container),
		ui.Tight(progress, ui.Note("They are read on this machine, and nothing is changed or sent. You need not wait for this.")))
	holder := container.NewStack(ui.Card(waiting))
	v.background(v.window, func(env *service.Env) func() {
		var toldAt time.Time
		// Without a figure, the sample takes its place.
		report, _ := replay.ReadBefore(v.window.ctx, env, func(share float64, conversations int) {
			if time.Since(toldAt) < 200*time.Millisecond {
				return
			}
			toldAt = time.Now()
			v.whileOpen(v.window, func() {
				meter.Fill(share)
				progress.SetText("Replayed " + brief.Counted(conversations, "conversation") + " so far.")
			})
		})
		return func() {
			if report.Conversations > 0 {
				ui.Replace(holder, v.figureOf(report))
			} else {
				ui.Replace(holder, v.newSelfTest(v.window, "No past conversation was found to measure on, so here is a sample. "))
			}
		}
	})
	return ui.AtLeast(0, previewHeight, holder)
}

func (v *welcome) figureOf(report replay.Before) fyne.CanvasObject {
	headline, detail := ui.Figure(""), ui.Note("")
	describe := func() {
		saving := report.Levels.Of(v.level)
		headline.SetText(fmt.Sprintf("Everest would have saved you %.1f%%", saving.NetPercent))
		if saving.NetPercent < 0 {
			headline.SetText(fmt.Sprintf("Everest would have cost you %.1f%% more", -saving.NetPercent))
		}
		text := fmt.Sprintf("That is of the cost of %s in %s of yours", brief.Counted(report.Requests, "request"),
			brief.Counted(report.Conversations, "recent conversation"))
		if saving.SavedUSD != nil && report.BillUSD != nil {
			text += fmt.Sprintf(": %s of %s at list prices", savings.Dollars(*saving.SavedUSD), savings.Dollars(*report.BillUSD))
		}
		detail.SetText(text + ". It is an estimate from a replay, which cannot show how the model would have acted.")
	}
	describe()

	var names []string
	table := ui.Stacked(-8)
	best := slices.MaxFunc(report.Levels, func(a, b replay.LevelSaving) int { return cmp.Compare(a.NetPercent, b.NetPercent) })
	for _, saving := range report.Levels {
		name, meaning := desktop.LevelWords(saving.Level)
		names = append(names, name)
		meter := ui.NewMeter(saving.NetPercent / max(best.NetPercent, 1))
		table.Add(container.NewHBox(ui.AtLeast(90, 0, ui.Strong(name)), ui.AtLeast(200, 0, meter.Container),
			ui.AtLeast(64, 0, ui.Trailing(widget.NewLabel(fmt.Sprintf("%.1f%%", saving.NetPercent)))),
			&widget.Label{Text: meaning, Importance: widget.LowImportance}))
	}
	choice := ui.NewChoice(names, slices.Index(config.Levels(), v.level), func(n int) {
		v.level = config.Levels()[n]
		describe()
	})
	return ui.Card(ui.Frame(ui.Tight(headline, detail), ui.Inset(8, 0, table), ui.Inset(6, 0, ui.Row(widget.NewLabel("Start with"), choice))))
}
