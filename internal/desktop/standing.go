package desktop

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"syscall"
	"time"

	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/config"
)

const retryEvery = 3 * time.Second

var errBrokenSettings = errors.New("it waits until the settings file is corrected")

// A standingProxy is the proxy on the fixed port. Only the monitor's goroutine uses it.
type standingProxy struct {
	running  *service.Proxy
	env      *service.Env // its own, since it may outlive a change of settings
	settings config.Proxy
	failure  error
	triedAt  time.Time

	retiring sync.WaitGroup
	cutOffs  []context.CancelFunc
}

func (p *standingProxy) address() string {
	if p.running == nil {
		return ""
	}
	return p.running.Address()
}

// tend starts the proxy, or starts it again, and reports whether its state changed.
func (p *standingProxy) tend(env *service.Env, now time.Time) (changed bool) {
	before := fmt.Sprint(p.address(), p.failure)
	// A broken file gives the default upstreams, and a key meant for a gateway must not go there.
	moved := env.ConfigError == nil && !reflect.DeepEqual(env.Config.Proxy, p.settings)
	if p.running != nil {
		select {
		case p.failure = <-p.running.Failed():
			env.Log.Warn("the standing proxy stopped", "cause", p.failure)
			p.retire()
			p.triedAt = now
		default:
			if moved {
				p.retire()
			}
		}
	}
	switch {
	case p.running != nil:
	case env.ConfigError != nil:
		p.failure = errBrokenSettings
	case moved || now.Sub(p.triedAt).Abs() >= retryEvery:
		p.start(env, now)
	}
	return fmt.Sprint(p.address(), p.failure) != before
}

func (p *standingProxy) start(current *service.Env, now time.Time) {
	env := service.Open(current.Layout)
	if env.ConfigError != nil {
		return // the file has just changed again
	}
	p.settings, p.triedAt = env.Config.Proxy, now
	p.running, p.failure = env.StartFollowingProxy(p.settings.Listen, (*service.Env).Routes)
	if p.failure == nil {
		p.env = env
		return
	}
	env.Close()
	if errors.Is(p.failure, syscall.EADDRINUSE) {
		p.failure = fmt.Errorf("another program is using %s; trying again", p.settings.Listen)
	}
}

// retire frees the port, and lets the open streams finish in the background.
func (p *standingProxy) retire() {
	running, env := p.running, p.env
	p.running, p.env = nil, nil
	ctx, cutOff := context.WithCancel(context.Background())
	p.cutOffs = append(p.cutOffs, cutOff)
	stopped := make(chan struct{})
	p.retiring.Go(func() {
		running.Stop(ctx, 0)
		env.Close()
		close(stopped)
	})
	select {
	case <-stopped:
	case <-time.After(250 * time.Millisecond): // the listener is the first thing to close
	}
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
