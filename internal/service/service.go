// Package service puts Everest's parts together for one process: the settings,
// the store, the rewriter and the proxy.
package service

import (
	"context"
	"log/slog"
	"math"
	"os"
	"runtime/debug"
	"time"

	"everestagi.com/everest/internal/host/outbound"
	"everestagi.com/everest/internal/host/paths"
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

	logLevel *slog.LevelVar
	watch    *config.Watch
	reading  *config.Reading // that Config came from
}

// Open reads a user's settings.
func Open(layout paths.Layout) *Env {
	env := &Env{Layout: layout, logLevel: new(slog.LevelVar), watch: &config.Watch{File: layout.ConfigFile()}}
	env.Log = newLog(layout.LogFile(), env.logLevel)
	env.Store = store.New(layout.State, env.Log)
	return env.Latest()
}

// Latest gives e itself until the config file changes, and then an Env with the new settings and the same store.
func (e *Env) Latest() *Env {
	reading := e.watch.Current()
	if reading == e.reading {
		return e
	}
	next := *e
	next.reading, next.Config, next.ConfigError = reading, reading.Config, reading.Err
	return &next
}

// Close releases the store.
func (e *Env) Close() {
	if err := e.Store.Close(); err != nil {
		e.Log.Warn("the store could not be closed", "cause", err)
	}
}

// Silence stops the log, which would make its folder again after an uninstall.
func (e *Env) Silence() { e.logLevel.Set(math.MaxInt32) }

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

// A Proxy is a proxy with a rewriter, whose settings stay as they are. It serves a trial, such as the self-test.
type Proxy struct {
	*proxy.Server
	rewriter *rewrite.Rewriter
}

// StartProxy listens on a loopback address.
func (e *Env) StartProxy(address string, routes proxy.Routes, options rewrite.Options) (*Proxy, error) {
	listener, err := proxy.Listen(address)
	if err != nil {
		return nil, err
	}
	upstreams := proxy.Upstreams{Routes: routes, Transport: e.Transport()}
	rewriter := rewrite.New(options)
	handler := &proxy.Handler{Upstreams: func() proxy.Upstreams { return upstreams }, Rewriter: rewriter, Log: e.Log}
	return &Proxy{Server: proxy.Serve(listener, handler), rewriter: rewriter}, nil
}

// SpareMemory is for a process that hosts a proxy. It lives for hours beside the user's real work, and has time to spare.
func SpareMemory() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(25)
	}
}

// Stop gives open streams until ctx ends to finish, and then writes the ledger.
func (p *Proxy) Stop(ctx context.Context, exitCode int) {
	p.Close(ctx)
	p.rewriter.Close(exitCode)
}
