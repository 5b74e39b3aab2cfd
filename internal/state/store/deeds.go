package store

import "database/sql"

// A Deed is a kind of thing that happens in a conversation. Deeds are seen, where savings are worked out.
type Deed string

// The deeds.
const (
	UserTurn   Deed = "user_turns"
	Poll       Deed = "polls"
	Edit       Deed = "edits"
	FailedEdit Deed = "failed_edits"
	Command    Deed = "commands" // any call that is no other deed
	// Repeat is a command that has been run before, with no edit since.
	Repeat       Deed = "commands_run_again"
	OriginalRead Deed = "originals_read"
	// HeldOutRequest is one that a trial has kept Everest away from.
	HeldOutRequest Deed = "requests_held_out"
)

// Deeds counts some.
type Deeds map[Deed]int64

// RunDeeds are those that one request told of.
type RunDeeds struct {
	Run, Model string
	// Lot is set in a trial.
	Lot string
	Deeds
}

// A LimitReading is how full one of a plan's limits was, at some point of a run.
type LimitReading struct {
	Run, Name, Account string
	Percent            float64
}

// A LimitRise is how far a limit's use rose during a run, whatever drew on it.
type LimitRise struct {
	Name   string  `json:"name"`
	Points float64 `json:"points"`
	// Percent is where it stood in the end.
	Percent float64 `json:"used_percent"`
}

func writeDeeds(db *database, tx *sql.Tx, all []RunDeeds) error {
	for _, each := range all {
		for deed, count := range each.Deeds {
			const add = `INSERT INTO deeds VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET count = count + excluded.count`
			err := execIn(db, tx, add, each.Run, deed, count)
			if err != nil {
				return err
			}
			if err := addToLot(db, tx, Entry{Lot: each.Lot, Model: each.Model, Line: string(deed), Count: count}); err != nil {
				return err
			}
		}
	}
	return nil
}

// Parallel responses arrive out of order, so a limit's use can seem to dip. A fall of more points than this is a reset.
const largestDip = 5

func writeReadings(db *database, tx *sql.Tx, readings []LimitReading) error {
	for _, r := range readings {
		err := execIn(db, tx, `INSERT INTO limit_rises VALUES (?1, ?2, ?3, ?4, 0) ON CONFLICT DO UPDATE
			SET points = points + iif(?4 > percent, ?4 - percent, ?4), percent = ?4 WHERE ?4 > percent OR ?4 < percent - ?5`,
			r.Run, r.Name, r.Account, r.Percent, largestDip)
		if err != nil {
			return err
		}
	}
	return nil
}

// DeedsOf gives a run's. A run from before they were counted has none.
func (s *Store) DeedsOf(run string) (Deeds, error) {
	deeds := Deeds{}
	_, err := selectAll(s, func(rows *sql.Rows) (deed Deed, err error) {
		var count int64
		err = rows.Scan(&deed, &count)
		deeds[deed] = count
		return deed, err
	}, `SELECT deed, count FROM deeds WHERE run = ?`, run)
	return deeds, err
}

// LimitRisesOf gives a run's.
func (s *Store) LimitRisesOf(run string) ([]LimitRise, error) {
	return selectAll(s, func(rows *sql.Rows) (rise LimitRise, err error) {
		err = rows.Scan(&rise.Name, &rise.Points, &rise.Percent)
		return rise, err
	}, `SELECT name, points, percent FROM limit_rises WHERE run = ? ORDER BY name`, run)
}
