package claude

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/settings"
	"everestagi.com/everest/internal/agent/statusline"
	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/host/outbound"
	"everestagi.com/everest/internal/host/process"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/service"
	everest "everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/limits"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/state/trial"
	"everestagi.com/everest/internal/text/redact"
)

// The plugin keeps one helper for as long as Claude Code runs. It writes a question on each line, and the helper
// answers each in turn. plugin/hooks/protocol.ts describes them. A plugin may be older than its helper, so both only gain fields.

type question struct {
	Kind string
	// These say where a question comes from. Loop is a sub-agent's id.
	Session, Loop, Project, Transcript string

	// IsStart marks the "hello" of a session, as against that to a helper which has been started again.
	IsStart    bool
	Call, Path string
	pruningQuestion
	step
	arrival
	response
}

// An answer with no field changes nothing.
type answer struct {
	// These are for "hello".
	ShowsStatus      bool `json:"showsStatus,omitempty"`
	HearsCompactions bool `json:"hearsCompactions,omitempty"`
	WantsLongCache   bool `json:"wantsLongCache,omitempty"`
	Prunes           bool `json:"prunes,omitempty"`

	// IsHeldOut is for "trial".
	IsHeldOut bool `json:"isHeldOut,omitempty"`

	// IsDue says that a pruning is ready.
	IsDue bool           `json:"isDue,omitempty"`
	Stubs *rewrite.Stubs `json:"stubs,omitempty"`

	// SampleOriginal is the path of one that does not exist, in the place of those to come.
	SampleOriginal string          `json:"sampleOriginal,omitempty"`
	WantsHistory   bool            `json:"wantsHistory,omitempty"`
	Content        json.RawMessage `json:"content,omitempty"`
	IsOpen         bool            `json:"isOpen,omitempty"`
	Text           string          `json:"text,omitempty"`
}

// A helper serves one Claude Code. Only one goroutine uses it.
type helper struct {
	settings *service.Follower
	login    login
	// isWired tells the plugin that is installed for good from a launch's.
	isWired bool
	// hasOutputHooks is set if a hook of the user's may change a command's output.
	hasOutputHooks bool
	// These two are as the config has them.
	choosesItsWindow, suggestsPrompts bool
	// rewriter starts with the first request. If isLaunched, its run is the launcher's to end.
	rewriter   *service.FollowingRewriter
	isLaunched bool
	loops      map[string]*loop
	limits     []limits.Window
}

func serve(ctx context.Context, env *service.Env, in io.Reader, out io.Writer) error {
	lines := make(chan []byte)
	go func() {
		defer close(lines)
		scanner := bufio.NewScanner(in)
		scanner.Buffer(nil, wire.MaxRequest)
		for scanner.Scan() {
			lines <- slices.Clone(scanner.Bytes())
		}
	}()
	h := &helper{settings: env.Follow(), loops: map[string]*loop{}}
	defer h.end()
	for {
		select {
		case <-ctx.Done():
			return nil
		case line, more := <-lines:
			if !more {
				return nil
			}
			reply, err := h.answerLine(ctx, line)
			if err != nil {
				env.Log.Warn("the plugin's question went unanswered", "cause", err)
				reply = answer{}
			}
			if _, err := fmt.Fprintln(out, settings.EncodeJSON(reply)); err != nil {
				return err
			}
		}
	}
}

func (h *helper) env() *service.Env {
	env, _ := h.settings.Current()
	return env
}

func (h *helper) answerLine(ctx context.Context, line []byte) (reply answer, err error) {
	defer func() {
		if failure := recover(); failure != nil {
			clear(h.loops) // they may no longer say what the model has
			err = redact.Panic(failure)
		}
	}()
	var q question
	if json.Unmarshal(line, &q) != nil {
		return answer{}, nil // the plugin has broken the line off, and knows it
	}
	// What was shortened before stays readable, and on the screen, whatever the settings say now.
	switch q.Kind {
	case "hello":
		return h.greet(q), nil
	case "original":
		reply.Content, err = h.env().Store.RecordOf(q.Call, store.Transcript{File: q.Transcript})
		return reply, err
	case "open":
		return answer{IsOpen: h.isOpen(q.Path, q.Project)}, nil
	case "trial":
		return answer{IsHeldOut: h.isHeldOut(q)}, nil
	case "end":
		h.end()
		return answer{}, nil
	}
	// With a broken config file, nobody knows what the user has excluded.
	if h.settings.IsBroken() || agent.Skips(dialect.Claude.Name) {
		clear(h.loops)
		return answer{}, nil
	}
	switch q.Kind {
	case "summary":
		if h.env().Store.HasSoleCopies(store.Transcript{File: q.Transcript}) {
			reply.Text = agent.SummaryRequest(h.env(), q.Session, h.env().Store.CommonShelf())
		}
		return reply, nil
	case "status":
		return answer{Text: h.statusLine(q.Session)}, nil
	}
	return h.follow(ctx, q)
}

