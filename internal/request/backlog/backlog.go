// Package backlog does in the background what no request should wait for: it counts tokens, writes the
// ledger and the originals that nothing names, puts off expiry, and wakes the store's housekeeper.
package backlog

import (
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"everestagi.com/everest/internal/request/ledger"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/limits"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/redact"
	"everestagi.com/everest/internal/text/tokens"
)

const (
	// writeDelay gathers a burst of records into one transaction.
	writeDelay = 100 * time.Millisecond
	// What could not be written is tried again after this long, and this many batches of it are kept.
	retryDelay   = 5 * time.Second
	maxUnwritten = 256
	// A request's own write waits for no more than this many of the backlog's.
	usedPerWrite = 50
)

// Options set up a Backlog. All are optional.
type Options struct {
	// Run is the launch that every request belongs to. With none, each
	// conversation is a run until it has been idle for a while.
	Run *store.Run
	ledger.Additions
	// SkipCounts spares a short-lived process the tokenizer. Its results then have no token counts.
	SkipCounts bool
	// Limits are applied to the store after a write. With none, nothing expires.
	Limits func() store.Limits
}

// A Backlog is one process's, or one launch's. It is safe for concurrent use.
type Backlog struct {
	options Options
	store   *store.Store
	log     *slog.Logger
	now     func() time.Time

	mu    sync.Mutex
	queue queue
	runs  *runs

	wake    chan struct{}
	stop    chan struct{}
	stopped chan struct{}

	housekeeper *store.Housekeeper

	writing   sync.Mutex // guards what follows, and the token counts of decisions and stubs
	unwritten []store.Batch
	failing   bool
	book      *ledger.Book
}

// A queue is what waits to be written.
type queue struct {
	uncounted []uncounted
	entries   []store.Entry
	bills     []ledger.Bill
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

// Start starts a Backlog. Close it to write the last records.
func Start(s *store.Store, log *slog.Logger, now func() time.Time, options Options) *Backlog {
	b := &Backlog{
		options: options, store: s, log: log, now: now,
		book:        ledger.NewBook(options.Additions, !options.SkipCounts),
		runs:        newRuns(options.Run, now()),
		housekeeper: store.StartHousekeeper(s, options.Limits),
		wake:        make(chan struct{}, 1),
		stop:        make(chan struct{}),
		stopped:     make(chan struct{}),
	}
	if options.Run != nil {
		b.wake <- struct{}{} // so that the launch is listed before its first request
	}
	go b.loop()
	return b
}

// RunOf gives the id of the run that a request belongs to, and marks that run as active.
func (b *Backlog) RunOf(request *wire.Request) (id string) {
	b.enqueue(func() { id = b.runs.touch(request, b.now()) })
	return id
}

// ProjectOf gives the project of one of this process's runs, if it is known.
func (b *Backlog) ProjectOf(runID string) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.runs.launch != nil {
		return b.runs.launch.Project
	}
	for _, run := range b.runs.byConversation {
		if run.ID == runID {
			return run.Project
		}
	}
	return ""
}

// Counts reports whether tokens are counted. If not, a bill need not say what its request carried.
func (b *Backlog) Counts() bool { return !b.options.SkipCounts }

// Count fills in a decision's token counts, in the background, from the text that the agent sent.
// It does nothing for a decision that has them.
func (b *Backlog) Count(decision *store.Decision, original []string) {
	if !b.options.SkipCounts {
		b.enqueue(func() { b.queue.uncounted = append(b.queue.uncounted, uncounted{decision, original}) })
	}
}

// SaveOriginal writes, in the background, an original that no decision names.
func (b *Backlog) SaveOriginal(id string, text func() string) {
	b.enqueue(func() { b.queue.originals = append(b.queue.originals, unsaved{id, text}) })
}

// Charge records one response.
func (b *Backlog) Charge(bill ledger.Bill) {
	b.enqueue(func() { b.queue.bills = append(b.queue.bills, bill) })
}

// Record adds an entry that belongs to no response.
func (b *Backlog) Record(entry store.Entry) {
	b.enqueue(func() { b.queue.entries = append(b.queue.entries, entry) })
}

// NoteLimits records how full a plan's limits are at this point of a run.
func (b *Backlog) NoteLimits(run string, windows []limits.Window) {
	for _, w := range windows {
		reading := store.LimitReading{Run: run, Name: string(w.Plan) + " " + w.Name(), Account: w.Account, Percent: w.UsedPercent}
		b.enqueue(func() { b.queue.readings = append(b.queue.readings, reading) })
	}
}

