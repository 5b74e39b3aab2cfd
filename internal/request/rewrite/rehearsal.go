package rewrite

import (
	"context"
	"slices"
	"strconv"
	"time"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/unwrap"
	"everestagi.com/everest/internal/request/conversation"
	"everestagi.com/everest/internal/request/ledger"
	"everestagi.com/everest/internal/request/prune"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/brief"
	"everestagi.com/everest/internal/text/jsonspan"
	"everestagi.com/everest/internal/text/tokens"
)

// A Rehearsal shortens and prunes a past conversation as a proxy or a plugin would have. It writes nothing.
type Rehearsal struct {
	decider *decider
	history *conversation.Conversation
	// texts are each result's, as the tool gave them.
	texts       [][]string
	sentResults int
	notes       []*Note
	// MessageBytes and ThinkingTokens are what the history holds besides calls and results.
	MessageBytes                 int
	ThinkingTokens               int64
	prunedBodies, prunedThinking int64
	wasPruned                    bool
}

// An imagined shelf has real paths, since each costs tokens, and no files.
type imagined struct{ store.Shelf }

func (imagined) Save(_, _ string) error { return nil }
func (imagined) Mend(_, _ string) error { return nil }

// A Way is how an agent's results come to Everest.
type Way uint8

// The ways.
const (
	// InRequests shows Everest each whole request. The agent keeps the originals.
	InRequests Way = iota
	// ByPlugin replaces each result as it arrives, with the history in view.
	ByPlugin
	// ByHook replaces each long result by itself.
	ByHook
)

// NewRehearsal starts with an empty history. The agent is taken to be able to read an original.
func NewRehearsal(options Options, origin Origin, way Way) *Rehearsal {
	options.Compressor = nil
	history := conversation.New(origin.Conversation)
	d := &decider{
		options: options.withDefaults(), history: history, agent: origin.Agent, project: origin.Project,
		shelf: imagined{options.Store.CommonShelf()}, readsFiles: true,
		keepsResults: way != ByHook, savesOriginals: way != InRequests, alwaysNames: way == ByHook,
	}
	if way != InRequests {
		d.shelf = imagined{options.Store.ShelfOf(origin.Project)}
	}
	return &Rehearsal{decider: d, history: history}
}

// Hear takes a message of the user's.
func (r *Rehearsal) Hear(text string) { r.history.Goal = brief.First(text, maxGoal) }

// A Note is a text that the agent has put in the history. Behind a plugin, those before the last stub become stubs too.
type Note struct {
	Text string
	// position counts the results before it.
	position int
}

// AddNote takes one.
func (r *Rehearsal) AddNote(text string) *Note {
	r.notes = append(r.notes, &Note{Text: text, position: len(r.history.Results)})
	return r.notes[len(r.notes)-1]
}

// A PastResult is one that a transcript holds.
type PastResult struct {
	Call    command.Call
	Texts   []string
	Tokens  int
	IsError bool
	// Turn counts the model's replies.
	Turn int
	// StaysWhole is set if Everest would never have been asked about it.
	StaysWhole bool
	// Twin is optional. It is the same result in a rehearsal at the standard level, whose work is reused where it fits.
	Twin *conversation.Result
}

// Add decides what is sent for a result.
func (r *Rehearsal) Add(past PastResult) *conversation.Result {
	result := conversation.NewResult(past.Call, past.Texts)
	if past.Twin != nil {
		result.TakeAction(past.Twin)
	}
	result.IsError = past.IsError
	result.Turn = past.Turn
	switch {
	case past.StaysWhole || !needsDecision(result):
	case r.decider.alwaysNames && !slices.ContainsFunc(past.Texts, unwrap.Eligible):
	case past.Twin != nil && r.fits(past.Twin.Decision):
		result.Adopt(past.Twin.Decision)
	default:
		r.decider.deadline = time.Time{}
		decision := r.decider.decide(result)
		decision.TokensBefore, decision.TokensAfter = past.Tokens, past.Tokens
		if decision.Parts != nil {
			decision.TokensAfter = tokens.CountAll(decision.Parts)
		}
		result.Adopt(decision)
	}
	r.history.Push(result)
	r.texts = append(r.texts, past.Texts)
	return result
}

