package claude

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/helper"
	"everestagi.com/everest/internal/agent/statusline"
	"everestagi.com/everest/internal/host/outbound"
	"everestagi.com/everest/internal/host/process"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/service"
	everest "everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/limits"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/state/trial"
	"everestagi.com/everest/internal/text/redact"
)

// The plugin keeps one helper for as long as Claude Code runs. plugin/hooks/protocol.ts describes its questions.
// A plugin may be older than its helper, so both only gain fields.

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

// A server is the helper of one Claude Code. Only one goroutine uses it.
type server struct {
	settings *service.Follower
	login    login
	// isWired tells the plugin that is installed for good from a launch's.
	isWired bool
	// hasOutputHooks is set if a hook of the user's may change a command's output.
	hasOutputHooks bool
	// These two are as the config has them.
	choosesItsWindow, suggestsPrompts bool
	// rewriter starts with the first request.
	rewriter *helper.Run
	loops    map[string]*loop
	limits   []limits.Window
}

func serve(ctx context.Context, env *service.Env, in io.Reader, out io.Writer) error {
	h := &server{settings: env.Follow(), loops: map[string]*loop{}}
	defer h.end()
	return helper.Serve(ctx, env.Log, in, out, func(line []byte) (answer, error) { return h.answerLine(ctx, line) })
}

func (h *server) env() *service.Env {
	env, _ := h.settings.Current()
	return env
}

func (h *server) answerLine(ctx context.Context, line []byte) (reply answer, err error) {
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
	if h.settings.IsBroken() || agent.Skips(ownDialect.Name) {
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

func (h *server) greet(q question) answer {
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
	isSkipped := agent.Skips(ownDialect.Name)
	return answer{
		ShowsStatus: reread.Config.StatusLine, HearsCompactions: config.hearsCompactions(h.login),
		WantsLongCache: q.IsStart && !isSkipped && config.wantsLongCache(reread, h.login, q.Project), Prunes: prunes(reread) && !isSkipped,
	}
}

// isHeldOut is asked before a turn's first request, and so also before a new conversation has been enrolled.
func (h *server) isHeldOut(q question) bool {
	s := h.env().Store
	running := trial.Read(s)
	if !running.IsRunning() {
		return false
	}
	if lot, _ := s.LotOf(running.ID, q.Session); lot.ID != "" { // what cannot be looked up is in no lot
		return lot.HeldOut
	}
	isNew := lastResponseIn(q.Transcript).Model == ""
	return isNew && running.Draw(q.Session, ownDialect.Name).HeldOut
}

// isOpen reports whether a path is that of an original which the project's agents may read.
func (h *server) isOpen(path, project string) bool {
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

func (h *server) statusLine(session string) string {
	if h.rewriter != nil {
		h.rewriter.Flush()
	}
	if !h.env().Config.StatusLine {
		return ""
	}
	return statusline.Of(h.env(), ownDialect.Name, agent.Status{Conversation: session, Limits: h.limits}, time.Now())
}

// end writes the ledger. Claude Code may go on with another conversation afterwards.
func (h *server) end() {
	clear(h.loops)
	h.rewriter = h.rewriter.End()
}
