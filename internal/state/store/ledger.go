package store

import (
	"database/sql"
	"errors"
	"strings"
	"time"

	"everestagi.com/everest/internal/text/tokens"
)

// Ledger lines that are not a kind of output.
const (
	LineUsage     = "usage"          // what the server reported
	LineUnmetered = "unmetered"      // responses that came with no usage
	LineRetrieval = "retrieval"      // what getting originals back cost; negative
	LineOverhead  = "overhead"       // what Everest's own tools add to requests; negative
	LinePruning   = "pruning"        // net of the cache that it rewrote
	LineWaits     = "longer waits"   // the polls that a setting of ours has spared
	LineLongCache = "one-hour cache" // where Everest has asked for it; net of its dearer writes
	// These stand apart from the proxy's savings.
	LineCompressor = "compressor" // a model-backed engine's own tokens and delay
	LineSnippet    = "snippet"    // what code_snippet saved against reading the file, in Bytes
	LineHook       = "hook"       // what a hook saved, in Bytes; it sees no request, and so no usage
	// LineCacheChoice has what the choice between Claude's two caches turns on. CacheWrite is written under either.
	// Cached follows a pause that only the one-hour cache outlasts, so the five-minute one writes it again.
	LineCacheChoice = "cache choice"
)

// An Entry adds to one line of the ledger. The ledger holds counts, never content.
type Entry struct {
	Run string
	// Conversation is optional. It is used for writing alone, and stored only as a hash.
	Conversation string
	// Lot is the id of its conversation's, in a trial.
	Lot          string
	At           time.Time
	Model        string
	LongCache    bool // most of its cache writes last an hour, and so have a price of their own
	LongPrompt   bool // its model charges more for a prompt of this length
	Priority     bool // it was served on the fast tier, which was called "priority"
	Subscription bool
	// Line is one of the constants above, or the kind of output on which the tokens were saved.
	Line   string
	Count  int64 // responses, or results
	Tokens tokens.Usage
	Millis int64
	Bytes  int64 // only on LineSnippet and LineHook, which have no tokens; the table keeps it in their first column

	Agent, Project string // the run's; filled in when reading
}

// These follow a model's name, in this order, in reports and in the ledger's model column.
const (
	longCacheLabel  = " (1h cache)"
	longPromptLabel = " (long prompt)"
	priorityLabel   = " (priority)"
)

// PriceLabel names the prices that apply to an entry: its model, the kind of cache, and any surcharge.
func (e Entry) PriceLabel() string {
	label := e.Model
	if e.LongCache {
		label += longCacheLabel
	}
	if e.LongPrompt {
		label += longPromptLabel
	}
	if e.Priority {
		label += priorityLabel
	}
	return label
}

// splitPriceLabel undoes PriceLabel, for an entry whose Model has just been read from a table.
func (e *Entry) splitPriceLabel() {
	e.Model, e.Priority = strings.CutSuffix(e.Model, priorityLabel)
	e.Model, e.LongPrompt = strings.CutSuffix(e.Model, longPromptLabel)
	e.Model, e.LongCache = strings.CutSuffix(e.Model, longCacheLabel)
}

// Entries are summed by quarter hour, which is exact for days in every time zone.
const slotSeconds = 15 * 60

// A Batch is bookkeeping that is written in one transaction.
type Batch struct {
	Runs     []Run
	Entries  []Entry
	Spending []Spending
	Deeds    []RunDeeds
	Readings []LimitReading
	Counted  []*Decision          // whose token counts are new
	Seen     map[string]time.Time // conversations, by their id
	Used     []Key                // decisions that were sent again
	Pinned   []Key                // results whose originals an open conversation names, and could not bring back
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
			// A launcher and its agent's plugin both write the run, in either order.
			exec(`INSERT INTO runs VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO UPDATE SET
				project = ?3, active = max(active, ?6), ended = coalesce(?7, ended), exit_code = coalesce(?8, exit_code)`,
				r.ID, r.Agent, r.Project, r.PID, r.Started.UnixMilli(), r.Active.UnixMilli(), ended, r.ExitCode)
		}
		for _, e := range batch.Entries {
			exec(`INSERT INTO ledger VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11) ON CONFLICT DO UPDATE SET
				count = count + ?6, uncached = uncached + ?7, cached = cached + ?8, cache_write = cache_write + ?9,
				output = output + ?10, millis = millis + ?11`,
				e.Run, e.At.Unix()/slotSeconds, e.PriceLabel(), e.Subscription, e.Line, e.Count,
				e.Tokens.Uncached+e.Bytes, e.Tokens.Cached, e.Tokens.CacheWrite, e.Tokens.Output, e.Millis)
		}
		for _, d := range batch.Counted {
			exec(`UPDATE decisions SET tokens_before = ?, tokens_after = ? WHERE key = ? AND variant = ?`,
				d.TokensBefore, d.TokensAfter, d.Key[:], d.Variant)
		}
		for _, key := range batch.Used {
			exec(`UPDATE decisions SET used = ? WHERE key = ?`, now.Unix(), key[:])
			exec(`UPDATE prunings SET used = ? WHERE anchor = ?`, now.Unix(), key[:])
		}
		for _, key := range batch.Pinned {
			exec(`INSERT OR REPLACE INTO pins VALUES (?, ?)`, key.ID(), now.Add(pinLife).Unix())
		}
		for conversation, at := range batch.Seen {
			exec(`INSERT OR REPLACE INTO marks VALUES (?, ?)`, seenMark(conversation), at.Unix())
		}
		if err == nil {
			err = errors.Join(writeSpending(db, tx, batch.Spending), writeConversations(db, tx, batch.Entries, now),
				writeLots(db, tx, batch.Entries), writeDeeds(db, tx, batch.Deeds), writeReadings(db, tx, batch.Readings))
		}
		if err != nil {
			return err
		}
		return tx.Commit()
	})
}

const selectEntries = `SELECT run, slot, model, subscription, line, count, uncached, cached, cache_write, output, millis,
	coalesce(agent, ''), coalesce(project, '') FROM ledger LEFT JOIN runs ON runs.id = run `

func scanEntry(rows *sql.Rows) (e Entry, err error) {
	var slot int64
	err = rows.Scan(&e.Run, &slot, &e.Model, &e.Subscription, &e.Line, &e.Count,
		&e.Tokens.Uncached, &e.Tokens.Cached, &e.Tokens.CacheWrite, &e.Tokens.Output, &e.Millis, &e.Agent, &e.Project)
	e.splitPriceLabel()
	if e.Line == LineSnippet || e.Line == LineHook {
		e.Bytes = e.Tokens.Uncached
		e.Tokens = tokens.Usage{}
	}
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

// SumsByModel adds up one line of the ledger, from the quarter hour that holds since. It gives an entry for each model.
func (s *Store) SumsByModel(line string, since time.Time) ([]Entry, error) {
	return selectAll(s, scanEntry, `SELECT '', max(slot), model, 0, line, sum(count), sum(uncached), sum(cached), sum(cache_write),
		sum(output), sum(millis), '', '' FROM ledger WHERE slot >= ? AND line = ? GROUP BY model`, since.Unix()/slotSeconds, line)
}

// SumsByLine adds up each line of the ledger before a time, without reading the ledger into memory. The entries name no model.
func (s *Store) SumsByLine(end time.Time) ([]Entry, error) {
	return selectAll(s, scanEntry, `SELECT '', max(slot), '', 0, line, sum(count), sum(uncached), sum(cached), sum(cache_write),
		sum(output), sum(millis), '', '' FROM ledger WHERE +slot < ? GROUP BY line`, end.Unix()/slotSeconds)
}
