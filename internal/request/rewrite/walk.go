package rewrite

import (
	"context"
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/unwrap"
	"everestagi.com/everest/internal/request/conversation"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/brief"
	"everestagi.com/everest/internal/text/jsonspan"
)

const (
	maxGoal = 4000 // characters of the user's last message
	// How often a decision that is still being sent has its expiry put off.
	markUsedEvery = time.Hour
)

// A walk lines one request up with its conversation, whose lock it holds, and gives the edits to splice in.
type walk struct {
	options *Options
	request *wire.Request
	history *conversation.Conversation
	decider *decider
	records *records

	// The request's results are those of the history from offset on. The server holds the earlier ones.
	offset int
	items  []wire.Item
	// firstNew is the position in the history of the first result that the model has not seen.
	firstNew int
	used     []store.Key // decisions and prunings whose expiry is to be put off
}

func (r *Rewriter) newWalk(request *wire.Request, history *conversation.Conversation) *walk {
	options := r.options.Load()
	return &walk{
		options: options, request: request, history: history,
		decider: r.newDecider(options, request, history),
		records: &records{options: options, memo: r.memo, ledger: r.ledger},
	}
}

// lineUp makes the conversation end with the request's results, each with its decision.
func (w *walk) lineUp(ctx context.Context) {
	turn := 0
	if w.request.Continues != "" {
		w.history.Resume(w.request.Continues)
		w.offset = len(w.history.Results)
		turn = w.history.NextTurn()
	}
	w.noteGoal()
	w.firstNew = w.offset
	firstNewItem := w.request.FirstNew()
	turnHasResult := false
	consulted := false
	for i, item := range w.request.Items {
		if item.FromModel() && turnHasResult {
			turn++
			turnHasResult = false
		}
		if item.Kind != wire.ToolResult {
			continue
		}
		turnHasResult = true
		isNew := i >= firstNewItem
		if !isNew {
			w.firstNew++
		}
		position := w.offset + len(w.items)
		w.items = append(w.items, item)
		if position < len(w.history.Results) && w.history.Results[position].Fingerprint == fingerprint(item, w.request.Body) {
			continue
		}
		w.history.Truncate(position)
		if isNew && !consulted {
			w.consultFrom(ctx, i, turn)
			consulted = true
		}
		w.add(w.resultAt(i, turn), isNew)
	}
	w.history.Truncate(w.offset + len(w.items))
}

// add settles what is sent for a result that the conversation does not hold yet.
func (w *walk) add(result *conversation.Result, isNew bool) {
	if needsDecision(result) {
		result.Adopt(w.records.decideOnce(w.decider, result, isNew))
	}
	w.history.Push(result)
	// A pruning can be applied only to a request that holds the results which it replaces.
	if w.offset > 0 {
		return
	}
	if pruning, found := w.records.pruningAt(result.Key); found {
		w.history.ApplyPruning(pruning)
		w.used = append(w.used, pruning.Anchor)
	}
}

// consultFrom asks the model-backed compressor, if one is in use, about the results from an item on.
func (w *walk) consultFrom(ctx context.Context, first, turn int) {
	client := w.decider.compressor()
	if client == nil {
		return
	}
	var undecided []*conversation.Result
	for i := first; i < len(w.request.Items); i++ {
		if w.request.Items[i].Kind != wire.ToolResult {
			continue
		}
		// Nothing leaves the machine for a result that could not be shortened anyway.
		result := w.resultAt(i, turn)
		if slices.ContainsFunc(result.Texts(), unwrap.Eligible) && w.records.isUndecided(result.Key) {
			undecided = append(undecided, result)
		}
	}
	w.decider.consult(ctx, client, undecided)
}

func (w *walk) resultAt(index, turn int) *conversation.Result {
	item := w.request.Items[index]
	result := conversation.NewResult(w.callOf(index), item.Decode(w.request.Body))
	result.Fingerprint = fingerprint(item, w.request.Body)
	result.IsError = item.IsError
	result.Turn = turn
	return result
}

var fingerprintSeed = maphash.MakeSeed()

// fingerprint tells a result that the conversation holds without decoding it.
func fingerprint(item wire.Item, body []byte) uint64 {
	hash := maphash.String(fingerprintSeed, item.CallID)
	for _, span := range item.Texts {
		hash = hash*31 + maphash.Bytes(fingerprintSeed, span.In(body))
	}
	return hash
}

func (w *walk) noteGoal() {
	for _, item := range slices.Backward(w.request.Items) {
		if item.Kind == wire.UserText && len(item.Texts) > 0 {
			text := strings.Join(item.Decode(w.request.Body), "\n")
			w.history.Goal = strings.Clone(brief.First(text, maxGoal))
			return
		}
	}
}

// callOf finds a result's call: in the request, or else in what the server sent before.
// A call that is not found has only its id.
func (w *walk) callOf(index int) command.Call {
	id := w.request.Items[index].CallID
	const reach = 4096 // items; it keeps a request of results with no calls linear
	for _, item := range slices.Backward(w.request.Items[max(0, index-reach):index]) {
		if item.Kind == wire.ToolCall && item.CallID == id {
			return item.Call(w.request.Body)
		}
	}
	if call, found := w.history.PendingCall(id); found {
		return call
	}
	return command.Call{ID: id}
}

// edits gives the changes to the request's body.
func (w *walk) edits() (edits []jsonspan.Edit) {
	for i, item := range w.items {
		w.keepAlive(i)
		for part, replacement := range w.history.Results[w.offset+i].Replacements() {
			if replacement != nil {
				edits = append(edits, jsonspan.Edit{Span: item.Texts[part], Value: replacement})
			}
		}
	}
	return edits
}

// keepAlive puts off the expiry of one of the request's results, and writes its original again if that has gone.
func (w *walk) keepAlive(index int) {
	result := w.history.Results[w.offset+index]
	if result.Decision == nil && !result.NamesOriginal() {
		return
	}
	if now := w.options.Now(); now.Sub(result.MarkedUsed) > markUsedEvery {
		result.MarkedUsed = now
		w.used = append(w.used, result.Key)
	}
	id := result.Key.ID()
	if !result.NamesOriginal() || w.options.Store.HasOriginal(id) {
		return
	}
	if err := w.options.Store.SaveOriginal(id, w.originalOf(index)); err != nil {
		w.options.Log.Warn("an original could not be written again", "id", id, "cause", err)
	}
}

func (w *walk) originalOf(index int) string {
	position := w.offset + index
	return original(w.history.Results[position], w.history.ActionAt(position), w.items[index].Decode(w.request.Body))
}
