package rewrite

import (
	"cmp"
	"slices"

	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/request/conversation"
	"everestagi.com/everest/internal/state/store"
)

// An agent may cut an old result down to a stump, such as its first 2 KB. That breaks the prompt cache, and lacks
// a failure at the end. Where the model has had a short text that is no longer than the stump, it keeps that text.

const reasonStump = "the agent cut it down, and the earlier short text stays"

// noteDisplaced remembers the short texts of results that a request no longer holds as they were.
func (d *decider) noteDisplaced(results []*conversation.Result) {
	for _, result := range results {
		if result.Decision != nil && result.Decision.Parts != nil {
			d.displaced = append(d.displaced, result)
		}
	}
}

// forStump gives the decision to go on with the earlier short text, or nil.
func (d *decider) forStump(stump *conversation.Result) *store.Decision {
	if len(d.displaced) == 0 || !slices.ContainsFunc(stump.Texts(), dialect.IsStump) {
		return nil
	}
	// Where calls have no ids of their own, several may look alike. Only the turn tells them apart.
	at := slices.IndexFunc(d.displaced, func(earlier *conversation.Result) bool {
		return earlier.Call == stump.Call && earlier.Turn == stump.Turn
	})
	if at < 0 {
		return nil
	}
	earlier := d.displaced[at].Decision
	if len(earlier.Parts) != len(stump.Texts()) || earlier.BytesAfter > totalBytes(stump.Texts()) || !d.history.Holds(earlier) {
		return nil
	}
	decision := d.whole(stump, reasonStump)
	decision.Parts, decision.SentKey, decision.BytesAfter = earlier.Parts, earlier.SentKey, earlier.BytesAfter
	decision.Kind, decision.Command, decision.Targets = earlier.Kind, earlier.Command, earlier.Targets
	decision.Continues = cmp.Or(earlier.Continues, &earlier.Key)
	return decision
}
