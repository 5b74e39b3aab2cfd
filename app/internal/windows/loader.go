package windows

import (
	"time"

	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/service"
)

const (
	// While an agent runs, a page rests between two reads: this long at least, and this many times as long as the read took.
	leastRest  = 5 * time.Second
	restFactor = 50
)

// A reading runs off the main goroutine, and gives the function that shows what it found.
type reading func(env *service.Env) (show func())

// A backdrop is what a page shows of the tray's state. It seldom changes, so a page follows it with no rest.
type backdrop struct {
	installed, on, paused, inTrial bool
	// limits falls when one of them is reset.
	limits int
}

func backdropOf(state desktop.State) backdrop {
	return backdrop{installed: state.Installed, on: state.On, paused: state.PausedUntil != nil, inTrial: state.InTrial, limits: len(state.Limits)}
}

// A loader reads a page's part of the history, and again as that changes. One read runs at a time.
type loader struct {
	set    *Set
	window *window
	// plan runs on the main goroutine, and so may look at the page's controls.
	plan func() reading

	stamp            [2]safefile.Stamp // of the history that was last read
	backdrop         backdrop          // at that time
	loaded, loading  bool
	stale, scheduled bool
	restsUntil       time.Time
}

// load reads at once.
func (l *loader) load() {
	if l.loading {
		l.stale = true
		return
	}
	l.loading = true
	l.stale = false
	l.stamp = l.set.state.HistoryStamp
	l.backdrop = backdropOf(l.set.state)
	read, began := l.plan(), time.Now()
	l.set.background(l.window, func(env *service.Env) func() {
		show := read(env)
		return func() {
			show()
			l.loaded = true
			l.loading = false
			l.restsUntil = time.Now().Add(max(leastRest, restFactor*time.Since(began)))
			if l.stale {
				l.load()
			} else {
				l.follow()
			}
		}
	})
}

// visit is for a page that comes into view.
func (l *loader) visit() {
	if !l.loaded || l.stamp != l.set.state.HistoryStamp || l.backdrop != backdropOf(l.set.state) {
		l.load()
	}
}

// follow reads again after the rest, if the history has changed.
func (l *loader) follow() {
	if l.backdrop != backdropOf(l.set.state) {
		l.load()
		return
	}
	if l.scheduled || l.loading || l.stamp == l.set.state.HistoryStamp {
		return
	}
	l.scheduled = true
	time.AfterFunc(time.Until(l.restsUntil), func() {
		l.set.whileOpen(l.window, func() {
			l.scheduled = false
			l.visit()
		})
	})
}
