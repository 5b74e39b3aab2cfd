// Package service puts Everest's parts together for one process: the settings,
// the store, the rewriter and the proxy.
package service

import (
	"context"
	"log/slog"
	"net"
	"os"
	"runtime/debug"
	"time"

	"everestagi.com/everest/internal/host/instance"
	"everestagi.com/everest/internal/host/outbound"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/request/proxy"
	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/limits"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
)

// An Env is one user's Everest. Making one writes nothing.
type Env struct {
	Layout paths.Layout
	Config config.Config
	// ConfigError is set when the config file is broken; Config then holds the defaults.
	ConfigError error
	Log         *slog.Logger
	Store       *store.Store

	stamp safefile.Stamp // of the file that Config was read from
}

// Open reads a user's settings.
func Open(layout paths.Layout) *Env {
	env := &Env{Layout: layout, Log: newLog(layout.LogFile()), stamp: safefile.StampOf(layout.ConfigFile())}
	env.Config, env.ConfigError = config.Load(layout.ConfigFile())
	env.Config.ApplyEnvironment()
	env.Store = store.New(layout.State, env.Log)
	return env
}

// Close releases the store.
func (e *Env) Close() {
	if err := e.Store.Close(); err != nil {
		e.Log.Warn("the store could not be closed", "cause", err)
	}
}

// Prices gives the price table with the user's overrides.
func (e *Env) Prices() savings.Prices { return savings.NewPrices(e.Config.Prices) }

// Limits gives what is known of the limits of the user's plans.
func (e *Env) Limits() []limits.Window { return limits.Read(e.Layout.State, time.Now()) }

// Transport reaches the outside with the user's network settings.
func (e *Env) Transport() *outbound.Transport {
	settings := outbound.Settings{Proxy: e.Config.Proxy.OutboundProxy}
	for _, file := range e.Config.Proxy.ExtraCAFiles {
		settings.ExtraCAFiles = append(settings.ExtraCAFiles, e.userPath(file))
	}
	return outbound.New(settings)
}

// A Proxy is a running proxy with its rewriter.
type Proxy struct {
	*proxy.Server
	rewriter *rewrite.Rewriter
	withdraw func() // takes it off the list that status shows
}

// StartProxy listens on a loopback address, with settings that stay as they are.
func (e *Env) StartProxy(address string, routes proxy.Routes, options rewrite.Options) (*Proxy, error) {
	upstreams := proxy.Upstreams{Routes: routes, Transport: e.Transport()}
	rewriter := rewrite.New(options)
	return e.listen(address, &proxy.Handler{Upstreams: func() proxy.Upstreams { return upstreams }, Rewriter: rewriter, Log: e.Log}, rewriter)
}

// StartFollowingProxy is StartProxy for a proxy that takes up changed settings. (*Env).Routes gives the configured routes.
func (e *Env) StartFollowingProxy(address string, routes func(*Env) proxy.Routes) (*Proxy, error) {
	handler, rewriter := e.followingHandler(routes)
	return e.listen(address, handler, rewriter)
}

// ServeFollowingProxy is StartFollowingProxy for a loopback listener that is open already.
func (e *Env) ServeFollowingProxy(listener net.Listener, routes func(*Env) proxy.Routes) *Proxy {
	SpareMemory()
	handler, rewriter := e.followingHandler(routes)
	return e.announce(proxy.Serve(listener, handler), rewriter)
}

func (e *Env) followingHandler(routes func(*Env) proxy.Routes) (*proxy.Handler, *rewrite.Rewriter) {
	settings := e.Follow()
	rewriter := settings.NewRewriter("", func(*rewrite.Options) {})
	return &proxy.Handler{Upstreams: settings.Upstreams(routes), Rewriter: rewriter, Log: e.Log}, rewriter.Rewriter
}

func (e *Env) listen(address string, handler *proxy.Handler, rewriter *rewrite.Rewriter) (*Proxy, error) {
	SpareMemory()
	server, err := proxy.Listen(address, handler)
	if err != nil {
		rewriter.Close(1)
		return nil, err
	}
	return e.announce(server, rewriter), nil
}

func (e *Env) announce(server *proxy.Server, rewriter *rewrite.Rewriter) *Proxy {
	return &Proxy{Server: server, rewriter: rewriter, withdraw: instance.Announce(e.Layout, server.Address())}
}

// SpareMemory is for a process that hosts a proxy. It lives for hours beside the user's real work, and has time to spare.
func SpareMemory() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(60)
	}
}

// Stop gives open streams until ctx ends to finish, and then writes the ledger.
func (p *Proxy) Stop(ctx context.Context, exitCode int) {
	p.withdraw()
	p.Close(ctx)
	p.rewriter.Close(exitCode)
}
