package lasting

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/request/ledger"
	"everestagi.com/everest/internal/request/proxy"
	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/config"
)

// launches gives each request to the rewriter of the launch that it comes from, which files it under that run.
type launches struct {
	settings     *service.Follower
	serverSize   agent.ServerSize
	detachedCost agent.ServerCost

	mu     sync.Mutex
	active []*activeLaunch // oldest first
	// detached serves the sessions that have left their launch. Each conversation is a run of its own.
	detached map[config.Level]*service.FollowingRewriter
}

type activeLaunch struct {
	pid      int
	rewriter *service.FollowingRewriter
	// end writes the launch's ledger, and marks its run as finished.
	end func(exitCode int)
}

func newLaunches(settings *service.Follower, size agent.ServerSize, detachedCost agent.ServerCost) *launches {
	return &launches{settings: settings, serverSize: size, detachedCost: detachedCost, detached: map[config.Level]*service.FollowingRewriter{}}
}

func (l *launches) detachedAt(level config.Level) *service.FollowingRewriter {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.detached[level] == nil {
		addOverhead := func(options *rewrite.Options) { options.Ledger.Overhead = l.overhead(l.detachedCost) }
		l.detached[level] = l.settings.NewRewriter(level, addOverhead)
	}
	return l.detached[level]
}

func (l *launches) overhead(cost agent.ServerCost) func() int {
	return func() int { return cost.Tokens(l.serverSize) }
}

func (l *launches) add(launch Launch) *activeLaunch {
	added := &activeLaunch{pid: launch.Run.PID}
	added.rewriter = l.settings.NewRewriter(launch.Level, func(options *rewrite.Options) {
		options.Ledger.Overhead = l.overhead(launch.ServerCost)
		if !launch.ManyProjects {
			options.Ledger.Run = &launch.Run
		}
	})
	added.end = added.rewriter.Close
	if launch.ManyProjects {
		// No request is filed under the launch itself, but it is listed as running.
		env, _ := l.settings.Current()
		listing := ledger.Start(env.Store, env.Log, time.Now, ledger.Options{Run: &launch.Run})
		added.end = func(exitCode int) {
			added.rewriter.Close(exitCode)
			listing.Close(exitCode)
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.active = append(l.active, added)
	return added
}

func (l *launches) remove(launch *activeLaunch, exitCode int) {
	l.mu.Lock()
	l.active = slices.DeleteFunc(l.active, func(other *activeLaunch) bool { return other == launch })
	l.mu.Unlock()
	launch.end(exitCode)
}

func (l *launches) list() []*activeLaunch {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.active)
}

// flush writes the ledgers, and leaves the runs open: their launchers go on with another process.
func (l *launches) flush() {
	for _, launch := range l.list() {
		launch.rewriter.Flush()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, rewriter := range l.detached {
		rewriter.Close(0)
	}
}

// Rewrite implements proxy.Rewriter.
func (l *launches) Rewrite(ctx context.Context, api wire.API, header http.Header, body []byte) wire.Outcome {
	level := levelOf(header)
	if launch := l.launchBehind(ctx); launch != nil && launch.rewriter.Level() == level {
		return launch.rewriter.Rewrite(ctx, api, header, body)
	}
	return l.detachedAt(level).Rewrite(ctx, api, header, body)
}

// launchBehind goes by the process that calls, since every launch has the same address and Codex can add no header. It may give nil.
func (l *launches) launchBehind(ctx context.Context) *activeLaunch {
	active := l.list()
	if len(active) == 0 {
		return nil
	}
	lineage, err := proxy.Caller(ctx)
	if err != nil { // the system does not tell, so the latest launch is the best guess
		return active[len(active)-1]
	}
	for _, pid := range lineage {
		if at := slices.IndexFunc(active, func(launch *activeLaunch) bool { return launch.pid == pid }); at >= 0 {
			return active[at]
		}
	}
	return nil
}
