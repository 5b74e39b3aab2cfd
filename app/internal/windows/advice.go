package windows

import (
	"errors"
	"slices"
	"strings"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/widget"

	"everestagi.com/everest/app/internal/ui"
	"everestagi.com/everest/internal/advice"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/replay"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/text/brief"
)

// An adviceView is the Advice tab. A card stays where it is when its step is taken or undone, and so does the focus.
type adviceView struct {
	*Set
	window *window
	body   *fyne.Container
	// shown tells whether a read has found anything new.
	shown string
}

func (s *Set) newAdvice(w *window) historyPage {
	v := &adviceView{Set: s, window: w, body: container.NewStack(ui.Note("Reading the history…"))}
	header := ui.Tight(ui.Heading("What you could do"),
		ui.Note("From your last 30 days, the largest first. An agent follows a change from its next start."))
	return historyPage{ui.Inset(0, ui.Margin, ui.Frame(header, v.body, nil)), &loader{set: s, window: w, plan: func() reading { return v.read }}}
}

func (v *adviceView) read(env *service.Env) (show func()) {
	report, err := readUsage(v.window.ctx, env, time.Now().Add(-savings.Habit))
	if err != nil {
		return func() { ui.Replace(v.body, v.unreadable(err)) }
	}
	before, _ := replay.ReadBefore(v.window.ctx, env, nil) // without it, only the advice on the level is missing
	steps := slices.Concat(advice.Steps(env, report, before), advice.Taken(env.Layout))
	return func() { v.present(steps) }
}

func (v *adviceView) present(steps []advice.Step) {
	var previews []string
	for _, step := range steps {
		previews = append(previews, step.File+strings.Join(step.Preview(), ""))
	}
	slices.Sort(previews)
	if len(steps) == 0 {
		v.shown = ""
		ui.Replace(v.body, ui.Empty("Nothing stands out", "Advice appears here when something takes a large share of your cost."))
		return
	}
	if all := strings.Join(previews, "\n") + "\n"; all != v.shown {
		v.shown = all
		cards := container.NewVBox()
		for _, step := range steps {
			cards.Add(v.cardOf(step))
		}
		ui.Replace(v.body, ui.Scrolled(cards))
	}
}

func (v *adviceView) cardOf(step advice.Step) fyne.CanvasObject {
	text, preview := ui.Paragraph(brief.Words(step.Text, 400)), ui.Footnote("")
	lines := ui.Tight(text, preview)
	switch {
	case step.Obstacle != "":
		preview.Text = "Everest cannot do that for you. " + desktop.Sentence(step.Obstacle)
		return ui.Card(lines)
	case len(step.Edits) == 0:
		preview.Text = "That is a habit, which no setting changes."
		return ui.Card(lines)
	}
	button := ui.NewButton("", nil)
	describe := func() {
		label, opening := "Take it", "In "
		if !step.Taken.IsZero() {
			label, opening = "Undo", "Taken on "+step.Taken.Local().Format("Jan 2")+". In "
		}
		button.SetText(label)
		preview.Importance = widget.HighImportance
		preview.SetText(opening + v.Layout.Display(step.File) + ": " + strings.Join(step.Preview(), "; "))
	}
	button.OnTapped = func() {
		if err := v.toggle(&step); err != nil {
			ui.Report(preview, "", err)
			return
		}
		describe()
	}
	describe()
	return ui.Card(ui.Beside(lines, ui.AtLeast(84, 0, button)))
}

// toggle takes a step, or undoes one that has been taken.
func (s *Set) toggle(step *advice.Step) error {
	if !step.Taken.IsZero() {
		err := advice.Undo(s.Layout, *step)
		if err == nil {
			step.Taken = time.Time{}
		}
		return err
	}
	taken, err := advice.Take(s.Layout, *step, time.Now())
	if err == nil && len(taken.Edits) == 0 {
		return errors.New("that is so already")
	}
	if err == nil {
		*step = taken
	}
	return err
}
