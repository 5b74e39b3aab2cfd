// Package store keeps what Everest must remember: decisions and the savings
// ledger in SQLite, and originals as plain files that a sandbox can read.
//
// Any number of processes may use one store. An original is written before the
// decision that names it, and a decision before it is sent. Nothing on that path
// waits for the disk: a power cut can lose the last decisions, which costs one
// cache miss, but cannot damage the database.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"everestagi.com/everest/internal/host/safefile"
)

// ErrNotFound is returned for an id that the store does not hold.
var ErrNotFound = errors.New("not found")

const (
	databaseName = "everest.db"
	// How long a write waits for another process before the original is sent.
	busyTimeout = 2 * time.Second
	lockTimeout = 5 * time.Second
	// After a failure to open, calls fail at once for this long.
	reopenDelay = 2 * time.Second
)

// A Store is one state folder. It opens its database on first use, and again
// after a failure. It is safe for concurrent use.
type Store struct {
	dir string
	log *slog.Logger

	mu       sync.Mutex
	db       *database
	failure  error
	failedAt time.Time
}

type database struct {
	*sql.DB
	file       os.FileInfo
	statements sync.Map // by their text
}

// New names a store. It touches no file.
func New(dir string, log *slog.Logger) *Store { return &Store{dir: dir, log: log} }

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
	if s.db == nil {
		return nil
	}
	db := s.db
	s.db = nil
	return db.Close()
}

// use runs work on the database. If that shows it to be corrupt, the file is set
// aside and work runs once more on a new one.
func (s *Store) use(work func(db *database) error) error {
	for attempt := 0; ; attempt++ {
		db, err := s.current()
		if err == nil {
			err = work(db)
		}
		if !isCorrupt(err) || attempt > 0 {
			return err
		}
		if asideErr := s.setAside(db.file); asideErr != nil {
			return errors.Join(err, asideErr)
		}
	}
}

// current gives the open database. With an error of corruption it gives the file that has it.
func (s *Store) current() (*database, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.db != nil {
		if now, err := os.Stat(s.Path()); err == nil && os.SameFile(now, s.db.file) {
			return s.db, nil
		}
		// Another process has set it aside, or the user has deleted it.
		_ = s.db.Close()
		s.db = nil
	}
	if s.failure != nil && time.Since(s.failedAt) < reopenDelay {
		return nil, s.failure
	}
	db, err := s.open()
	switch {
	case err == nil:
		s.db, s.failure = db, nil
	case !isCorrupt(err):
		s.failure, s.failedAt = fmt.Errorf("open %s: %w", s.Path(), err), time.Now()
		err = s.failure
	}
	return db, err
}

func (s *Store) open() (*database, error) {
	unlock, err := s.lock()
	if err != nil {
		return nil, err
	}
	defer unlock()
	// SQLite gives its journal the mode of the database. O_EXCL matters: closing
	// a second descriptor of an open database would drop this process's locks.
	if file, err := os.OpenFile(s.Path(), os.O_CREATE|os.O_EXCL|os.O_WRONLY, safefile.PrivateFile); err == nil {
		_ = file.Close()
	}
	db := &database{}
	db.file, err = os.Stat(s.Path())
	if err != nil {
		return nil, err
	}
	options := url.Values{"_txlock": {"immediate"}, "_pragma": {
		fmt.Sprintf("busy_timeout(%d)", busyTimeout.Milliseconds()), "synchronous(NORMAL)", "secure_delete(FAST)",
		"wal_autocheckpoint(0)", "journal_size_limit(4194304)", // Checkpoint does it, off the request's path
	}}
	db.DB, err = sql.Open("sqlite", (&url.URL{Scheme: "file", Path: s.Path(), RawQuery: options.Encode()}).String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(4)
	db.SetMaxIdleConns(4)
	if err := migrate(db.DB); err != nil {
		_ = db.Close()
		return db, err
	}
	return db, nil
}

// lock keeps other processes from creating or moving the database.
func (s *Store) lock() (unlock func(), err error) {
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	unlock, err = safefile.Lock(ctx, filepath.Join(s.dir, "store.lock"))
	if err != nil {
		return nil, fmt.Errorf("lock the store: %w", err)
	}
	return unlock, nil
}

var errDamaged = errors.New("the database is damaged")

func isCorrupt(err error) bool {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		code := failure.Code() & 0xff
		return code == sqlite3.SQLITE_CORRUPT || code == sqlite3.SQLITE_NOTADB
	}
	return errors.Is(err, errDamaged)
}

func (s *Store) setAside(corrupt os.FileInfo) error {
	unlock, err := s.lock()
	if err != nil {
		return err
	}
	defer unlock()
	if now, err := os.Stat(s.Path()); err != nil || !os.SameFile(now, corrupt) {
		return nil // another process was first
	}
	aside := s.Path() + ".corrupt-" + time.Now().UTC().Format("20060102-150405.000")
	for _, suffix := range []string{"-wal", "-shm", ""} {
		if err := os.Rename(s.Path()+suffix, aside+suffix); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	s.log.Warn("the database was corrupt and has been set aside", "file", aside)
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

// Check reads the whole database and tries a write.
func (s *Store) Check() error {
	err := s.use(func(db *database) error {
		var finding string
		if err := db.QueryRow(`PRAGMA quick_check(1)`).Scan(&finding); err != nil {
			return err
		}
		if finding != "ok" {
			return errDamaged
		}
		return db.exec(`INSERT OR REPLACE INTO marks VALUES ('checked', ?)`, time.Now().Unix())
	})
	if err != nil {
		return err
	}
	probe := filepath.Join(s.originalsDir(), safefile.TempPrefix+"probe")
	defer os.Remove(probe)
	return safefile.WriteUnsynced(probe, []byte("probe"), safefile.PrivateFile)
}

// Checkpoint moves the journal into the database, which flushes the disk.
func (s *Store) Checkpoint() error {
	return s.use(func(db *database) error { return db.exec(`PRAGMA wal_checkpoint(PASSIVE)`) })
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

// selectAll runs a query and scans each row.
func selectAll[T any](s *Store, scan func(*sql.Rows) (T, error), query string, args ...any) (all []T, err error) {
	err = s.use(func(db *database) error {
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
			one, err := scan(rows)
			if err != nil {
				return err
			}
			all = append(all, one)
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
