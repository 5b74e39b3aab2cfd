// Package rewrite takes one request through Everest: it unwraps each new tool
// result, decides once what to send for it, stores that, and splices it in.
// Whatever goes wrong, the request goes on with the original.
package rewrite

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"everestagi.com/everest/internal/engine/compress"
	"everestagi.com/everest/internal/request/remote"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/jsonspan"
)

// Options set up a Rewriter. Store and Log are required.
type Options struct {
	Store *store.Store
	Log   *slog.Logger
	// Limits apply to the store. With none, nothing expires.
	Limits store.Limits
	// Enabled is asked for each new result. The default is always on.
	Enabled func() bool
	// Run is the launch that every request belongs to. With none, each
	// conversation is a run until it has been idle for a while.
	Run *store.Run
	// Protected names the tools whose results always pass whole.
	Protected []string
	// Overhead gives the tokens that the launcher adds to each request. It is called once, off the request's path.
	Overhead func() int
	// Compressor gives the model-backed engine, or nil while the built-in one is in use.
	Compressor func() *remote.Client
	// Pruning is off when nil.
	Pruning *Pruning
	// SkipCounts spares a short-lived process the tokenizer. Its results then have no token counts.
	SkipCounts bool
	// Engine defaults to compress.Shorten, and has EngineTimeout for each result.
	Engine        func(compress.Input) compress.Result
	EngineTimeout time.Duration
	Now           func() time.Time
}

// A Rewriter serves the requests of one process. It is safe for concurrent use.
type Rewriter struct {
	Options
	conversations *conversations
	memo          *memo
	prunings      sync.Map // store.Pruning by its anchor; they are few
	books         *bookkeeper
}

// New starts a Rewriter. Close it to write the last of its books.
func New(options Options) *Rewriter {
	if options.Enabled == nil {
		options.Enabled = func() bool { return true }
	}
	if options.Engine == nil {
		options.Engine = compress.Shorten
	}
	if options.EngineTimeout == 0 {
		options.EngineTimeout = 5 * time.Second
	}
	if options.Now == nil {
		options.Now = time.Now
	}
	return &Rewriter{Options: options, conversations: newConversations(), memo: newMemo(), books: newBookkeeper(options)}
}

// Flush waits until the books hold every exchange that has ended.
func (r *Rewriter) Flush() { r.books.flush() }

// Close writes the books and stops. A launch's exit code is recorded with its run.
func (r *Rewriter) Close(exitCode int) { r.books.close(exitCode) }

// Rewrite gives the body to send upstream, which is body itself if nothing
// changes. The observer, if not nil, wants the response's events. On a WebSocket,
// a nil body means that the agent must first send its whole history again.
func (r *Rewriter) Rewrite(ctx context.Context, api wire.API, header http.Header, body []byte) (out []byte, observer wire.Observer) {
	defer func() {
		if failure := recover(); failure != nil {
			r.Log.Error("a request went unchanged", "cause", panicError(failure), "stack", string(debug.Stack()))
			out, observer = body, nil
		}
	}()
	request, err := api.Parse(header, body)
	if err != nil {
		r.Log.Warn("a request went unchanged", "cause", err)
		return body, nil
	}
	conversation := r.conversations.get(request)
	conversation.mu.Lock()
	defer conversation.mu.Unlock()

	turn := &turn{Rewriter: r, ctx: ctx, request: request, conversation: conversation, run: r.books.runOf(request)}
	turn.mayResend = request.Agent == "codex" && header.Get("Upgrade") != ""
	edits := turn.walk()
	r.conversations.weigh(conversation)
	if conversation.resendAsked {
		return nil, nil
	}
	return jsonspan.Splice(body, edits), turn.exchange(api)
}

// panicError describes a panic without its value, which might hold tool output.
func panicError(failure any) error {
	if err, ok := failure.(runtime.Error); ok {
		return fmt.Errorf("panic: %w", err)
	}
	return fmt.Errorf("panic with a %T", failure)
}
