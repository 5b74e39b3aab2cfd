package agent

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/state/trial"
)

// Hooks are one agent's way of calling Everest after each tool, with no proxy, however the agent is started.
type Hooks interface {
	// Folder holds the agent's settings. If it exists, the agent counts as installed.
	Folder(home string) string
	// File is the file that holds, or would hold, the hooks.
	File(home string) string
	// IsWired reports whether that file's text holds the hooks. It must cope with a broken file.
	IsWired(text []byte) bool
	// Wire gives the file's text with up-to-date hooks, and adds to before what it finds of the user's. It writes only in Everest's own folders.
	Wire(text []byte, target HookTarget, before *Before) (wired []byte, err error)
	// Unwire takes the hooks out of a file whose text IsWired, or removes the file.
	Unwire(file string, text []byte, before Before) (changed bool, err error)
}

// RemoveOwnFile is Unwire for hooks that have a file to themselves.
func RemoveOwnFile(file string) (changed bool, err error) {
	if err := os.Remove(file); err != nil {
		return false, err
	}
	_ = os.Remove(filepath.Dir(file)) // this fails unless the folder is now empty
	return true, nil
}

// An Answerer is Hooks that start Everest for each call. Those of a Plugin need not.
type Answerer interface {
	// Answer gives what to print. An empty answer changes nothing.
	Answer(call []byte, host HookHost) ([]byte, error)
}

// A Plugin takes the place of a proxy. The agent starts its helper, "everest hooks serve AGENT", for a whole session or for one call.
type Plugin struct {
	// Serve is the helper's whole life.
	Serve func(ctx context.Context, env *service.Env, in io.Reader, out io.Writer) error
	// Obstacle is optional. It says why the agent does not load the plugin, if it does not. isWired tells the wired plugin from a launch's.
	Obstacle func(env *service.Env, isWired bool) error
}

// ObstacleOf says why an agent does not load its plugin, if it has one and does not.
func ObstacleOf(a *Agent, env *service.Env, isWired bool) error {
	if a.Plugin == nil || a.Plugin.Obstacle == nil {
		return nil
	}
	return a.Plugin.Obstacle(env, isWired)
}

// HookSeconds is how long an agent waits for a hook before it goes on without it.
const HookSeconds = 30

// A HookTarget is what the hooks must know of this installation.
type HookTarget struct {
	Layout  paths.Layout
	Program string // the everest that they call
	Occasion
}

// An Occasion is why hooks are being written.
type Occasion int

// The occasions.
const (
	// Asked is the user's wish.
	Asked Occasion = iota
	// Renewal brings hooks up to date. It puts back nothing that the user has switched off.
	Renewal
	// RenewalInUse is a Renewal under a running agent, which keeps the hooks that it has loaded.
	RenewalInUse
)

// Before is what the user had before wiring. Unwiring keeps it, even if it is left empty.
type Before struct {
	FileExisted bool
	Parts       []string // the lists and objects in the file, as Hooks.Wire named them
}

// A HookHost is what Everest offers a hook that has decoded its call.
type HookHost interface {
	Env() *service.Env
	// Shorten gives the text to put in a result's place, if there is one.
	Shorten(HookResult) (text string, shortened bool, err error)
	// Proxied reports whether a provider's results go through this run's proxy, and are to be left to it.
	Proxied(provider string) bool
	// Renew is for a call that comes from the hooks of an earlier version.
	Renew()
}

// A HookResult is one text that a tool gave.
type HookResult struct {
	Conversation string // the agent's id for it
	Transcript   store.Transcript
	Project      string
	// Shelf is where the agent may read an original.
	Shelf    store.Shelf
	Call     command.Call
	Output   string
	ExitCode *int // if it is known
	// MayLackReader is set if the model may have no tool that could read an original.
	MayLackReader bool
	// Run is set for a launch's own hook, if that launch tallies the requests.
	Run string
	// PreviewBytes is set if the agent would send only so much of Output. Savings are counted against that.
	PreviewBytes int
}

// SummaryRequest gives the words, if any, to add to the prompt with which a model sums up a conversation.
func SummaryRequest(env *service.Env, conversation string, shelf store.Shelf) string {
	if env.ConfigError != nil || !env.Config.Hooks.PreCompact || trial.HoldsOut(env.Store, conversation) {
		return ""
	}
	return "Everest has stored the originals of some tool results. Each is named by an id (ctx-ID) or by a file, " + shelf.Path("ID") +
		". Keep every such id and path that may still be needed in the summary, exactly as written, with a few words on what it holds."
}

// SkipHooksVariable is set for a launched agent, as a list with commas. An agent's name switches
// its hooks off. A ProviderEntry leaves one provider's results to the proxy, which can do more.
const SkipHooksVariable = "EVEREST_SKIP_HOOKS"

// ProviderEntry names one of an agent's providers in SkipHooksVariable.
func ProviderEntry(agent, provider string) string { return agent + "/" + provider }

// Skips reports whether SkipHooksVariable has an entry.
func Skips(entry string) bool {
	return slices.Contains(strings.Split(os.Getenv(SkipHooksVariable), ","), entry)
}
