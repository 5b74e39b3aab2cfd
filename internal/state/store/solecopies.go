package store

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/klauspost/compress/s2"
)

// Behind a plugin the agent keeps only the shortened text, so the original is the sole copy.
// Neither expiry nor the size cap removes it while a transcript that names it exists.

// A Transcript is where an agent keeps a conversation. The zero value is one that cannot be found, and so is never taken to have gone.
type Transcript struct {
	File string
	// Session is set if File is an SQLite database of many conversations. It is the id of a row in the table "session".
	Session string
}

// A SoleCopy is an original that a transcript names.
type SoleCopy struct {
	ID string
	// Call and Record are optional: the id of the tool call, and what the agent needs to draw its result as it was.
	Call   string
	Record []byte
}

// KeepSoleCopies keeps originals for as long as a transcript exists.
func (s *Store) KeepSoleCopies(transcript Transcript, copies ...SoleCopy) error {
	if len(copies) == 0 {
		return nil
	}
	rows := make([][]any, len(copies))
	for i, each := range copies {
		var record []byte
		if len(each.Record) > 0 {
			record = s2.Encode(nil, each.Record)
		}
		rows[i] = []any{each.ID, transcript.File, transcript.Session, each.Call, record}
	}
	return s.use(func(db *database) error {
		return db.execEach(`INSERT OR IGNORE INTO sole_copies VALUES (?, ?, ?, ?, ?)`, rows)
	})
}

// RecordOf gives the Record of a tool call whose original a transcript names, or nil. A fork finds that of its parent.
func (s *Store) RecordOf(call string, transcript Transcript) ([]byte, error) {
	if !s.Exists() {
		return nil, nil
	}
	records, err := selectAll(s, scanOne[[]byte], `SELECT record FROM sole_copies WHERE call = ?1 AND record IS NOT NULL
		AND id IN (SELECT id FROM sole_copies WHERE call = ?1 AND transcript = ?2) ORDER BY rowid DESC LIMIT 1`, call, transcript.File)
	if len(records) == 0 {
		return nil, err
	}
	return s2.Decode(nil, records[0])
}

// SoleCopiesOf gives the ids of the originals that have been kept for a tool call and its result.
func (s *Store) SoleCopiesOf(call string) ([]string, error) {
	return selectAll(s, scanOne[string], `SELECT DISTINCT id FROM sole_copies WHERE call = ?`, call)
}

// HasSoleCopies reports whether a transcript is known to name an original.
func (s *Store) HasSoleCopies(transcript Transcript) bool {
	const query = `SELECT id FROM sole_copies WHERE transcript = ? AND session = ? LIMIT 1`
	found, _ := selectAll(s, scanOne[string], query, transcript.File, transcript.Session)
	return len(found) > 0
}

// holdSoleCopies adds the sole copies to holds. One whose transcript has gone, or was never written, is safe from the size cap alone.
func (s *Store) holdSoleCopies(holds map[string]hold) error {
	type row struct {
		id string
		Transcript
	}
	rows, err := selectAll(s, func(rows *sql.Rows) (r row, err error) {
		err = rows.Scan(&r.id, &r.File, &r.Session)
		return r, err
	}, `SELECT id, transcript, session FROM sole_copies`)
	byTranscript := map[Transcript]hold{}
	for _, r := range rows {
		if _, checked := byTranscript[r.Transcript]; !checked {
			byTranscript[r.Transcript] = saved
			if r.IsGone() {
				byTranscript[r.Transcript] = pinned
			}
		}
		holds[r.id] = max(holds[r.id], byTranscript[r.Transcript])
	}
	return err
}

// IsGone is false in any doubt.
func (t Transcript) IsGone() bool {
	switch {
	case t.File == "":
		return false
	case isMissing(t.File):
		return !hasMovedNextDoor(t.File)
	case t.Session != "":
		return t.lacksSession()
	}
	return false
}

func isMissing(file string) bool {
	_, err := os.Stat(file)
	return errors.Is(err, fs.ErrNotExist)
}

// hasMovedNextDoor finds a transcript that has followed its project: an agent keeps a folder for each, side by side.
func hasMovedNextDoor(file string) bool {
	parent := filepath.Dir(filepath.Dir(file))
	folders, _ := os.ReadDir(parent) // with no parent there is nowhere to look
	return slices.ContainsFunc(folders, func(folder fs.DirEntry) bool {
		return folder.IsDir() && !isMissing(filepath.Join(parent, folder.Name(), filepath.Base(file)))
	})
}

func (t Transcript) lacksSession() bool {
	db, err := connect(t.File, url.Values{"mode": {"ro"}})
	if err != nil {
		return false
	}
	defer db.Close()
	err = db.QueryRowContext(context.Background(), `SELECT id FROM session WHERE id = ?`, t.Session).Scan(new(string))
	return errors.Is(err, sql.ErrNoRows)
}
