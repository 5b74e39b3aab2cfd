// Package store keeps what Everest must remember: decisions and the savings
// ledger in SQLite, and originals as plain files that a sandbox can read.
//
// Any number of processes may use one store. An original is written before the
// decision that names it, and a decision before it is sent. Nothing on that path
// waits for the disk: a power cut can lose the last decisions, which costs one
// cache miss, but cannot damage the database.
//
// Decisions can still be read while nothing can be written, and damage costs only the rows that it has hit.
package store

import (
	"cmp"
	"database/sql"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// ErrNotFound is returned for an id that the store does not hold.
var ErrNotFound = errors.New("not found")

const (
	databaseName = "everest.db"
	// How long a write waits for another one before the original is sent.
	busyTimeout = 2 * time.Second
	lockTimeout = 2 * time.Second
	// After a failure to open, the next try waits this long.
	reopenDelay = 2 * time.Second
	// Work is done again after a repair, and after another process has replaced the file.
	maxAttempts = 3
)

// A Store is one state folder. It opens its database on first use, and again
// after a failure. It is safe for concurrent use.
type Store struct {
	dir string
	log *slog.Logger
	// writer holds a token while this process writes. SQLite's own wait for a writer sleeps for whole milliseconds.
	writer  chan struct{}
	backlog backlog

	mu sync.Mutex
	db *database
	// failure is why the database could not be opened for writing.
	failure  error
	failedAt time.Time

	repairing      sync.Mutex
	repairFailedAt time.Time
}

// New names a store. It touches no file.
func New(dir string, log *slog.Logger) *Store {
	return &Store{dir: dir, log: log, writer: make(chan struct{}, 1)}
}

// Path is the database file.
func (s *Store) Path() string { return filepath.Join(s.dir, databaseName) }

// Exists reports whether anything has been stored, so that a report need not create a database.
func (s *Store) Exists() bool {
	_, err := os.Stat(s.Path())
	return !errors.Is(err, os.ErrNotExist)
}

// Close releases the database. A later call opens it again.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure = nil
	return s.closeDatabase()
}

var errWriterBusy = errors.New("the database is locked")

// use runs work that writes. It must not call use again.
func (s *Store) use(work func(db *database) error) error {
	return s.attempt(func(db *database) error {
		if db.cannotWrite != nil {
			return db.cannotWrite
		}
		select {
		case s.writer <- struct{}{}:
		case <-time.After(busyTimeout):
			return errWriterBusy
		}
		defer func() { <-s.writer }()
		return work(db)
	})
}

// read runs work that only reads. A full disk or a held lock does not stop it.
func (s *Store) read(work func(db *database) error) error {
	return s.attempt(func(db *database) error {
		err := work(db)
		if isOutOfReach(err) && db.cannotWrite == nil {
			s.stopWriting(db, err)
		}
		return err
	})
}

// attempt runs work on the database, and again if that was corrupt or has been replaced meanwhile.
func (s *Store) attempt(work func(db *database) error) (err error) {
	for range maxAttempts {
		var db *database
		db, err = s.current()
		if err == nil {
			err = work(db)
		}
		switch {
		case db == nil:
			return err
		case isCorrupt(err) && db.cannotWrite == nil:
			if repairErr := s.repair(db.file); repairErr != nil {
				return errors.Join(err, repairErr)
			}
		case !s.isAt(db.file):
			err = cmp.Or(err, errors.New("the database keeps being replaced"))
		case err == nil || !db.closed.Load():
			return err
		}
	}
	return err
}

// isAt reports whether a file is still the database. A repair replaces it, and a user may delete it.
func (s *Store) isAt(file os.FileInfo) bool {
	now, err := os.Stat(s.Path())
	return err == nil && os.SameFile(now, file)
}

// Checkpoint moves the journal into the database, which flushes the disk. No write waits for it.
func (s *Store) Checkpoint() error {
	return s.attempt(func(db *database) error {
		if db.cannotWrite != nil {
			return db.cannotWrite
		}
		return db.exec(`PRAGMA wal_checkpoint(PASSIVE)`)
	})
}

func (db *database) prepared(query string) (*sql.Stmt, error) {
	if statement, ok := db.statements.Load(query); ok {
		return statement.(*sql.Stmt), nil
	}
	statement, err := db.Prepare(query)
	if err == nil {
		db.statements.Store(query, statement)
	}
	return statement, err
}

func (db *database) exec(query string, args ...any) error {
	_, err := db.change(query, args...)
	return err
}

// execEach runs a statement once for each list of arguments, in one transaction.
func (db *database) execEach(query string, lists [][]any) error {
	if len(lists) == 1 {
		return db.exec(query, lists[0]...)
	}
	statement, err := db.prepared(query)
	if err != nil {
		return err
	}
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it does nothing after a commit
	statement = tx.Stmt(statement)
	for _, args := range lists {
		if _, err := statement.Exec(args...); err != nil {
			return err
		}
	}
	return tx.Commit()
}

func (db *database) change(query string, args ...any) (rows int64, err error) {
	statement, err := db.prepared(query)
	if err != nil {
		return 0, err
	}
	result, err := statement.Exec(args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// selectAll runs a query and scans each row. It leaves out a row that cannot be scanned.
func selectAll[T any](s *Store, scan func(*sql.Rows) (T, error), query string, args ...any) (all []T, err error) {
	err = s.read(func(db *database) error {
		statement, err := db.prepared(query)
		if err != nil {
			return err
		}
		rows, err := statement.Query(args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		for all = nil; rows.Next(); {
			if one, err := scan(rows); err == nil {
				all = append(all, one)
			}
		}
		return rows.Err()
	})
	return all, err
}

// scanOne scans a row of one column.
func scanOne[T any](rows *sql.Rows) (value T, err error) {
	err = rows.Scan(&value)
	return value, err
}
