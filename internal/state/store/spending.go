package store

import (
	"context"
	"database/sql"
	"slices"
	"strings"
	"time"
)

// A Spending is a share of what some responses used. Its Line says what the tokens went on, and Name which one of those.
type Spending struct {
	Entry
	Name string
}

// The lines of Spending that name what the user worked with. They overlap the other lines, and are kept
// only as long as originals are, so that the lasting history holds nothing but counts and the names of MCP servers.
const (
	LineCommand = "command"
	LineFile    = "file"
	// The tokens of these two went on offering it to the model, and their count is of its uses.
	LineSkill = "skill"
	LineTool  = "tool"
	// LineEffort has the output at an effort.
	LineEffort = "effort"
	// LineSuggestions is a guess at requests that no usage is reported for, and so is no part of the whole.
	LineSuggestions = "prompt suggestions"
)

// IsSubject reports whether the Line is one of those.
func (s Spending) IsSubject() bool {
	return slices.Contains([]string{LineCommand, LineFile, LineSkill, LineTool, LineEffort, LineSuggestions}, s.Line)
}

// Slot gives the start of the quarter hour under which a time is stored.
func Slot(at time.Time) time.Time { return time.Unix(at.Unix()/slotSeconds*slotSeconds, 0) }

const addCounts = ` ON CONFLICT DO UPDATE SET count = count + excluded.count, uncached = uncached + excluded.uncached,
	cached = cached + excluded.cached, cache_write = cache_write + excluded.cache_write, output = output + excluded.output`

func writeSpending(db *database, tx *sql.Tx, rows []Spending) error {
	for _, row := range rows {
		table := "spending"
		if row.IsSubject() {
			table = "subjects"
		}
		err := execIn(db, tx, `INSERT INTO `+table+` VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`+addCounts,
			row.At.Unix()/slotSeconds, row.Run, row.PriceLabel(), row.Subscription, row.Line, row.Name,
			row.Count, row.Tokens.Uncached, row.Tokens.Cached, row.Tokens.CacheWrite, row.Tokens.Output)
		if err != nil {
			return err
		}
	}
	return nil
}

// writeConversations adds the entries that belong to a conversation to its own totals.
func writeConversations(db *database, tx *sql.Tx, entries []Entry, now time.Time) error {
	for _, e := range entries {
		if e.Conversation == "" || e.Line == LineCacheChoice {
			continue
		}
		err := execIn(db, tx, `INSERT INTO conversations VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`+addCounts+`, used = excluded.used`,
			conversationKey(e.Conversation), e.PriceLabel(), e.Subscription, e.Line, now.Unix(),
			e.Count, e.Tokens.Uncached+e.Bytes, e.Tokens.Cached, e.Tokens.CacheWrite, e.Tokens.Output)
		if err != nil {
			return err
		}
	}
	return nil
}

// conversationKey leaves out what follows a slash, so that a subagent counts towards the conversation that started it.
func conversationKey(conversation string) string {
	parent, _, _ := strings.Cut(conversation, "/")
	return KeyOf(parent, nil).ID()
}

func execIn(db *database, tx *sql.Tx, query string, args ...any) error {
	statement, err := db.prepared(query)
	if err == nil {
		_, err = tx.Stmt(statement).Exec(args...)
	}
	return err
}

// EntriesOfConversation gives the ledger's sums for one conversation, over all the runs that it has been in.
func (s *Store) EntriesOfConversation(conversation string) ([]Entry, error) {
	return selectAll(s, scanEntry, `SELECT '', used / ?, model, subscription, line, count, uncached, cached, cache_write, output, 0, '', ''
		FROM conversations WHERE conversation = ?`, slotSeconds, conversationKey(conversation))
}

// A Span chooses a part of the history. Its zero value is all of it.
type Span struct {
	Filter
	Since time.Time
	// Run, if set, is the only run.
	Run string
}

// SpendingIn adds up a span by agent, prices, line and name, and a file also by project. It includes the ledger's LineUsage.
func (s *Store) SpendingIn(span Span) ([]Spending, error) {
	const sums = `coalesce(agent, ''), sum(count), sum(uncached), sum(cached), sum(cache_write), sum(output)`
	const chosen = ` LEFT JOIN runs ON runs.id = run
		WHERE slot >= ?1 AND (?2 = '' OR run = ?2) AND (?3 = '' OR agent = ?3) AND (?4 = '' OR instr(project || '/', ?5) = 1) `
	scan := func(rows *sql.Rows) (row Spending, err error) {
		err = rows.Scan(&row.Model, &row.Subscription, &row.Line, &row.Name, &row.Project, &row.Agent,
			&row.Count, &row.Tokens.Uncached, &row.Tokens.Cached, &row.Tokens.CacheWrite, &row.Tokens.Output)
		row.splitPriceLabel()
		return row, err
	}
	// One statement sees one state of the database, so the parts agree with the whole.
	return selectAll(s, scan, `
		SELECT model, subscription, line, '', '', `+sums+` FROM ledger NOT INDEXED`+chosen+`AND line = ?6 GROUP BY 6, 1, 2
		UNION ALL
		SELECT model, subscription, line, name, '', `+sums+` FROM spending`+chosen+`GROUP BY 3, 4, 6, 1, 2
		UNION ALL
		SELECT model, subscription, line, name, iif(line = ?7, coalesce(project, ''), ''), `+sums+`
		FROM subjects`+chosen+`GROUP BY 4, 3, 5, 6, 1, 2`,
		span.Since.Unix()/slotSeconds, span.Run, span.Agent, span.Project, span.folder(), LineUsage, LineFile)
}

func (s *Store) sweepSubjects(ctx context.Context, cutoff time.Time) error {
	slots, err := selectAll(s, scanOne[int64], `SELECT DISTINCT slot FROM subjects WHERE slot < ?`, cutoff.Unix()/slotSeconds)
	if err != nil {
		return err
	}
	return deleteInBatches(ctx, s, slots, `DELETE FROM subjects WHERE slot IN (SELECT value FROM json_each(?1))`)
}
