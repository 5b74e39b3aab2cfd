package ledger

import (
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/tokens"
)

const opening = 10_000

func billOf(model string, cached, written int64, levers Levers) Bill {
	return Bill{
		Model: model, HoldsHistory: true, Usage: &tokens.Usage{Cached: cached, CacheWrite: written, Output: 100}, Levers: levers,
		Cache: Cache{OpeningTokens: opening},
	}
}

func log(before, after int, isNew bool) []Item {
	return []Item{{Decision: &store.Decision{TokensBefore: before, TokensAfter: after, Details: store.Details{Kind: "log"}}, IsNew: isNew}}
}

// after gives an account whose last request had some input.
func after(model string, input int64) *Account {
	var account Account
	account.Book(billOf(model, 0, input, Levers{}))
	return &account
}

func savedBy(entries []store.Entry) map[string]tokens.Usage {
	saved := map[string]tokens.Usage{}
	for _, entry := range entries[1:] {
		if entry.Line != store.LineCacheChoice {
			saved[entry.Line] = saved[entry.Line].Plus(entry.Tokens)
		}
	}
	maps.DeleteFunc(saved, func(_ string, usage tokens.Usage) bool { return usage == tokens.Usage{} })
	return saved
}

func TestEachLeverIsPricedAsTheCacheWouldHaveServedIt(t *testing.T) {
	const gpt, claude = "gpt-6.1-sol", "claude-opus-5-6"
	type saved = map[string]tokens.Usage
	fetch := Item{Decision: &store.Decision{TokensBefore: 900, TokensAfter: 900, Details: store.Details{Retrieves: "log"}},
		IsNew: true, CallArguments: "cat"}
	for name, c := range map[string]struct {
		bill Bill
		want saved
	}{
		"a new result":       {billOf(gpt, 50_000, 1000, Levers{Items: log(5000, 1000, true)}), saved{"log": {CacheWrite: 4000}}},
		"an old one":         {billOf(gpt, 50_000, 1000, Levers{Items: log(5000, 1000, false)}), saved{"log": {Cached: 4000}}},
		"in Claude's tokens": {billOf(claude, 50_000, 1000, Levers{Items: log(5000, 1000, false)}), saved{"log": {Cached: 6400}}},
		"after a lost cache": {billOf(gpt, opening, 41_000, Levers{Items: log(5000, 1000, false)}), saved{"log": {CacheWrite: 4000}}},
		"our own tools":      {billOf(gpt, 50_000, 1000, Levers{Overhead: 60}), saved{store.LineOverhead: {Cached: -60}}},
		"a poll spared":      {billOf(gpt, 50_000, 1000, Levers{FollowsLongScript: true}), saved{store.LineWaits: {Cached: 50_000, Output: 30}}},
		"a cold pruning": {billOf(gpt, opening, 9000, Levers{PrunedTokens: 31_000, Pruned: PrunedCold}),
			saved{store.LinePruning: {CacheWrite: 31_000}}},
		"a warm one": {
			billOf(gpt, opening, 9000, Levers{PrunedTokens: 31_000, Pruned: PrunedWarm}),
			saved{store.LinePruning: {Cached: 40_000, CacheWrite: -9000}},
		},
		"an original read back": {
			billOf(gpt, 50_000, 900, Levers{Items: append(log(5000, 1000, false), fetch)}),
			saved{store.LineRetrieval: {Cached: -50_000, CacheWrite: -900, Output: -1}},
		},
	} {
		if got := savedBy(after(c.bill.Model, 50_000).Book(c.bill)); !maps.Equal(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestAResultThatGrewIsChargedAndNotCountedAsShortened(t *testing.T) {
	const model = "gpt-6.1-sol"
	items := append(log(5000, 1000, true), log(20, 60, true)...)
	entries := after(model, 50_000).Book(billOf(model, 50_000, 1060, Levers{Items: items}))
	at := slices.IndexFunc(entries, func(entry store.Entry) bool { return entry.Line == "log" })
	if got := entries[at]; got.Count != 1 || got.Tokens != (tokens.Usage{CacheWrite: 3960}) {
		t.Errorf("got %+v", got)
	}
}

func dollarsSaved(entries []store.Entry) (sum float64) {
	for _, entry := range entries[1:] {
		if dollars, _ := savings.NewPrices(nil).Weigh(entry); entry.Line != store.LineCacheChoice {
			sum += dollars
		}
	}
	return sum
}

// For each million tokens, a write costs 5 for five minutes and 8 for an hour, and a read 0.20.
func TestOurLongCacheCostsOnEveryWriteAndPaysAfterAPause(t *testing.T) {
	for pause, want := range map[time.Duration]float64{time.Minute: -0.003, 20 * time.Minute: 0.09*(5-0.2) - 0.003} {
		bill := billOf("claude-opus-5-6", 100_000, 1000, Levers{HasOurLongCache: true})
		bill.LongCache, bill.Cache.Life, bill.Cache.Pause = true, time.Hour, pause
		if got := dollarsSaved(after(bill.Model, 100_000).Book(bill)); math.Abs(got-want) > 1e-9 {
			t.Errorf("after %v: $%v, want $%v", pause, got, want)
		}
	}
}

func TestNothingIsSavedAgainstAContextThatTheAgentWouldHaveCompacted(t *testing.T) {
	account := after("claude-opus-5-6", 100_000)
	book := func(cached, pruned int64) int64 {
		bill := billOf("claude-opus-5-6", cached, 0, Levers{PrunedTokens: pruned})
		bill.CompactsAt = 367_000
		return savedBy(account.Book(bill))[store.LinePruning].Input()
	}
	// A summary leaves 30,000 tokens, so at 400,000 the agent's own context is 63,000. It keeps that lead over our later compaction.
	got := []int64{book(100_000, 200_000), book(100_000, 300_000), book(30_000, 0)}
	if want := []int64{200_000, -37_000, 33_000}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAReplayAndTheLedgerAgree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		replayed, live := after("gpt-6.1-sol", opening), after("gpt-6.1-sol", opening)
		input := int64(opening)
		var items []Item
		for range rapid.IntRange(1, 20).Draw(t, "requests") {
			size := rapid.IntRange(100, 9000).Draw(t, "size")
			for i := range items {
				items[i].IsNew = false
			}
			items = append(items, log(size, rapid.IntRange(50, size).Draw(t, "short"), true)...)
			cached := rapid.SampledFrom([]int64{input, input, 0}).Draw(t, "cached")
			input += int64(size)
			bill := billOf("gpt-6.1-sol", cached, input-cached, Levers{Items: items})
			projected := replayed.Project(bill, Past{})
			recorded := *bill.Usage
			bill.Usage = &projected[0].Tokens
			got := savedBy(live.Book(bill))["log"]
			if got != savedBy(projected)["log"] || got.Plus(*bill.Usage) != recorded {
				t.Fatalf("the ledger has %+v, and the replay %+v, of %+v", got, savedBy(projected), recorded)
			}
		}
	})
}

func TestOurOwnToolsAreChargedOnTheFirstRequestToo(t *testing.T) {
	got := savedBy(new(Account).Book(billOf("gpt-6.1-sol", 0, opening, Levers{Overhead: 60})))
	if want := (tokens.Usage{CacheWrite: -60}); got[store.LineOverhead] != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
