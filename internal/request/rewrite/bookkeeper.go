package rewrite

import (
	"cmp"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/tokens"
)

const (
	runIdle    = 30 * time.Minute
	writeDelay = 100 * time.Millisecond // gathers a burst into one transaction
	sweepEvery = time.Hour
	// A sweep also follows this many bytes of new originals, so that the cap holds.
	sweepBytes = 32 << 20
)

// A bookkeeper does what a request must not wait for: it counts tokens, writes
// the ledger, flushes the disk and sweeps the store.
type bookkeeper struct {
	Options
	overhead func() int

	mu    sync.Mutex
	queue queue
	runs  map[string]*store.Run // by conversation; a launch's run is under ""

	wake    chan struct{}
	stop    chan struct{}
	stopped chan struct{}

	working      sync.Mutex // guards the fields below, and the verdicts' counts
	checkpointed time.Time
	sweepAsked   time.Time
	unswept      int64
}

type queue struct {
	uncounted []*verdict
	entries   []store.Entry
	bills     []bill
	used      []store.Key
	runs      map[string]*store.Run // that have changed, by id
}

func newBookkeeper(options Options) *bookkeeper {
	b := &bookkeeper{Options: options, runs: map[string]*store.Run{},
		wake: make(chan struct{}, 1), stop: make(chan struct{}), stopped: make(chan struct{})}
	b.overhead = sync.OnceValue(func() int {
		if options.Overhead == nil {
			return 0
		}
		return options.Overhead()
	})
	if options.Run != nil {
		b.enqueue(func(q *queue) { b.runs[""] = b.begin(q, *options.Run) })
	}
	go b.loop()
	return b
}

func (b *bookkeeper) enqueue(add func(q *queue)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.queue.runs == nil {
		b.queue.runs = map[string]*store.Run{}
	}
	add(&b.queue)
	select {
	case b.wake <- struct{}{}:
	default:
	}
}

func (b *bookkeeper) begin(q *queue, run store.Run) *store.Run {
	run.ID, run.Started, run.Active = cmp.Or(run.ID, NewRunID()), b.Now(), b.Now()
	q.runs[run.ID] = &run
	return &run
}

// NewRunID makes an id for a run.
func NewRunID() string { return strings.ToLower(rand.Text()[:12]) }

// runOf gives the id of the run that a request belongs to.
func (b *bookkeeper) runOf(request *wire.Request) (id string) {
	b.enqueue(func(q *queue) {
		name := ""
		if b.Run == nil {
			name = request.Conversation
			maps.DeleteFunc(b.runs, func(_ string, run *store.Run) bool { return b.Now().Sub(run.Active) > runIdle })
		}
		if b.runs[name] == nil {
			b.runs[name] = b.begin(q, store.Run{Agent: cmp.Or(request.Agent, "other")})
		}
		run := b.runs[name]
		run.Active, run.Project = b.Now(), cmp.Or(run.Project, strings.Clone(request.Project))
		q.runs[run.ID], id = run, run.ID
	})
	return id
}

func (b *bookkeeper) count(v *verdict) {
	b.enqueue(func(q *queue) { q.uncounted = append(q.uncounted, v) })
}

func (b *bookkeeper) charge(bill bill) { b.enqueue(func(q *queue) { q.bills = append(q.bills, bill) }) }

func (b *bookkeeper) record(entry store.Entry) {
	b.enqueue(func(q *queue) { q.entries = append(q.entries, entry) })
}

func (b *bookkeeper) touch(keys []store.Key) {
	b.enqueue(func(q *queue) { q.used = append(q.used, keys...) })
}

func (b *bookkeeper) loop() {
	defer close(b.stopped)
	for {
		select {
		case <-b.stop:
			return
		case <-b.wake:
		}
		select {
		case <-b.stop:
			return
		case <-time.After(writeDelay):
			b.flush()
		}
	}
}

func (b *bookkeeper) close(exitCode int) {
	close(b.stop)
	<-b.stopped
	if b.Run != nil {
		b.enqueue(func(q *queue) {
			run := b.runs[""]
			run.Ended, run.ExitCode = new(b.Now()), &exitCode
			q.runs[run.ID] = run
		})
	}
	b.flush()
}

func (b *bookkeeper) flush() {
	b.working.Lock()
	defer b.working.Unlock()
	defer func() {
		if failure := recover(); failure != nil {
			b.Log.Error("the books could not be kept", "cause", panicError(failure))
		}
	}()
	b.mu.Lock()
	q := b.queue
	batch := store.Batch{Seen: map[string]time.Time{}, Used: q.used, Entries: q.entries}
	for _, run := range q.runs {
		batch.Runs = append(batch.Runs, *run)
	}
	b.queue = queue{}
	b.mu.Unlock()

	for _, v := range q.uncounted {
		v.TokensBefore = countParts(v.original)
		if v.TokensAfter, v.original = v.TokensBefore, nil; v.Parts != nil {
			v.TokensAfter = countParts(v.Parts)
			b.unswept += int64(v.BytesBefore)
		}
		batch.Counted = append(batch.Counted, v.Decision)
	}
	for _, bill := range q.bills {
		if bill.conversation != "" {
			batch.Seen[bill.conversation] = bill.at
		}
		batch.Entries = addEntries(batch.Entries, bill.entries(b.overhead()))
	}
	if len(batch.Runs)+len(batch.Entries)+len(batch.Counted)+len(batch.Used) == 0 {
		return
	}
	if err := b.Store.Write(batch, b.Now()); err != nil {
		b.Log.Warn("savings could not be recorded", "cause", err)
	} else if err := b.maintain(); err != nil {
		b.Log.Warn("the store could not be tidied", "cause", err)
	}
}

func countParts(parts []string) (count int) {
	for _, part := range parts {
		count += tokens.Count(part)
	}
	return count
}

// addEntries sums the entries of one line and minute, to keep the transaction short.
func addEntries(sums, entries []store.Entry) []store.Entry {
	for _, e := range entries {
		at := slices.IndexFunc(sums, func(sum store.Entry) bool {
			return sum.Line == e.Line && sum.Run == e.Run && sum.Model == e.Model && sum.Subscription == e.Subscription && sum.At.Unix()/60 == e.At.Unix()/60
		})
		if at < 0 {
			sums = append(sums, e)
			continue
		}
		sums[at].Count, sums[at].Millis, sums[at].Tokens = sums[at].Count+e.Count, sums[at].Millis+e.Millis, sums[at].Tokens.Plus(e.Tokens)
	}
	return sums
}

func (b *bookkeeper) maintain() (err error) {
	now := b.Now()
	if b.Limits != (store.Limits{}) {
		due := b.unswept > min(sweepBytes, b.Limits.MaxBytes/8)
		if !due && now.Sub(b.sweepAsked) > sweepEvery {
			b.sweepAsked = now
			due, err = b.Store.Claim("sweep", now, sweepEvery)
		}
		if due {
			b.unswept, err = 0, b.Store.Sweep(now, b.Limits)
		}
	}
	if err == nil && time.Since(b.checkpointed) > 2*time.Second {
		b.checkpointed, err = time.Now(), b.Store.Checkpoint()
	}
	return err
}
