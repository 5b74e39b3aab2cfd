package rewrite

import (
	"slices"

	"everestagi.com/everest/internal/request/conversation"
	"everestagi.com/everest/internal/request/ledger"
	"everestagi.com/everest/internal/state/store"
)

// records finds what has been sent before, in memory or in the store, and stores what is new. It lasts one request.
type records struct {
	options *Options
	memo    *memo
	ledger  *ledger.Keeper

	// storeBroken spares the request's other results the wait for a store that has just failed.
	storeBroken bool
	anchors     []store.Key // of the stored prunings
	anchorsRead bool
}

// Another process may store a result between our look-up and our write. We then look again, this many times in all.
const maxDecideAttempts = 2

// decideOnce gives the decision that stands for a result, and has the decider make one only if none does.
func (r *records) decideOnce(decider *decider, result *conversation.Result, isNew bool) *store.Decision {
	remembered := r.memo.decisions(result.Key)
	if at := slices.IndexFunc(remembered, decider.history.Holds); at >= 0 {
		return remembered[at]
	}
	for attempt := 0; ; attempt++ {
		stored, isOurs := r.lookUp(result.Key)
		for _, decision := range stored {
			if decider.history.Holds(decision) && (decision.Parts == nil || len(decision.Parts) == len(result.Texts())) {
				return r.remember(decision, result)
			}
		}
		var decision *store.Decision
		switch {
		case !isNew && len(stored) == 0 && len(remembered) == 0:
			// The model has seen it whole. Remember that, in case the store was only out of reach.
			return r.remember(&store.Decision{Key: result.Key, SentKey: result.Key}, result)
		case r.storeBroken || attempt == maxDecideAttempts:
			decision = decider.whole(result, reasonNoStore)
			decision.Failed = true
			return r.remember(decision, result)
		case isOurs:
			decision = decider.whole(result, reasonOurs)
		default:
			decision = decider.decide(result)
		}
		decision.Variant = len(stored)
		won, err := r.options.Store.Decide(decision)
		if err != nil {
			r.noteFailure(result.Key, err)
		}
		if won {
			result.MarkedUsed = r.options.Now()
			return r.remember(decision, result)
		}
	}
}

// isUndecided reports whether a new decision for a key could be made and stored.
func (r *records) isUndecided(key store.Key) bool {
	if len(r.memo.decisions(key)) > 0 {
		return false
	}
	stored, isOurs := r.lookUp(key)
	return len(stored) == 0 && !isOurs && !r.storeBroken
}

// lookUp gives a result's stored decisions, and whether its text is itself one that Everest has sent.
func (r *records) lookUp(key store.Key) (stored []*store.Decision, isOurs bool) {
	if r.storeBroken {
		return nil, false
	}
	stored, isOurs, err := r.options.Store.Decisions(key)
	if err != nil {
		r.noteFailure(key, err)
		return nil, false
	}
	return stored, isOurs
}

func (r *records) remember(decision *store.Decision, result *conversation.Result) *store.Decision {
	if decision.TokensBefore == 0 && decision.AffectsBill() {
		r.ledger.Count(decision, result.Texts())
	}
	r.memo.add(decision)
	return decision
}

// pruningAt finds the pruning that is anchored at a result.
func (r *records) pruningAt(anchor store.Key) (pruning store.Pruning, found bool) {
	if remembered, ok := r.memo.pruning(anchor); ok {
		return remembered, true
	}
	if !r.anchorsRead && !r.storeBroken {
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
		r.noteFailure(anchor, err)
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
	r.options.Log.Warn("the store could not be used, so results are sent unchanged", "id", key.ID(), "cause", err)
}
