package rewrite

import (
	"strings"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/request/prune"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/store"
)

// pairs gives the conversation as a scorer sees it. Only calls and results count as
// messages, so more is pinned as recent, never less.
func (c *conversation) pairs() prune.History {
	history := prune.History{Goal: c.goal, OtherBytes: len(c.goal)}
	positions := map[store.Key]int{}
	for i, s := range c.steps {
		pair := prune.Pair{
			Call: s.call, Action: c.actionOf(s, i), Result: strings.Join(s.visible(), "\n"), IsError: s.isError,
			MessagesAfter: 2 * (len(c.steps) - 1 - i), Pruned: s.cut != nil,
		}
		if s.turn == c.steps[len(c.steps)-1].turn {
			pair.MessagesAfter = -1 // the model has not seen it yet
		}
		if s.verdict != nil && s.cut == nil {
			for _, target := range s.verdict.Targets {
				if at, ok := positions[target]; ok {
					pair.PointsAt = append(pair.PointsAt, at)
				}
			}
		}
		history.Pairs, positions[s.visibleKey()] = append(history.Pairs, pair), i
	}
	return history
}

// History gives a recent conversation as a scorer would see it now.
func (r *Rewriter) History(id string) prune.History {
	c := r.conversations.get(&wire.Request{Conversation: id})
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pairs()
}

// Pair gives calls and their results, which are texts, as a scorer sees them.
func Pair(calls []command.Call, results []string) []prune.Pair {
	c := &conversation{sent: map[store.Key]int{}}
	for i, call := range calls {
		c.push(&step{call: call, sent: []string{results[i]}, turn: i})
	}
	return c.pairs().Pairs
}
