package store

import (
	"database/sql"
	"encoding/json"
	"time"
)

// A Pruning replaces earlier results with stubs, in every request that holds its
// anchor: the result that was newest when it was made. A fork from before then is untouched.
type Pruning struct {
	Anchor Key
	Stubs  map[Key]string
}

// SavePruning stores a pruning.
func (s *Store) SavePruning(p Pruning, now time.Time) error {
	stubs, err := json.Marshal(p.Stubs)
	if err != nil {
		return err
	}
	return s.use(func(db *database) error {
		return db.exec(`INSERT INTO prunings VALUES (?, ?, ?)`, p.Anchor[:], now.Unix(), stubs)
	})
}

// PruningAnchors gives the anchor of every pruning. There are few.
func (s *Store) PruningAnchors() ([]Key, error) {
	return selectAll(s, func(rows *sql.Rows) (key Key, err error) {
		var anchor []byte
		err = rows.Scan(&anchor)
		copy(key[:], anchor)
		return key, err
	}, `SELECT anchor FROM prunings`)
}

// Pruning reads the one with an anchor.
func (s *Store) Pruning(anchor Key) (Pruning, error) {
	p := Pruning{Anchor: anchor}
	stubs, err := selectAll(s, scanOne[[]byte], `SELECT cuts FROM prunings WHERE anchor = ?`, anchor[:])
	if err != nil || len(stubs) == 0 {
		return p, err
	}
	return p, json.Unmarshal(stubs[0], &p.Stubs)
}

func seenMark(conversation string) string { return "seen " + KeyOf(conversation, nil).ID() }

// LastSeen gives the time of a conversation's last recorded response, or the zero time.
func (s *Store) LastSeen(conversation string) (time.Time, error) {
	times, err := selectAll(s, scanOne[int64], `SELECT at FROM marks WHERE name = ?`, seenMark(conversation))
	if len(times) == 0 {
		return time.Time{}, err
	}
	return time.Unix(times[0], 0), err
}
