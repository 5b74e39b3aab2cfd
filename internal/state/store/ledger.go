package store

import (
	"database/sql"
	"errors"
	"syscall"
	"time"

	"everestagi.com/everest/internal/text/tokens"
)

// A Run is one launch of an agent, or one conversation through the standing proxy.
type Run struct {
	ID       string     `json:"id"`
	Agent    string     `json:"agent"`
	Project  string     `json:"project"`
	PID      int        `json:"pid,omitempty"` // of the launcher; 0 for the standing proxy
	Started  time.Time  `json:"started_at"`
	Active   time.Time  `json:"updated_at"`
	Ended    *time.Time `json:"finished_at"`
	ExitCode *int       `json:"exit_code"`
}

// Ledger lines that are not a kind of output.
const (
	LineUsage     = "usage"     // what the server reported
	LineUnmetered = "unmetered" // responses that came with no usage
	LineRetrieval = "retrieval" // what getting originals back cost; negative
	LineOverhead  = "overhead"  // what Everest's own tools add to requests; negative
	LinePruning   = "pruning"   // net of the cache that it rewrote
	// These two stand apart from the proxy's savings.
	LineCompressor = "compressor" // a model-backed engine's own tokens and delay
	LineSnippet    = "snippet"    // Tokens.Uncached holds the bytes that code_snippet saved against the file
)

// An Entry adds to one line of the ledger. The ledger holds counts, never content.
type Entry struct {
	Run          string
	At           time.Time
	Model        string
	Subscription bool
	// Line is one of the constants above, or the kind of output on which the tokens were saved.
	Line   string
	Count  int64 // responses, or results
	Tokens tokens.Usage
	Millis int64

	Project string // the run's; filled in when reading
}

// Entries are summed by quarter hour, which is exact for days in every time zone.
const slotSeconds = 15 * 60

// A Batch is bookkeeping that is written in one transaction.
type Batch struct {
	Runs    []Run
	Entries []Entry
	Counted []*Decision          // whose token counts are new
	Seen    map[string]time.Time // conversations, by their id
	Used    []Key                // decisions that were sent again
}

// Write stores a batch.
func (s *Store) Write(batch Batch, now time.Time) error {
	for _, key := range batch.Used {
		s.TouchOriginal(key.ID(), now)
	}
	return s.use(func(db *database) error {
		tx, err := db.Begin()
		if err != nil {
			return err
		}
		defer tx.Rollback() //nolint:errcheck // it does nothing after a commit
		exec := func(query string, args ...any) {
			if err == nil {
				_, err = tx.Exec(query, args...)
			}
		}
		for _, r := range batch.Runs {
			var ended any
			if r.Ended != nil {
				ended = r.Ended.UnixMilli()
			}
			exec(`INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
				r.ID, r.Agent, r.Project, r.PID, r.Started.UnixMilli(), r.Active.UnixMilli(), ended, r.ExitCode)
		}
		for _, e := range batch.Entries {
			exec(`INSERT INTO ledger VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11) ON CONFLICT DO UPDATE SET
				count = count + ?6, uncached = uncached + ?7, cached = cached + ?8, cache_write = cache_write + ?9, output = output + ?10, millis = millis + ?11`,
				e.Run, e.At.Unix()/slotSeconds, e.Model, e.Subscription, e.Line, e.Count, e.Tokens.Uncached, e.Tokens.Cached, e.Tokens.CacheWrite, e.Tokens.Output, e.Millis)
		}
		for _, d := range batch.Counted {
			exec(`UPDATE decisions SET tokens_before = ?, tokens_after = ? WHERE key = ? AND variant = ?`, d.TokensBefore, d.TokensAfter, d.Key[:], d.Variant)
		}
		for _, key := range batch.Used {
			exec(`UPDATE decisions SET used = ? WHERE key = ?`, now.Unix(), key[:])
			exec(`UPDATE prunings SET used = ? WHERE anchor = ?`, now.Unix(), key[:])
		}
		for conversation, at := range batch.Seen {
			exec(`INSERT OR REPLACE INTO marks VALUES (?, ?)`, seenMark(conversation), at.Unix())
		}
		if err != nil {
			return err
		}
		return tx.Commit()
	})
}

const selectEntries = `SELECT run, slot, model, subscription, line, count, uncached, cached, cache_write, output, millis, coalesce(project, '')
	FROM ledger LEFT JOIN runs ON runs.id = run `

func scanEntry(rows *sql.Rows) (e Entry, err error) {
	var slot int64
	err = rows.Scan(&e.Run, &slot, &e.Model, &e.Subscription, &e.Line, &e.Count,
		&e.Tokens.Uncached, &e.Tokens.Cached, &e.Tokens.CacheWrite, &e.Tokens.Output, &e.Millis, &e.Project)
	e.At = time.Unix(slot*slotSeconds, 0)
	return e, err
}

// EntriesSince reads the ledger from the quarter hour that holds since.
func (s *Store) EntriesSince(since time.Time) ([]Entry, error) {
	return selectAll(s, scanEntry, selectEntries+`WHERE slot >= ?`, since.Unix()/slotSeconds)
}

// EntriesOf reads one run's part of the ledger.
func (s *Store) EntriesOf(run string) ([]Entry, error) {
	return selectAll(s, scanEntry, selectEntries+`WHERE run = ?`, run)
}

const selectRuns = `SELECT id, agent, project, pid, started, active, ended, exit_code FROM runs `

func scanRun(rows *sql.Rows) (r Run, err error) {
	var started, active int64
	var ended *int64
	err = rows.Scan(&r.ID, &r.Agent, &r.Project, &r.PID, &started, &active, &ended, &r.ExitCode)
	r.Started, r.Active = time.UnixMilli(started), time.UnixMilli(active)
	if ended != nil {
		r.Ended = new(time.UnixMilli(*ended))
	}
	return r, err
}

// LatestRun gives the last run that reached a model.
func (s *Store) LatestRun() (Run, error) {
	runs, err := selectAll(s, scanRun, selectRuns+`WHERE EXISTS (SELECT 1 FROM ledger WHERE run = id AND line IN ('usage', 'unmetered')) ORDER BY active DESC LIMIT 1`)
	if err == nil && len(runs) == 0 {
		err = ErrNotFound
	}
	if err != nil {
		return Run{}, err
	}
	return runs[0], nil
}

// Running lists the launched agents that are still alive.
func (s *Store) Running() ([]Run, error) {
	// A launcher that was killed leaves its row open, and its pid is reused in time.
	runs, err := selectAll(s, scanRun, selectRuns+`WHERE active > ? AND ended IS NULL AND pid > 0 ORDER BY started`, time.Now().AddDate(0, 0, -7).UnixMilli())
	alive := []Run{}
	for _, run := range runs {
		if !errors.Is(syscall.Kill(run.PID, 0), syscall.ESRCH) {
			alive = append(alive, run)
		}
	}
	return alive, err
}
