package rewrite

import (
	"cmp"

	"everestagi.com/everest/internal/request/wire"
)

// An exchange follows the response to one request.
type exchange struct {
	*Rewriter
	api          wire.API
	conversation *conversation
	mark         mark
	reply        wire.Reply
	bill         bill
}

func (t *turn) exchange(api wire.API) *exchange {
	e := &exchange{Rewriter: t.Rewriter, api: api, conversation: t.conversation, mark: mark{steps: len(t.steps)}}
	e.bill = bill{run: t.run, model: t.request.Model, subscription: t.request.Subscription}
	e.bill.rewroteCache = t.pruned && !t.wasCold
	if t.Pruning != nil {
		e.bill.conversation = t.id
	}
	for i, s := range t.steps {
		if s.cut != nil {
			e.bill.cuts = append(e.bill.cuts, s.cut)
		}
		if e.mark.last = s; s.verdict != nil && (s.verdict.Parts != nil || s.verdict.Retrieves != "") {
			e.bill.items = append(e.bill.items, billItem{verdict: s.verdict, isNew: i >= t.firstNew, call: s.call.Arguments})
		}
	}
	e.bill.startsCold = t.pruned && t.wasCold
	t.books.touch(t.used)
	return e
}

// Event implements wire.Observer. It learns a call before the client can answer it.
func (e *exchange) Event(data []byte) {
	defer func() {
		if failure := recover(); failure != nil {
			e.Log.Error("an event could not be read", "cause", panicError(failure))
		}
	}()
	if e.reply.Done {
		return
	}
	if e.api.Read(data, &e.reply); len(e.reply.Calls) == 0 && !e.reply.Done {
		return
	}
	c := e.conversation
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending, e.reply.Calls = keepLast(append(c.pending, e.reply.Calls...), maxPending), nil
	if e.reply.Done {
		e.mark.response = e.reply.ID
		c.marks = keepLast(append(c.marks, e.mark), maxMarks)
		e.bill.model, e.bill.usage, e.bill.at = cmp.Or(e.reply.Model, e.bill.model), e.reply.Usage, e.Now()
		if c.gauge.at = e.bill.at; e.reply.Usage != nil {
			c.gauge.tokens = int(e.reply.Usage.Input() + e.reply.Usage.Output)
		}
		e.books.charge(e.bill)
	}
}
