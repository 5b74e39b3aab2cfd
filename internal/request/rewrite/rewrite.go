// Package rewrite decides, once, what to send for each tool result of a request, and splices
// that in. Whatever goes wrong, the request goes on with the original.
//
// Its state has three lifetimes: a Rewriter lasts as long as the process, a
// conversation.Conversation as long as its history is in use, and a walk, with its decider, one request.
package rewrite

import (
	"context"
	"runtime/debug"
	"sync/atomic"

	"everestagi.com/everest/internal/request/backlog"
	"everestagi.com/everest/internal/request/conversation"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/jsonspan"
	"everestagi.com/everest/internal/text/redact"
)

// A Rewriter serves the requests of one process. It is safe for concurrent use.
type Rewriter struct {
	options       atomic.Pointer[Options]
	conversations conversation.Cache
	memo          *memo
	backlog       *backlog.Backlog
}

// New starts a Rewriter. Close it to write the last of the ledger.
func New(options Options) *Rewriter {
	r := &Rewriter{memo: newMemo()}
	r.Reconfigure(options)
	r.backlog = backlog.Start(options.Store, options.Log, r.options.Load().Now, options.Backlog)
	return r
}

// Reconfigure changes the options for later requests. The store must be the same, and the backlog's options stay as they were.
func (r *Rewriter) Reconfigure(options Options) { r.options.Store(options.withDefaults()) }

// Store is where the Rewriter keeps its decisions.
func (r *Rewriter) Store() *store.Store { return r.options.Load().Store }

// Flush waits until the ledger holds every response that has ended.
func (r *Rewriter) Flush() { r.backlog.Flush() }

// Close writes the ledger and stops. A launch's exit code is recorded with its run.
func (r *Rewriter) Close(exitCode int) { r.backlog.Close(exitCode) }

// Rewrite says what to send upstream for a request. It never fails: at worst, that is body itself.
func (r *Rewriter) Rewrite(ctx context.Context, api wire.API, head wire.Head, body []byte) (outcome wire.Outcome) {
	defer func() {
		if failure := recover(); failure != nil {
			r.options.Load().Log.Error("a request went unchanged", "cause", redact.Panic(failure), "stack", string(debug.Stack()))
			outcome = wire.Outcome{Body: body}
		}
	}()
	request, err := api.Parse(head, body)
	if err != nil {
		r.options.Load().Log.Warn("a request went unchanged", "cause", err)
		return wire.Outcome{Body: body}
	}
	if request.Conversation == "" && request.Continues != "" {
		request.Conversation = r.conversations.IDOf(request.Continues)
	}
	id := request.Conversation
	// Agents also count texts that are no part of their history, and that must not take its place.
	if request.OnlyCounts && request.Continues == "" {
		id += "/counted"
	}
	history := r.conversations.Take(id)
	defer r.conversations.Release(history)

	// Tools that came with the history are not sent again with what continues it.
	if request.Continues != "" && len(request.Tools) == 0 {
		request.ReadsFiles = history.ReadFilesAt(request.Continues)
	}
	history.ReadsFiles = request.ReadsFiles
	w := r.newWalk(request, history)
	w.findLot()
	w.lineUp(ctx)
	if request.OnlyCounts {
		return wire.Outcome{Body: jsonspan.Splice(body, w.edits())}
	}
	pruned := w.pruneIfDue(ctx)
	if history.Postponed != nil {
		return wire.Outcome{NeedsHistory: true}
	}
	edits := w.edits()
	w.keepAlive()
	r.backlog.MarkUsed(w.used)
	r.backlog.Pin(w.pinned)
	return wire.Outcome{Body: jsonspan.Splice(body, edits), Observer: r.newObserver(api, request.Account, history, w.bill(pruned))}
}
