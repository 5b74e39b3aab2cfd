// Package conversation remembers the history that a model was last sent. That makes a request which
// repeats it cheap, supplies what a WebSocket frame leaves out, and answers every question about
// what came earlier: which command a poll belongs to, whether an edit failed, what was asked for again.
package conversation

import (
	"container/list"
	"slices"
	"sync"

	"everestagi.com/everest/internal/request/ledger"
	"everestagi.com/everest/internal/request/prune"
	"everestagi.com/everest/internal/state/store"
)

// A Conversation is one history of tool results. One request at a time uses it: see Cache.Take.
type Conversation struct {
	ID string
	// Results may be read. Push and Truncate change them.
	Results []*Result
	// Goal is the user's last message.
	Goal string
	// ReadsFiles is set if the model was last offered a tool that could read an original.
	ReadsFiles bool

	// Lot is the zero Lot unless it is in a trial that is running.
	Lot store.Lot

	Gauge prune.Gauge
	// Account belongs to the ledger.
	Account *ledger.Account
	// Postponed is set while a pruning waits for the agent to send its whole history again.
	Postponed *PostponedPlan

	visibleKeys map[store.Key]int // how many results the model sees under each key
	keys        map[store.Key]int // how many the agent sent under each key
	pending     *pendingCalls
	responses   []response // newest last
	bytes       int
	opening     opening

	// These belong to the Cache.
	mu      sync.Mutex // guards taken and waiting, and all the rest while it is not taken
	taken   bool
	waiting []func()
	weight  int
	list    *list.List
	element *list.Element
}

// A Position is the end of the history at some time.
type Position struct {
	length int
	last   *Result
	// readsFiles was the conversation's at that time. The server holds the tools too.
	readsFiles bool
}

// IsStart reports whether the history had no result.
func (p Position) IsStart() bool { return p.length == 0 }

// A response is the history that the server holds under an id.
type response struct {
	id string
	Position
}

const maxResponses = 16

// New gives an empty conversation.
func New(id string) *Conversation {
	return &Conversation{
		ID: id, Account: &ledger.Account{}, visibleKeys: map[store.Key]int{}, keys: map[store.Key]int{}, pending: &pendingCalls{},
	}
}

// forgetResults keeps only what the next request may not bring again: the goal, the gauge, the tools and the calls that wait for a result.
func (c *Conversation) forgetResults() {
	gauge := c.Gauge
	c.Truncate(0)
	c.Gauge = gauge
	// Emptied slices and maps would keep their room.
	c.Results = nil
	for i := range c.responses {
		c.responses[i].last = nil
	}
	c.visibleKeys = map[store.Key]int{}
	c.keys = map[store.Key]int{}
	c.Postponed = nil
	c.pending.forgetAnswered()
}

// Bytes is roughly the size of the calls and results.
func (c *Conversation) Bytes() int { return c.bytes }

// Newest gives the last result, or nil.
func (c *Conversation) Newest() *Result {
	if len(c.Results) == 0 {
		return nil
	}
	return c.Results[len(c.Results)-1]
}

// NextTurn is the Turn of a result that answers the model's next reply.
func (c *Conversation) NextTurn() int {
	if newest := c.Newest(); newest != nil {
		return newest.Turn + 1
	}
	return 0
}

// Push adds a result.
func (c *Conversation) Push(result *Result) {
	c.Results = append(c.Results, result)
	c.visibleKeys[result.VisibleKey()]++
	c.keys[result.Key]++
	c.bytes += result.size()
	c.pending.noteAnswer(result.Call.ID)
}

// OccasionOf tells the next result from others with its key.
func (c *Conversation) OccasionOf(next *Result) store.Occasion {
	occasion := store.Occasion{Repeat: c.keys[next.Key]}
	if next.Call.Name != "" {
		occasion.Call = store.KeyOf(next.Call.Name, []string{next.Call.Arguments}).ID()
	}
	return occasion
}

// Truncate keeps the first results, and undoes the prunings that were anchored at later ones.
func (c *Conversation) Truncate(length int) {
	if length < len(c.Results) {
		c.Gauge.Tokens = 0
		c.removeStubsFrom(length)
	}
	for _, result := range c.Results[length:] {
		c.visibleKeys[result.VisibleKey()]--
		c.keys[result.Key]--
		c.bytes -= result.size()
	}
	c.Results = slices.Delete(c.Results, length, len(c.Results))
}

// Position gives the present end of the history.
func (c *Conversation) Position() Position { return Position{len(c.Results), c.Newest(), c.ReadsFiles} }

// NoteResponse records which history a response was given.
func (c *Conversation) NoteResponse(id string, at Position) {
	c.pending.noteResponse(id)
	c.responses = keepLast(append(c.responses, response{id, at}), maxResponses)
}

// ReadFilesAt reports whether the model had a tool that could read an original when it gave a response.
func (c *Conversation) ReadFilesAt(responseID string) bool {
	at := slices.IndexFunc(c.responses, func(known response) bool { return known.id == responseID })
	return at >= 0 && c.responses[at].readsFiles
}

// Resume goes back to the history of a response. If that is not known, it starts
// from nothing, so that no pointer refers to text that the model may lack.
func (c *Conversation) Resume(responseID string) {
	for _, known := range c.responses {
		if known.id == responseID && c.startsWith(known.Position) {
			c.Truncate(known.length)
			return
		}
	}
	c.Truncate(0)
}

func (c *Conversation) startsWith(at Position) bool {
	return at.length == 0 || at.length <= len(c.Results) && c.Results[at.length-1] == at.last
}

func keepLast[T any](items []T, limit int) []T {
	return slices.Delete(items, 0, max(0, len(items)-limit))
}

// Holds reports whether the model has every result that a decision points at.
func (c *Conversation) Holds(decision *store.Decision) bool {
	return !slices.ContainsFunc(decision.Targets, func(target store.Key) bool { return c.visibleKeys[target] == 0 })
}
