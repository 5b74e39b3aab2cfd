package rewrite

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"everestagi.com/everest/internal/request/conversation"
	"everestagi.com/everest/internal/request/ledger"
	"everestagi.com/everest/internal/request/prune"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/jsonspan"
)

// Behind a plugin the agent prunes its own history, in the place of a compaction, with the stubs that the Feed gives it.

// feedPruning is what a Feed knows of its prunings.
type feedPruning struct {
	// model and cacheLife are those of the last response.
	model     string
	cacheLife time.Duration
	// The model's output, less what it said, is its thinking. Both count from the last compaction that this process saw.
	outputTokens int64
	saidBytes    int
	// noteBytes is the size of the agent's notes since then.
	noteBytes int
	// tokens is how much has been taken out of the history.
	tokens int64
	// justNow and sizeBefore are set from a pruning until the response that shows how much it took out.
	justNow    ledger.Pruned
	sizeBefore int
	// isFutile is set once a pruning has left the history as large as it was. Further ones would only break the cache.
	isFutile bool
}

// A LastResponse is what a transcript says of a conversation that this process has not followed.
type LastResponse struct {
	At        time.Time
	Model     string
	Tokens    int
	CacheLife time.Duration
}

// Recall takes it, unless the Feed has had a response of its own.
func (f *Feed) Recall(last func() LastResponse) {
	if f.pruning.model != "" {
		return
	}
	recalled := last()
	f.pruning.model, f.pruning.cacheLife = recalled.Model, recalled.CacheLife
	f.history.Gauge.Tokens, f.history.Gauge.LastResponse = recalled.Tokens, recalled.At
}

func (f *Feed) openingTokens() (sum int64) {
	for _, piece := range f.Opening {
		sum += int64(piece.Tokens)
	}
	return cmp.Or(f.history.Gauge.OpeningTokens, sum)
}

func (f *Feed) moment(w *walk, inPlaceOfSummary bool) prune.Moment {
	p := f.pruning
	return prune.Moment{
		Model: p.model, Requests: f.history.NextTurn(), InPlaceOfSummary: inPlaceOfSummary,
		Tokens: f.history.Gauge.Tokens + int(float64(f.newBytes)*savings.TokensPerByte(p.model)), OpeningTokens: int(f.openingTokens()),
		CacheLife: p.cacheLife, CacheCold: w.pause() > w.options.Pruning.CacheLife(p.cacheLife),
	}
}

// IsPruningDue reports, without needing the history, whether it is worth weighing a pruning before the next request.
func (f *Feed) IsPruningDue() bool {
	w := f.walk(&wire.Request{})
	if w.options.Pruning == nil || f.history.Gauge.Tokens == 0 {
		return false
	}
	return w.options.Pruning.IsDue(f.history.Gauge, f.moment(w, false))
}

// A PruningPlan is good for as long as the history gains no result.
type PruningPlan struct {
	prune.Plan
	moment prune.Moment
	newest string // the id of the last result's call
}

// PlanPruning gives nil unless a pruning pays. The model must be able to read an original.
func (f *Feed) PlanPruning(ctx context.Context, inPlaceOfSummary bool) *PruningPlan {
	w := f.walk(&wire.Request{ReadsFiles: true})
	if !w.decider.mayPrune() || f.pruning.isFutile {
		return nil
	}
	moment := f.moment(w, inPlaceOfSummary)
	history := w.decider.historyToScore()
	history.OtherBytes = f.messageBytes
	for _, pair := range history.Pairs {
		history.OtherBytes -= len(pair.Call.Arguments)
	}
	history.AsideBytes = max(0, int(float64(f.pruning.outputTokens)/savings.TokensPerByte(moment.Model))-f.pruning.saidBytes) + f.pruning.noteBytes
	plan, pays := w.decider.weigh(ctx, history, moment)
	if !pays {
		return nil
	}
	return &PruningPlan{Plan: plan, moment: moment, newest: f.history.Newest().Call.ID}
}

// Stubs are what the agent is to keep in the place of some results and of some calls' arguments, by the calls' ids.
type Stubs struct {
	Results   map[string]string `json:"results"`
	Arguments map[string]string `json:"arguments"` // in JSON
	// Last is the call of the newest of those results.
	Last string `json:"last"`
}

// ErrOutdated is for a plan that no longer fits the history.
var ErrOutdated = errors.New("the history has changed since the pruning was planned")

