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
		Lossless: e.Config.Level == config.Lossless, Exclude: e.Config.Exclude.InHome(e.Layout.Home),
	}
	if e.Config.Prunes() {
		options.Pruning = e.Pruning(e.Scorer())
	}
	// The defaults must not delete what a config that is broken for now would keep.
	if e.ConfigError == nil {
		options.Ledger.Limits = store.Limits{
			Retention: time.Duration(e.Config.Store.RetentionDays) * 24 * time.Hour,
			MaxBytes:  int64(e.Config.Store.MaxMegabytes) << 20,
		}
	}
	return options
}
