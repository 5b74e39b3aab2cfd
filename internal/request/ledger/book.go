// Package ledger works out what each response cost, and what Everest saved on it. It does no I/O.
package ledger

import (
	"slices"
	"sync"
	"time"

	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/state/usage"
)

// Additions are what a launcher has given its agent.
type Additions struct {
	// Overhead gives the tokens that are added to each request. It is called once, in the background.
	Overhead func() int
	// HasLongScripts is set if the agent's scripts run for longer without a poll than they would.
	HasLongScripts bool
}

// A Book turns bills into what the store is to write. It is not safe for concurrent use.
type Book struct {
	Additions
	// splitsSpending is set if the bills say what their requests carried.
	splitsSpending  bool
	spending        usage.Sums
	subjectsWritten time.Time
	pieces          []usage.Piece // a buffer
}

// NewBook gives an empty one.
func NewBook(additions Additions, splitsSpending bool) *Book {
	if additions.Overhead == nil {
		additions.Overhead = func() int { return 0 }
	}
	additions.Overhead = sync.OnceValue(additions.Overhead)
	return &Book{Additions: additions, splitsSpending: splitsSpending, spending: usage.Sums{}}
}

// Enter adds a bill to a batch. The tokens of its decisions must have been counted.
func (b *Book) Enter(batch *store.Batch, bill Bill) {
	if batch.Seen == nil {
		batch.Seen = map[string]time.Time{}
	}
	if bill.HoldsHistory {
		batch.Seen[bill.Conversation] = bill.At
	}
	bill.Overhead = b.Overhead()
	bill.FollowsLongScript = bill.FollowsLongScript && b.HasLongScripts
	entries := bill.Account.Book(bill)
	b.addSpending(bill, entries)
	batch.Entries = addEntries(batch.Entries, entries)
	batch.Deeds = append(batch.Deeds, store.RunDeeds{Run: bill.Run, Model: bill.Model, Lot: bill.Lot, Deeds: bill.Deeds})
}

// addEntries sums the entries of one line and minute, to keep the transaction short.
func addEntries(sums, entries []store.Entry) []store.Entry {
	for _, entry := range entries {
		at := slices.IndexFunc(sums, func(sum store.Entry) bool { return sameLineAndMinute(sum, entry) })
		if at < 0 {
			sums = append(sums, entry)
			continue
		}
		sums[at].Count += entry.Count
		sums[at].Millis += entry.Millis
		sums[at].Bytes += entry.Bytes
		sums[at].Tokens = sums[at].Tokens.Plus(entry.Tokens)
	}
	return sums
}

func sameLineAndMinute(a, b store.Entry) bool {
	samePrices := a.PriceLabel() == b.PriceLabel() && a.Subscription == b.Subscription
	sameOwner := a.Run == b.Run && a.Conversation == b.Conversation && a.Lot == b.Lot
	return samePrices && sameOwner && a.Line == b.Line && a.At.Unix()/60 == b.At.Unix()/60
}