// MarkUsed puts off the expiry of decisions that were sent again.
func (b *Backlog) MarkUsed(keys []store.Key) {
	b.enqueue(func() { b.queue.used = append(b.queue.used, keys...) })
}

// Pin exempts some results' originals from the size cap for a day.
func (b *Backlog) Pin(keys []store.Key) {
	b.enqueue(func() { b.queue.pinned = append(b.queue.pinned, keys...) })
}

// Close writes what is left and stops. A launch's exit code is recorded with its run.
func (b *Backlog) Close(exitCode int) {
	close(b.stop)
	<-b.stopped
	b.enqueue(func() { b.runs.endLaunch(exitCode, b.now()) })
	b.Flush()
	b.housekeeper.Stop()
}

func (b *Backlog) enqueue(add func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	add()
	select {
	case b.wake <- struct{}{}:
	default:
	}
}

func (b *Backlog) loop() {
	defer close(b.stopped)
	var retry <-chan time.Time
	for {
		select {
		case <-b.stop:
			return
		case <-b.wake:
		case <-retry:
		}
		select {
		case <-b.stop:
			return
		case <-time.After(writeDelay):
		}
		retry = nil
		if !b.flush(false) {
			retry = time.After(retryDelay)
		}
	}
}

// Flush writes everything that has been recorded so far, and the decisions that the store has put off.
func (b *Backlog) Flush() { b.flush(true) }

// flush may hold some spending back, unless everything is wanted. It is then not done.
func (b *Backlog) flush(everything bool) (done bool) {
	b.writing.Lock()
	defer b.writing.Unlock()
	defer func() {
		if failure := recover(); failure != nil {
			b.log.Error("the backlog could not be written", "cause", redact.Panic(failure))
		}
	}()
	b.mu.Lock()
	waiting := b.queue
	b.queue = queue{}
	changedRuns := b.runs.takeChanged()
	b.mu.Unlock()

	decisionsErr := b.store.CatchUp()
	for keys := range slices.Chunk(waiting.used, usedPerWrite) {
		b.unwritten = append(b.unwritten, store.Batch{Used: keys})
	}
	for keys := range slices.Chunk(waiting.pinned, usedPerWrite) {
		b.unwritten = append(b.unwritten, store.Batch{Pinned: keys})
	}
	batch := b.count(waiting, changedRuns)
	batch.Spending = b.book.TakeSpending(everything)
	if len(batch.Runs)+len(batch.Entries)+len(batch.Counted)+len(batch.Spending)+len(batch.Readings) > 0 {
		b.unwritten = append(b.unwritten, batch)
	}
	b.saveOriginals(waiting.originals)
	err := errors.Join(decisionsErr, b.writeBatches())
	if err != nil && !b.failing {
		b.log.Warn("records could not be written, and are kept for later", "cause", err)
	}
	b.failing = err != nil
	return err == nil && !b.book.HoldsSpending()
}

func (b *Backlog) saveOriginals(originals []unsaved) {
	for _, original := range originals {
		if err := b.store.SaveOriginal(original.id, original.text()); err != nil {
			b.log.Warn("an original could not be written", "id", original.id, "cause", err)
			return
		}
	}
}

func (b *Backlog) writeBatches() error {
	if len(b.unwritten) == 0 {
		return nil
	}
	for i, batch := range b.unwritten {
		if err := b.store.Write(batch, b.now()); err != nil {
			b.unwritten = slices.Delete(b.unwritten, 0, max(i, len(b.unwritten)-maxUnwritten))
			return err
		}
	}
	b.unwritten = nil
	b.housekeeper.Wake(b.now())
	return nil
}

// count does the counting that was put off.
func (b *Backlog) count(waiting queue, changedRuns []store.Run) store.Batch {
	batch := store.Batch{Runs: changedRuns, Entries: waiting.entries, Readings: waiting.readings}
	for _, next := range waiting.uncounted {
		decision := next.decision
		if decision.TokensBefore > 0 {
			continue
		}
		decision.TokensBefore = tokens.CountAll(next.original)
		decision.TokensAfter = decision.TokensBefore
		if decision.Parts != nil {
			decision.TokensAfter = tokens.CountAll(decision.Parts)
			b.housekeeper.NoteGrowth(decision.BytesBefore)
		}
		batch.Counted = append(batch.Counted, decision)
	}
	for _, bill := range waiting.bills {
		b.book.Enter(&batch, bill)
	}
	return batch
}
