package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"everestagi.com/everest/internal/host/safefile"
)

// A database is the open file.
type database struct {
	*sql.DB
	file       os.FileInfo
	statements sync.Map // by their text
	closed     atomic.Bool

	// cannotWrite is why it is open only for reading, if it is.
	cannotWrite error
	// asOf is the state of the files when it was opened only for reading. It may not see later writes.
	asOf filesState
}

type filesState struct{ size, modified, journalSize, journalModified int64 }

func (s *Store) filesState() (state filesState) {
	if info, err := os.Stat(s.Path()); err == nil {
		state.size = info.Size()
		state.modified = info.ModTime().UnixNano()
	}
	if info, err := os.Stat(s.Path() + "-wal"); err == nil {
		state.journalSize = info.Size()
		state.journalModified = info.ModTime().UnixNano()
	}
	return state
}

// current gives the open database, which is read-only while it cannot be opened for writing.
// With an error of corruption it gives the file that has it.
func (s *Store) current() (*database, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	mayRetry := s.failure == nil || time.Since(s.failedAt) >= reopenDelay
	if db := s.db; db != nil && s.isAt(db.file) && (db.cannotWrite == nil || !mayRetry && db.asOf == s.filesState()) {
		return db, nil
	}
	_ = s.closeDatabase()
	if mayRetry {
		db, err := s.open()
		if isCorrupt(err) {
			return db, err
		}
		if err == nil {
			s.db = db
			s.failure = nil
			return db, nil
		}
		s.noteFailure(err)
	}
	db, err := s.openReadOnly()
	if err != nil {
		return nil, s.failure
	}
	s.db = db
	return db, nil
}

// stopWriting makes the next use open the database only for reading.
func (s *Store) stopWriting(db *database, cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.db == db {
		s.noteFailure(cause)
		_ = s.closeDatabase()
	}
}

func (s *Store) noteFailure(cause error) {
	s.failure = fmt.Errorf("open %s: %w", s.Path(), cause)
	s.failedAt = time.Now()
}

func (s *Store) closeDatabase() error {
	db := s.db
	if db == nil {
		return nil
	}
	s.db = nil
	db.closed.Store(true)
	return db.Close()
}

func (s *Store) open() (*database, error) {
	unlock, err := s.lock()
	if err != nil {
		return nil, err
	}
	defer unlock()
	return openForWriting(s.Path())
}

func openForWriting(path string) (*database, error) {
	createIfMissing(path) // SQLite gives its journal the mode of the database
	db, err := connect(path, url.Values{"_txlock": {"immediate"}, "_pragma": {
		busyPragma(busyTimeout), "synchronous(NORMAL)", "secure_delete(FAST)", "cache_size(-512)",
		"wal_autocheckpoint(0)", "journal_size_limit(4194304)", // Checkpoint does it, off the request's path
	}})
	if err != nil {
		return nil, err
	}
	if err := migrate(db.DB); err != nil {
		_ = db.Close()
		return db, err
	}
	return db, nil
}

// openReadOnly needs neither disk space nor, in the last resort, any lock.
func (s *Store) openReadOnly() (*database, error) {
	state := s.filesState()
	// An immutable database is read without its journal.
	ways := []url.Values{{"mode": {"ro"}, "immutable": {"1"}}}
	if state.journalSize > 0 {
		// With readonly_shm, SQLite indexes the journal in memory if no other process keeps an index of it.
		createIfMissing(s.Path() + "-shm")
		ways = []url.Values{{"mode": {"ro"}, "readonly_shm": {"1"}, "_pragma": {busyPragma(busyTimeout / 10)}}, ways[0]}
	}
	var failures error
	for _, options := range ways {
		db, err := connect(s.Path(), options)
		if err != nil {
			return nil, err
		}
		version, err := schemaVersion(db.DB)
		if err == nil && version > 0 {
			db.cannotWrite = s.failure
			db.asOf = state
			return db, nil
		}
		failures = errors.Join(failures, err, db.Close())
	}
	return nil, errors.Join(errors.New("it cannot be read either"), failures)
}

// createIfMissing needs O_EXCL: closing a second descriptor of a file that SQLite has open would drop this process's locks.
func createIfMissing(path string) {
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, safefile.PrivateFile); err == nil {
		_ = file.Close()
	}
}

func busyPragma(wait time.Duration) string {
	return fmt.Sprintf("busy_timeout(%d)", wait.Milliseconds())
}

func connect(path string, options url.Values) (*database, error) {
	file, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	pool, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: options.Encode()}).String())
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(4)
	pool.SetMaxIdleConns(4)
	return &database{DB: pool, file: file}, nil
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
	return hasCode(err, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) || errors.Is(err, errDamaged)
}

// isOutOfReach reports whether a read failed for want of a lock, of disk space or of permission.
func isOutOfReach(err error) bool {
	return hasCode(err, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PROTOCOL, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR,
		sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)
}

// isRefusedKey reports whether a row was turned away because its key is taken, or NULL.
func isRefusedKey(err error) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	return ok && (failure.Code() == sqlite3.SQLITE_CONSTRAINT_UNIQUE || failure.Code() == sqlite3.SQLITE_CONSTRAINT_NOTNULL)
}

func hasCode(err error, codes ...int) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	return ok && slices.Contains(codes, failure.Code()&0xff)
}
