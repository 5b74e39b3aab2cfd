package lasting

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"time"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/service"
)

// CommandName is the hidden command that calls Serve.
const CommandName = "lasting-proxy"

// Variables, so that tests need not wait.
var (
	// linger keeps a proxy that nothing uses, so that the next launch, or a tray that starts again, finds it running.
	linger     = 5 * time.Minute
	checkEvery = time.Second
)

const (
	// After a hand-over, open connections have this long to bring a last request.
	handOverGrace = 5 * time.Second
	// A response that is under way when the proxy is told to stop has this long to finish.
	stopGrace = 3 * time.Second
	// While it is held, a proxy wakes only this often, to give back the memory that requests took.
	restEvery = time.Minute
)

// Serve is the whole life of a proxy's process, which a holder has started.
// It returns when ctx ends, when nothing can use the proxy any more, or after a hand-over.
func Serve(ctx context.Context, env *service.Env, size agent.ServerSize, stdin io.Reader, stdout io.Writer) error {
	closeInheritedDescriptors()
	listener, err := inheritedListener()
	if err != nil {
		return fmt.Errorf("only a launcher or the tray can start this proxy: %w", err)
	}
	var job assignment
	if err := errors.Join(env.ConfigError, json.NewDecoder(stdin).Decode(&job)); err != nil {
		return err
	}
	h := startHost(env, size, listener, job.Profile, false)
	err = h.takeLinks(job.Control)
	if err == nil {
		_, _ = io.WriteString(stdout, readyWord)
		h.waitUntilUnwanted(ctx)
	}
	// Only an order to stop cuts a response short.
	grace, cutOff := context.WithCancel(context.Background())
	defer cutOff()
	context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, cutOff) })
	h.stop(grace)
	return err
}

func (h *host) waitUntilUnwanted(ctx context.Context) {
	lingerUntil := time.Now().Add(patience) // for the holder that has started it
	for wait := checkEvery; ; {
		select {
		case <-ctx.Done():
			return
		case err := <-h.server.Failed():
			h.env.Log.Warn("the proxy stopped", "cause", err)
			return
		case <-h.retired.Done():
			select {
			case <-ctx.Done():
			case <-time.After(handOverGrace):
			}
			return
		case saidSo := <-h.holderLeft:
			lingerUntil = time.Now().Add(linger)
			// Whoever gives up a fixed address may want it for something else.
			if saidSo && h.profile.Listen != "" {
				lingerUntil = time.Now()
			}
		case <-time.After(wait):
		}
		hasWorked := h.server.TakeActivity()
		if h.isHeld() {
			if hasWorked && wait == restEvery {
				debug.FreeOSMemory()
			}
			wait = restEvery
			continue
		}
		wait = checkEvery
		// With its control socket gone, no holder will find this proxy.
		isAwaited := time.Now().Before(lingerUntil) && h.control.isInPlace()
		if !hasWorked && !isAwaited && !h.clients.mayCallAgain(h.server.Address()) {
			return
		}
	}
}
