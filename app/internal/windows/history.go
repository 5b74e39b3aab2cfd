package windows

import (
	"time"

	"fyne.io/fyne/v2"

	"everestagi.com/everest/app/internal/ui"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/text/brief"
)

// A project's name is cut to this many characters, which fit a Breakdown.
const projectWidth = 24

var savingsTabs = []tab{
	{desktop.PageSavings, "Savings"}, {desktop.PageUsage, "Where your tokens go"}, {desktop.PageOutputs, "Recent outputs"},
	{desktop.PageAdvice, "Advice"}, {desktop.PageTrial, "Trial"},
}

// A historyPage is a tab that shows a part of the history.
type historyPage struct {
	content fyne.CanvasObject
	loader  *loader
}

func (s *Set) showSavings(n int) {
	w := s.open("Everest savings", 1000, tallest, func(w *window) fyne.CanvasObject {
		builders := []func(*window) historyPage{s.newOverview, s.newUsage, s.newOutputs, s.newAdvice, s.newTrial}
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

var spans = []span{{"Today", 1}, {"7 days", 7}, {"30 days", 30}, {"A year", 365}, {"All time", 0}}

func newSpanChoice(changed func()) *ui.Choice {
	var names []string
	for _, s := range spans {
		names = append(names, s.name)
	}
	return ui.NewChoice(names, 2, func(int) { changed() })
}

func (s span) start(now time.Time) time.Time {
	if s.days == 0 {
		return time.Time{}
	}
	year, month, day := now.Date()
	return time.Date(year, month, day-s.days+1, 0, 0, 0, 0, now.Location())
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
func (s *Set) commands() string { return brief.Series(s.Installer.Status().Agents, "or") }

func (s *Set) unreadable(err error) fyne.CanvasObject {
	return ui.Empty("The history cannot be read", desktop.Sentence(err.Error()), s.button("See how to mend it…", desktop.Opens(desktop.PageHealth)))
}
