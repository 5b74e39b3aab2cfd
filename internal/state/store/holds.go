package store

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"slices"
	"time"
)

// A pin exempts an original from the size cap for this long. It still expires when it has gone unused for the retention period.
const pinLife = 24 * time.Hour

// SaveText stores a text that an agent handed over, as an original of a project.
// Neither the size cap nor expiry removes it before until.
func (s *Store) SaveText(text, project string, until time.Time) (id string, err error) {
	id = KeyOf("parked", []string{text}).ID() // stored ids were made with this label, so it must not change
	if err := s.file(id, project, until.Unix()); err != nil {
		return "", err
	}
	return id, s.SaveOriginal(id, text)
}

// File makes an original one of a project's, which its agents may read and search. The original of a result that passed
// through a run does not need this, since the run names its project.
func (s *Store) File(id, project string) error { return s.file(id, project, 0) }

func (s *Store) file(id, project string, keptUntil int64) error {
	return s.use(func(db *database) error {
		return db.exec(`INSERT INTO filings VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET kept_until = max(kept_until, ?3)`, id, project, keptUntil)
	})
}

// A hold is what protects an original from a sweep.
type hold int

const (
	pinned hold = iota + 1 // safe from the size cap
	saved                  // safe from expiry too
)

func (h hold) keeps(file fs.FileInfo, cutoff time.Time) bool {
	return h == saved || h == pinned && !file.ModTime().Before(cutoff)
}

func (s *Store) holds(now time.Time) (map[string]hold, error) {
	holds := map[string]hold{}
	_, err := selectAll(s, func(rows *sql.Rows) (id string, err error) {
		var h hold
		err = rows.Scan(&id, &h)
		holds[id] = max(holds[id], h)
		return id, err
	}, `SELECT id, ?2 FROM pins WHERE until >= ?1 UNION ALL SELECT id, ?3 FROM filings WHERE kept_until >= ?1`, now.Unix(), pinned, saved)
	return holds, errors.Join(err, s.holdSoleCopies(holds))
}

// sweepHolds forgets the pins that have run out, and every hold on originals that are gone.
func (s *Store) sweepHolds(ctx context.Context, now time.Time) error {
	ids, err := selectAll(s, scanOne[string], `SELECT id FROM pins UNION SELECT id FROM filings UNION SELECT id FROM sole_copies`)
	if err != nil {
		return err
	}
	gone := slices.DeleteFunc(ids, func(id string) bool { return ctx.Err() != nil || s.HasOriginal(id) })
	const listed = `id IN (SELECT value FROM json_each(?1))`
	return errors.Join(
		deleteInBatches(ctx, s, gone, `DELETE FROM pins WHERE `+listed),
		deleteInBatches(ctx, s, gone, `DELETE FROM sole_copies WHERE `+listed),
		deleteInBatches(ctx, s, gone, `DELETE FROM filings WHERE `+listed+` AND kept_until < ?2`, now.Unix()),
		s.use(func(db *database) error { return db.exec(`DELETE FROM pins WHERE until < ?`, now.Unix()) }),
	)
}
