package agent

import (
	"cmp"
	"slices"
	"strings"

	"everestagi.com/everest/internal/request/proxy"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/store"
)

// A Launcher works out how to start one agent with Everest in its path. It edits none of the agent's files.
type Launcher interface {
	// Purpose tells what a command line asks for. It reads no settings.
	Purpose(line CommandLine) Purpose
	// Plan is called only for a command line that calls a model. An error says why that
	// would not be safe: the user is shown it, and the agent starts without Everest.
	Plan(line CommandLine, env *service.Env) (Plan, error)
}

// A Purpose is what a command line asks of an agent.
type Purpose struct {
	CallsModel  bool
	Interactive bool
	Resumes     bool // it goes on with an earlier conversation
}

// An Obstacle is a Plan error in words for the user. It is followed by ", so AGENT runs without Everest".
type Obstacle string

func (o Obstacle) Error() string { return string(o) }

// A Plan says what a run needs, and how to start the agent with that.
type Plan struct {
	// Project is the folder that the agent works in.
	Project string
	// Routes are those of its proxy. They are nil for an agent that has a plugin, and needs none.
	Routes *proxy.Routes
	// Prepare gives the agent's command line, once the proxy listens.
	Prepare func(Site) (Start, error)

	// The rest is optional.

	// ProxyVariables are those that Everest's proxy must have too, such as the outbound proxy in the agent's own settings.
	ProxyVariables map[string]string
	// WantsServer asks for Everest's MCP server. ServerCost is what that adds to each request.
	WantsServer bool
	ServerCost  ServerCost
	// HasLongScripts is set if the agent's scripts run for longer without a poll than they would.
	HasLongScripts bool
	// ManyProjects is set for a server whose conversations each have a folder of their own.
	ManyProjects bool
	// Warning is shown before the agent starts.
	Warning string
}

// A Site is what one run offers its agent.
type Site struct {
	// Origin is the proxy's, such as "http://127.0.0.1:40123".
	Origin string
	// Run is the launch's. It is set only for an agent that has a plugin.
	Run store.Run
	// Program is Everest's own.
	Program string
	// Server is the command line of the MCP server, if there is one to register.
	Server []string
	// IsPlain asks for nothing that would show in a request, since a trial may hold its conversations out.
	IsPlain bool
}

// A Start is an agent's arguments and the variables to add to its environment.
type Start struct {
	Args      []string
	Variables map[string]string
	// Tally is optional, for a plugin that is told of no request. It books those that the agent
	// has recorded since its last call: now and then, and once more when the agent has ended.
	Tally func(hasEnded bool)
}

// LoopbackBypass gives the variables that keep an agent from sending its calls to Everest
// through the user's outbound proxy. Everest uses that proxy itself, further on.
func LoopbackBypass(getenv func(string) string) map[string]string {
	variables := map[string]string{}
	if !hasOutboundProxy(getenv) {
		return variables
	}
	for name, otherCase := range map[string]string{"NO_PROXY": "no_proxy", "no_proxy": "NO_PROXY"} {
		hosts := cmp.Or(getenv(name), getenv(otherCase))
		if !namesLoopback(hosts) {
			hosts = strings.TrimPrefix(hosts+",127.0.0.1", ",")
		}
		variables[name] = hosts
	}
	return variables
}

// ProxiesLoopback reports whether an agent with some variables needs LoopbackBypass.
func ProxiesLoopback(getenv func(string) string) bool {
	return hasOutboundProxy(getenv) && !namesLoopback(cmp.Or(getenv("NO_PROXY"), getenv("no_proxy")))
}

func hasOutboundProxy(getenv func(string) string) bool {
	isSet := func(name string) bool { return getenv(name) != "" || getenv(strings.ToLower(name)) != "" }
	return slices.ContainsFunc([]string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}, isSet)
}

func namesLoopback(hosts string) bool {
	return hosts == "*" || slices.Contains(strings.Split(strings.ReplaceAll(hosts, " ", ""), ","), "127.0.0.1")
}
