package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/text/excerpt"
)

// The search index is a database of its own, filled when someone searches, so
// that no request waits for it. It holds words and places but no text, and is
// made again whenever it is damaged or of another version.
const (
	indexName    = "search.db"
	indexVersion = 1
	indexSchema  = `
CREATE TABLE fragments (n INTEGER PRIMARY KEY, id TEXT NOT NULL, line INTEGER NOT NULL, start INTEGER NOT NULL, size INTEGER NOT NULL);
CREATE INDEX fragments_by_id ON fragments (id);
CREATE VIRTUAL TABLE words USING fts5(whole, parts, content='', contentless_delete=1);
`
	// Originals are indexed in transactions of about this many bytes.
	indexBatch = 8 << 20
)

type index struct {
	*sql.DB
	store *Store
}

func (s *Store) indexPath() string { return filepath.Join(s.dir, indexName) }

// withIndex runs work while no other process uses the index. A damaged index is made again, and work is run once more.
func (s *Store) withIndex(ctx context.Context, work func(index) error) error {
	unlock, err := s.lockIndex(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	err = s.openIndex(work)
	if !isCorrupt(err) {
		return err
	}
	if err := s.removeIndex(); err != nil {
		return err
	}
	return s.openIndex(work)
}

func (s *Store) lockIndex(ctx context.Context) (unlock func(), err error) {
	unlock, err = safefile.Lock(ctx, filepath.Join(s.dir, "search.lock"))
	if err != nil {
		return nil, fmt.Errorf("lock the search index: %w", err)
	}
	return unlock, nil
}

func (s *Store) removeIndex() error {
	return errors.Join(os.RemoveAll(s.indexPath()+"-journal"), safefile.Remove(s.indexPath()))
}

// IndexSize gives the bytes of the search index.
func (s *Store) IndexSize() int64 { return fileSize(s.indexPath()) }

func (s *Store) openIndex(work func(index) error) error {
	file, err := os.OpenFile(s.indexPath(), os.O_CREATE|os.O_WRONLY, safefile.PrivateFile)
	if err != nil {
		return err
	}
	_ = file.Close()
	options := url.Values{"_pragma": {"auto_vacuum(FULL)", "secure_delete(ON)", "synchronous(OFF)"}}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: s.indexPath(), RawQuery: options.Encode()}).String())
	if err != nil {
		return err
	}
	defer db.Close()
	db.SetMaxOpenConns(1)
	var version int
	err = db.QueryRow(`PRAGMA user_version`).Scan(&version)
	switch {
	case err == nil && version == 0:
		_, err = db.Exec(fmt.Sprintf("BEGIN; %s PRAGMA user_version = %d; COMMIT", indexSchema, indexVersion))
	case err == nil && version != indexVersion:
		err = errDamaged
	}
	if err != nil {
		return err
	}
	return work(index{db, s})
}

func (x index) ids() (map[string]bool, error) {
	rows, err := x.Query(`SELECT DISTINCT id FROM fragments`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	ids := map[string]bool{}
	for rows.Next() {
		var id string
		if err := rows.Scan(&id); err != nil {
			return nil, err
		}
		ids[id] = true
	}
	return ids, rows.Err()
}

// add indexes originals in order until the deadline, and gives the number that are left.
func (x index) add(ctx context.Context, ids []string, deadline time.Time) (left int, err error) {
	indexed, err := x.ids()
	var missing []string
	for _, id := range ids {
		if !indexed[id] {
			missing = append(missing, id)
		}
	}
	for err == nil && len(missing) > 0 && (deadline.IsZero() || time.Now().Before(deadline)) {
		missing, err = x.addBatch(ctx, missing)
	}
	return len(missing), err
}

func (x index) addBatch(ctx context.Context, ids []string) (rest []string, err error) {
	tx, err := x.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer tx.Rollback() //nolint:errcheck // it does nothing after a commit
	place, err := tx.Prepare(`INSERT INTO fragments (id, line, start, size) VALUES (?, ?, ?, ?)`)
	if err != nil {
		return nil, err
	}
	words, err := tx.Prepare(`INSERT INTO words (rowid, whole, parts) VALUES (last_insert_rowid(), ?, ?)`)
	if err != nil {
		return nil, err
	}
	for size := 0; len(ids) > 0 && size < indexBatch; ids = ids[1:] {
		text, err := x.store.Original(ids[0])
		if err != nil && !errors.Is(err, ErrNotFound) {
			return nil, err
		}
		size += len(text)
		for fragment := range excerpt.Fragments(text) {
			if _, err := place.Exec(ids[0], fragment.Line, fragment.Start, len(fragment.Text)); err != nil {
				return nil, err
			}
			if _, err := words.Exec(fragment.Text, excerpt.WordParts(fragment.Text)); err != nil {
				return nil, err
			}
		}
	}
	return ids, tx.Commit()
}

// capIndex deletes an index that has outgrown its share of the size cap. Unlike an original, it can be made again.
func (s *Store) capIndex(ctx context.Context, maxBytes int64) error {
	if s.IndexSize() <= maxBytes {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	unlock, err := s.lockIndex(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return s.removeIndex()
}

// sweepIndex erases the words of originals that are gone.
func (s *Store) sweepIndex(ctx context.Context) error {
	if s.IndexSize() == 0 {
		return nil
	}
	waiting, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	return s.withIndex(waiting, func(x index) error { return x.forgetGone(ctx) })
}

func (x index) forgetGone(ctx context.Context) error {
	ids, err := x.ids()
	if err != nil {
		return err
	}
	var gone []string
	for id := range ids {
		if ctx.Err() == nil && !x.store.HasOriginal(id) {
			gone = append(gone, id)
		}
	}
	if len(gone) == 0 {
		return ctx.Err()
	}
	// A deleted row's words stay in the file until its segment is merged.
	_, err = x.ExecContext(ctx, `BEGIN;
		DELETE FROM words WHERE rowid IN (SELECT n FROM fragments WHERE id IN (SELECT value FROM json_each(?1)));
		DELETE FROM fragments WHERE id IN (SELECT value FROM json_each(?1));
		INSERT INTO words (words) VALUES ('optimize');
		COMMIT`, jsonList(gone))
	return err
}
