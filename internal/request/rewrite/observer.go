package rewrite

import (
	"cmp"
	"net/http"
	"path/filepath"

	"everestagi.com/everest/internal/request/backlog"
	"everestagi.com/everest/internal/request/conversation"
	"everestagi.com/everest/internal/request/ledger"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/limits"
	"everestagi.com/everest/internal/text/redact"
)

// An observer follows the response to one request.
type observer struct {
	options  *Options
	backlog  *backlog.Backlog
	api      wire.API
	account  string
	history  *conversation.Conversation
	position conversation.Position // of the history that the request held
	reply    wire.Reply
	bill     ledger.Bill
}

func (r *Rewriter) newObserver(api wire.API, account string, history *conversation.Conversation, bill ledger.Bill) *observer {
	return &observer{
		options: r.options.Load(), backlog: r.backlog, api: api, account: account, history: history, position: history.Position(), bill: bill,
	}
}

// Header implements wire.Observer.
func (o *observer) Header(header http.Header) {
	o.account = cmp.Or(o.account, wire.AccountInHeader(header))
	o.noteLimits(wire.LimitsInHeader(header, o.options.Now()))
}

func (o *observer) noteLimits(windows []limits.Window) {
	windows = limits.OfAccount(o.account, windows)
	o.backlog.NoteLimits(o.bill.Run, windows)
	if err := limits.Save(filepath.Dir(o.options.Store.Path()), windows); err != nil {
		o.options.Log.Warn("the plan's limits could not be recorded", "cause", err)
	}
}

// Event implements wire.Observer. It learns a call before the client can answer it.
func (o *observer) Event(data []byte) {
	defer func() {
		if failure := recover(); failure != nil {
			o.options.Log.Error("an event could not be read", "cause", redact.Panic(failure))
		}
	}()
	// The limits may come after the response has ended.
	if windows := wire.LimitsInEvent(data, o.options.Now); len(windows) > 0 {
		o.noteLimits(windows)
	}
	if o.reply.Done {
		return
	}
	o.api.Read(data, &o.reply)
	if len(o.reply.Calls) == 0 && !o.reply.Done {
		return
	}
	o.history.NoteCalls(o.reply.Calls)
	o.reply.Calls = nil
	if o.reply.Done {
		o.history.Update(o.finish)
	}
}

func (o *observer) finish() {
	now := o.options.Now()
	o.history.NoteResponse(o.reply.ID, o.position)
	o.completeBill(now)
	o.backlog.Charge(o.bill)
}
