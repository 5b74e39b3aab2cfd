package store

import (
	"encoding/json"
	"slices"
	"sync"
)

// The backlog takes no more than this, so that a store that never recovers cannot fill the memory.
const maxBacklog = 20_000

// A backlog holds the decisions that wait to be written.
type backlog struct {
	writing sync.Mutex

	mu    sync.Mutex
	queue []*Decision
	byKey map[Key][]*Decision
}

// DecideLater takes a decision to send a result unchanged, for CatchUp to store as the result's next variant.
// Such a decision may be sent before it is stored, since an older result with no decision is sent unchanged too.
func (s *Store) DecideLater(d *Decision) {
	b := &s.backlog
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.queue) >= maxBacklog {
		return
	}
	if b.byKey == nil {
		b.byKey = map[Key][]*Decision{}
	}
	b.queue = append(b.queue, d)
	b.byKey[d.Key] = append(b.byKey[d.Key], d)
}

// CatchUp stores what DecideLater has taken. After an error the rest still waits.
func (s *Store) CatchUp() error {
	s.backlog.writing.Lock()
	defer s.backlog.writing.Unlock()
	for {
		decisions := s.backlog.oldest(rowsPerWrite)
		if len(decisions) == 0 {
			return nil
		}
		if err := s.use(func(db *database) error { return appendVariants(db, decisions) }); err != nil {
			return err
		}
		s.backlog.dropOldest(len(decisions))
	}
}

func appendVariants(db *database, decisions []*Decision) error {
	rows := make([][]any, len(decisions))
	for i, d := range decisions {
		details, err := json.Marshal(d.Details)
		if err != nil {
			return err
		}
		rows[i] = []any{d.Key[:], d.Created.Unix(), d.Run, string(details)}
	}
	return db.execEach(`INSERT INTO decisions
		SELECT ?1, coalesce(max(variant) + 1, 0), ?1, ?2, ?2, NULL, NULL, ?3, ?4, NULL FROM decisions WHERE key = ?1`, rows)
}

// Waiting gives the decisions for a key that DecideLater has taken, and that are not written yet.
func (s *Store) Waiting(key Key) []*Decision {
	s.backlog.mu.Lock()
	defer s.backlog.mu.Unlock()
	return slices.Clone(s.backlog.byKey[key])
}

func (b *backlog) oldest(count int) []*Decision {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.queue[:min(count, len(b.queue))])
}

func (b *backlog) dropOldest(count int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, d := range b.queue[:count] {
		b.byKey[d.Key] = b.byKey[d.Key][1:]
		if len(b.byKey[d.Key]) == 0 {
			delete(b.byKey, d.Key)
		}
	}
	b.queue = slices.Delete(b.queue, 0, count)
}
