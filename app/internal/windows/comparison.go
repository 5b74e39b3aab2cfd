package windows

import (
	"errors"
	"strings"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/widget"

	"everestagi.com/everest/app/internal/ui"
	"everestagi.com/everest/internal/advice"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/brief"
)

const (
	originalTitle = "Original"
	sentTitle     = "What the model got"
)

// A comparison sets one output beside what the model got.
type comparison struct {
	*Set
	window        *window
	content       fyne.CanvasObject
	shown         output
	story, price  *widget.Label
	exclude       *ui.Button
	before, after *ui.TextPane
	// recent are the decisions that are listed, and exclusion what the button takes or undoes.
	recent    []*store.Decision
	exclusion advice.Step
}

func (s *Set) newComparison(w *window) *comparison {
	clipboard := s.toolkit.Clipboard()
	c := &comparison{Set: s, window: w, story: ui.Clipped(widget.NewLabel("")), before: ui.NewTextPane(clipboard), after: ui.NewTextPane(clipboard)}
	c.price = ui.Clipped(ui.Caption(""))
	c.exclude = ui.NewButton("", c.toggleExclusion)
	report := ui.NewButton("Report…", func() { s.showReport(c.shown.Key.ID()) })
	panes := container.NewGridWithColumns(2, c.before.Container, c.after.Container)
	c.content = ui.Frame(ui.Beside(ui.Stacked(-14, c.story, c.price), c.exclude, report), panes, nil)
	return c
}

// show takes the zero output for none.
func (c *comparison) show(o output) {
	if o.is(c.shown) {
		return
	}
	c.shown = o
	if o.Decision == nil {
		c.content.Hide()
		return
	}
	c.content.Show()
	ui.Report(c.story, storyOf(o), nil)
	c.offerExclusion()
	if !o.isShortened() {
		c.before.Explain(originalTitle, "Everest keeps no copy of an output that it leaves unchanged.")
		c.after.Explain(sentTitle, "All "+brief.Counted(o.BytesBefore, "byte")+".")
		return
	}
	c.background(c.window, func(env *service.Env) func() {
		original, err := env.Store.Original(o.Key.ID())
		return func() {
			if o.is(c.shown) {
				c.compare(o, original, err)
			}
		}
	})
}

// storyOf says what was done to an output, in words that a stranger understands.
func storyOf(o output) string {
	switch {
	case !o.isShortened():
		return "Sent unchanged: " + brief.OneLine(o.Reason, 300)
	case o.NamesOriginal() && len(o.Targets) > 0:
		return "Left out lines that the agent had already read, and others that were unlikely to matter."
	case len(o.Targets) > 0:
		return "Left out lines that the agent had already read."
	case o.NamesOriginal():
		return "Left out lines that were unlikely to matter. The agent can still read them."
	}
	return "Said the same in less room. Nothing was left out."
}

func (c *comparison) compare(o output, original string, err error) {
	var sent strings.Builder
	for _, part := range o.Parts {
		sent.WriteString(strings.TrimSuffix(part, "\n") + "\n")
	}
	c.after.Display(sentTitle, sent.String(), nil)
	switch {
	case errors.Is(err, store.ErrNotFound) && !o.NamesOriginal():
		c.before.Explain(originalTitle, "Nothing was hidden from the model, so no copy was kept.")
	case errors.Is(err, store.ErrNotFound):
		c.before.Explain(originalTitle, "The original has expired.")
	case err != nil:
		c.before.Explain(originalTitle, desktop.Sentence(err.Error()))
	default:
		c.before.Display(originalTitle, original, o.Gaps)
	}
}

func (c *comparison) offerExclusion() {
	step, exists := advice.NeverShorten(c.Layout, c.shown.Command, c.recent)
	label, price := "Never shorten this command", step.Text
	if taken, isTaken := advice.FindTaken(c.Layout, step); isTaken {
		step, label, price = taken, "Undo", "It is sent unchanged from now on. "+taken.Text
	} else if !exists || !c.shown.isShortened() {
		price = ""
	}
	c.exclusion = step
	c.exclude.SetText(label)
	c.exclude.Enable()
	if price == "" {
		c.exclude.Disable()
	}
	ui.Report(c.price, price, nil)
}

func (c *comparison) toggleExclusion() {
	if err := c.toggle(&c.exclusion); err != nil {
		ui.Report(c.price, "", err)
		return
	}
	c.offerExclusion()
}
