package rewrite

import (
	"sync"

	"everestagi.com/everest/internal/state/store"
)

// A verdict is a decision that this process has sent.
type verdict struct {
	*store.Decision
	// original is held until the bookkeeper, which alone reads it, has counted it.
	original []string
}

// A memo holds decisions in memory, so that a store that breaks cannot undo them.
// It keeps two generations, and drops the older when the newer is full.
type memo struct {
	mu         sync.Mutex
	newer, old map[store.Key][]*verdict
	bytes      int
}

const generationBytes = 16 << 20

func newMemo() *memo { return &memo{newer: map[store.Key][]*verdict{}} }

func (m *memo) get(key store.Key) []*verdict {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.promote(key)
}

func (m *memo) add(v *verdict) {
	m.mu.Lock()
	defer m.mu.Unlock()
	variants := m.promote(v.Key)
	m.newer[v.Key] = append(variants[:len(variants):len(variants)], v)
	if m.bytes += v.size(); m.bytes > generationBytes {
		m.old, m.newer, m.bytes = m.newer, map[store.Key][]*verdict{}, 0
	}
}

func (m *memo) promote(key store.Key) []*verdict {
	if variants, ok := m.old[key]; ok {
		m.newer[key] = variants
		delete(m.old, key)
		for _, v := range variants {
			m.bytes += v.size()
		}
	}
	return m.newer[key]
}

func (v *verdict) size() int {
	const overhead = 600
	if v.Parts == nil {
		return overhead
	}
	return overhead + v.BytesAfter
}
