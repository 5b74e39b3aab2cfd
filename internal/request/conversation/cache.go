package conversation

import (
	"container/list"
	"sync"
)

const (
	// Of text; the line index roughly triples it. One full context is about 1 MB.
	cacheBytes = 4 << 20
	// This many conversations stay, whatever their size.
	alwaysKept           = 4
	conversationOverhead = 4 << 10
)

// A Cache keeps the most recently used conversations, within a size. The zero value
// is ready, and it is safe for concurrent use.
type Cache struct {
	mu     sync.Mutex
	byID   map[string]*Conversation
	recent list.List
	bytes  int
}

// Get gives the conversation with an id, which is empty if it is new or was evicted.
func (cache *Cache) Get(id string) *Conversation {
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if c := cache.byID[id]; c != nil {
		cache.recent.MoveToFront(c.element)
		return c
	}
	if cache.byID == nil {
		cache.byID = map[string]*Conversation{}
	}
	c := New(id)
	c.element = cache.recent.PushFront(c)
	cache.byID[id] = c
	return c
}

// Weigh notes a conversation's new size, and evicts others to make room. The caller holds its lock.
func (cache *Cache) Weigh(c *Conversation) {
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.byID[c.ID] != c {
		return
	}
	cache.bytes -= c.weight
	c.weight = c.bytes + conversationOverhead
	cache.bytes += c.weight
	for cache.bytes > cacheBytes && cache.recent.Len() > alwaysKept {
		oldest := cache.recent.Remove(cache.recent.Back()).(*Conversation)
		cache.bytes -= oldest.weight
		delete(cache.byID, oldest.ID)
	}
}
