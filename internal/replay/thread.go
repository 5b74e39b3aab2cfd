package replay

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/request/ledger"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/state/usage"
	"everestagi.com/everest/internal/text/tokens"
)

// A thread is one history from its start to a compaction, in the order in which it was sent.
type thread struct {
	*transcript.Transcript
	// A result's item has its whole call.
	items    []transcript.Item
	requests []request
	// These are filled in by prepare.
	tokens []int // of each item
}

// A request was sent all of a thread's items before the one at answer.
type request struct {
	answer, answerEnd int // the indexes of the model's items in reply
	at                time.Time
	// replies are the response, and then any other that was booked with it, such as a compaction. A corpus has none.
	replies []transcript.Reply
	// counts is false for a request that is too early, or that another file has had. It is sent all the same, since later ones carry its results.
	counts bool

	// bill is as recorded, or else estimated. alongside has the entries of the other replies.
	bill      ledger.Bill
	alongside []store.Entry
	setup     usage.Setup
}

func newThread(t *transcript.Transcript, items []transcript.Item) *thread {
	th := &thread{Transcript: t}
	hasReplies := func(item transcript.Item) bool { return len(item.Replies) > 0 }
	hasUsage := slices.ContainsFunc(items, hasReplies)
	// A quick result is logged while the model is still writing its next call, but is sent only after that.
	var held []transcript.Item
	open := map[string]command.Call{}
	isWriting := false
	for _, item := range items {
		switch item.Kind {
		case wire.ToolCall:
			open[item.Call.ID] = item.Call
		case wire.ToolResult:
			item.Call = cmp.Or(open[item.Call.ID], th.callOf(item.Call.ID))
			delete(open, item.Call.ID)
		}
		if item.FromModel() {
			isWriting = !hasReplies(item)
			th.items = append(th.items, item)
		} else {
			held = append(held, item)
		}
		if !hasUsage {
			isWriting = len(open) > 0 || item.FromModel()
		}
		interrupts := item.Kind == wire.UserText && !item.IsNote
		if !isWriting || interrupts {
			th.items = append(th.items, held...)
			held = nil
		}
		if interrupts {
			clear(open)
		}
	}
	th.findRequests(hasUsage)
	return th
}

// callOf is for a second result of one call. A call that is not found has only its id.
func (th *thread) callOf(id string) command.Call {
	for _, item := range slices.Backward(th.items) {
		if item.Kind == wire.ToolCall && item.Call.ID == id {
			return item.Call
		}
	}
	return command.Call{ID: id}
}

// findRequests leaves out a reply with no usage among others that have it: that was interrupted, or is the agent's own wording of an error.
func (th *thread) findRequests(hasUsage bool) {
	for start := 1; start < len(th.items); start++ {
		if !th.items[start].FromModel() {
			continue
		}
		next := request{answer: start, answerEnd: start}
		for i := start - 1; i >= 0 && !th.items[i].FromModel(); i-- {
			if th.items[i].At.After(next.at) {
				next.at = th.items[i].At
			}
		}
		if next.at.IsZero() {
			next.at = th.items[start].At
		}
		for next.answerEnd < len(th.items) && th.items[next.answerEnd].FromModel() && len(next.replies) == 0 {
			next.replies = th.items[next.answerEnd].Replies
			next.answerEnd++
		}
		if len(next.replies) > 0 || !hasUsage {
			th.requests = append(th.requests, next)
		}
		start = next.answerEnd - 1
	}
}

// A responseKey tells a recorded response from all others, and is the same in each copy of it.
type responseKey [sha256.Size]byte

// keyOf needs more than the response's id, which some agents do not record and some servers repeat.
func (th *thread) keyOf(r request) responseKey {
	hash := sha256.New()
	fmt.Fprintln(hash, th.Project)
	for _, item := range th.items[r.answer-1 : r.answerEnd] {
		fmt.Fprintln(hash, item.Call.ID, len(contentOf(item)))
	}
	for _, reply := range r.replies {
		fmt.Fprintln(hash, reply.ID, *reply.Usage)
	}
	return responseKey(hash.Sum(nil))
}

// tokensOf adds up the tokens of some items, as the agent sent them.
func (th *thread) tokensOf(from, to int) (sum int64) {
	for _, count := range th.tokens[from:to] {
		sum += int64(count)
	}
	return sum
}

// prepare does the slow part: it counts the tokens, and gives each request its bill.
func (th *thread) prepare(asModel string) {
	for _, item := range th.items {
		th.tokens = append(th.tokens, tokens.Count(contentOf(item)))
	}
	th.bill(asModel)
}
