package conversation

import (
	"slices"
	"sync"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/unwrap"
)

const maxPending = 256

// pendingCalls are the calls that the server has sent, whose results may arrive without them.
// They have a lock of their own, so that a response never waits for a request.
type pendingCalls struct {
	mu    sync.Mutex
	calls []pendingCall // newest last
	// responseIDs are those of the latest responses, by which such results may name their conversation.
	responseIDs []string
}

func (p *pendingCalls) noteResponse(id string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.responseIDs = keepLast(append(p.responseIDs, id), maxResponses)
}

func (p *pendingCalls) hasResponse(id string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Contains(p.responseIDs, id)
}

type pendingCall struct {
	command.Call
	// An answered call is still needed if the client sends its result again.
	answered bool
	// action is worked out while the agent runs the tool, so that the next request need not wait for it.
	action func() unwrap.Action
}

// NoteCalls records calls that the server has sent. The conversation need not be taken.
func (c *Conversation) NoteCalls(calls []command.Call) {
	c.pending.mu.Lock()
	defer c.pending.mu.Unlock()
	for _, call := range calls {
		action := sync.OnceValue(func() unwrap.Action { return unwrap.ParseCall(call) })
		c.pending.calls = append(c.pending.calls, pendingCall{Call: call, action: action})
		go func() {
			defer func() { _ = recover() }() // whoever needs the action gets the panic again
			action()
		}()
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

// parse gives a call's action, which is the caller's to change.
func (p *pendingCalls) parse(call command.Call) unwrap.Action {
	parse := func() unwrap.Action { return unwrap.ParseCall(call) }
	p.mu.Lock()
	if pending := p.newest(call.ID); pending != nil && pending.Call == call {
		parse = pending.action
	}
	p.mu.Unlock()
	action := parse()
	action.Sources = slices.Clone(action.Sources)
	return action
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
