package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"everestagi.com/everest/internal/host/safefile"
)

// A repair copies the whole database, so one that has failed is not tried again for this long.
const repairDelay = time.Minute

// repair replaces a corrupt database with a new one that holds every row that can still be read.
// The old file is set aside. Until the new one is complete, and if it cannot be made, the old one stays in use.
func (s *Store) repair(corrupt os.FileInfo) error {
	s.repairing.Lock()
	defer s.repairing.Unlock()
	if !s.isAt(corrupt) {
		return nil // another request was first
	}
	if time.Since(s.repairFailedAt) < repairDelay {
		return errors.New("it could not be repaired a moment ago")
	}
	unlock, err := s.lock()
	if err != nil {
		return err
	}
	defer unlock()
	if !s.isAt(corrupt) {
		return nil // another process was first
	}
	if err := s.rebuild(); err != nil {
		s.repairFailedAt = time.Now()
		return fmt.Errorf("repair it: %w", err)
	}
	return nil
}

func (s *Store) rebuild() error {
	// writable_schema makes SQLite read on in a file that has lost its end.
	old, err := connect(s.Path(), url.Values{"_pragma": {busyPragma(busyTimeout), "writable_schema(ON)"}})
	if err != nil {
		return err
	}
	defer old.Close()
	// No other process may add a row between the copy and the swap. One that waits for this lock then finds
	// the file replaced, and writes again. If the file is too damaged to be locked, nobody can write to it either.
	if holder, err := old.Conn(context.Background()); err == nil {
		defer holder.Close()
		if _, err := holder.ExecContext(context.Background(), `BEGIN IMMEDIATE`); err != nil && !isCorrupt(err) {
			return err
		}
	}

	fresh := s.Path() + ".new"
	removeDatabase(fresh)
	defer removeDatabase(fresh)
	if err := salvage(old.DB, fresh); err != nil {
		return err
	}
	aside := s.Path() + ".corrupt-" + time.Now().UTC().Format("20060102-150405.000")
	for _, suffix := range databaseSuffixes {
		if err := os.Rename(s.Path()+suffix, aside+suffix); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	s.log.Warn("the database was corrupt; what could be read is in a new one", "old", aside)
	return os.Rename(fresh, s.Path())
}

var databaseSuffixes = []string{"-wal", "-shm", ""}

func removeDatabase(path string) {
	for _, suffix := range databaseSuffixes {
		_ = safefile.Remove(path + suffix)
	}
}

// salvage makes a database at path from the readable rows of another.
func salvage(old *sql.DB, path string) (err error) {
	db, err := openForWriting(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	tables, err := tablesOf(db.DB)
	if err != nil {
		return err
	}
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it does nothing after a commit
	for _, t := range tables {
		if err := t.copy(old, tx); err != nil {
			return err
		}
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	// Only the file itself is moved into place, so the journal must be in it. Close would not report a failure to do that.
	return db.exec(`PRAGMA wal_checkpoint(TRUNCATE)`)
}

type table struct {
	name     string
	columns  int
	hasRowID bool
}

func tablesOf(db *sql.DB) (tables []table, err error) {
	rows, err := db.Query(`SELECT name, ncol, NOT wr FROM pragma_table_list WHERE schema = 'main' AND name NOT LIKE 'sqlite%'`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var t table
		if err := rows.Scan(&t.name, &t.columns, &t.hasRowID); err != nil {
			return nil, err
		}
		tables = append(tables, t)
	}
	return tables, rows.Err()
}

// copy reads round the damage. Its error is one of writing, or of reading that damage does not explain.
func (t table) copy(old *sql.DB, tx *sql.Tx) error {
	insert, err := tx.Prepare(`INSERT OR IGNORE INTO ` + t.name + ` VALUES (?` + strings.Repeat(", ?", t.columns-1) + `)`)
	if err != nil {
		return err
	}
	defer insert.Close()
	if !t.hasRowID {
		// Each such table is ordered by its first column, so it can be read from both ends.
		_, forwardErr := t.copyRows(old, insert, `SELECT 0, * FROM `+t.name+` ORDER BY 2`)
		_, backwardErr := t.copyRows(old, insert, `SELECT 0, * FROM `+t.name+` ORDER BY 2 DESC`)
		return errors.Join(forwardErr, backwardErr)
	}
	// After damage, reading starts again a little further on, and then in ever longer strides.
	var after, stride int64
	for stride < math.MaxInt32 {
		done, err := t.copyRows(old, insert, `SELECT rowid, * FROM `+t.name+` WHERE rowid > ? ORDER BY rowid`, after+stride)
		if err != nil || done.reachedEnd {
			return err
		}
		if done.lastRowID > after+stride {
			after = done.lastRowID
			stride = 0
		}
		stride += 1 + stride/64
	}
	return nil
}

type progress struct {
	lastRowID  int64
	reachedEnd bool
}

// copyRows copies what a query gives, up to the first damage. The query's first column is the row's id.
func (t table) copyRows(old *sql.DB, insert *sql.Stmt, query string, args ...any) (done progress, err error) {
	rows, err := old.Query(query, args...)
	if err != nil {
		return done, unlessDamage(err)
	}
	defer rows.Close()
	values := make([]any, t.columns)
	targets := []any{&done.lastRowID}
	for i := range values {
		targets = append(targets, &values[i])
	}
	for rows.Next() {
		if rows.Scan(targets...) != nil {
			continue
		}
		if _, err := insert.Exec(values...); err != nil {
			return done, err
		}
	}
	done.reachedEnd = rows.Err() == nil
	return done, unlessDamage(rows.Err())
}

// unlessDamage keeps an error that may pass, so that a busy moment is not taken for lost rows.
func unlessDamage(err error) error {
	if isOutOfReach(err) {
		return err
	}
	return nil
}

// SetAside lists the corrupt databases that have been kept.
func (s *Store) SetAside() []string {
	entries, _ := os.ReadDir(s.dir)
	var files []string
	for _, entry := range entries {
		if aside, _ := filepath.Match(databaseName+".corrupt-*[0-9]", entry.Name()); aside {
			files = append(files, filepath.Join(s.dir, entry.Name()))
		}
	}
	return files
}
