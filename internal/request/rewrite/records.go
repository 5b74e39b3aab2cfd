package rewrite

import (
	"slices"

	"everestagi.com/everest/internal/engine/unwrap"
	"everestagi.com/everest/internal/request/backlog"
	"everestagi.com/everest/internal/request/conversation"
	"everestagi.com/everest/internal/state/store"
)

// records finds what has been sent before, in memory or in the store, and stores what is new. It lasts one request.
type records struct {
	options *Options
	memo    *memo
	backlog *backlog.Backlog

	// These spare the request's other results the wait for a store that has just failed.
	// One that cannot be written is still read.
	storeBroken     bool
	storeUnreadable bool

	// A new result is nearly always new to the store too. While isHopeful, it is not looked up: the write finds out, and the walk then tries again.
	isHopeful, hasGuessed bool

	anchors     []store.Key // of the stored prunings
	anchorsRead bool

	unstored []draft // in the order of the history
}

// A draft is a new decision that the conversation holds already, and that must be stored before it is sent.
type draft struct {
	result   *conversation.Result
	position int               // in the history
	texts    []string          // as the agent sent them
	earlier  []*store.Decision // the stored variants of its key
}

const reasonSeen = "the model had already seen it"

// decideOnce gives the decision that stands for the next result, and has the decider make one only if none does.
// A new one may be sent only after commit.
func (r *records) decideOnce(decider *decider, result *conversation.Result, isNew bool) *store.Decision {
	want := candidate{history: decider.history, occasion: decider.history.OccasionOf(result), isNew: isNew}
	if decision := want.oldestExact(r.memo.decisions(result.Key)); decision != nil {
		return r.take(decision, result, result.Texts())
	}
	var known variants
	if isNew && r.isHopeful && r.isUnheardOf(result.Key) {
		r.hasGuessed = true
	} else {
		known = r.lookUp(result)
	}
	if decision := want.choose(known.decisions); decision != nil {
		return r.take(decision, result, result.Texts())
	}
	// By the time that a decision expires the cache has gone too, so the text need not be the same, but it must be short.
	hasExpired := !isNew && len(known.decisions) == 0 && !r.storeUnreadable && r.options.Store.WasShortened(result.Key)
	isLost := known.damaged || hasExpired
	wasDecided := isLost || slices.ContainsFunc(known.decisions, want.mayBeFor)
	var made *store.Decision
	switch {
	case !isNew && !wasDecided:
		made = decider.forStump(result)
		if made == nil || r.storeBroken {
			made = decider.whole(result, reasonSeen)
			made.AlreadySeen = true
			return r.storeLater(made, want.occasion)
		}
	case wasDecided && !known.isOurs && (!isNew || r.storeBroken):
		made = decider.decideAgain(result, isLost)
		// Whoever meets this result next will come to the same decision, and would not know of any other.
		if r.storeBroken {
			made.Occasion = want.occasion
			return made
		}
	case r.storeBroken:
		made = decider.whole(result, reasonNoStore)
		made.Failed = true
		return r.storeLater(made, want.occasion)
	case known.isOurs:
		made = decider.whole(result, reasonOurs)
	default:
		made = decider.decide(result)
	}
	made.Occasion = want.occasion
	made.Variant = known.nextVariant
	for _, other := range r.unstored {
		if other.result.Key == result.Key {
			made.Variant++
		}
	}
	r.unstored = append(r.unstored, draft{result: result, position: len(decider.history.Results), texts: result.Texts(), earlier: known.stored})
	return made
}

// isUnheardOf reports whether this process knows of no decision for a key.
func (r *records) isUnheardOf(key store.Key) bool {
	return len(r.memo.decisions(key)) == 0 && len(r.options.Store.Waiting(key)) == 0
}

// commit stores the new decisions in one transaction. It reports false if they could not be
// written, or if another request was first. The history then ends before the first of them.
func (r *records) commit(history *conversation.Conversation) bool {
	if len(r.unstored) == 0 {
		return true
	}
	decisions := make([]*store.Decision, len(r.unstored))
	for i, draft := range r.unstored {
		decisions[i] = draft.result.Decision
	}
	write := r.options.Store.Decide
	if r.hasGuessed {
		write = r.options.Store.DecideUnseen
	}
	r.isHopeful, r.hasGuessed = false, false
	stored, err := write(decisions...)
	if err != nil {
		r.noteFailure(decisions[0].Key, err)
	}
	if !stored {
		r.discard(history)
		return false
	}
	for _, draft := range r.unstored {
		decision := draft.result.Decision
		decision.Used = decision.Created
		r.memo.add(decision.Key, append(slices.Clip(draft.earlier), decision)...)
		if decision.NamesOriginal() {
			draft.result.Original = conversation.OriginalCheck{At: decision.Created, Bytes: decision.OriginalBytes}
		}
		saveOriginalLater(r.backlog, decision, history.ActionAt(draft.position), draft.texts)
		r.take(decision, draft.result, draft.texts)
	}
	r.unstored = nil
	return true
}

