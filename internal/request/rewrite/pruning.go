package rewrite

import (
	"cmp"
	"strings"
	"time"

	"everestagi.com/everest/internal/engine/compress"
	"everestagi.com/everest/internal/engine/unwrap"
	"everestagi.com/everest/internal/request/prune"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/store"
)

// Pruning lets a Rewriter cut stale results, the one exception to deciding once.
// Prunings that have been made are sent again whether or not it is set.
type Pruning struct {
	Settings config.History
	Scorer   prune.Scorer
	// WritePremium gives (write - read) / read for a model's prompt cache, or 0 if its prices are not known.
	WritePremium func(model string) float64
}

// A gauge is what the conversation's last response said.
type gauge struct {
	at     time.Time
	tokens int
	// triedAt is the size of the context when pruning was last weighed and not done.
	triedAt int
}

const (
	bytesPerToken = 4
	// Agents compact on their own at about this share of the context.
	compactionShare = 0.9
)

// pruneIfDue prunes in one large step when the context is full enough and it pays.
// The request's results are given by their position, where it holds them all.
func (t *turn) pruneIfDue(results []wire.Item) {
	waited := t.resendAsked
	t.resendAsked = false
	if t.Pruning == nil || len(t.steps) == 0 || t.request.BoundThinking || !t.request.ReadsFiles || t.storeFailure != nil || !t.Enabled() {
		return
	}
	// A resumed thread continues an empty warm-up, and so holds its whole history too.
	whole := len(results) == len(t.steps)
	window, filled := contextSize(t.request.Model, t.Pruning.Settings), cmp.Or(t.gauge.tokens, t.bytes/bytesPerToken)
	// An agent that was asked for its history and goes on without sending it is not asked again.
	if !whole && (!t.mayResend || waited) || float64(filled) < t.Pruning.Settings.CompactAtPercent/100*float64(window) {
		return
	}
	if _, done := t.prunings.Load(t.steps[len(t.steps)-1].key); done {
		return
	}
	cold := t.cacheExpired()
	if !cold && !waited && t.gauge.triedAt > 0 && filled < t.gauge.triedAt+window/10 {
		return
	}
	t.gauge.triedAt = filled
	history := t.pairs()
	if t.plan == nil || t.planned != t.steps[len(t.steps)-1].key || len(t.plan.Choices) != len(t.steps) {
		plan, err := prune.Choose(t.ctx, history, t.Pruning.Scorer, t.Pruning.Settings)
		if err != nil {
			t.Log.Info("the history was not pruned", "cause", err)
			return
		} else if !cold && !t.pays(history, plan, window, filled) {
			return
		}
		t.plan, t.planned = &plan, t.steps[len(t.steps)-1].key
	}
	// The server holds a WebSocket's history, so the agent must first send it again.
	if t.resendAsked = !whole; whole {
		if err := t.carryOut(history, *t.plan, results); err != nil {
			t.Log.Warn("the history was not pruned", "cause", err)
		} else {
			t.pruned, t.wasCold, t.gauge = true, cold, gauge{at: t.gauge.at}
		}
		t.plan = nil
	}
}

func contextSize(model string, settings config.History) int {
	switch {
	case settings.ContextTokens > 0:
		return settings.ContextTokens
	case strings.Contains(model, "claude"):
		return 200_000
	}
	return 272_000
}

// cacheExpired takes a conversation that has never been seen to be warm.
func (t *turn) cacheExpired() bool {
	last := t.gauge.at
	if last.IsZero() {
		last, _ = t.Store.LastSeen(t.id)
	}
	return !last.IsZero() && t.Now().Sub(last) > cmp.Or(t.request.CacheLife, 30*time.Minute)
}

// pays sets writing the kept tokens to the cache again against the reads that are
// saved, over the requests that are likely to come before the agent compacts.
func (t *turn) pays(history prune.History, plan prune.Plan, window, filled int) bool {
	premium := t.Pruning.WritePremium(t.request.Model)
	rewritten := history.Bytes() - plan.Removed
	for i := 0; plan.Choices[i].Outcome == prune.Keep; i++ {
		rewritten -= len(history.Pairs[i].Call.Arguments) + len(history.Pairs[i].Result)
	}
	requests := float64(t.steps[len(t.steps)-1].turn + 1)
	// It may also end first; half as long again is taken as its life.
	ahead := min(requests/2, (compactionShare*float64(window)-float64(filled))/(float64(filled)/requests))
	return premium > 0 && float64(rewritten)/float64(plan.Removed)*premium < ahead
}

// carryOut writes the originals, then the pruning, and only then applies it.
func (t *turn) carryOut(history prune.History, plan prune.Plan, results []wire.Item) error {
	pruning := store.Pruning{Anchor: t.steps[len(t.steps)-1].key, Stubs: map[store.Key]string{}}
	for i, choice := range plan.Choices {
		if choice.Outcome == prune.Keep {
			continue
		}
		original, id := t.originalOf(i, results[i]), t.steps[i].key.ID()
		if err := t.Store.SaveOriginal(id, original); err != nil {
			return err
		}
		// Stubs are stored as JSON, which would alter any other bytes.
		stub := history.Pairs[i].Stub(original, t.Store.OriginalPath(id), t.Pruning.Settings.TruncateHeadChars)
		pruning.Stubs[t.steps[i].key] = strings.ToValidUTF8(stub, "\ufffd")
	}
	if err := t.Store.SavePruning(pruning, t.Now()); err != nil {
		return err
	}
	t.prunings.Store(pruning.Anchor, pruning)
	t.applyPruning(pruning)
	return nil
}

func (t *turn) originalOf(position int, result wire.Item) string {
	parts, _ := splitReminders(result.Decode(t.request.Body))
	return compress.Original(unwrap.Result(t.actionOf(t.steps[position], position), parts))
}
