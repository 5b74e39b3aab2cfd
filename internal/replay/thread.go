package replay

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"time"

	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/text/tokens"
)

// defaultCacheLife is how long a provider is taken to keep an unused prompt, unless the agent's format knows better.
const defaultCacheLife = time.Hour

// A thread is one history from its start to a compaction, ready to be sent.
type thread struct {
	id, model string
	project   string
	items     []transcript.Item
	tokens    []int
	evidence  [][]evidence // found by the first pass
	requests  []request
}

// A request was sent all of a thread's items before the one at answer.
type request struct {
	answer, answerEnd int // the indexes of the model's items in reply
	at                time.Time
	pause             time.Duration // since the last answer
	// counts is false for a request that is too early, or that another file has had. It is sent all the same, since later ones carry its results.
	counts bool
	tariff
}

func newThread(t transcript.Transcript, items []transcript.Item, id string, prices savings.Prices) *thread {
	th := &thread{id: id, model: t.Model, project: t.Project}
	// A quick result is logged while the model is still writing its next call, but is sent only after that.
	var held []transcript.Item
	open := map[string]bool{}
	for _, item := range items {
		switch item.Kind {
		case wire.ToolCall:
			open[item.Call.ID] = true
		case wire.ToolResult:
			delete(open, item.Call.ID)
		}
		if item.FromModel() {
			th.items = append(th.items, item)
			continue
		}
		held = append(held, item)
		if len(open) == 0 || item.Kind == wire.UserText {
			th.items = append(th.items, held...)
			held = nil
			clear(open)
		}
	}
	for _, item := range th.items {
		th.tokens = append(th.tokens, tokens.Count(contentOf(item)))
	}
	th.findRequests()
	th.price(prices, cmp.Or(t.Format.CacheLife, defaultCacheLife))
	return th
}

func (th *thread) findRequests() {
	for i := 1; i < len(th.items); i++ {
		if !th.items[i].FromModel() || th.items[i-1].FromModel() {
			continue
		}
		next := request{answer: i, answerEnd: i, at: th.items[i-1].At}
		for next.answerEnd < len(th.items) && th.items[next.answerEnd].FromModel() {
			next.answerEnd++
		}
		if len(th.requests) > 0 {
			next.pause = next.at.Sub(th.items[th.requests[len(th.requests)-1].answer].At)
		}
		th.requests = append(th.requests, next)
	}
}

// A responseKey tells a recorded response from all others, and is the same in each copy of it.
type responseKey [sha256.Size]byte

// keyOf needs more than the response's id, which some agents do not record and some servers repeat.
func (th *thread) keyOf(r request) (key responseKey, recorded bool) {
	hash := sha256.New()
	fmt.Fprintln(hash, th.project)
	for _, item := range th.items[r.answer-1 : r.answerEnd] {
		fmt.Fprintln(hash, item.Call.ID, contentOf(item))
		for _, reply := range item.Replies {
			recorded = true
			fmt.Fprintln(hash, reply.ID, *reply.Usage)
		}
	}
	return responseKey(hash.Sum(nil)), recorded
}

// tokensOf adds up the tokens of some items, as the agent sent them.
func (th *thread) tokensOf(from, to int) (sum int) {
	for _, count := range th.tokens[from:to] {
		sum += count
	}
	return sum
}
