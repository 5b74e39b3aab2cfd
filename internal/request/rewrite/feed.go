package rewrite

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/request/conversation"
	"everestagi.com/everest/internal/request/ledger"
	"everestagi.com/everest/internal/request/prune"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/limits"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/state/usage"
)

// A Feed is one conversation of an agent whose plugin replaces each result as it arrives. The agent keeps the
// replacement, and sends it again by itself. The decider, the store and the ledger are those of a request.
//
// The plugin calls Restore whenever the history may have changed, and then, for each request: Send, NoteCalls and Shorten as
// the model's calls and their results arrive, and Charge. It is not safe for concurrent use.
type Feed struct {
	Origin
	// Opening is what the agent's instructions and tools take, if the agent says.
	Opening []usage.Piece
	// CompactsAt is the size at which the agent compacts by itself, if it says.
	CompactsAt int64

	rewriter *Rewriter
	history  *conversation.Conversation
	// sentResults counts the results that the last request held.
	sentResults int
	turn        int
	// messageBytes is the size of all but the results, and newBytes that of all that came after the last request.
	messageBytes, newBytes int
	awaited                *observer
	pruning                feedPruning
}

// An Origin says whose a Feed is.
type Origin struct {
	Conversation, Agent, Project string
	// Parent is set for a sub-agent.
	Parent     string
	Transcript store.Transcript
}

// NewFeed starts with an empty history.
func (r *Rewriter) NewFeed(origin Origin) *Feed {
	return &Feed{Origin: origin, rewriter: r, history: conversation.New(origin.Conversation)}
}

// walk lines up a request of the feed's.
func (f *Feed) walk(request *wire.Request) *walk {
	request.Conversation, request.Agent, request.Project = f.Conversation, f.Agent, f.Project
	request.Parent = f.Parent
	w := f.rewriter.newWalk(request, f.history)
	w.decider.savesOriginals = true
	return w
}

// Restore takes the whole history, as the agent holds it now.
func (f *Feed) Restore(request *wire.Request) error {
	w := f.walk(request)
	w.noteGoal()
	w.findLot()
	f.messageBytes = request.MessageBytes()
	var restored []*conversation.Result
	position, turn, size := 0, 0, f.history.Gauge.Tokens
	for i, item := range request.Items {
		if item.FromModel() && i > 0 && !request.Items[i-1].FromModel() {
			turn++
		}
		if item.Kind != wire.ToolResult {
			continue
		}
		result := w.resultAt(i, turn)
		if position == len(f.history.Results) || !isSameResult(f.history.Results[position], result) {
			f.history.Truncate(position)
			f.recognise(result)
			f.history.Push(result)
			f.sentResults = position + 1
			restored = append(restored, result)
		}
		position++
	}
	f.history.Truncate(position)
	f.history.Gauge.Tokens = size
	f.sentResults = min(f.sentResults, position)
	return errors.Join(f.keepOriginalsOf(restored), f.recallPrunings())
}

// isSameResult overlooks space at the end, which an agent may trim when it adds a note there.
func isSameResult(a, b *conversation.Result) bool {
	isSameText := func(a, b string) bool { return strings.TrimRight(a, " \t\n") == strings.TrimRight(b, " \t\n") }
	isSameCall := a.Call.ID == b.Call.ID && prune.HasStub(a.Call.Arguments) == prune.HasStub(b.Call.Arguments)
	return isSameCall && slices.EqualFunc(a.Texts(), b.Texts(), isSameText)
}

// recognise finds the decision that has made a result of the history, so that its saving goes on counting.
func (f *Feed) recognise(result *conversation.Result) {
	found, err := f.rewriter.Store().LookUp(result.Key)
	if err != nil {
		return // the result then counts as one that was sent whole
	}
	isWhole := func(decision *store.Decision) bool { return decision.Parts == nil }
	if len(found.Senders) > 0 {
		result.Decision = found.Senders[0]
		result.Key = result.Decision.Key
	} else if at := slices.IndexFunc(found.Stored, isWhole); at >= 0 {
		result.Decision = found.Stored[at]
	}
}

