package rewrite

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"everestagi.com/everest/internal/request/conversation"
	"everestagi.com/everest/internal/request/ledger"
	"everestagi.com/everest/internal/request/prune"
	"everestagi.com/everest/internal/state/store"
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
		Model:     w.request.Model,
		Tokens:    cmp.Or(w.history.Gauge.Tokens, w.history.Bytes()/bytesPerToken),
		Requests:  w.history.NextTurn(),
		CacheCold: w.outlastsCache(w.pause()),
	}
	if !w.options.Pruning.IsDue(moment) || w.decider.isExcludedAgent() || w.decider.isInExcludedProject() {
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
	w.history.Gauge.NotePruning()
	if moment.CacheCold {
		return ledger.PrunedCold
	}
	return ledger.PrunedWarm
}

func (w *walk) mayPrune() bool {
	if w.options.Pruning == nil || len(w.history.Results) == 0 || w.request.BoundThinking || !w.request.ReadsFiles {
		return false
	}
	_, prunedAlready := w.records.memo.pruning(w.history.Newest().Key)
	return !prunedAlready && !w.records.storeBroken && w.options.Enabled()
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
	if postponed == nil && !w.options.Pruning.ShouldWeigh(&w.history.Gauge, moment) {
		return prune.Plan{}, false
	}
	plan, pays, err := w.options.Pruning.Weigh(ctx, w.historyToScore(), moment)
	if err != nil {
		w.options.Log.Info("the history was not pruned", "cause", err)
	}
	return plan, pays
}

func (w *walk) historyToScore() prune.History {
	history := w.history.ForScorer()
	for i, pair := range history.Pairs {
		isProtected := slices.ContainsFunc(pair.Action.Tools, w.decider.isProtected)
		history.Pairs[i].Exempt = isProtected || w.options.Exclude.HasCommand(pair.Action.Script().Text)
	}
	return history
}

// carryOut writes the originals, then the pruning, and only then applies it.
func (w *walk) carryOut(plan prune.Plan) error {
	pairs := w.history.ForScorer().Pairs
	pruning := store.Pruning{Anchor: w.history.Newest().Key, Stubs: map[store.Key]string{}, Restored: map[store.Key][]string{}}
	for i, choice := range plan.Choices {
		if choice.Outcome == prune.Keep {
			continue
		}
		key := w.history.Results[i].Key
		if err := w.decider.shelf.Save(key.ID(), w.originalOf(i)); err != nil {
			return err
		}
		if choice.Outcome == prune.Restore {
			pruning.Restored[key] = w.withoutPointers(i)
			continue
		}
		texts, _ := conversation.SplitReminders(w.items[i].Decode(w.request.Body))
		stub := pairs[i].Stub(texts, w.decider.shelf.Path(key.ID()), w.options.Pruning.Settings.TruncateHeadChars)
		// Stubs are stored as JSON, which would alter any bytes that are not UTF-8.
		pruning.Stubs[key] = strings.ToValidUTF8(stub, "\ufffd")
	}
	if err := w.records.savePruning(pruning); err != nil {
		return err
	}
	w.history.ApplyPruning(pruning)
	return nil
}

// withoutPointers shortens a result again, as if nothing had come before it.
func (w *walk) withoutPointers(position int) []string {
	history, result := w.history.Alone(position, w.items[position].Decode(w.request.Body))
	alone := *w.decider
	alone.history = history
	alone.consulted = nil
	if decision := alone.decide(result); decision.Parts != nil {
		return decision.Parts
	}
	return result.Texts()
}
