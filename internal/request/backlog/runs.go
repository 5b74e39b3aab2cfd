package backlog

import (
	"cmp"
	"crypto/rand"
	"maps"
	"strings"
	"time"

	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/store"
)

// A conversation that has been idle for this long starts a new run.
const runIdle = 30 * time.Minute

// A conversation's project is remembered for this long, since a request over a WebSocket may not repeat it.
const projectMemory = 24 * time.Hour

// NewRunID makes an id for a run.
func NewRunID() string { return strings.ToLower(rand.Text()[:12]) }

// runs files requests under the launch if there is one, and else by conversation.
type runs struct {
	launch         *store.Run
	byConversation map[string]*store.Run
	changed        map[*store.Run]bool // since the last write
}

func newRuns(launch *store.Run, now time.Time) *runs {
	r := &runs{byConversation: map[string]*store.Run{}, changed: map[*store.Run]bool{}}
	if launch != nil {
		r.launch = r.begin(*launch, now)
	}
	return r
}

func (r *runs) begin(run store.Run, now time.Time) *store.Run {
	run.ID = cmp.Or(run.ID, NewRunID())
	if run.Started.IsZero() { // a launch keeps its time when it moves to another proxy
		run.Started = now
	}
	run.Active = now
	r.changed[&run] = true
	return &run
}

func (r *runs) touch(request *wire.Request, now time.Time) (id string) {
	run := r.launch
	if run == nil {
		run = r.ofConversation(request, now)
	}
	run.Active = now
	if run.Project == "" {
		run.Project = strings.Clone(request.Project) // or it would keep the whole request in memory
	}
	r.changed[run] = true
	return run.ID
}

func (r *runs) ofConversation(request *wire.Request, now time.Time) *store.Run {
	maps.DeleteFunc(r.byConversation, func(_ string, run *store.Run) bool { return now.Sub(run.Active) > projectMemory })
	conversation := cmp.Or(request.Parent, request.Conversation) // a sub-agent's work is on its parent's receipt
	last := r.byConversation[conversation]
	if last != nil && now.Sub(last.Active) <= runIdle {
		return last
	}
	next := r.begin(store.Run{Agent: cmp.Or(request.Agent, "other")}, now)
	if last != nil && request.Project == "" {
		next.Project = last.Project
	}
	r.byConversation[conversation] = next
	return next
}

func (r *runs) endLaunch(exitCode int, now time.Time) {
	if r.launch != nil {
		r.launch.Ended = &now
		r.launch.ExitCode = &exitCode
		r.changed[r.launch] = true
	}
}

// takeChanged gives a copy of each run that has changed since the last call.
func (r *runs) takeChanged() (copies []store.Run) {
	for run := range r.changed {
		copies = append(copies, *run)
	}
	clear(r.changed)
	return copies
}
