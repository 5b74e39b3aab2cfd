package ledger

import (
	"slices"
	"time"

	"everestagi.com/everest/internal/engine/unwrap"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/state/usage"
	"everestagi.com/everest/internal/text/tokens"
)

// A Content is a part of a request that later ones repeat. It is counted once, in the background, and then lets go of its text.
type Content struct {
	count  func() []usage.Piece
	pieces []usage.Piece
}

// ResultContent is for a result's texts as the model gets them. The decision may be nil.
func ResultContent(action unwrap.Action, texts []string, decision *store.Decision) *Content {
	return &Content{count: func() []usage.Piece {
		if decision != nil && decision.TokensAfter > 0 {
			return []usage.Piece{usage.OfResult(action, decision.TokensAfter)}
		}
		return []usage.Piece{usage.OfResult(action, tokens.CountAll(texts))}
	}}
}

// InstructionContent is for a text of the agent's own.
func InstructionContent(text string) *Content {
	return &Content{count: func() []usage.Piece { return usage.OfInstructions(text) }}
}

// ToolContent is for a JSON list of tool definitions.
func ToolContent(list string) *Content {
	return &Content{count: func() []usage.Piece { return usage.OfTools(list) }}
}

// CountedContent is for what the agent has counted itself.
func CountedContent(pieces []usage.Piece) *Content { return &Content{pieces: pieces} }

func (c *Content) counted() []usage.Piece {
	if c.count != nil {
		c.pieces = c.count()
		c.count = nil
	}
	return c.pieces
}

// Carried is a Content in one request.
type Carried struct {
	*Content
	IsNew bool
	Stub  *StubSaving // set if the result is pruned
}

// addSpending shares a bill's usage out. Every decision has been counted.
func (b *Book) addSpending(bill Bill, entries []store.Entry) {
	if bill.Usage == nil || !b.splitsSpending {
		return
	}
	pieces := b.pieces[:0]
	for _, carried := range bill.Carried {
		first := len(pieces)
		pieces = append(pieces, carried.counted()...)
		carried.adjust(pieces[first:])
	}
	b.pieces = slices.Grow(pieces, 1) // the messages are added in place
	response := usage.Response{
		Entry: entries[0], Pieces: b.pieces, MessageTokens: float64(bill.MessageTokens), Pause: bill.Cache.Pause,
		Effort: bill.Effort, PromptsSuggestion: bill.PromptsSuggestion,
	}
	if bill.HoldsHistory {
		setup := usage.Setup{Model: bill.Model, Effort: bill.Effort, MissCause: bill.Cache.MissCause}
		response.Change = setup.ChangeFrom(bill.Account.setup)
		bill.Account.setup = setup
	}
	b.spending.Add(response)
	for _, side := range entries[1 : 1+len(bill.SideUsage)] {
		b.spending.AddServerWork(side)
	}
}

func (c Carried) adjust(pieces []usage.Piece) {
	for i := range pieces {
		pieces[i].IsNew = c.IsNew
		if c.Stub != nil {
			pieces[i].Tokens = max(0, pieces[i].Tokens-float64(c.Stub.count())/float64(len(pieces)))
		}
	}
}

// Each response adds to the sum of every command and file in its history. Those many rows are written only this often.
const subjectDelay = 5 * time.Second

// TakeSpending gives the sums to write now: all of them, or all but the commands and files.
func (b *Book) TakeSpending(all bool) []store.Spending {
	all = all || time.Since(b.subjectsWritten) >= subjectDelay
	if all {
		b.subjectsWritten = time.Now()
	}
	return b.spending.Take(func(row store.Spending) bool { return all || !row.IsSubject() })
}

// HoldsSpending reports whether some sums are still to be taken.
func (b *Book) HoldsSpending() bool { return len(b.spending) > 0 }
