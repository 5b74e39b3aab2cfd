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
	// How often the originals that a conversation names are looked for on the disk.
	checkOriginalsEvery = time.Minute
	// Another request may store a decision between our look-up and our write. We then look again, this many times in all.
	maxAttempts = 8
)

// A walk lines one request up with its conversation, which it has taken, and gives the edits to splice in.
type walk struct {
	options *Options
	request *wire.Request
	history *conversation.Conversation
	decider *decider
	records *records

	// The request's results are those of the history from offset on. The server holds the earlier ones.
	offset int
	items  []*wire.Item
	// firstNew is the position in the history of the first result that the model has not seen.
	firstNew int
	used     []store.Key // decisions and prunings whose expiry is to be put off
	pinned   []store.Key
	// consulted is set once the model-backed compressor has had its turn.
	consulted bool
}

func (r *Rewriter) newWalk(request *wire.Request, history *conversation.Conversation) *walk {
	options := r.options.Load()
	return &walk{
		options: options, request: request, history: history,
		decider: r.newDecider(options, request, history),
		records: &records{options: options, memo: r.memo, backlog: r.backlog},
	}
}

// lineUp makes the conversation end with the request's results, each with a decision that may be sent.
func (w *walk) lineUp(ctx context.Context) {
	defer w.records.discard(w.history) // after a panic
	firstTurn := 0
	if w.request.Continues != "" {
		w.history.Resume(w.request.Continues)
		w.offset = len(w.history.Results)
		firstTurn = w.history.NextTurn()
	}
	w.noteGoal()
	w.records.isHopeful = true
	for attempt := 1; ; attempt++ {
		w.addResults(ctx, firstTurn)
		if w.records.commit(w.history) {
			return
		}
		if attempt == maxAttempts {
			w.records.storeBroken = true // the next attempt then has nothing to commit
		}
	}
}

// addResults goes through the request, and adds the results that the conversation lacks.
func (w *walk) addResults(ctx context.Context, turn int) {
	w.items = w.items[:0]
	w.firstNew = w.offset
	firstNewItem := w.request.FirstNew()
	turnHasResult := false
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
		w.items = append(w.items, &w.request.Items[i])
		if position < len(w.history.Results) && w.history.Results[position].Fingerprint.Matches(w.fingerprint(i)) {
			continue
		}
		w.decider.noteDisplaced(w.history.Results[position:])
		w.history.Truncate(position)
		if isNew && !w.consulted {
			w.consultFrom(ctx, i, turn)
			w.consulted = true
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
	// Nor can one be anchored at a result that no request has held before.
	if w.offset > 0 || isNew && w.records.isFirstDraft(result) {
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
		if slices.ContainsFunc(result.Texts(), unwrap.Eligible) && w.records.isUndecided(w.history, result) {
			undecided = append(undecided, result)
		}
	}
	w.decider.consult(ctx, client, undecided)
}

func (w *walk) resultAt(index, turn int) *conversation.Result {
	item := w.request.Items[index]
	result := conversation.NewResult(w.callOf(index), item.Decode(w.request.Body))
	result.Fingerprint = w.fingerprint(index)
	result.IsError = item.IsError
	result.Turn = turn
	return result
}

var fingerprintSeed = maphash.MakeSeed()

func (w *walk) fingerprint(index int) conversation.Fingerprint {
	item, body := &w.request.Items[index], w.request.Body
	hashes := conversation.Fingerprint{Result: maphash.String(fingerprintSeed, item.CallID)}
	for _, span := range item.Texts {
		hashes.Result = hashes.Result*31 + maphash.Bytes(fingerprintSeed, span.In(body))
	}
	if call := w.callItemOf(index); call != nil {
		hashes.Call = maphash.Bytes(fingerprintSeed, call.Name.In(body))*31 + maphash.Bytes(fingerprintSeed, call.Arguments.In(body))
		hashes.HasCall = true
	}
	return hashes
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
	if item := w.callItemOf(index); item != nil {
		return item.Call(w.request.Body)
	}
	id := w.request.Items[index].CallID
	if call, found := w.history.PendingCall(id); found {
		return call
	}
	return command.Call{ID: id}
}

// callItemOf gives nil if the request does not hold a result's call.
func (w *walk) callItemOf(index int) *wire.Item {
	const reach = 4096 // items; it keeps a request of results with no calls linear
	items := w.request.Items
	for at := index - 1; at >= max(0, index-reach); at-- {
		if items[at].Kind == wire.ToolCall && items[at].CallID == items[index].CallID {
			return &items[at]
		}
	}
	return nil
}

// edits gives the changes to the request's body.
func (w *walk) edits() []jsonspan.Edit {
	edits := make([]jsonspan.Edit, 0, len(w.items))
	for i, item := range w.items {
		for part, replacement := range w.history.Results[w.offset+i].Replacements() {
			if replacement != nil {
				edits = append(edits, jsonspan.Edit{Span: item.Texts[part], Value: replacement})
			}
		}
	}
	return edits
}

// keepAlive puts off the expiry of the conversation's results, and writes again the originals that have gone or lost their end.
// Where the server holds the history, the agent will not send an original again, so that is pinned.
func (w *walk) keepAlive() {
	now := w.options.Now()
	newestNamed := true
	for position, result := range slices.Backward(w.history.Results) {
		named := result.NamesOriginal()
		if (named || result.Decision != nil) && now.Sub(result.MarkedUsed) > markUsedEvery {
			result.MarkedUsed = now
			w.used = append(w.used, result.Key)
			if result.Decision != nil && result.Decision.Continues != nil {
				w.used = append(w.used, *result.Decision.Continues)
			}
		}
		if named && w.request.Continues != "" && now.Sub(result.Original.PinnedAt) > markUsedEvery {
			result.Original.PinnedAt = now
			w.pinned = append(w.pinned, result.Key)
		}
		index := position - w.offset
		if !named || index < 0 {
			continue
		}
		// The newest is the one that the model is likely to read next, so that is looked for every time.
		if newestNamed || now.Sub(result.Original.At) > checkOriginalsEvery {
			w.checkOriginal(index, now)
		}
		newestNamed = false
	}
}

// checkOriginal compares an original's text the first time, and after that only its size.
func (w *walk) checkOriginal(index int, now time.Time) {
	result := w.history.Results[w.offset+index]
	id := result.Key.ID()
	result.Original.At = now
	if size := w.decider.shelf.Size(id); size > 0 && size == result.Original.Bytes {
		return
	}
	text := w.originalOf(index)
	result.Original.Bytes = int64(len(text))
	if err := w.decider.shelf.Mend(id, text); err != nil {
		w.options.Log.Warn("an original could not be written again", "id", id, "cause", err)
	}
}

func (w *walk) originalOf(index int) string {
	position := w.offset + index
	return original(w.history.Results[position], w.history.ActionAt(position), w.items[index].Decode(w.request.Body))
}
