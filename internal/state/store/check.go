package store

import (
	"database/sql"
	"os"
	"path/filepath"
	"time"

	"everestagi.com/everest/internal/host/safefile"
)

// Check reads the whole database, repairs it if it is corrupt, and tries a write.
func (s *Store) Check() error {
	err := s.read(func(db *database) error {
		var finding string
		if err := db.QueryRow(`PRAGMA integrity_check(1)`).Scan(&finding); err != nil {
			return err
		}
		if finding != "ok" {
			return errDamaged
		}
		return nil
	})
	if err != nil {
		return err
	}
	err = s.use(func(db *database) error {
		return db.exec(`INSERT OR REPLACE INTO marks VALUES ('checked', ?)`, time.Now().Unix())
	})
	if err != nil {
		return err
	}
	probe := filepath.Join(s.originalsDir(), safefile.TempPrefix+"probe")
	defer os.Remove(probe)
	return safefile.WriteUnsynced(probe, []byte("probe"), safefile.PrivateFile)
}

// Damage is what is wrong in a store whose database is sound as a file. Each list holds ids.
type Damage struct {
	Decisions, Prunings []string // that cannot be read
	Originals           []string // that are shorter than when they were written
}

// FindDamage reads every decision and pruning, and measures the originals that are named.
func (s *Store) FindDamage() (damage Damage, err error) {
	type finding struct {
		id  string
		bad bool
	}
	findings, err := selectAll(s, func(rows *sql.Rows) (finding, error) {
		d, err := scanDecision(rows)
		if err == nil && s.hasShortOriginal(d) {
			damage.Originals = append(damage.Originals, d.Key.ID())
		}
		return finding{d.Key.ID(), err != nil}, nil
	}, selectDecisions)
	if err != nil {
		return Damage{}, err
	}
	for _, f := range findings {
		if f.bad {
			damage.Decisions = append(damage.Decisions, f.id)
		}
	}
	anchors, err := s.PruningAnchors()
	for _, anchor := range anchors {
		if _, err := s.Pruning(anchor); err != nil {
			damage.Prunings = append(damage.Prunings, anchor.ID())
		}
	}
	return damage, err
}

// hasShortOriginal passes over a missing file, which the size cap may have taken.
func (s *Store) hasShortOriginal(d *Decision) bool {
	if !d.NamesOriginal() {
		return false
	}
	info, err := os.Stat(s.OriginalPath(d.Key.ID()))
	return err == nil && info.Size() < max(d.OriginalBytes, 1)
}
