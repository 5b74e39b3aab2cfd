// Package agents lists the agents that Everest knows.
package agents

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/claude"
	"everestagi.com/everest/internal/agent/codex"
	"everestagi.com/everest/internal/agent/copilot"
	"everestagi.com/everest/internal/agent/gemini"
	"everestagi.com/everest/internal/agent/opencode"
	"everestagi.com/everest/internal/agent/pi"
	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/service"
)

// One line an agent, in the order that users see. The first is the default.
func init() {
	Register(codex.Agent)
	Register(claude.Agent)
	Register(opencode.Agent)
	Register(gemini.Agent)
	Register(copilot.Agent)
	Register(pi.Agent)
}

var registered List

// Register makes an agent known to every layer. Call it before any other work starts.
func Register(a *agent.Agent) {
	dialect.Add(a.Dialect)
	registered = append(registered, a)
}

// All gives every agent.
func All() List { return slices.Clone(registered) }

// Default gives the agent that a plain install sets up.
func Default() *agent.Agent { return registered[0] }

// Find gives the agent with a name.
func Find(name string) (found *agent.Agent, ok bool) {
	for _, a := range registered {
		if a.Name() == name {
			return a, true
		}
	}
	return nil, false
}

// Found gives the agents whose command is on the PATH.
func Found() List {
	return slices.DeleteFunc(All(), func(a *agent.Agent) bool {
		return !a.IsOnPath()
	})
}

// FindByPath tells an agent from the name of its program, which may have more after it, as in
// "name-x86_64" or "name.js". A program that is named for its version goes by the folder above its own.
func FindByPath(program string) (found *agent.Agent, ok bool) {
	name := filepath.Base(program)
	if strings.IndexFunc(name, unicode.IsDigit) == 0 {
		name = filepath.Base(filepath.Dir(filepath.Dir(program))) // as in name/versions/2.1.0
	}
	if end := strings.IndexAny(name, "-_."); end > 0 {
		name = name[:end]
	}
	return Find(name)
}

// WithHooks gives the agents that have hooks.
func WithHooks() List {
	return slices.DeleteFunc(All(), func(a *agent.Agent) bool { return a.Hooks == nil })
}

// WithTranscripts gives the agents whose transcripts can be read.
func WithTranscripts() List {
	return slices.DeleteFunc(All(), func(a *agent.Agent) bool { return a.Transcripts == nil })
}

// Formats gives those agents' transcript formats.
func Formats() (formats transcript.Formats) {
	for _, a := range WithTranscripts() {
		formats = append(formats, *a.Transcripts)
	}
	return formats
}

// A List is some of the agents.
type List []*agent.Agent

// Names gives the agents' names.
func (l List) Names() (names []string) {
	for _, a := range l {
		names = append(names, a.Name())
	}
	return names
}

// Titles gives the agents' titles.
func (l List) Titles() (titles []string) {
	for _, a := range l {
		titles = append(titles, a.Title)
	}
	return titles
}

// Tunings lists the settings that Everest would pass now to the agents on the PATH.
func Tunings(env *service.Env) []agent.Tuning {
	tunings := []agent.Tuning{}
	for _, a := range All() {
		if a.Tunings != nil && a.IsOnPath() {
			tunings = append(tunings, a.Tunings(env)...)
		}
	}
	return tunings
}
