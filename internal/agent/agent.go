// Package agent says what Everest must know of a coding agent. Each agent fills in an
// Agent in a folder of its own, and package agents lists them. Packages launch, hooks
// and transcript do the work that is the same for all, and name none.
package agent

import (
	"net/http"
	"os/exec"
	"slices"
	"time"

	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/limits"
)

// An Agent is a coding agent that Everest can launch.
type Agent struct {
	// Dialect is what the layers below know of the agent. It holds the agent's name.
	Dialect *dialect.Dialect
	// Title is the name that people know it by.
	Title string
	// Install is the command that installs it.
	Install  string
	Syntax   Syntax
	Launcher Launcher

	// The rest is optional.

	Hooks       Hooks
	Plugin      *Plugin
	Transcripts *transcript.Format
	// ReadStatus reads what the agent gives the command behind its status line.
	ReadStatus func(input []byte, now time.Time) (status Status, ok bool)
	Extension  *Extension
	Adapter    *Adapter
	// Addresses are those to give the agent by hand, where Everest does not start it.
	Addresses []Address
	// TestedVersion is the version that the end-to-end tests drive.
	TestedVersion string
	// Offer says what Everest's MCP server may offer it. Without one, the server reads none of the project's files.
	Offer func(ServerClient) Offer
	// Tunings lists the settings of its own that Everest would pass it now, in the working folder.
	Tunings func(*service.Env) []Tuning
	// Files names those of the user with a home folder in which advice is taken.
	Files func(home string) Files
	// Refusal says why a launch's proxy must not relay a request, if it must not.
	Refusal func(http.Header, config.Config) error
	// Login tells how the user with a home folder is logged in, such as "API key".
	Login func(home string) (kind string, found bool)
}

// Files are a user's own, for all projects. Either may be empty.
type Files struct {
	// Settings is in TOML or JSON, as its name says. TakesComments is for JSON.
	Settings      string
	TakesComments bool
	// Instructions are read to the model in every conversation.
	Instructions string
}

// A Tuning is one of an agent's own settings that Everest passes, since the user has not set it. It lasts for one run.
type Tuning struct {
	Agent   string `json:"agent"`
	Setting string `json:"setting"`
	Value   string `json:"value"`
	Reason  string `json:"reason"`
	// Switch is the setting of Everest's that turns it off.
	Switch string `json:"switch"`
}

// MayTune reports whether Everest is on for an agent in a project.
func MayTune(env *service.Env, agent, project string) bool {
	exclude := env.Config.Exclude.InHome(env.Layout.Home)
	return env.ConfigError == nil && config.Enabled(env.Layout) && !slices.Contains(exclude.Agents, agent) && !exclude.HasProject(project)
}

// A Status is what an agent tells its status line.
type Status struct {
	Conversation string // the agent's id for it, as in its requests and its hooks' calls
	Limits       []limits.Window
}

// Name is the agent's command, and its one name throughout Everest.
func (a *Agent) Name() string { return a.Dialect.Name }

// IsOnPath reports whether the agent's command is on the PATH.
func (a *Agent) IsOnPath() bool {
	_, err := exec.LookPath(a.Name())
	return err == nil
}

// Header gives the least HTTP header by which a request is recognised as this agent's.
func (a *Agent) Header() http.Header {
	sign := a.Dialect.Signs[0]
	header := http.Header{}
	header.Set(sign.Header, sign.Prefix+"_everest")
	return header
}
