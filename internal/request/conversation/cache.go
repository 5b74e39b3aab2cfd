package conversation

import (
	"container/list"
	"sync"
)

const (
	// One full context takes about 2 MB: its texts, and the same again as JSON.
	cacheBytes = 3 << 20
	// This many conversations keep their results, whatever their size.
	alwaysKept           = 4
	conversationOverhead = 4 << 10
	// This many more keep only what the store cannot give back, such as the calls that wait for a result.
	maxEmptied = 1024
)

// A Cache keeps the most recently used conversations, within a size. The zero value
// is ready, and it is safe for concurrent use.
type Cache struct {
	mu      sync.Mutex
	byID    map[string]*Conversation
	recent  list.List
	emptied list.List
	bytes   int
}

// IDOf gives the id of the conversation that a response was given in, or "". It is for a client that names only the response.
func (cache *Cache) IDOf(responseID string) string {
	cache.mu.Lock()
	defer cache.mu.Unlock()
	for id, c := range cache.byID {
		if c.pending.hasResponse(responseID) {
			return id
		}
	}
	return ""
}

// Take gives the conversation with an id, for the caller alone until Release. It has no results if it is new or was evicted.
//
// A request may keep its conversation over a call to a compressor or a scorer, and clients that send no id share one. So
// Take never waits for another request: it gives a stand-in with no results, which the store fills as after a restart.
func (cache *Cache) Take(id string) *Conversation {
	c := cache.find(id)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.taken {
		standIn := New(id)
		standIn.pending = c.pending
		standIn.taken = true
		return standIn
	}
	c.taken = true
	return c
}

func (cache *Cache) find(id string) *Conversation {
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.byID == nil {
		cache.byID = map[string]*Conversation{}
	}
	c := cache.byID[id]
	if c == nil {
		c = New(id)
		cache.byID[id] = c
	}
	moveToFront(c, &cache.recent)
	return c
}

func moveToFront(c *Conversation, to *list.List) {
	if c.list != nil {
		c.list.Remove(c.element)
	}
	c.list = to
	c.element = to.PushFront(c)
}

// Release ends the use that Take began, and evicts the results of others to make room.
func (cache *Cache) Release(c *Conversation) {
	cache.weigh(c)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.taken = false
	changes := c.waiting
	c.waiting = nil
	for _, change := range changes {
		change()
	}
}

func (cache *Cache) weigh(c *Conversation) {
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.byID[c.ID] != c {
		return
	}
	moveToFront(c, &cache.recent)
	cache.bytes -= c.weight
	c.weight = c.bytes + conversationOverhead
	cache.bytes += c.weight
	for oldest := cache.recent.Back(); oldest != nil && cache.bytes > cacheBytes && cache.recent.Len() > alwaysKept; {
		candidate := oldest.Value.(*Conversation)
		oldest = oldest.Prev()
		if candidate.emptyIfIdle() {
			cache.bytes -= candidate.weight
			candidate.weight = 0
			moveToFront(candidate, &cache.emptied)
		}
	}
	for cache.emptied.Len() > maxEmptied {
		delete(cache.byID, cache.emptied.Remove(cache.emptied.Back()).(*Conversation).ID)
	}
}

func (c *Conversation) emptyIfIdle() bool {
	if !c.mu.TryLock() {
		return false
	}
	defer c.mu.Unlock()
	if c.taken {
		return false
	}
	c.forgetResults()
	return true
}

// Update changes a conversation that the caller has not taken: at once, or when its present user releases it.
func (c *Conversation) Update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.taken {
		c.waiting = append(c.waiting, change)
		return
	}
	change()
}
