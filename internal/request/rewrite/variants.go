package rewrite

import (
	"slices"

	"everestagi.com/everest/internal/request/conversation"
	"everestagi.com/everest/internal/state/store"
)

// A candidate is a result that needs one of its key's variants.
//
// The choice depends only on the history before the result and on the variants in the store's order. Variants are only
// ever appended and the oldest that fits is taken, so no other conversation or process can change a choice once it is made.
type candidate struct {
	history  *conversation.Conversation
	occasion store.Occasion
	isNew    bool
}

// choose gives nil if no variant stands for the result.
func (c candidate) choose(decisions []*store.Decision) *store.Decision {
	if exact := c.oldestExact(decisions); exact != nil || c.isNew {
		return exact
	}
	return c.oldest(decisions, c.mayBeFor)
}

func (c candidate) oldestExact(decisions []*store.Decision) *store.Decision {
	return c.oldest(decisions, func(decision *store.Decision) bool {
		return decision.Repeat == c.occasion.Repeat && decision.SameCall(c.occasion)
	})
}

// mayBeFor is the looser test for a result that the model has seen. An agent may write a call's
// arguments differently after a resume, and a decision of the first release served every repeat.
func (c candidate) mayBeFor(decision *store.Decision) bool {
	return decision.Repeat == c.occasion.Repeat || decision.Occasion == store.Occasion{}
}

func (c candidate) oldest(decisions []*store.Decision, matches func(*store.Decision) bool) *store.Decision {
	at := slices.IndexFunc(decisions, func(decision *store.Decision) bool { return matches(decision) && c.history.Holds(decision) })
	if at < 0 {
		return nil
	}
	return decisions[at]
}
