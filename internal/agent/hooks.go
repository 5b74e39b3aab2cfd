package agent

import "everestagi.com/everest/internal/engine/command"

// Hooks are one agent's way of calling Everest after each tool, with no proxy.
type Hooks interface {
	// Folder holds the agent's settings. If it exists, the agent counts as installed.
	Folder(home string) string
	// File is the file that holds, or would hold, the hooks.
	File(home string) string
	// IsWired reports whether that file's text holds the hooks. It must cope with a broken file.
	IsWired(text []byte) bool
	// Wire gives the file's text with up-to-date hooks, and the parts for Before. It writes nothing.
	Wire(text []byte, exists bool, target HookTarget) (wired []byte, parts []string, err error)
	// Unwire takes the hooks out of a file whose text IsWired, or removes the file.
	Unwire(file string, text []byte, before Before) (changed bool, err error)
	// Answer gives what to print for one call of a hook. An empty answer changes nothing.
	Answer(call []byte, host HookHost) ([]byte, error)
}

// HookSeconds is how long an agent waits for a hook before it goes on without it.
const HookSeconds = 30

// A HookTarget is what the hooks must know of this installation.
type HookTarget struct {
	Program   string // the everest that they call
	Originals string // the folder that the agent may read without asking
}

// Before is what the user had before wiring. Unwiring keeps it, even if it is left empty.
type Before struct {
	FileExisted bool
	Parts       []string // the lists and objects in the file, as Hooks.Wire named them
}

// A HookHost is what Everest offers a hook that has decoded its call.
type HookHost interface {
	// Shorten gives the text to put in a result's place, if there is one.
	Shorten(HookResult) (text string, shortened bool, err error)
	// Proxied reports whether a provider's results go through this run's proxy, and are to be left to it.
	Proxied(provider string) bool
	// SummaryRequest gives the words, if any, to add to the prompt with which the model sums up a conversation.
	SummaryRequest() string
}

// A HookResult is one text that a tool gave.
type HookResult struct {
	Conversation string // the agent's id for it
	Project      string
	Call         command.Call
	Output       string
	ExitCode     *int // if it is known
	// PreviewBytes is set if the agent would send only so much of Output. Savings are counted against that.
	PreviewBytes int
	MaxBytes     int // optional: a longer replacement is of no use
	// MayRead is optional. If the agent's rules keep it from reading an original, the result is left alone.
	MayRead func(home, original string) bool
}

// SkipHooksVariable is set for a launched agent, as a list with commas. An agent's name switches
// its hooks off. A ProviderEntry leaves one provider's results to the proxy, which can do more.
const SkipHooksVariable = "EVEREST_SKIP_HOOKS"

// ProviderEntry names one of an agent's providers in SkipHooksVariable.
func ProviderEntry(agent, provider string) string { return agent + "/" + provider }
