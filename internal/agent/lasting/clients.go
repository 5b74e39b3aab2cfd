package lasting

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/host/process"
	"everestagi.com/everest/internal/request/backlog"
	"everestagi.com/everest/internal/request/ledger"
	"everestagi.com/everest/internal/request/proxy"
	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/store"
)

// clients gives each request to the rewriter of the launch that it comes from, which files it under that run.
type clients struct {
	settings  *service.Follower
	agent     string // empty at a fixed address
	additions ledger.Additions
	// others serves what belongs to no launch. Each conversation is a run of its own.
	others *service.FollowingRewriter

	// working is held for reading by whatever may write a file. It guards isStopped.
	working   sync.RWMutex
	isStopped bool

	mu       sync.Mutex
	launches []*activeLaunch // oldest first
	// callers are the processes that have made a request, and whether each is an agent.
	callers map[int]bool
}

type activeLaunch struct {
	pid      int
	rewriter *service.FollowingRewriter
	// end writes the launch's ledger, and marks its run as finished.
	end func(exitCode int)
}

func newClients(settings *service.Follower, profile Profile, additions ledger.Additions) *clients {
	others := settings.NewRewriter(func(options *rewrite.Options) {
		options.Backlog.Additions = additions
		if profile.Agent != "" && !profile.IsPlain {
			options.LaunchLot = &store.Lot{}
		}
	})
	return &clients{settings: settings, agent: profile.Agent, additions: additions, others: others, callers: map[int]bool{}}
}

// unlessStopped runs work that may write a file, unless the proxy only relays.
func (c *clients) unlessStopped(work func()) {
	c.working.RLock()
	defer c.working.RUnlock()
	if !c.isStopped {
		work()
	}
}

func (c *clients) onlyRelays() bool {
	c.working.RLock()
	defer c.working.RUnlock()
	return c.isStopped
}

// addLaunch gives the function that ends the launch.
func (c *clients) addLaunch(launch Launch) (end func(exitCode int)) {
	added := &activeLaunch{pid: launch.Run.PID}
	if added.pid == 0 {
		return func(int) { c.unlessStopped(c.others.Flush) }
	}
	c.unlessStopped(func() {
		added.rewriter, added.end = c.startLedger(launch)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.launches = append(c.launches, added)
	})
	return func(exitCode int) {
		c.unlessStopped(func() {
			c.mu.Lock()
			c.launches = slices.DeleteFunc(c.launches, func(other *activeLaunch) bool { return other == added })
			c.mu.Unlock()
			added.end(exitCode)
		})
	}
}

func (c *clients) startLedger(launch Launch) (rewriter *service.FollowingRewriter, end func(exitCode int)) {
	if !launch.ManyProjects {
		rewriter = c.settings.NewRewriter(func(options *rewrite.Options) {
			options.Backlog.Additions = c.additions
			options.Backlog.Run = &launch.Run
			options.LaunchLot = launch.Lot
		})
		return rewriter, rewriter.Close
	}
	// No request is filed under the launch itself, but it is listed as running.
	env, _ := c.settings.Current()
	listing := backlog.Start(env.Store, env.Log, time.Now, backlog.Options{Run: &launch.Run})
	return c.others, func(exitCode int) {
		c.others.Flush()
		listing.Close(exitCode)
	}
}

func (c *clients) listLaunches() []*activeLaunch {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.launches)
}

// flush writes the ledgers, and leaves the runs open: their launchers go on with another process.
func (c *clients) flush() {
	c.unlessStopped(func() {
		for _, launch := range c.listLaunches() {
			launch.rewriter.Flush()
		}
		c.others.Close(0)
	})
}

// stopRewriting closes every ledger. From then on each request goes as it came.
func (c *clients) stopRewriting() {
	c.working.Lock()
	defer c.working.Unlock()
	if c.isStopped {
		return
	}
	c.isStopped = true
	for _, launch := range c.listLaunches() {
		launch.end(0)
	}
	c.others.Close(0)
}

// Rewrite implements proxy.Rewriter.
func (c *clients) Rewrite(ctx context.Context, api wire.API, head wire.Head, body []byte) wire.Outcome {
	outcome := wire.Outcome{Body: body}
	lineage := proxy.Caller(ctx)
	sender := dialect.Recognise(head.Header.Get)
	if c.hasInherited(lineage, sender) {
		return outcome
	}
	c.unlessStopped(func() { outcome = c.rewriterFor(lineage).Rewrite(ctx, api, head, body) })
	if outcome.Observer != nil {
		outcome.Observer = stoppableObserver{outcome.Observer, c}
	}
	return outcome
}

// hasInherited notes a caller, and reports whether it has the address only because an agent started it.
// The user's own program may well call a model, and must reach it as it would without Everest.
func (c *clients) hasInherited(lineage []int, sender *dialect.Dialect) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(lineage) > 0 {
		if _, isKnown := c.callers[lineage[0]]; !isKnown {
			c.forgetEnded()
		}
		c.callers[lineage[0]] = c.callers[lineage[0]] || sender != nil
	}
	if c.agent != "" {
		return sender == nil || sender.Name != c.agent
	}
	return sender == nil && len(lineage) > 0 && slices.ContainsFunc(lineage[1:], func(pid int) bool { return c.callers[pid] })
}

func (c *clients) forgetEnded() {
	maps.DeleteFunc(c.callers, func(pid int, _ bool) bool { return !process.IsAlive(pid) })
}

// rewriterFor goes by the process that calls, since every launch has the same address and Codex can add no header.
func (c *clients) rewriterFor(lineage []int) *service.FollowingRewriter {
	launches := c.listLaunches()
	if len(lineage) == 0 && len(launches) > 0 { // the system does not tell, so the latest launch is the best guess
		return launches[len(launches)-1].rewriter
	}
	for _, pid := range lineage {
		if at := slices.IndexFunc(launches, func(launch *activeLaunch) bool { return launch.pid == pid }); at >= 0 {
			return launches[at].rewriter
		}
	}
	return c.others
}

// mayCallAgain reports whether a process that has called, or that was started with the address, is still there.
func (c *clients) mayCallAgain(address string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.forgetEnded()
	if len(c.callers) > 0 {
		return true
	}
	given, err := process.Given("http://" + address)
	for _, pid := range given {
		c.callers[pid] = false
	}
	return err != nil || len(given) > 0
}

// A stoppableObserver keeps a response that is under way at an uninstall from writing a file afterwards.
type stoppableObserver struct {
	wire.Observer
	clients *clients
}

func (o stoppableObserver) Header(header http.Header) {
	o.clients.unlessStopped(func() { o.Observer.Header(header) })
}

func (o stoppableObserver) Event(data []byte) {
	o.clients.unlessStopped(func() { o.Observer.Event(data) })
}
