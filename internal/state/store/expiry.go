package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"everestagi.com/everest/internal/host/safefile"
)

// Limits say how much the store keeps.
type Limits struct {
	Retention time.Duration // after a decision's or an original's last use
	MaxBytes  int64         // of originals
}

// Claim reports whether a task that all processes share is due, and if so marks it as done.
func (s *Store) Claim(task string, now time.Time, every time.Duration) (due bool, err error) {
	err = s.use(func(db *database) error {
		rows, err := db.change(`INSERT INTO marks VALUES (?1, ?2) ON CONFLICT DO UPDATE SET at = ?2 WHERE at <= ?2 - ?3 OR at > ?2 + ?3`,
			task, now.Unix(), int64(every.Seconds()))
		due = rows > 0
		return err
	})
	return due, err
}

// Sweep removes what has expired, and then the oldest originals that are over the cap.
// Their words leave the search index with them.
func (s *Store) Sweep(now time.Time, limits Limits) error {
	cutoff := now.Add(-limits.Retention)
	return errors.Join(s.sweepOriginals(now, cutoff, limits.MaxBytes), s.sweepIndex(), s.sweepHolds(now), s.sweepRows(cutoff))
}

// sweepRows deletes the prunings, marks and decisions that were last used before cutoff.
func (s *Store) sweepRows(cutoff time.Time) error {
	return s.use(func(db *database) error {
		if err := db.exec(`DELETE FROM prunings WHERE used < ?`, cutoff.Unix()); err != nil {
			return err
		}
		if err := db.exec(`DELETE FROM marks WHERE at < ?`, cutoff.Unix()); err != nil {
			return err
		}
		// In batches, so that no other process waits long for the write lock.
		for {
			rows, err := db.change(`DELETE FROM decisions WHERE rowid IN (SELECT rowid FROM decisions WHERE used < ? LIMIT 500)`, cutoff.Unix())
			if err != nil || rows == 0 {
				return err
			}
			if _, err := db.Exec(`PRAGMA incremental_vacuum(2000)`); err != nil {
				return err
			}
		}
	})
}

func (s *Store) sweepOriginals(now, cutoff time.Time, maxBytes int64) error {
	files, err := s.originals()
	// A hold is written before its file, so holds read after the listing cover every file in it.
	// If they cannot be read, nothing is removed: a held file may be the only copy of its text.
	holds, holdsErr := s.holds(now)
	if holdsErr != nil {
		return errors.Join(err, holdsErr)
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, file := range files {
		if holds[file.Name()].keeps(file, cutoff) {
			total += file.Size()
		}
	}
	for _, file := range files {
		var remove bool
		if strings.HasPrefix(file.Name(), safefile.TempPrefix) {
			remove = now.Sub(file.ModTime()) > time.Hour // its writer was killed
		} else if _, ours := ParseID(file.Name()); ours && !holds[file.Name()].keeps(file, cutoff) {
			total += file.Size()
			remove = total > maxBytes || file.ModTime().Before(cutoff)
		}
		if remove {
			err = errors.Join(err, safefile.Remove(filepath.Join(s.originalsDir(), file.Name())))
		}
	}
	return err
}

func (s *Store) originals() ([]fs.FileInfo, error) {
	entries, err := os.ReadDir(s.originalsDir())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			files = append(files, info)
		}
	}
	return files, err
}

// OriginalsSize gives the number of originals on disk and their bytes.
func (s *Store) OriginalsSize() (count int, bytes int64) {
	files, _ := s.originals()
	for _, file := range files {
		bytes += file.Size()
	}
	return len(files), bytes
}
