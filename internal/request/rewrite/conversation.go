package rewrite

import (
	"container/list"
	"slices"
	"sync"
	"time"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/compress"
	"everestagi.com/everest/internal/engine/unwrap"
	"everestagi.com/everest/internal/request/prune"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/store"
)

// A step is one tool result in a conversation, and what was sent for it.
type step struct {
	call        command.Call
	fingerprint uint64 // of the result as it stands in a request
	turn        int    // results that answer one reply of the model share it
	key         store.Key
	isError     bool
	reminders   []string
	cut         *cut // set while it is pruned
	sent        []string
	sentKey     store.Key
	verdict     *verdict // nil for a result that was never eligible
	quoted      [][]byte // sent, as JSON strings; nil when it went whole
	touched     time.Time

	// Worked out when first needed.
	action *unwrap.Action
	isEdit *bool
}

// A conversation is the history that the model was last sent. It makes a
// request that repeats it cheap, and supplies what a WebSocket frame leaves out.
type conversation struct {
	id string

	mu      sync.Mutex
	steps   []*step
	sent    map[store.Key]int // how many steps have each sentKey
	history *compress.History // of the first steps; nil until needed
	goal    string            // the user's last message
	pending []command.Call    // from the server's events, newest last
	marks   []mark
	bytes   int

	gauge gauge
	// A plan waits here, for the step with the key planned, while a WebSocket's history is sent again.
	plan        *prune.Plan
	planned     store.Key
	resendAsked bool

	weight  int // bytes, as the cache last saw it
	element *list.Element
}

// A mark is the history that one response was given.
type mark struct {
	response string
	steps    int
	last     *step
}

const (
	maxMarks   = 16
	maxPending = 256
)

func (c *conversation) push(s *step) {
	c.steps = append(c.steps, s)
	c.sent[s.sentKey]++
	c.bytes += s.size()
}

func (c *conversation) truncate(length int) {
	for _, s := range c.steps[length:] {
		c.sent[s.visibleKey()]--
		c.bytes -= s.size()
	}
	if length < len(c.steps) {
		c.gauge.tokens = 0
		for _, s := range c.steps[:length] {
			if s.cut != nil && s.cut.anchor >= length {
				c.setCut(s, nil)
			}
		}
	}
	c.steps = slices.Delete(c.steps, length, len(c.steps))
	if c.history != nil && c.history.Len() > entriesPerStep*length {
		c.history = nil
	}
}

func (s *step) size() int {
	const overhead = 400
	bytes := overhead + len(s.call.Arguments)
	for _, part := range s.sent {
		bytes += len(part)
	}
	return bytes
}

// resume goes back to the history of a response. If that is not known, it starts
// from nothing, so that no pointer refers to text that the model may lack.
func (c *conversation) resume(response string) {
	for _, m := range c.marks {
		if m.response == response && m.steps <= len(c.steps) && (m.steps == 0 || c.steps[m.steps-1] == m.last) {
			c.truncate(m.steps)
			return
		}
	}
	c.truncate(0)
}

func keepLast[T any](items []T, limit int) []T {
	return slices.Delete(items, 0, max(0, len(items)-limit))
}

// The history has an entry for each call, and one for its result.
const entriesPerStep = 2

// earlier gives the index of everything that the model can see before the result of next.
func (c *conversation) earlier(next *step) *compress.History {
	if c.history == nil {
		c.history = &compress.History{}
	}
	for n := c.history.Len(); n <= entriesPerStep*len(c.steps); n++ {
		s := next
		if n/entriesPerStep < len(c.steps) {
			s = c.steps[n/entriesPerStep]
		}
		if n%entriesPerStep == 0 {
			c.history.Add(unwrap.Written(s.call))
		} else {
			c.history.Add(compress.Label(c.actionOf(s, n/entriesPerStep).Script()), s.visible())
		}
	}
	return c.history
}

// holds reports whether the model has every result that a decision points at.
func (c *conversation) holds(d *store.Decision) bool {
	return !slices.ContainsFunc(d.Targets, func(target store.Key) bool { return c.sent[target] == 0 })
}

// conversations keeps the most recently used ones, within a size.
type conversations struct {
	mu     sync.Mutex
	byID   map[string]*conversation
	recent list.List
	bytes  int
}

// Of text; the line index roughly triples it. One full context is about 1 MB.
const conversationBytes = 4 << 20

func newConversations() *conversations { return &conversations{byID: map[string]*conversation{}} }

func (cs *conversations) get(request *wire.Request) *conversation {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	c := cs.byID[request.Conversation]
	if c == nil {
		c = &conversation{id: request.Conversation, sent: map[store.Key]int{}}
		c.element, cs.byID[c.id] = cs.recent.PushFront(c), c
	}
	cs.recent.MoveToFront(c.element)
	return c
}

// weigh notes a conversation's new size and evicts others. The caller holds c.mu.
func (cs *conversations) weigh(c *conversation) {
	const overhead, alwaysKept = 4 << 10, 4
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.byID[c.id] != c {
		return
	}
	cs.bytes += c.bytes + overhead - c.weight
	c.weight = c.bytes + overhead
	for cs.bytes > conversationBytes && cs.recent.Len() > alwaysKept {
		oldest := cs.recent.Remove(cs.recent.Back()).(*conversation)
		cs.bytes -= oldest.weight
		delete(cs.byID, oldest.id)
	}
}
