// Package ledger records what each response cost and what Everest saved on it. It works
// in the background, so that no request waits for the tokenizer or the disk.
package ledger

import (
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/limits"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/state/usage"
	"everestagi.com/everest/internal/text/redact"
	"everestagi.com/everest/internal/text/tokens"
)

const (
	// writeDelay gathers a burst of records into one transaction.
	writeDelay = 100 * time.Millisecond
	// What could not be written is tried again after this long, and this many batches of it are kept.
	retryDelay   = 5 * time.Second
	maxUnwritten = 256
	// A request's own write waits for no more than this many of the ledger's.
	usedPerWrite = 50
)

// Options set up a Keeper. All are optional.
type Options struct {
	// Run is the launch that every request belongs to. With none, each
	// conversation is a run until it has been idle for a while.
	Run *store.Run
	Additions
	// SkipCounts spares a short-lived process the tokenizer. Its results then have no token counts.
	SkipCounts bool
	// Limits are applied to the store after a write. With none, nothing expires.
	Limits func() store.Limits
}

// Additions are what a launcher has given its agent.
type Additions struct {
	// Overhead gives the tokens that are added to each request. It is called once, in the background.
	Overhead func() int
	// HasLongScripts is set if the agent's scripts run for longer without a poll than they would.
	HasLongScripts bool
}

// A Keeper writes the ledger for one process. It is safe for concurrent use.
type Keeper struct {
	options  Options
	store    *store.Store
	log      *slog.Logger
	now      func() time.Time
	overhead func() int

	mu    sync.Mutex
	queue queue
	runs  *runs

	wake    chan struct{}
	stop    chan struct{}
	stopped chan struct{}

	housekeeper *store.Housekeeper

	writing         sync.Mutex // guards what follows, and the token counts of decisions and stubs
	unwritten       []store.Batch
	failing         bool
	spending        usage.Sums
	subjectsWritten time.Time
	pieces          []usage.Piece // a buffer
}

// A queue is what waits to be written.
type queue struct {
	uncounted []uncounted
	entries   []store.Entry
	bills     []Bill
	readings  []store.LimitReading
	used      []store.Key
	pinned    []store.Key
	originals []unsaved
}

// An unsaved original is put together only when it is written.
type unsaved struct {
	id   string
	text func() string
}

// An uncounted decision holds on to its result's text until the tokens have been counted.
type uncounted struct {
	decision *store.Decision
	original []string
}

// Start starts a Keeper. Close it to write the last records.
func Start(s *store.Store, log *slog.Logger, now func() time.Time, options Options) *Keeper {
	k := &Keeper{
		options: options, store: s, log: log, now: now,
		overhead:    func() int { return 0 },
		spending:    usage.Sums{},
		runs:        newRuns(options.Run, now()),
		housekeeper: store.StartHousekeeper(s, options.Limits),
		wake:        make(chan struct{}, 1),
		stop:        make(chan struct{}),
		stopped:     make(chan struct{}),
	}
	if options.Overhead != nil {
		k.overhead = sync.OnceValue(options.Overhead)
	}
	if options.Run != nil {
		k.wake <- struct{}{} // so that the launch is listed before its first request
	}
	go k.loop()
	return k
}

// RunOf gives the id of the run that a request belongs to, and marks that run as active.
func (k *Keeper) RunOf(request *wire.Request) (id string) {
	k.enqueue(func() { id = k.runs.touch(request, k.now()) })
	return id
}

// ProjectOf gives the project of one of this process's runs, if it is known.
func (k *Keeper) ProjectOf(runID string) string {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.runs.launch != nil {
		return k.runs.launch.Project
	}
	for _, run := range k.runs.byConversation {
		if run.ID == runID {
			return run.Project
		}
	}
	return ""
}

// Count fills in a decision's token counts, in the background, from the text that the agent sent.
// It does nothing for a decision that has them.
func (k *Keeper) Count(decision *store.Decision, original []string) {
	if !k.options.SkipCounts {
		k.enqueue(func() { k.queue.uncounted = append(k.queue.uncounted, uncounted{decision, original}) })
	}
}

// SaveOriginal writes, in the background, an original that no decision names.
func (k *Keeper) SaveOriginal(id string, text func() string) {
	k.enqueue(func() { k.queue.originals = append(k.queue.originals, unsaved{id, text}) })
}

// Charge records one response.
func (k *Keeper) Charge(bill Bill) {
	k.enqueue(func() { k.queue.bills = append(k.queue.bills, bill) })
}

// Record adds an entry that belongs to no response.
func (k *Keeper) Record(entry store.Entry) {
	k.enqueue(func() { k.queue.entries = append(k.queue.entries, entry) })
}

// NoteLimits records how full a plan's limits are at this point of a run.
func (k *Keeper) NoteLimits(run string, windows []limits.Window) {
	for _, w := range windows {
		reading := store.LimitReading{Run: run, Name: string(w.Plan) + " " + w.Name(), Account: w.Account, Percent: w.UsedPercent}
		k.enqueue(func() { k.queue.readings = append(k.queue.readings, reading) })
	}
}

