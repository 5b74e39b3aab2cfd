package store

import (
	"context"
	"database/sql"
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
	MaxBytes  int64         // of the originals and the search index together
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
	return s.sweep(context.Background(), now, limits)
}

// sweep stops soon after ctx ends. What it has done by then stays done.
func (s *Store) sweep(ctx context.Context, now time.Time, limits Limits) error {
	cutoff := now.Add(-limits.Retention)
	capErr := s.capIndex(ctx, limits.MaxBytes/2)
	originalsErr := s.sweepOriginals(ctx, now, cutoff, limits.MaxBytes-s.IndexSize())
	return errors.Join(capErr, originalsErr, s.sweepShelves(), s.sweepIndex(ctx), s.sweepHolds(ctx, now), s.sweepRows(ctx, cutoff))
}

const (
	rowsPerWrite = 100
	// Another process that waits to write only looks now and then, so it needs a gap to get in.
	pauseBetweenWrites = 10 * time.Millisecond
)

// deleteInBatches runs a statement on a few items at a time, which it gets as a JSON list in ?1, so that no request waits long to write.
func deleteInBatches[T any](ctx context.Context, s *Store, items []T, statement string, args ...any) error {
	for batch := range slices.Chunk(items, rowsPerWrite) {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		err := s.use(func(db *database) error {
			if err := db.exec(statement, append([]any{jsonList(batch)}, args...)...); err != nil {
				return err
			}
			_, err := db.Exec(`PRAGMA incremental_vacuum(200)`)
			return err
		})
		if err != nil {
			return err
		}
		if len(batch) == rowsPerWrite {
			time.Sleep(pauseBetweenWrites)
		}
	}
	return nil
}

// sweepRows deletes the rows that were last used before cutoff. It leaves what a conversation
// needs to be sent short again, which holds no content: the time of its last response, and WasShortened.
func (s *Store) sweepRows(ctx context.Context, cutoff time.Time) error {
	err := s.use(func(db *database) error {
		return db.exec(`DELETE FROM marks WHERE name LIKE 'warm %' AND at < ?`, cutoff.Unix())
	})
	const isUnheld = ` AND lower(hex(substr(key, 1, 6))) NOT IN (SELECT id FROM sole_copies)`
	return errors.Join(
		err,
		s.sweepTable(ctx, "prunings", cutoff, `DELETE FROM prunings`+whereExpired),
		s.sweepTable(ctx, "conversations", cutoff, `DELETE FROM conversations`+whereExpired),
		s.sweepTable(ctx, "decisions", cutoff,
			`INSERT OR IGNORE INTO expired SELECT key FROM decisions`+whereExpired+isUnheld+` AND parts IS NOT NULL`,
			`DELETE FROM decisions`+whereExpired+isUnheld),
		s.sweepSubjects(ctx, cutoff),
	)
}

const whereExpired = ` WHERE rowid IN (SELECT value FROM json_each(?1)) AND used < ?2`

// WasShortened reports whether a result was sent short by a decision that has expired since.
func (s *Store) WasShortened(key Key) bool {
	found, _ := selectAll(s, scanOne[int], `SELECT 1 FROM expired WHERE key = ?`, key[:]) // in doubt, it is sent whole
	return len(found) > 0
}

// sweepTable looks for expired rows as a reader, a range at a time, since no index leads to them. It runs some statements on each range.
func (s *Store) sweepTable(ctx context.Context, table string, cutoff time.Time, statements ...string) error {
	const rowsPerRead = 2000
	type row struct{ id, used int64 }
	scan := func(rows *sql.Rows) (r row, err error) {
		err = rows.Scan(&r.id, &r.used)
		return r, err
	}
	for after := int64(0); ctx.Err() == nil; {
		query := `SELECT rowid, CAST(used AS INTEGER) FROM ` + table + ` WHERE rowid > ? ORDER BY rowid LIMIT ?`
		rows, err := selectAll(s, scan, query, after, rowsPerRead)
		if err != nil || len(rows) == 0 {
			return err
		}
		var expired []int64
		for _, r := range rows {
			if r.used < cutoff.Unix() {
				expired = append(expired, r.id)
			}
			after = r.id
		}
		for _, statement := range statements {
			if err := deleteInBatches(ctx, s, expired, statement, cutoff.Unix()); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func (s *Store) sweepOriginals(ctx context.Context, now, cutoff time.Time, maxBytes int64) error {
	files, err := s.originals(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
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
		if ctx.Err() != nil {
			return ctx.Err()
		}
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

func (s *Store) originals(ctx context.Context) ([]fs.FileInfo, error) {
	entries, err := os.ReadDir(s.originalsDir())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var files []fs.FileInfo
	for _, entry := range entries {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			files = append(files, info)
		}
	}
	return files, err
}

// OriginalsSize gives the number of originals on disk and their bytes.
func (s *Store) OriginalsSize() (count int, bytes int64) {
	files, _ := s.originals(context.Background())
	for _, file := range files {
		bytes += file.Size()
	}
	return len(files), bytes
}
