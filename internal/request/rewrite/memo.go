package rewrite

import (
	"slices"
	"sync"

	"everestagi.com/everest/internal/state/store"
)

const generationBytes = 1 << 20

// A memo holds the stored decisions that this process has met, so that a store that breaks cannot undo them.
// It keeps two generations of decisions, and drops the older when the newer is full.
type memo struct {
	mu           sync.Mutex
	newer, older map[store.Key][]*store.Decision
	newerBytes   int
	prunings     map[store.Key]store.Pruning // by anchor; they are few
}

func newMemo() *memo {
	return &memo{newer: map[store.Key][]*store.Decision{}, prunings: map[store.Key]store.Pruning{}}
}

// decisions gives a result's variants, in the store's order.
func (m *memo) decisions(key store.Key) []*store.Decision {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.promote(key)
}

// add takes the variants that it lacks, and gives all that it then has. They must follow the known ones in the store's order.
func (m *memo) add(key store.Key, decisions ...*store.Decision) []*store.Decision {
	m.mu.Lock()
	defer m.mu.Unlock()
	variants := m.promote(key)
	for _, decision := range decisions {
		// A store that has been deleted counts its variants from 0 again.
		same := func(known *store.Decision) bool {
			return known.Variant == decision.Variant && known.SentKey == decision.SentKey
		}
		if slices.ContainsFunc(variants, same) {
			continue
		}
		// Clipped, so that the list is copied: another request may be reading it.
		variants = append(slices.Clip(variants), decision)
		m.newer[key] = variants
		m.newerBytes += sizeOf(decision)
	}
	if m.newerBytes > generationBytes {
		m.older = m.newer
		m.newer = map[store.Key][]*store.Decision{}
		m.newerBytes = 0
	}
	return variants
}

// promote moves a result's variants to the newer generation, and gives them.
func (m *memo) promote(key store.Key) []*store.Decision {
	if variants, ok := m.older[key]; ok {
		m.newer[key] = variants
		delete(m.older, key)
		for _, decision := range variants {
			m.newerBytes += sizeOf(decision)
		}
	}
	return m.newer[key]
}

func sizeOf(decision *store.Decision) int {
	const overhead = 600
	if decision.Parts == nil {
		return overhead
	}
	return overhead + decision.BytesAfter
}

func (m *memo) pruning(anchor store.Key) (pruning store.Pruning, found bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	pruning, found = m.prunings[anchor]
	return pruning, found
}

func (m *memo) addPruning(pruning store.Pruning) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.prunings[pruning.Anchor] = pruning
}