// isFirstDraft reports whether the result has just been given its first decision.
func (r *records) isFirstDraft(result *conversation.Result) bool {
	return len(r.unstored) > 0 && r.unstored[len(r.unstored)-1].result == result && result.Decision.Variant == 0
}

// discard takes the decisions that have not been stored out of the history, with all that follows them.
func (r *records) discard(history *conversation.Conversation) {
	if len(r.unstored) > 0 {
		history.Truncate(min(r.unstored[0].position, len(history.Results)))
	}
	r.unstored = nil
}

// isUndecided reports whether a new decision for a new result could be made and stored.
func (r *records) isUndecided(history *conversation.Conversation, result *conversation.Result) bool {
	want := candidate{history: history, occasion: history.OccasionOf(result), isNew: true}
	known := r.lookUp(result)
	return want.choose(known.decisions) == nil && !known.isOurs && !r.storeBroken
}

// variants is all that is known of one key.
type variants struct {
	stored      []*store.Decision // in the store's order
	decisions   []*store.Decision // the stored ones, and then those that wait to be stored
	nextVariant int
	damaged     bool // some decision was made that can no longer be read
	isOurs      bool // the result's text is itself one that Everest has sent
}

func (r *records) lookUp(result *conversation.Result) variants {
	found := store.Lookup{Waiting: r.options.Store.Waiting(result.Key)}
	if !r.storeUnreadable {
		var err error
		found, err = r.options.Store.LookUp(result.Key)
		if err != nil {
			r.storeUnreadable = true
			r.noteFailure(result.Key, err)
		}
	}
	intact := slices.DeleteFunc(found.Stored, func(decision *store.Decision) bool { return !isIntact(decision, result) })
	stored := r.memo.add(result.Key, intact...)
	return variants{
		stored:      stored,
		decisions:   slices.Concat(stored, found.Waiting),
		nextVariant: found.NextVariant,
		damaged:     len(intact) < found.NextVariant,
		isOurs:      found.IsOurs,
	}
}

// isIntact uses the key of what was sent as a checksum, since SQLite does not notice a changed byte.
func isIntact(decision *store.Decision, result *conversation.Result) bool {
	if decision.Parts == nil {
		return decision.SentKey == result.Key
	}
	return len(decision.Parts) == len(result.Texts()) && decision.SentKey == store.KeyOf(result.Call.ID, decision.Parts)
}

// storeLater is for a result that is sent unchanged whatever the store says. The record keeps
// a fork in which that result is new from shortening it for this conversation too.
func (r *records) storeLater(decision *store.Decision, occasion store.Occasion) *store.Decision {
	decision.Occasion = occasion
	r.options.Store.DecideLater(decision)
	return decision
}

// take makes ready a decision that is about to be sent in place of the agent's texts.
func (r *records) take(decision *store.Decision, result *conversation.Result, texts []string) *store.Decision {
	result.MarkedUsed = decision.Used
	if decision.AffectsBill() {
		r.backlog.Count(decision, texts)
	}
	return decision
}

// saveOriginalLater is for a long result that was only reformed. Its original serves
// "everest show" and "everest search" alone, so the request does not wait for it.
func saveOriginalLater(later *backlog.Backlog, decision *store.Decision, action unwrap.Action, texts []string) {
	if decision.Parts == nil || decision.NamesOriginal() || decision.BytesBefore < unwrap.Threshold {
		return
	}
	decided := &conversation.Result{Key: decision.Key, Decision: decision} // the conversation goes on changing its own
	later.SaveOriginal(decision.Key.ID(), func() string { return original(decided, action, texts) })
}

// pruningAt finds the pruning that is anchored at a result.
func (r *records) pruningAt(anchor store.Key) (pruning store.Pruning, found bool) {
	if remembered, ok := r.memo.pruning(anchor); ok {
		return remembered, true
	}
	if !r.anchorsRead && !r.storeUnreadable {
		anchors, err := r.options.Store.PruningAnchors()
		if err != nil {
			r.noteFailure(anchor, err)
		}
		r.anchors = anchors
		r.anchorsRead = true
	}
	if !slices.Contains(r.anchors, anchor) {
		return store.Pruning{}, false
	}
	pruning, err := r.options.Store.Pruning(anchor)
	if err != nil {
		r.options.Log.Warn("a pruning could not be read, so its results are sent again", "id", anchor.ID(), "cause", err)
		return store.Pruning{}, false
	}
	r.memo.addPruning(pruning)
	return pruning, true
}

func (r *records) savePruning(pruning store.Pruning) error {
	if err := r.options.Store.SavePruning(pruning, r.options.Now()); err != nil {
		return err
	}
	r.memo.addPruning(pruning)
	return nil
}

func (r *records) noteFailure(key store.Key, err error) {
	r.storeBroken = true
	r.options.Log.Warn("the store could not be used, so new results are sent unchanged", "id", key.ID(), "cause", err)
}
