package service

import (
	"time"

	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/store"
)

// RewriteOptions set up a rewriter that follows the user's switch and limits.
func (e *Env) RewriteOptions() rewrite.Options {
	options := rewrite.Options{
		Store: e.Store, Log: e.Log, Enabled: func() bool { return config.Enabled(e.Layout) },
		Compressor: e.followCompressor(), Protected: e.Config.Context.Guidance.ProtectTools,
		Lossless: e.Config.Level == config.Lossless, Exclude: e.Config.Exclude.InHome(e.Layout.Home), HintsAtPolls: e.Config.Codex.PollHint,
	}
	if e.Config.Prunes() {
		options.Pruning = e.Pruning(e.Scorer())
	}
	options.Backlog.Limits = e.StoreLimits
	return options
}

// StoreLimits gives the limits as the config file has them now: a process may outlive many changes of it.
func (e *Env) StoreLimits() store.Limits {
	latest := e.Latest()
	settings := latest.Config
	// The defaults must not delete what a config that is broken for now would keep.
	if latest.ConfigError != nil {
		return store.Limits{}
	}
	return store.Limits{
		Retention: time.Duration(settings.Store.RetentionDays) * 24 * time.Hour,
		MaxBytes:  int64(settings.Store.MaxMegabytes) << 20,
	}
}
