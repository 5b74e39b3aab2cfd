package store

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"time"
)

// A Pruning replaces earlier results with stubs, in every request that holds its
// anchor: the result that was newest when it was made. A fork from before then is untouched.
type Pruning struct {
	Anchor Key
	Stubs  map[Key]string
	// Restored has new texts for the results that pointed at one which is now a stub.
	Restored map[Key][]string
}

// SavePruning stores a pruning.
func (s *Store) SavePruning(p Pruning, now time.Time) error {
	// One object holds both: a string is a stub, and a list is a restored result. Its texts are in base64, since they may not be UTF-8.
	changes := map[Key]any{}
	for key, stub := range p.Stubs {
		changes[key] = stub
	}
	for key, texts := range p.Restored {
		var parts [][]byte
		for _, text := range texts {
			parts = append(parts, []byte(text))
		}
		changes[key] = parts
	}
	stubs, err := json.Marshal(changes)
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
	p := Pruning{Anchor: anchor, Stubs: map[Key]string{}, Restored: map[Key][]string{}}
	stubs, err := selectAll(s, scanOne[[]byte], `SELECT cuts FROM prunings WHERE anchor = ?`, anchor[:])
	if err != nil || len(stubs) == 0 {
		return p, err
	}
	var changes map[Key]json.RawMessage
	if err := json.Unmarshal(stubs[0], &changes); err != nil {
		return p, err
	}
	for key, change := range changes {
		var stub string
		if json.Unmarshal(change, &stub) == nil {
			p.Stubs[key] = stub
			continue
		}
		var parts [][]byte
		if err := json.Unmarshal(change, &parts); err != nil {
			return p, err
		}
		for _, part := range parts {
			p.Restored[key] = append(p.Restored[key], string(part))
		}
	}
	return p, nil
}

// SetPrunedTokens records how much prunings have taken out of a history that its agent keeps in the pruned form.
func (s *Store) SetPrunedTokens(conversation string, tokens int64) error {
	return s.use(func(db *database) error {
		return db.exec(`INSERT OR REPLACE INTO pruned_tokens VALUES (?, ?)`, KeyOf(conversation, nil).ID(), tokens)
	})
}

// PrunedTokens gives that figure, or 0.
func (s *Store) PrunedTokens(conversation string) (int64, error) {
	found, err := selectAll(s, scanOne[int64], `SELECT tokens FROM pruned_tokens WHERE conversation = ?`, KeyOf(conversation, nil).ID())
	if len(found) == 0 {
		return 0, err
	}
	return found[0], err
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

// warmMark starts the name of a mark that ends with the length of a pause, in milliseconds.
func warmMark(model string) string { return "warm " + KeyOf(model, nil).ID() + " " }

// NoteWarmPause records that a model's prompt cache has outlasted a pause.
func (s *Store) NoteWarmPause(model string, pause time.Duration, now time.Time) error {
	return s.use(func(db *database) error {
		return db.exec(`INSERT OR REPLACE INTO marks VALUES (?, ?)`, fmt.Sprint(warmMark(model), pause.Milliseconds()), now.Unix())
	})
}

// LongestWarmPause gives the longest such pause that has been recorded since a time, or 0.
func (s *Store) LongestWarmPause(model string, since time.Time) (time.Duration, error) {
	longest, err := selectAll(s, scanOne[int64], `SELECT coalesce(max(CAST(substr(name, length(?1) + 1) AS INTEGER)), 0)
		FROM marks WHERE name BETWEEN ?1 AND ?1 || ':' AND at >= ?2`, warmMark(model), since.Unix()) // ':' sorts after the digits
	if err != nil {
		return 0, err
	}
	return time.Duration(longest[0]) * time.Millisecond, nil
}