// NoteResult takes one as the agent has kept it, after a hook has had it with the same call.
func (f *Feed) NoteResult(call command.Call, text string, isError bool) {
	result := conversation.NewPlainResult(Text{Call: call}.call(), text)
	result.Turn = f.turn
	result.IsError = isError
	f.recognise(result)
	f.history.Push(result)
	f.newBytes += len(text)
	decision := result.Decision
	if decision == nil || !decision.AffectsBill() {
		return
	}
	// A hook cannot wait for the tokenizer. An original that has gone leaves the saving at nothing.
	if original, err := f.rewriter.Store().Original(decision.Key.ID()); err == nil {
		text = original
	}
	f.rewriter.backlog.Count(decision, []string{text})
}

// keepOriginalsOf is for a history that has been resumed or forked, perhaps in another project: it has been given those originals too.
func (f *Feed) keepOriginalsOf(results []*conversation.Result) (err error) {
	var copies []store.SoleCopy
	for _, result := range results {
		if result.HoldsStub() {
			// A stub's own text could be forged, so the store says which originals are this call's.
			ids, lookErr := f.rewriter.Store().SoleCopiesOf(result.Call.ID)
			err = errors.Join(err, lookErr, f.keepFor(result.Call.ID, ids...))
		}
		decision := result.Decision
		if decision == nil || decision.Parts == nil {
			continue
		}
		copies = append(copies, store.SoleCopy{ID: decision.Key.ID(), Call: result.Call.ID})
		if decision.Project != f.Project {
			err = errors.Join(err, f.rewriter.Store().File(decision.Key.ID(), f.Project))
		}
	}
	return errors.Join(err, f.rewriter.Store().KeepSoleCopies(f.Transcript, copies...))
}

// Send notes that a request goes out, with the history as it stands.
func (f *Feed) Send(startsTurn bool) {
	w := f.walk(&wire.Request{CacheLife: time.Minute}) // any life will do: the response tells the real one
	w.firstNew = f.sentResults
	bill := w.bill(f.pruning.justNow)
	if startsTurn {
		bill.Deeds[store.UserTurn]++
	}
	bill.Cache.TakenForCold = false // the agent knows its cache's life
	bill.Cache.OpeningTokens = f.openingTokens()
	bill.CompactsAt = f.CompactsAt
	bill.MessageTokens = f.messageBytes / bytesPerToken
	bill.Cache.NewTokens = int64(f.newBytes / bytesPerToken)
	f.awaited = f.rewriter.newObserver(nil, "", f.history, bill)
	f.sentResults = len(f.history.Results)
	f.turn = f.history.NextTurn()
	f.newBytes = 0
}

// NoteText takes the size of what the model has said.
func (f *Feed) NoteText(bytes int) {
	f.messageBytes += bytes
	f.newBytes += bytes
	f.pruning.saidBytes += bytes
}

// NoteCalls takes the calls in some messages.
func (f *Feed) NoteCalls(part *wire.Request) {
	f.NoteText(part.MessageBytes())
	for _, item := range part.Items {
		if item.Kind == wire.ToolCall {
			f.history.NoteCalls([]command.Call{item.Call(part.Body)})
		}
	}
}

// A Response is what the agent tells of the answer to a request.
type Response struct {
	wire.Reply
	Subscription bool
	CacheLife    time.Duration
	// HasOurLongCache is set if the agent has that life from Everest.
	HasOurLongCache bool
	// The rest is as in a ledger.Bill.
	Effort, MissCause string
	PromptsSuggestion bool
}

// NoteLimits takes a plan's limits as the agent last heard of them.
func (f *Feed) NoteLimits(windows []limits.Window) {
	f.rewriter.newObserver(nil, "", f.history, ledger.Bill{Run: f.walk(&wire.Request{}).decider.run}).noteLimits(windows)
}

