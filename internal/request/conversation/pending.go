package conversation

import (
	"slices"
	"sync"

	"everestagi.com/everest/internal/engine/command"
)

const maxPending = 256

// pendingCalls are the calls that the server has sent, whose results may arrive without them.
// They have a lock of their own, so that a response never waits for a request.
type pendingCalls struct {
	mu    sync.Mutex
	calls []pendingCall // newest last
}

type pendingCall struct {
	command.Call
	// An answered call is still needed if the client sends its result again.
	answered bool
}

// NoteCalls records calls that the server has sent. The conversation need not be taken.
func (c *Conversation) NoteCalls(calls []command.Call) {
	c.pending.mu.Lock()
	defer c.pending.mu.Unlock()
	for _, call := range calls {
		c.pending.calls = append(c.pending.calls, pendingCall{Call: call})
	}
	c.pending.calls = keepLast(c.pending.calls, maxPending)
}

// PendingCall finds the newest such call with an id.
func (c *Conversation) PendingCall(id string) (call command.Call, found bool) {
	c.pending.mu.Lock()
	defer c.pending.mu.Unlock()
	if pending := c.pending.newest(id); pending != nil {
		return pending.Call, true
	}
	return command.Call{}, false
}

func (p *pendingCalls) newest(id string) *pendingCall {
	for i := range slices.Backward(p.calls) {
		if p.calls[i].ID == id {
			return &p.calls[i]
		}
	}
	return nil
}

func (p *pendingCalls) noteAnswer(id string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if pending := p.newest(id); pending != nil {
		pending.answered = true
	}
}

func (p *pendingCalls) forgetAnswered() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.calls = slices.Clone(slices.DeleteFunc(p.calls, func(call pendingCall) bool { return call.answered }))
}
