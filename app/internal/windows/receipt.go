package windows

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"

	"everestagi.com/everest/app/internal/ui"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/receipt"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/brief"
)

// How many runs the receipt's window offers.
const offeredRuns = 50

// A receiptView shows one run's receipt, and lets the user turn to another's.
type receiptView struct {
	*Set
	window *window
	body   *fyne.Container
	runs   []store.Run
	choice *ui.Select
}

// showReceipt takes "" for the last run.
func (s *Set) showReceipt(run string) {
	w := s.open("Receipt", 680, 560, func(*window) fyne.CanvasObject { return container.NewStack() })
	v := &receiptView{Set: s, window: w, body: container.NewStack(ui.Note("Reading the history…"))}
	v.choice = ui.NewSelect([]string{"No run yet"}, func() {
		if len(v.runs) > 0 {
			v.load(v.runs[v.choice.SelectedIndex()].ID)
		}
	})
	w.turnTo(ui.Page(ui.Frame(ui.Inset(4, 4, v.choice), v.body, nil),
		s.button("Recent outputs…", desktop.Opens(desktop.PageOutputs)), ui.Primary("Close", w.Close)))
	v.load(run)
}

func (v *receiptView) load(run string) {
	v.background(v.window, func(env *service.Env) func() {
		found, err := receipt.Read(env.Store, env.Prices(), store.Pick{Run: run})
		runs, listErr := env.Store.LatestRuns(store.Pick{}, offeredRuns)
		return func() {
			switch err := cmp.Or(err, listErr); {
			case err != nil:
				ui.Replace(v.body, v.unreadable(err))
			case found.Run == nil:
				ui.Replace(v.body, v.nothingYet("No run yet", "Each run gets a receipt."))
			default:
				v.offer(runs, *found.Run)
				v.present(found)
			}
		}
	})
}

// offer fills the list once, so that it stays in its order while the user steps through it.
func (v *receiptView) offer(runs []store.Run, shown store.Run) {
	if v.runs != nil {
		return
	}
	if !slices.ContainsFunc(runs, func(run store.Run) bool { return run.ID == shown.ID }) {
		runs = append(runs, shown)
	}
	var folders, options []string
	for _, run := range runs {
		folders = append(folders, run.Project)
	}
	projects := brief.ProjectNames(folders, 2*projectWidth)
	for _, run := range runs {
		option := fmt.Sprintf("%s, %s in %s (%s)", run.Started.Format("Jan 2 15:04"), desktop.AgentTitle(run.Agent), projects[run.Project], run.ID)
		options = append(options, option)
		if run.ID == shown.ID {
			v.choice.Selected = option
		}
	}
	v.runs = runs
	v.choice.SetOptions(options)
}

func (v *receiptView) present(found receipt.Receipt) {
	v.window.SetTitle("Receipt for run " + found.Run.ID)
	rows := ui.Stacked(-8)
	for _, row := range found.Rows() {
		name := ui.Strong(strings.TrimSuffix(desktop.Sentence(row.Name), "."))
		rows.Add(container.NewBorder(nil, nil, container.NewVBox(ui.AtLeast(90, 0, name)), nil, ui.Paragraph(strings.Join(row.Lines, "\n"))))
	}
	headline := ui.Heading("Everest " + found.Sentence())
	headline.Wrapping = fyne.TextWrapWord
	ui.Replace(v.body, ui.Scrolled(ui.Stacked(-2, headline, ui.Card(rows), ui.Footnote(strings.Join(found.Notes(), " ")))))
}
