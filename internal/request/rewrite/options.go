package rewrite

import (
	"log/slog"
	"time"

	"everestagi.com/everest/internal/engine/compress"
	"everestagi.com/everest/internal/request/backlog"
	"everestagi.com/everest/internal/request/prune"
	"everestagi.com/everest/internal/request/remote"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/store"
)

// Options set up a Rewriter. Store and Log are required.
type Options struct {
	Store   *store.Store
	Log     *slog.Logger
	Backlog backlog.Options
	// LaunchLot is set where the launch has decided what the agent gets, so that its conversations cannot be drawn one by one.
	// They then join this lot, or stay out of a trial that it is not of.
	LaunchLot *store.Lot
	// Enabled is asked for each new result. The default is always on.
	Enabled func() bool
	// Lossless allows only the changes that hide nothing.
	Lossless bool
	// HintsAtPolls tells the model once how to wait in one call.
	HintsAtPolls bool
	// Protected names the tools whose results always pass whole.
	Protected []string
	// Exclude names the commands, projects and agents whose results always pass whole.
	Exclude config.Exclude
	// Compressor gives the model-backed engine, or nil while the built-in one is in use.
	Compressor func() *remote.Client
	// Pruning is off when nil. Prunings that have been made are sent again all the same.
	Pruning *prune.Policy
	// Engine defaults to compress.Shorten, and has EngineTimeout for all the results of one request.
	Engine        func(compress.Input) compress.Result
	EngineTimeout time.Duration
	Now           func() time.Time
}

func (options Options) withDefaults() *Options {
	if options.Enabled == nil {
		options.Enabled = func() bool { return true }
	}
	if options.Compressor == nil {
		options.Compressor = func() *remote.Client { return nil }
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
	return &options
}
