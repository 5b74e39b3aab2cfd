package service

import (
	"context"
	"net/http"
	"sync"
	"time"

	"everestagi.com/everest/internal/host/outbound"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/request/proxy"
	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/request/wire"
)

// A Follower gives a running proxy the settings as they stand. While the config
// file is broken, those are the last good ones. It is safe for concurrent use.
type Follower struct {
	mu        sync.Mutex
	env       *Env
	transport *outbound.Transport
	isBroken  bool
	isFrozen  bool
}

// Follow starts from an Env. Later ones share its store and its log.
func (e *Env) Follow() *Follower {
	return &Follower{env: e, transport: e.Transport(), isBroken: e.ConfigError != nil}
}

// IsBroken reports whether the config file is broken now.
func (f *Follower) IsBroken() bool {
	f.Current()
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.isBroken
}

// Freeze keeps the settings that Current last gave, whatever becomes of the file.
func (f *Follower) Freeze() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.isFrozen = true
}

const savingTime = 250 * time.Millisecond

// Current costs one stat call. It gives the same Env until the file changes.
func (f *Follower) Current() (*Env, *outbound.Transport) {
	f.mu.Lock()
	defer f.mu.Unlock()
	stamp := safefile.StampOf(f.env.Layout.ConfigFile())
	if stamp == f.env.stamp || f.isFrozen {
		return f.env, f.transport
	}
	// An editor empties or moves the file before it writes it, and the default upstreams must not apply in between.
	if stamp.Size == 0 {
		time.Sleep(savingTime)
	}
	next := Open(f.env.Layout)
	next.Store = f.env.Store
	next.Log = f.env.Log
	f.isBroken = next.ConfigError != nil
	if f.isBroken {
		next.Log.Warn("the earlier settings stay in force", "cause", next.ConfigError)
		next.Config = f.env.Config
		next.ConfigError = nil
	}
	f.env = next
	f.transport = next.Transport()
	return f.env, f.transport
}

// Upstreams follows the network settings, and the routes that a function makes of the settings.
func (f *Follower) Upstreams(routes func(*Env) proxy.Routes) func() proxy.Upstreams {
	return func() proxy.Upstreams {
		env, transport := f.Current()
		return proxy.Upstreams{Routes: routes(env), Transport: transport}
	}
}

// A FollowingRewriter takes up changed settings before each request.
type FollowingRewriter struct {
	*rewrite.Rewriter
	follower *Follower

	mu  sync.Mutex
	env *Env // whose options are in force
}

// NewRewriter starts a rewriter. The first options, which alone set up the ledger, pass through adjust.
func (f *Follower) NewRewriter(adjust func(*rewrite.Options)) *FollowingRewriter {
	r := &FollowingRewriter{follower: f}
	r.env, _ = f.Current()
	options := r.env.RewriteOptions()
	adjust(&options)
	r.Rewriter = rewrite.New(options)
	return r
}

// Rewrite implements proxy.Rewriter.
func (r *FollowingRewriter) Rewrite(ctx context.Context, api wire.API, header http.Header, body []byte) wire.Outcome {
	r.TakeUpSettings()
	return r.Rewriter.Rewrite(ctx, api, header, body)
}

// TakeUpSettings is for a caller that uses the Rewriter in another way than by Rewrite.
func (r *FollowingRewriter) TakeUpSettings() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if env, _ := r.follower.Current(); env != r.env {
		r.env = env
		r.Reconfigure(env.RewriteOptions())
	}
}