// Charge books the response to the last request.
func (f *Feed) Charge(response Response) {
	o := f.awaited
	if o == nil {
		return
	}
	f.awaited = nil
	// Where the agent does not say what its opening takes, the first request does.
	if f.Opening == nil && response.Usage != nil && o.position.IsStart() {
		f.Opening = []usage.Piece{{Part: usage.Opening, Tokens: float64(response.Usage.Input())}}
	}
	o.reply = response.Reply
	o.bill.Subscription = response.Subscription
	o.bill.Cache.Life = response.CacheLife
	o.bill.Cache.MissCause = response.MissCause
	o.bill.Effort = response.Effort
	o.bill.PromptsSuggestion = response.PromptsSuggestion
	o.bill.HasOurLongCache = response.HasOurLongCache
	o.bill.CompactsAt = cmp.Or(o.bill.CompactsAt, savings.CompactsAt(response.Model))
	f.measurePruning(response)
	o.bill.PrunedTokens = f.pruning.tokens
	o.bill.Carried = append(o.bill.Carried, ledger.Carried{Content: ledger.CountedContent(f.Opening)})
	o.finish()
}

// An Arrival is a new result.
type Arrival struct {
	CallID  string
	Texts   []string
	IsError bool
	// Record is what the agent needs to draw the result as it was. A result with none is left as it is.
	Record []byte
	// Whole is set if Texts is only a preview of it, and the agent has put the whole in a file.
	Whole string
	// CanRead is set if the model could read an original. If not, nothing is left out or pointed at.
	CanRead bool
}

// Shorten gives the texts that the agent is to keep in place of an arrival's, or nil. They
// are never empty, and the original and the decision are in the store when it returns.
func (f *Feed) Shorten(ctx context.Context, arrival Arrival) []string {
	call, found := f.history.PendingCall(arrival.CallID)
	if !found {
		call = command.Call{ID: arrival.CallID}
	}
	newResult := func(texts []string) *conversation.Result {
		result := conversation.NewResult(call, texts)
		result.Turn = f.turn
		result.IsError = arrival.IsError
		return result
	}
	asSent := newResult(arrival.Texts)
	kept := asSent
	if arrival.Record != nil && needsDecision(asSent) {
		kept = f.decide(ctx, arrival, newResult)
	}
	if kept == nil {
		kept = asSent
	}
	f.history.Push(kept)
	f.newBytes += totalBytes(kept.Texts())
	if kept.Decision == nil || kept.Decision.Parts == nil {
		return nil
	}
	return kept.WithReminders()
}

// decide gives the result with its stored decision, or nil if the agent's own texts must stay.
func (f *Feed) decide(ctx context.Context, arrival Arrival, newResult func([]string) *conversation.Result) *conversation.Result {
	d := f.walk(&wire.Request{ReadsFiles: arrival.CanRead, ClearsResults: !arrival.CanRead}).decider
	result := newResult(arrival.Texts)
	// The saving is counted against what the agent would have sent.
	withoutEverest := result.Texts()
	if arrival.Whole != "" {
		result = newResult([]string{arrival.Whole})
		d.maxBytes = roomInPlaceOf(totalBytes(withoutEverest))
	}
	if client := d.compressor(); client != nil {
		d.consult(ctx, client, []*conversation.Result{result})
	}
	decision := d.decide(result)
	decision.Occasion = f.history.OccasionOf(result)
	if arrival.Whole != "" && decision.Parts == nil || slices.Contains(decision.Parts, "") {
		return nil
	}
	if err := f.store(decision, arrival); err != nil {
		d.options.Log.Warn("the store could not be used, so a result is sent unchanged", "id", decision.Key.ID(), "cause", err)
		return nil
	}
	if decision.AffectsBill() {
		f.rewriter.backlog.Count(decision, withoutEverest)
	}
	result.Adopt(decision)
	return result
}

func (f *Feed) store(decision *store.Decision, arrival Arrival) error {
	s := f.rewriter.Store()
	if decision.Parts != nil {
		if err := s.KeepSoleCopies(f.Transcript, store.SoleCopy{ID: decision.Key.ID(), Call: arrival.CallID, Record: arrival.Record}); err != nil {
			return err
		}
	}
	known, err := s.LookUp(decision.Key)
	if err != nil {
		return err
	}
	decision.Variant = known.NextVariant
	stored, err := s.Decide(decision)
	if err == nil && !stored {
		return errors.New("another process decided it at the same moment")
	}
	return err
}
