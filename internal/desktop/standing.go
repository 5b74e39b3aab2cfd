package desktop

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"everestagi.com/everest/internal/service"
)

const (
	retryEvery = 3 * time.Second
	// A connection that has just been accepted gets this long to send its request.
	arrivalTime = 150 * time.Millisecond
)

var errBrokenSettings = errors.New("it waits until the settings file is corrected")

// A standingProxy is the proxy on the fixed port. It takes up every setting by itself, but for its address.
// Only the monitor's goroutine uses it.
type standingProxy struct {
	running *service.Proxy
	env     *service.Env // its own, since it outlives a change of settings
	// listen is the setting that it was last started for.
	listen string
	// inherited is the socket of the tray before this one, until it is used.
	inherited net.Listener
	failure   error
	triedAt   time.Time

	retiring sync.WaitGroup
	cutOffs  []context.CancelFunc
}

func (p *standingProxy) address() string {
	if p.running == nil {
		return ""
	}
	return p.running.Address()
}

// stopped delivers the cause if the proxy stops by itself.
func (p *standingProxy) stopped() <-chan error {
	if p.running == nil {
		return nil
	}
	return p.running.Failed()
}

func (p *standingProxy) fail(cause error, now time.Time) {
	p.env.Log.Warn("the standing proxy stopped", "cause", cause)
	p.retire()
	p.failure = cause
	p.triedAt = now
}

// tend starts, moves or stops the proxy as the settings say.
func (p *standingProxy) tend(env *service.Env, now time.Time) {
	defer p.dropInherited()
	// A broken file gives the default upstreams, and a key meant for a gateway must not go there.
	if env.ConfigError != nil {
		if p.running == nil {
			p.failure = errBrokenSettings
			p.listen = ""
		}
		return
	}
	wanted := env.Config.Proxy.Listen
	if !env.Config.Proxy.Standing {
		wanted = ""
	}
	moved := wanted != p.listen
	if moved && p.running != nil {
		p.retire()
	}
	switch {
	case wanted == "":
		p.listen = ""
		p.failure = nil
	case p.running == nil && (moved || now.Sub(p.triedAt).Abs() >= retryEvery):
		p.start(env, now)
	}
}

func (p *standingProxy) start(current *service.Env, now time.Time) {
	env := service.Open(current.Layout)
	if env.ConfigError != nil {
		return // the file has just changed again
	}
	p.listen = env.Config.Proxy.Listen
	p.triedAt = now
	p.env = env
	if p.inherited != nil && isAt(p.inherited, p.listen) {
		p.running = env.ServeFollowingProxy(p.inherited, (*service.Env).Routes)
		p.inherited = nil
		return
	}
	p.running, p.failure = env.StartFollowingProxy(p.listen, (*service.Env).Routes)
	if p.failure != nil {
		env.Close()
	}
	if errors.Is(p.failure, syscall.EADDRINUSE) {
		p.failure = fmt.Errorf("another program is using %s; trying again", p.listen)
	}
}

func isAt(listener net.Listener, address string) bool {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	return err == nil && resolved.String() == listener.Addr().String()
}

func (p *standingProxy) dropInherited() {
	if p.inherited != nil {
		_ = p.inherited.Close()
		p.inherited = nil
	}
}

// retire frees the port, and lets the open streams finish in the background.
func (p *standingProxy) retire() {
	running, env := p.running, p.env
	p.running = nil
	running.StopListening()
	ctx, cutOff := context.WithCancel(context.Background())
	p.cutOffs = append(p.cutOffs, cutOff)
	p.retiring.Go(func() {
		running.Stop(ctx, 0)
		env.Close()
	})
}

// release goes on serving until no answer is under way, or ctx ends. It then gives the socket, on which clients wait from there on.
func (p *standingProxy) release(ctx context.Context) *os.File {
	if p.running == nil {
		return nil
	}
	for p.running.IsAnswering() && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
	socket, err := p.running.Socket()
	if err != nil {
		p.env.Log.Warn("the standing proxy is away during the restart", "cause", err)
	}
	p.running.StopListening()
	time.Sleep(arrivalTime)
	return socket
}

func (p *standingProxy) close(ctx context.Context) {
	if p.running != nil {
		p.retire()
	}
	defer context.AfterFunc(ctx, func() {
		for _, cutOff := range p.cutOffs {
			cutOff()
		}
	})()
	p.retiring.Wait()
}
