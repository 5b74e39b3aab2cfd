package rewrite

import (
	"cmp"
	"context"
	"time"

	"everestagi.com/everest/internal/request/conversation"
	"everestagi.com/everest/internal/request/ledger"
	"everestagi.com/everest/internal/request/prune"
)

// bytesPerToken estimates the size of a context until a response has reported it.
const bytesPerToken = 4

// pruneIfDue replaces stale results with stubs, all at once, when the policy says that it pays.
// If the server holds the history, the plan is left in history.Postponed until the agent has sent that again.
func (w *walk) pruneIfDue(ctx context.Context) ledger.Pruned {
	postponed := w.history.Postponed
	w.history.Postponed = nil
	// A resumed thread continues an empty warm-up, and so holds its whole history too.
	holdsHistory := w.offset == 0
	// An agent that was asked for its history, and went on without sending it, is not asked again.
	mayAskForHistory := w.request.ResendsHistory && postponed == nil
	if !w.mayPrune() || !holdsHistory && !mayAskForHistory {
		return ledger.NotPruned
	}
	moment := prune.Moment{
		Model:         w.request.Model,
		OpeningTokens: int(w.openingTokens()),
		CacheLife:     w.request.CacheLife,
		Tokens:        cmp.Or(w.history.Gauge.Tokens, w.history.Bytes()/bytesPerToken),
		Requests:      w.history.NextTurn(),
		CacheCold:     w.outlastsCache(w.pause()) || w.history.Gauge.IsOtherModel(w.request.Model),
	}
	if postponed == nil && !w.options.Pruning.IsDue(w.history.Gauge, moment) {
		return ledger.NotPruned
	}
	plan, pays := w.plan(ctx, moment, postponed)
	if !pays {
		return ledger.NotPruned
	}
	if !holdsHistory {
		w.history.Postponed = &conversation.PostponedPlan{Plan: plan, Anchor: w.history.Newest().Key}
		return ledger.NotPruned
	}
	if err := w.carryOut(plan); err != nil {
		w.options.Log.Warn("the history was not pruned", "cause", err)
		return ledger.NotPruned
	}
	return notePruning(w.history, moment)
}

func (w *walk) mayPrune() bool {
	if w.request.BoundThinking || !w.decider.mayPrune() {
		return false
	}
	_, prunedAlready := w.records.memo.pruning(w.history.Newest().Key)
	return !prunedAlready && !w.records.storeBroken
}

// pause gives the time since the conversation's last response. A conversation that has never been seen has made none.
func (w *walk) pause() time.Duration {
	gauge := &w.history.Gauge
	now := w.options.Now()
	// After a restart, or while another process has served the conversation, only the store knows.
	const mayHaveMovedAfter = time.Minute
	if now.Sub(gauge.LastResponse) > mayHaveMovedAfter && !w.records.storeBroken {
		if stored, err := w.options.Store.LastSeen(w.history.ID); err == nil && stored.After(gauge.LastResponse) {
			gauge.LastResponse = stored
		}
	}
	if gauge.LastResponse.IsZero() {
		return 0
	}
	return now.Sub(gauge.LastResponse)
}

// outlastsCache reports whether the prompt cache has gone after a pause, by the settings and by what the usage has shown of late.
func (w *walk) outlastsCache(pause time.Duration) bool {
	if w.options.Pruning == nil || w.records.storeBroken || pause <= w.options.Pruning.CacheLife(w.request.CacheLife) {
		return false
	}
	outlasted, err := w.options.Store.LongestWarmPause(w.request.Model, w.options.Now().Add(-prune.WarmPauseMemory))
	return err == nil && pause > prune.Patience(outlasted)
}

// plan gives the postponed plan if that still fits, and else has the policy weigh a new one.
func (w *walk) plan(ctx context.Context, moment prune.Moment, postponed *conversation.PostponedPlan) (plan prune.Plan, pays bool) {
	if postponed != nil && postponed.Anchor == w.history.Newest().Key && len(postponed.Plan.Choices) == len(w.history.Results) {
		return postponed.Plan, true
	}
	return w.decider.weigh(ctx, w.decider.historyToScore(), moment)
}

// carryOut writes the originals, then the pruning, and only then applies it.
func (w *walk) carryOut(plan prune.Plan) error {
	pruning, err := w.decider.stubResults(plan, func(position int) []string { return w.items[position].Decode(w.request.Body) })
	if err != nil {
		return err
	}
	if err := w.records.savePruning(pruning); err != nil {
		return err
	}
	w.history.ApplyPruning(pruning)
	return nil
}
