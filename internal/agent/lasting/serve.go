package lasting

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"time"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/host/process"
	"everestagi.com/everest/internal/service"
)

// Variables, so that tests need not wait.
var (
	// linger keeps a proxy that nothing uses, so that the next launch finds it running.
	linger     = 5 * time.Minute
	checkEvery = time.Second
)

const (
	// After a hand-over, open connections have this long to bring a last request.
	handOverGrace = 5 * time.Second
	// A response that is under way when the proxy is told to stop has this long to finish.
	stopGrace = 3 * time.Second
)

// Serve is the whole life of a proxy's process, which a launcher or an older proxy has started.
// It returns when ctx ends, when nothing can use the proxy any more, or after a hand-over.
func Serve(ctx context.Context, env *service.Env, size agent.ServerSize, stdin io.Reader, stdout io.Writer) error {
	closeInheritedDescriptors()
	listener, err := inheritedListener()
	if err != nil {
		return fmt.Errorf("only a launcher can start this proxy: %w", err)
	}
	var job assignment
	if err := errors.Join(env.ConfigError, json.NewDecoder(stdin).Decode(&job)); err != nil {
		return err
	}
	stored, found := job.Slot.read()
	if !found {
		return errors.New("the proxy's record has gone")
	}
	membership, err := job.Slot.processes().Enter()
	if err != nil {
		return err
	}
	defer membership.Close()
	service.SpareMemory()
	h := startHost(env, size, listener, stored, job)
	_, _ = io.WriteString(stdout, readyWord)

	h.waitUntilUnwanted(ctx)
	// Only an order to stop cuts a response short.
	grace, cutOff := context.WithCancel(context.Background())
	defer cutOff()
	context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, cutOff) })
	h.stop(grace)
	return nil
}

func (h *host) waitUntilUnwanted(ctx context.Context) {
	ticker := time.NewTicker(checkEvery)
	defer ticker.Stop()
	lastUsed := time.Now()
	for {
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
		case <-ticker.C:
		}
		if len(h.launches.list()) > 0 || h.server.TakeActivity() {
			lastUsed = time.Now()
			continue
		}
		// With its record gone, no launch will find this proxy, and no uninstall could stop it.
		_, err := os.Stat(h.job.Slot.recordFile())
		if err == nil && time.Since(lastUsed) < linger {
			continue
		}
		if !h.mayBeCalled() {
			return
		}
		lastUsed = time.Now()
		debug.FreeOSMemory()
	}
}

// mayBeCalled reports whether some process, such as Claude Code's daemon, still has the address.
func (h *host) mayBeCalled() bool {
	holders, err := process.Given("http://" + h.record.Address)
	return err != nil || len(holders) > 0
}