func (h *helper) greet(q question) answer {
	env := h.env()
	_ = os.Remove(awaitedFile(env.Layout)) // as a rule a launch has left it
	folder, _ := os.Getwd()                // its plugin's
	h.isWired = filepath.Base(folder) == filepath.Base(wiredPlugin(env.Layout))
	if h.isWired {
		_ = os.WriteFile(loadedMark(env.Layout), nil, safefile.PrivateFile) // the next start tries again
	}
	// Claude Code passes on the variables that a repository sets. Those must not choose where tool output goes.
	args, _ := process.Arguments(os.Getppid()) // without them, only the files' settings are seen
	config := loadConfig(env.Layout.Home, q.Project, syntax.Parse(args))
	h.hasOutputHooks = config.hasHook("PostToolUse", "Bash")
	for _, each := range config.project {
		for name := range each.Get("env").Map() {
			if everest.IsVariable(name) || slices.Contains(outbound.Variables, name) {
				_ = os.Unsetenv(name)
			}
		}
	}
	reread := service.Open(env.Layout)
	reread.Store = env.Store
	h.settings = reread.Follow()
	h.login = readLogin(env.Layout.Home)
	h.choosesItsWindow = config.choosesItsWindow()
	h.suggestsPrompts = config.suggestsPrompts()
	isSkipped := agent.Skips(dialect.Claude.Name)
	return answer{
		ShowsStatus: reread.Config.StatusLine, HearsCompactions: config.hearsCompactions(h.login),
		WantsLongCache: q.IsStart && !isSkipped && config.wantsLongCache(reread, h.login, q.Project), Prunes: prunes(reread) && !isSkipped,
	}
}

// isHeldOut is asked before a turn's first request, and so also before a new conversation has been enrolled.
func (h *helper) isHeldOut(q question) bool {
	s := h.env().Store
	running := trial.Read(s)
	if !running.IsRunning() {
		return false
	}
	if lot, _ := s.LotOf(running.ID, q.Session); lot.ID != "" { // what cannot be looked up is in no lot
		return lot.HeldOut
	}
	isNew := lastResponseIn(q.Transcript).Model == ""
	return isNew && running.Draw(q.Session, dialect.Claude.Name).HeldOut
}

// isOpen reports whether a path is that of an original which the project's agents may read.
func (h *helper) isOpen(path, project string) bool {
	s := h.env().Store
	id, isID := store.ParseID(path)
	if !isID {
		return false
	}
	// Its file is on the common shelf, and on that of the project that made it.
	named, err := os.Lstat(path)
	stored, _ := os.Lstat(s.OriginalPath(id))
	return err == nil && os.SameFile(named, stored) && s.IsOpenTo(project, id)
}

func (h *helper) statusLine(session string) string {
	if h.rewriter != nil {
		h.rewriter.Flush()
	}
	if !h.env().Config.StatusLine {
		return ""
	}
	return statusline.Of(h.env(), dialect.Claude.Name, agent.Status{Conversation: session, Limits: h.limits}, time.Now())
}

// startRun files the session under the launch that has started it, or else as a run of its own.
func (h *helper) startRun(project string) {
	claude := os.Getppid()
	run := store.Run{Agent: dialect.Claude.Name, Project: project, PID: claude}
	launches, _ := h.env().Store.Running() // if the store cannot tell, the run is one of its own
	for _, pid := range process.Lineage(claude) {
		at := slices.IndexFunc(launches, func(launch store.Run) bool { return launch.PID == pid && pid != claude && launch.Agent == run.Agent })
		// A daemon's sessions do not belong to the launch that happened to start the daemon.
		if at >= 0 && sessionOf(pid) == sessionOf(claude) {
			run = launches[at]
			h.isLaunched = true
			break
		}
	}
	h.rewriter = h.settings.NewRewriter(func(options *rewrite.Options) { options.Ledger.Run = &run })
}

func sessionOf(pid int) int {
	leader, _ := unix.Getsid(pid) // a process that has ended has none
	return leader
}

// end writes the ledger. Claude Code may go on with another conversation afterwards.
func (h *helper) end() {
	clear(h.loops)
	switch {
	case h.rewriter == nil:
	case h.isLaunched:
		h.rewriter.Flush()
	default:
		h.rewriter.Close(0)
		h.rewriter = nil
	}
}
