package store

import "database/sql"

// A Lot is what one draw of a trial decides on: a conversation with its sub-agents, or all the conversations of one launch.
type Lot struct {
	ID, Trial string
	HeldOut   bool
	Agent     string
}

// LotOf gives a conversation's lot in a trial, or the zero Lot.
func (s *Store) LotOf(trial, conversation string) (Lot, error) {
	lots, err := selectAll(s, func(rows *sql.Rows) (lot Lot, err error) {
		err = rows.Scan(&lot.ID, &lot.Trial, &lot.HeldOut, &lot.Agent)
		return lot, err
	}, `SELECT id, trial, held_out, agent FROM lot_members JOIN lots ON id = lot WHERE conversation = ? AND trial = ?`,
		KeyOf(conversation, nil).ID(), trial)
	if len(lots) == 0 {
		return Lot{}, err
	}
	return lots[0], err
}

// Enrol puts a conversation in a lot.
func (s *Store) Enrol(conversation string, lot Lot) error {
	return s.use(func(db *database) error {
		if err := db.exec(`INSERT OR IGNORE INTO lots VALUES (?, ?, ?, ?)`, lot.ID, lot.Trial, lot.HeldOut, lot.Agent); err != nil {
			return err
		}
		return db.exec(`INSERT OR REPLACE INTO lot_members VALUES (?, ?)`, KeyOf(conversation, nil).ID(), lot.ID)
	})
}

// DismissMembers takes every conversation out of its lot. What the lots have counted stays.
func (s *Store) DismissMembers() error {
	return s.use(func(db *database) error { return db.exec(`DELETE FROM lot_members`) })
}

// addToLot does nothing for an entry of no lot.
func addToLot(db *database, tx *sql.Tx, e Entry) error {
	if e.Lot == "" {
		return nil
	}
	return execIn(db, tx, `INSERT INTO lot_counts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`+addCounts,
		e.Lot, e.PriceLabel(), e.Subscription, e.Line, e.Count, e.Tokens.Uncached, e.Tokens.Cached, e.Tokens.CacheWrite, e.Tokens.Output)
}

// writeLots takes only what the servers reported: no estimate has a part in a trial.
func writeLots(db *database, tx *sql.Tx, entries []Entry) error {
	for _, e := range entries {
		if e.Line != LineUsage && e.Line != LineUnmetered {
			continue
		}
		if err := addToLot(db, tx, e); err != nil {
			return err
		}
	}
	return nil
}

// A LotCount is a lot's sum for one line, which is LineUsage, LineUnmetered or a Deed.
type LotCount struct {
	Entry
	HeldOut bool
}

// CountsOfTrial gives them in the order in which each was first written.
func (s *Store) CountsOfTrial(trial string) ([]LotCount, error) {
	return selectAll(s, func(rows *sql.Rows) (c LotCount, err error) {
		err = rows.Scan(&c.Lot, &c.HeldOut, &c.Agent, &c.Model, &c.Subscription, &c.Line, &c.Count,
			&c.Tokens.Uncached, &c.Tokens.Cached, &c.Tokens.CacheWrite, &c.Tokens.Output)
		c.splitPriceLabel()
		return c, err
	}, `SELECT lot, held_out, agent, model, subscription, line, count, uncached, cached, cache_write, output
		FROM lot_counts JOIN lots ON id = lot WHERE trial = ? ORDER BY lot_counts.rowid`, trial)
}
