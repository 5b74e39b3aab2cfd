package lasting

import (
	"context"
	"net/http"
	"slices"
	"sync"

	"everestagi.com/everest/internal/request/proxy"
	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/config"
)

// levelOf gives the level that a request asks for, or "" for the config file's.
func levelOf(header http.Header) config.Level {
	level := config.Level(header.Get(proxy.LevelHeader))
	if !slices.Contains(config.Levels(), level) {
		return ""
	}
	return level
}

// A levelRewriter follows the settings, but for their level if it has one of its own.
type levelRewriter struct {
	*rewrite.Rewriter
	settings *service.Follower
	level    config.Level

	mu  sync.Mutex
	env *service.Env // whose options are in force
}

func newLevelRewriter(settings *service.Follower, level config.Level, adjust func(*rewrite.Options)) *levelRewriter {
	r := &levelRewriter{settings: settings, level: level}
	r.env, _ = settings.Current()
	options := r.options()
	adjust(&options)
	r.Rewriter = rewrite.New(options)
	return r
}

func (r *levelRewriter) options() rewrite.Options {
	env := *r.env
	if r.level != "" {
		env.Config.Level = r.level
	}
	return env.RewriteOptions()
}

// Rewrite implements proxy.Rewriter.
func (r *levelRewriter) Rewrite(ctx context.Context, api wire.API, header http.Header, body []byte) wire.Outcome {
	r.takeUpSettings()
	return r.Rewriter.Rewrite(ctx, api, header, body)
}

func (r *levelRewriter) takeUpSettings() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if env, _ := r.settings.Current(); env != r.env {
		r.env = env
		r.Reconfigure(r.options())
	}
}