// MarkUsed puts off the expiry of decisions that were sent again.
func (k *Keeper) MarkUsed(keys []store.Key) {
	k.enqueue(func() { k.queue.used = append(k.queue.used, keys...) })
}

// Pin exempts some results' originals from the size cap for a day.
func (k *Keeper) Pin(keys []store.Key) {
	k.enqueue(func() { k.queue.pinned = append(k.queue.pinned, keys...) })
}

// Close writes what is left and stops. A launch's exit code is recorded with its run.
func (k *Keeper) Close(exitCode int) {
	close(k.stop)
	<-k.stopped
	k.enqueue(func() { k.runs.endLaunch(exitCode, k.now()) })
	k.Flush()
	k.housekeeper.Stop()
}

func (k *Keeper) enqueue(add func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	add()
	select {
	case k.wake <- struct{}{}:
	default:
	}
}

func (k *Keeper) loop() {
	defer close(k.stopped)
	var retry <-chan time.Time
	for {
		select {
		case <-k.stop:
			return
		case <-k.wake:
		case <-retry:
		}
		select {
		case <-k.stop:
			return
		case <-time.After(writeDelay):
		}
		retry = nil
		if !k.flush(false) {
			retry = time.After(retryDelay)
		}
	}
}

// Flush writes everything that has been recorded so far, and the decisions that the store has put off.
func (k *Keeper) Flush() { k.flush(true) }

// flush may hold some spending back, unless everything is wanted. It is then not done.
func (k *Keeper) flush(everything bool) (done bool) {
	k.writing.Lock()
	defer k.writing.Unlock()
	defer func() {
		if failure := recover(); failure != nil {
			k.log.Error("the ledger could not be written", "cause", redact.Panic(failure))
		}
	}()
	k.mu.Lock()
	waiting := k.queue
	k.queue = queue{}
	changedRuns := k.runs.takeChanged()
	k.mu.Unlock()

	decisionsErr := k.store.CatchUp()
	for keys := range slices.Chunk(waiting.used, usedPerWrite) {
		k.unwritten = append(k.unwritten, store.Batch{Used: keys})
	}
	for keys := range slices.Chunk(waiting.pinned, usedPerWrite) {
		k.unwritten = append(k.unwritten, store.Batch{Pinned: keys})
	}
	batch := k.count(waiting, changedRuns)
	batch.Spending = k.takeSpending(everything)
	if len(batch.Runs)+len(batch.Entries)+len(batch.Counted)+len(batch.Spending)+len(batch.Readings) > 0 {
		k.unwritten = append(k.unwritten, batch)
	}
	k.saveOriginals(waiting.originals)
	err := errors.Join(decisionsErr, k.writeBatches())
	if err != nil && !k.failing {
		k.log.Warn("records could not be written, and are kept for later", "cause", err)
	}
	k.failing = err != nil
	return err == nil && len(k.spending) == 0
}

func (k *Keeper) saveOriginals(originals []unsaved) {
	for _, original := range originals {
		if err := k.store.SaveOriginal(original.id, original.text()); err != nil {
			k.log.Warn("an original could not be written", "id", original.id, "cause", err)
			return
		}
	}
}

func (k *Keeper) writeBatches() error {
	if len(k.unwritten) == 0 {
		return nil
	}
	for i, batch := range k.unwritten {
		if err := k.store.Write(batch, k.now()); err != nil {
			k.unwritten = slices.Delete(k.unwritten, 0, max(i, len(k.unwritten)-maxUnwritten))
			return err
		}
	}
	k.unwritten = nil
	k.housekeeper.Wake(k.now())
	return nil
}

// count does the counting that was put off.
func (k *Keeper) count(waiting queue, changedRuns []store.Run) store.Batch {
	batch := store.Batch{Runs: changedRuns, Seen: map[string]time.Time{}, Entries: waiting.entries, Readings: waiting.readings}
	for _, next := range waiting.uncounted {
		decision := next.decision
		if decision.TokensBefore > 0 {
			continue
		}
		decision.TokensBefore = tokens.CountAll(next.original)
		decision.TokensAfter = decision.TokensBefore
		if decision.Parts != nil {
			decision.TokensAfter = tokens.CountAll(decision.Parts)
			k.housekeeper.NoteGrowth(decision.BytesBefore)
		}
		batch.Counted = append(batch.Counted, decision)
	}
	for _, bill := range waiting.bills {
		if bill.HoldsHistory {
			batch.Seen[bill.Conversation] = bill.At
		}
		bill.Overhead = k.overhead()
		bill.FollowsLongScript = bill.FollowsLongScript && k.options.HasLongScripts
		entries := bill.Account.Book(bill)
		k.addSpending(bill, entries)
		batch.Entries = addEntries(batch.Entries, entries)
		batch.Deeds = append(batch.Deeds, store.RunDeeds{Run: bill.Run, Model: bill.Model, Lot: bill.Lot, Deeds: bill.Deeds})
	}
	return batch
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
