package windows

import (
	"strings"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/layout"
	"fyne.io/fyne/v2/widget"

	"everestagi.com/everest/app/internal/ui"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/trial"
)

// A trialView is the Trial tab. Its buttons stay from one read to the next, since one may have the focus.
type trialView struct {
	*Set
	window         *window
	reader         *loader
	body           *fyne.Container
	report         trial.Report
	toggle, afresh *ui.Button
}

func (s *Set) newTrial(w *window) historyPage {
	v := &trialView{Set: s, window: w, body: container.NewStack()}
	v.reader = &loader{set: s, window: w, plan: func() reading { return v.read }}
	v.toggle = ui.NewButton("Start a trial", func() { v.change(v.report.Trial == nil) })
	v.afresh = ui.NewButton("Start afresh", func() { v.change(true) })
	v.afresh.Hide()
	header := ui.Row(ui.Heading("Test Everest on your own work"), layout.NewSpacer(), v.afresh, v.toggle, ui.Spacer(0, 0))
	return historyPage{ui.Inset(0, ui.Margin, ui.Frame(header, v.body, nil)), v.reader}
}

// change begins a trial, or else stops or resumes the one that there is.
func (v *trialView) change(begins bool) {
	isRunning := v.report.Running
	v.background(v.window, func(env *service.Env) func() {
		var err error
		switch {
		case begins:
			_, err = trial.Begin(env.Store, trial.UsualPercent, time.Now())
		case isRunning:
			err = trial.Stop(env.Store, time.Now())
		default:
			_, err = trial.Resume(env.Store, time.Now())
		}
		return func() {
			if err != nil {
				v.tell(desktop.Notice{Title: "The trial is as it was", Body: desktop.Sentence(err.Error())})
			}
			v.Perform(desktop.Action{Verb: desktop.Reread})
			v.reader.load()
		}
	})
}

func (v *trialView) read(env *service.Env) (show func()) {
	report, err := trial.ReadReport(env.Store, env.Prices(), time.Now())
	percent := trial.UsualPercent
	if report.Trial != nil {
		percent = report.Trial.HeldOutPercent
	}
	terms := trial.Terms(env.Store, env.Prices(), percent)
	return func() {
		if err != nil {
			ui.Replace(v.body, v.unreadable(err))
			return
		}
		v.present(report, terms)
	}
}

func (v *trialView) present(report trial.Report, terms []string) {
	v.report = report
	how := section("How it works", "", ui.Paragraph(strings.Join(terms, "\n")))
	v.afresh.Hide()
	switch {
	case report.Trial == nil:
		why := ui.Paragraph("Every saving that Everest shows is an estimate, which cannot tell how the model would have acted without it. " +
			"A trial compares what the servers billed, and what the agents did, with and without Everest.")
		ui.Replace(v.body, container.NewVBox(why, how))
		return
	case report.Running:
		v.toggle.SetText("Stop the trial")
	default:
		v.toggle.SetText("Go on with it")
		v.afresh.Show()
	}
	standing := ui.Tight(ui.Strong(report.Headline()), ui.Note(report.Trial.Describe()+"."),
		ui.Note("With Everest: "+report.With.Describe()+". Without: "+report.Without.Describe()+"."))
	standing.Objects[0].(*widget.Label).Wrapping = fyne.TextWrapWord
	findings := ui.Stacked(-6, findingsTable(report), ui.Footnote(trial.Method))
	ui.Replace(v.body, ui.Scrolled(container.NewVBox(ui.Card(standing), ui.Card(findings), how)))
}

func findingsTable(report trial.Report) fyne.CanvasObject {
	rows := report.Table()
	columns := container.NewHBox()
	for column := range rows[0] {
		cells := ui.Stacked(-10, ui.Strong(rows[0][column]))
		for n, row := range rows[1:] {
			cell := widget.NewLabel(row[column])
			cell.TextStyle.Bold = report.Findings[n].Verdict.ClaimsDifference()
			cells.Add(cell)
		}
		columns.Add(cells)
		columns.Add(layout.NewSpacer())
	}
	return columns
}
