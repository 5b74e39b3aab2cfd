package conversation

import (
	"strings"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/request/ledger"
	"everestagi.com/everest/internal/request/prune"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/jsonspan"
)

// A stub stands in the place of a result that a pruning has changed.
type stub struct {
	form
	anchor int // the position of the result that was newest when it was made
	saving *ledger.StubSaving
	// restored is set if this is no mere stub, but the result without its pointers. A later pruning may still replace it.
	restored bool
	replaces *stub
}

// A PostponedPlan is good for as long as Anchor is the newest result.
type PostponedPlan struct {
	Plan   prune.Plan
	Anchor store.Key
}

// ApplyPruning puts the stubs of a pruning in place. The newest result is its anchor.
func (c *Conversation) ApplyPruning(pruning store.Pruning) {
	for _, result := range c.Results {
		texts, restored := pruning.Restored[result.Key]
		if text, pruned := pruning.Stubs[result.Key]; pruned {
			texts = prune.StubParts(text, len(result.sent.texts))
		}
		if len(texts) != len(result.sent.texts) || result.isPruned() {
			continue
		}
		replacement := &stub{
			form:     form{texts: texts, key: store.KeyOf(result.Call.ID, texts)},
			anchor:   len(c.Results) - 1,
			saving:   &ledger.StubSaving{Replaced: result.sent.texts, Stub: texts},
			restored: restored,
			replaces: result.stub,
		}
		for i, part := range texts {
			replacement.encoded = append(replacement.encoded, jsonspan.Quote(part+result.reminders[i]))
		}
		c.setStub(result, replacement)
	}
}

func (c *Conversation) removeStubsFrom(anchor int) {
	for _, result := range c.Results[:anchor] {
		for result.stub != nil && result.stub.anchor >= anchor {
			c.setStub(result, result.stub.replaces)
		}
	}
}

func (r *Result) isPruned() bool { return r.stub != nil && !r.stub.restored }

// HoldsStub reports whether the result or its call has been pruned, here or in the agent's own history.
func (r *Result) HoldsStub() bool {
	return r.isPruned() || len(r.sent.texts) > 0 && prune.IsStub(r.sent.texts[0]) || prune.HasStub(r.Call.Arguments)
}

// CutBodies puts pruned arguments into a result's call, so that nothing points at what it had written.
func (c *Conversation) CutBodies(position int, arguments string) {
	result := c.Results[position]
	c.bytes += len(arguments) - len(result.Call.Arguments)
	result.Call.Arguments = arguments
	result.topics = nil
}

// Alone gives a conversation that holds nothing to point at, and for it a copy of one result with the texts that the agent sent.
func (c *Conversation) Alone(position int, texts []string) (*Conversation, *Result) {
	empty := New("")
	empty.Goal = c.Goal
	result := NewResult(c.Results[position].Call, texts)
	result.IsError = c.Results[position].IsError
	result.action = new(c.ActionAt(position))
	return empty, result
}

func (c *Conversation) setStub(result *Result, to *stub) {
	c.visibleKeys[result.VisibleKey()]--
	result.stub = to
	c.visibleKeys[result.VisibleKey()]++
}

// ForScorer gives the conversation as a scorer sees it. Only calls and results count as
// messages, so more is pinned as recent, never less.
func (c *Conversation) ForScorer() prune.History {
	history := prune.History{Goal: c.Goal, OtherBytes: len(c.Goal)}
	positions := map[store.Key]int{}
	for i, result := range c.Results {
		pair := prune.Pair{
			Call:          result.Call,
			Action:        c.ActionAt(i),
			Result:        strings.Join(result.Texts(), "\n"),
			IsError:       result.IsError,
			MessagesAfter: 2 * (len(c.Results) - 1 - i),
			Unseen:        result.Turn == c.Newest().Turn,
			TurnsAfter:    c.Newest().Turn - result.Turn,
			Pruned:        result.HoldsStub(),
		}
		if result.Decision != nil && result.stub == nil {
			pair.Standalone = new(max(result.Decision.BytesBefore, len(pair.Result)))
			for _, target := range result.Decision.Targets {
				if at, ok := positions[target]; ok {
					pair.PointsAt = append(pair.PointsAt, at)
				}
			}
		}
		history.Pairs = append(history.Pairs, pair)
		positions[result.VisibleKey()] = i
	}
	return history
}

// Pairs gives calls, the texts of their results and their turns as a scorer sees them.
func Pairs(calls []command.Call, results []string, turns []int) []prune.Pair {
	c := New("")
	for i, call := range calls {
		c.Push(&Result{Call: call, Turn: turns[i], sent: form{texts: []string{results[i]}}})
	}
	return c.ForScorer().Pairs
}

// KeyOf gives the key of a result from its texts, as an agent sends them.
func KeyOf(callID string, texts []string) store.Key {
	return NewResult(command.Call{ID: callID}, texts).Key
}
