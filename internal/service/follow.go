package service

import (
	"context"
	"sync"

	"everestagi.com/everest/internal/host/outbound"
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

// Current costs one stat call. It gives the same Env until the file changes.
func (f *Follower) Current() (*Env, *outbound.Transport) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.isFrozen {
		return f.env, f.transport
	}
	next := f.env.Latest()
	if next == f.env {
		return f.env, f.transport
	}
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
	adjust   func(*rewrite.Options)

	mu  sync.Mutex
	env *Env // whose options are in force
}

// NewRewriter starts a rewriter, whose options always pass through adjust.
func (f *Follower) NewRewriter(adjust func(*rewrite.Options)) *FollowingRewriter {
	r := &FollowingRewriter{follower: f, adjust: adjust}
	r.env, _ = f.Current()
	r.Rewriter = rewrite.New(r.options())
	return r
}

func (r *FollowingRewriter) options() rewrite.Options {
	options := r.env.RewriteOptions()
	r.adjust(&options)
	return options
}

// Rewrite implements proxy.Rewriter.
func (r *FollowingRewriter) Rewrite(ctx context.Context, api wire.API, head wire.Head, body []byte) wire.Outcome {
	r.TakeUpSettings()
	return r.Rewriter.Rewrite(ctx, api, head, body)
}

// TakeUpSettings is for a caller that uses the Rewriter in another way than by Rewrite.
func (r *FollowingRewriter) TakeUpSettings() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if env, _ := r.follower.Current(); env != r.env {
		r.env = env
		r.Reconfigure(r.options())
	}
}