// fits reports whether a decision of another rehearsal is the one that this one would make.
func (r *Rehearsal) fits(decision *store.Decision) bool {
	if r.decider.options.Lossless && (decision.Hides || decision.Retrieves != "") {
		return false
	}
	return len(decision.Targets) == 0 || !r.wasPruned && r.history.Holds(decision)
}

// Fetch adds a read of an original, with some text, that the model would have had to make.
func (r *Rehearsal) Fetch(text string) *conversation.Result {
	id := store.KeyOf(strconv.Itoa(len(r.texts)), nil).ID()
	call := command.Call{ID: id, Name: "read", Arguments: `{"path":` + string(jsonspan.Quote(r.decider.shelf.Path(id))) + "}"}
	result := conversation.NewPlainResult(call, text)
	result.Turn = r.history.NextTurn() - 1
	result.Decision = r.decider.whole(result, reasonRetrieval)
	result.Decision.Retrieves = store.LineRetrieval
	result.Decision.TokensBefore = max(1, tokens.Count(text))
	result.Decision.TokensAfter = result.Decision.TokensBefore
	r.history.Push(result)
	r.texts = append(r.texts, []string{text})
	return result
}

// Prune does so if it is due and pays. A long pause makes the moment cold.
func (r *Rehearsal) Prune(ctx context.Context, moment prune.Moment, pause time.Duration) ledger.Pruned {
	d := r.decider
	if !d.mayPrune() {
		return ledger.NotPruned
	}
	moment.CacheCold = moment.CacheCold || pause > d.options.Pruning.CacheLife(moment.CacheLife)
	if !d.options.Pruning.IsDue(r.history.Gauge, moment) {
		return ledger.NotPruned
	}
	history := d.historyToScore()
	if history.CutsBodies {
		history.OtherBytes = r.MessageBytes
		history.AsideBytes = int(float64(r.ThinkingTokens) / savings.TokensPerByte(moment.Model))
		for _, note := range r.notes {
			history.AsideBytes += prune.SavedByStub(note.Text, d.options.Pruning.Settings)
		}
	}
	plan, pays := d.weigh(ctx, history, moment)
	if !pays {
		return ledger.NotPruned
	}
	// An imagined shelf cannot fail.
	pruning, _ := d.stubResults(plan, func(position int) []string { return r.texts[position] })
	calls, _ := d.stubBodies(plan)
	r.history.ApplyPruning(pruning)
	if history.CutsBodies {
		r.cutBodies(calls, plan, savings.TokenScale(moment.Model))
	}
	r.wasPruned = true
	return notePruning(r.history, moment)
}

func (r *Rehearsal) cutBodies(calls map[int]cutCall, plan prune.Plan, scale float64) {
	saved := 0
	for position, call := range calls {
		saved += tokens.Count(r.history.Results[position].Call.Arguments) - tokens.Count(call.arguments)
		r.history.CutBodies(position, call.arguments)
	}
	for _, note := range r.notes {
		if note.position > plan.LastStub() {
			break
		}
		stub, _, _ := r.decider.stubNote(note.Text) // an imagined shelf cannot fail
		saved += tokens.Count(note.Text) - tokens.Count(stub)
		note.Text = stub
	}
	r.prunedBodies += int64(float64(saved) * scale)
	r.prunedThinking += r.ThinkingTokens
	r.ThinkingTokens = 0
}

// Levers says what Everest has done to a request that goes now.
func (r *Rehearsal) Levers() ledger.Levers {
	levers := leversIn(r.history, r.sentResults)
	levers.PrunedTokens = r.prunedBodies + r.prunedThinking
	return levers
}

// PrunedThinking gives the tokens of thinking that have gone.
func (r *Rehearsal) PrunedThinking() int64 { return r.prunedThinking }

// Send notes that the request has gone.
func (r *Rehearsal) Send() { r.sentResults = len(r.history.Results) }
