package rewrite

import (
	"cmp"
	"time"

	"everestagi.com/everest/internal/engine/unwrap"
	"everestagi.com/everest/internal/request/conversation"
	"everestagi.com/everest/internal/request/ledger"
	"everestagi.com/everest/internal/request/prune"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/tokens"
)

// bill lists what the request carries, for the ledger. The response completes it.
func (w *walk) bill(pruned ledger.Pruned) ledger.Bill {
	bill := ledger.Bill{
		Run: w.decider.run, Conversation: w.history.ID, Account: w.history.Account, Levers: leversIn(w.history, w.firstNew),
		Model: w.request.Model, Subscription: w.request.Subscription, AskedTier: w.request.Tier, Effort: w.request.Effort,
		CompactsAt: savings.CompactsAt(w.request.Model), Lot: w.history.Lot.ID, Deeds: w.deeds(),
		// A request with no results may be a warm-up or an errand, and does not keep the history in the cache.
		HoldsHistory: len(w.history.Results) > 0 || w.decider.savesOriginals,
	}
	bill.Pruned = pruned
	bill.Cache = ledger.Cache{OpeningTokens: w.openingTokens()}
	if bill.HoldsHistory {
		bill.Cache.Life = w.request.CacheLife
		bill.Cache.Pause = w.pause()
		bill.Cache.TakenForCold = w.outlastsCache(bill.Cache.Pause)
		bill.Cache.NewTokens = int64(w.request.LastTurnBytes() / bytesPerToken)
	}
	if w.decider.backlog.Counts() {
		bill.Carried = w.history.Carried(w.request, w.firstNew)
		bill.MessageTokens = w.request.MessageBytes() / bytesPerToken
	}
	return bill
}

// leversIn finds what Everest has done to a history whose results are new from some position on.
func leversIn(history *conversation.Conversation, firstNew int) (levers ledger.Levers) {
	for position, result := range history.Results {
		isNew := position >= firstNew
		if saving := result.StubSaving(); saving != nil {
			levers.Stubs = append(levers.Stubs, saving)
		}
		if result.Decision != nil && result.Decision.AffectsBill() {
			levers.Items = append(levers.Items, ledger.Item{Decision: result.Decision, IsNew: isNew, CallArguments: result.Call.Arguments})
		}
		levers.FollowsLongScript = levers.FollowsLongScript || isNew && unwrap.RanLong(result.Call, result.Texts())
	}
	return levers
}

func (w *walk) openingTokens() int64 {
	if known := w.history.Gauge.OpeningTokens; known > 0 {
		return known
	}
	return int64(w.request.OpeningBytes() / fewestBytesPerToken)
}

// An opening whose size was not reported is taken to be large, so that a shared one is not mistaken for a warm history.
const fewestBytesPerToken = 3

// completeBill adds the reply to the bill, and takes from its usage what pruning must know.
func (o *observer) completeBill(now time.Time) {
	usage := o.reply.Usage
	if usage != nil {
		o.gauge(*usage)
		if o.bill.Cache.TakenForCold && usage.Cached > o.bill.Cache.OpeningTokens {
			o.noteWarmCache(now)
		}
	}
	if o.bill.HoldsHistory {
		o.history.Gauge.LastResponse = now
		o.history.Gauge.Model = o.bill.Model
	}
	o.bill.At = now
	o.bill.Cache.OpeningTokens = cmp.Or(o.history.Gauge.OpeningTokens, o.bill.Cache.OpeningTokens)
	o.bill.Model = cmp.Or(o.reply.Model, o.bill.Model)
	o.bill.LongCache = o.reply.LongCache
	o.bill.ServedTier = o.reply.Tier
	o.bill.Usage = usage
	o.bill.SideUsage = o.reply.SideUsage
}

func (o *observer) gauge(usage tokens.Usage) {
	gauge := &o.history.Gauge
	gauge.Tokens = int(usage.Input() + usage.Output)
	// After a compaction, the first request may hold a turn's results already.
	isFirst := len(o.history.Results) == 0 || o.history.NextTurn() == 1 && gauge.OpeningTokens == 0
	if isFirst {
		// The largest counts, since a warm-up or an errand is smaller than the real opening.
		gauge.OpeningTokens = max(gauge.OpeningTokens, usage.Input())
	}
}

// noteWarmCache is for a cache that was taken to have gone, and still held this conversation's own text.
// A pruning has then cost what it rewrote, and the next one must wait longer.
func (o *observer) noteWarmCache(now time.Time) {
	if o.bill.Pruned == ledger.PrunedCold {
		o.bill.Pruned = ledger.PrunedWarm
	}
	if !prune.CouldOutlast(o.bill.Cache.Pause) {
		return
	}
	if err := o.options.Store.NoteWarmPause(o.bill.Model, o.bill.Cache.Pause, now); err != nil {
		o.options.Log.Warn("a pause that the prompt cache outlasted could not be recorded", "cause", err)
	}
}

// hookEntry is for a result that came outside any request. It goes by bytes, since a hook cannot wait for the tokenizer to load.
func hookEntry(decision *store.Decision, hook Hook) store.Entry {
	entry := store.Entry{Run: decision.Run, Conversation: hook.Conversation, At: decision.Created, Line: store.LineHook}
	if decision.Retrieves != "" {
		entry.Bytes = -int64(decision.BytesAfter)
		return entry
	}
	entry.Count = 1
	entry.Bytes = int64(cmp.Or(hook.PreviewBytes, decision.BytesBefore) - decision.BytesAfter)
	return entry
}
