// Package helper has what the plugins' helpers share. A helper is the process that an agent keeps for a session:
// its plugin writes a question on each line, and the helper answers each in turn.
package helper

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"everestagi.com/everest/internal/agent/settings"
	"everestagi.com/everest/internal/host/process"
	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/store"
)

// Serve answers questions until ctx or the input ends. After an error the answer is the zero value, which must change nothing.
func Serve[Answer any](ctx context.Context, log *slog.Logger, in io.Reader, out io.Writer, answer func(line []byte) (Answer, error)) error {
	lines := make(chan []byte)
	go func() {
		defer close(lines)
		scanner := bufio.NewScanner(in)
		scanner.Buffer(nil, wire.MaxRequest)
		for scanner.Scan() {
			lines <- slices.Clone(scanner.Bytes())
		}
	}()
	for {
		select {
		case <-ctx.Done():
			return nil
		case line, more := <-lines:
			if !more {
				return nil
			}
			reply, err := answer(line)
			if err != nil {
				log.Warn("the plugin's question went unanswered", "cause", err)
				reply = *new(Answer)
			}
			if _, err := fmt.Fprintln(out, settings.EncodeJSON(reply)); err != nil {
				return err
			}
		}
	}
}

// A Run is what a helper files its agent's requests under.
type Run struct {
	*service.FollowingRewriter
	// IsLaunched is set if it is a launch's, and so the launcher's to end.
	IsLaunched bool
}

// StartRun finds the launch that has started the helper's agent, or else begins a run of the agent's own.
func StartRun(follower *service.Follower, agent, project string, adjust func(*rewrite.Options)) *Run {
	agentPID := os.Getppid()
	run, isLaunched := store.Run{Agent: agent, Project: project, PID: agentPID}, false
	env, _ := follower.Current()
	launches, _ := env.Store.Running() // if the store cannot tell, the run is one of its own
	for _, pid := range process.Lineage(agentPID) {
		at := slices.IndexFunc(launches, func(launch store.Run) bool { return launch.PID == pid && pid != agentPID && launch.Agent == agent })
		// A daemon's sessions do not belong to the launch that happened to start the daemon.
		if at >= 0 && sessionOf(pid) == sessionOf(agentPID) {
			run, isLaunched = launches[at], true
			break
		}
	}
	rewriter := follower.NewRewriter(func(options *rewrite.Options) {
		options.Backlog.Run = &run
		adjust(options)
	})
	return &Run{rewriter, isLaunched}
}

func sessionOf(pid int) int {
	leader, _ := unix.Getsid(pid) // a process that has ended has none
	return leader
}

// End writes the ledger. It gives the Run if that can go on, and else nil. A nil Run has nothing to write.
func (r *Run) End() *Run {
	switch {
	case r == nil:
	case r.IsLaunched:
		r.Flush()
		return r
	default:
		r.Close(0)
	}
	return nil
}
