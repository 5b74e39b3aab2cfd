package rewrite

import (
	"slices"
	"sync"

	"everestagi.com/everest/internal/state/store"
)

const generationBytes = 16 << 20

// A memo holds what this process has sent, so that a store that breaks cannot undo it.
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

// decisions gives a result's variants, in the order in which they were added.
func (m *memo) decisions(key store.Key) []*store.Decision {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.promote(key)
}

func (m *memo) add(decision *store.Decision) {
	m.mu.Lock()
	defer m.mu.Unlock()
	// Clipped, so that the list is copied: another request may be reading it.
	m.newer[decision.Key] = append(slices.Clip(m.promote(decision.Key)), decision)
	m.newerBytes += sizeOf(decision)
	if m.newerBytes > generationBytes {
		m.older = m.newer
		m.newer = map[store.Key][]*store.Decision{}
		m.newerBytes = 0
	}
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