// Prune stores the originals for a plan. The agent's history must be restored afterwards.
func (f *Feed) Prune(plan *PruningPlan) (Stubs, error) {
	if len(plan.Choices) != len(f.history.Results) || f.history.Newest().Call.ID != plan.newest {
		return Stubs{}, ErrOutdated
	}
	d := f.walk(&wire.Request{ReadsFiles: true}).decider
	pruning, err := d.stubResults(plan.Plan, f.textsAt)
	if err != nil {
		return Stubs{}, err
	}
	calls, err := d.stubBodies(plan.Plan)
	stubs := Stubs{Results: map[string]string{}, Arguments: map[string]string{}}
	for position, result := range f.history.Results {
		if stub, isCut := pruning.Stubs[result.Key]; isCut {
			stubs.Results[result.Call.ID] = stub
			stubs.Last = result.Call.ID
			err = errors.Join(err, f.keepResult(result))
		}
		if call, isCut := calls[position]; isCut {
			stubs.Arguments[result.Call.ID] = call.arguments
			err = errors.Join(err, f.keepFor(result.Call.ID, call.originals...))
		}
	}
	if err != nil {
		return Stubs{}, err
	}
	f.pruning.sizeBefore = plan.moment.Tokens
	f.pruning.justNow = notePruning(f.history, plan.moment)
	f.NoteCompaction()
	return stubs, nil
}

// NoteCompaction is for a history that has lost its thinking and its notes.
func (f *Feed) NoteCompaction() {
	f.pruning.outputTokens, f.pruning.saidBytes, f.pruning.noteBytes = 0, 0, 0
}

// AddNotes takes the size of some texts that the agent has put in the history, and that a pruning may take.
func (f *Feed) AddNotes(bytes int) {
	f.pruning.noteBytes += bytes
	f.newBytes += bytes
}

// StubNote gives what the agent is to keep of such a text, which came before a call whose result a pruning has taken.
func (f *Feed) StubNote(note, call string) (string, error) {
	d := f.walk(&wire.Request{}).decider
	if d.options.Pruning == nil {
		return note, nil
	}
	stub, id, err := d.stubNote(note)
	if id == "" || err != nil {
		return note, err
	}
	return stub, f.keepFor(call, id)
}

// textsAt gives the original of a result that the agent has only in its short form, and otherwise what the agent has.
func (f *Feed) textsAt(position int) []string {
	result := f.history.Results[position]
	if result.Decision != nil && result.Decision.Parts != nil {
		if text, err := f.rewriter.Store().Original(result.Key.ID()); err == nil {
			return []string{text}
		}
	}
	return result.Texts()
}

// keepResult also keeps what the screen needs to show a result that is about to become a stub. A shortened one has that already.
func (f *Feed) keepResult(result *conversation.Result) error {
	record := jsonspan.Quote(strings.Join(result.Texts(), "\n"))
	err := f.rewriter.Store().KeepSoleCopies(f.Transcript, store.SoleCopy{ID: result.Key.ID(), Call: result.Call.ID, Record: record})
	return errors.Join(err, f.rewriter.Store().File(result.Key.ID(), f.Project))
}

// keepFor gives the project some originals of a call, for as long as the transcript lasts.
func (f *Feed) keepFor(call string, ids ...string) (err error) {
	s := f.rewriter.Store()
	for _, id := range ids {
		err = errors.Join(err, s.KeepSoleCopies(f.Transcript, store.SoleCopy{ID: id, Call: call}), s.File(id, f.Project))
	}
	return err
}

// measurePruning goes by the usage, which alone knows the size of the thinking that went.
func (f *Feed) measurePruning(response Response) {
	p := &f.pruning
	p.model, p.cacheLife = response.Model, cmp.Or(response.CacheLife, savings.ShortCacheLife) // as a sub-agent's has
	if response.Usage == nil {
		return
	}
	p.outputTokens += response.Usage.Output
	if p.justNow == ledger.NotPruned {
		return
	}
	p.justNow = ledger.NotPruned
	p.isFutile = response.Usage.Input() > int64(p.sizeBefore)*19/20
	p.tokens += max(0, int64(p.sizeBefore)-response.Usage.Input())
	if err := f.rewriter.Store().SetPrunedTokens(f.Conversation, p.tokens); err != nil {
		f.rewriter.options.Load().Log.Warn("a pruning's size could not be recorded", "cause", err)
	}
}

// recallPrunings finds what a restored history has lost to prunings. After a summary that is nothing.
func (f *Feed) recallPrunings() (err error) {
	s := f.rewriter.Store()
	switch hasStubs := slices.ContainsFunc(f.history.Results, (*conversation.Result).HoldsStub); {
	case hasStubs && f.pruning.tokens == 0:
		f.pruning.tokens, err = s.PrunedTokens(f.Conversation)
	case !hasStubs && f.pruning.tokens > 0:
		f.pruning.tokens = 0
		err = s.SetPrunedTokens(f.Conversation, 0)
	}
	return err
}
