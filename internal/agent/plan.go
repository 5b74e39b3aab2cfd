package agent

import (
	"cmp"
	"slices"
	"strings"

	"everestagi.com/everest/internal/request/proxy"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/config"
)

// A Launcher works out how to start one agent through a proxy. It edits none of the agent's files.
type Launcher interface {
	// Purpose tells what a command line asks for. It reads no settings.
	Purpose(line CommandLine) Purpose
	// Plan is called only for a command line that calls a model. An error says why a proxy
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

// HooksOnly is a Plan error for a run that must have no proxy, but can have hooks.
type HooksOnly struct {
	Obstacle error
	// Args gives the agent's arguments. The Site has no Origin and no Server.
	Args func(Site) ([]string, error)
}

func (h *HooksOnly) Error() string { return h.Obstacle.Error() }

// A Plan says which proxy a run needs, and how to point the agent at it.
type Plan struct {
	// Project is the folder that the agent works in.
	Project string
	Routes  proxy.Routes
	// Redirect gives the agent's command line, once the proxy listens.
	Redirect func(Site) (Start, error)

	// The rest is optional.

	// Network holds the proxy and CA variables from the agent's own files, which Everest's proxy must follow too.
	Network map[string]string
	// WantsServer asks for Everest's MCP server. ServerCost is what that adds to each request.
	WantsServer bool
	ServerCost  ServerCost
	// Lossless is set if the agent could not read an original, so that nothing may be left out.
	Lossless bool
	// SendsLevel is set if Redirect has the agent send Site.Level in proxy.LevelHeader. Launches then share an address whatever their levels.
	SendsLevel bool
	// ManyProjects is set for a server whose conversations each have a folder of their own.
	ManyProjects bool
	// Warning is shown before the agent starts.
	Warning string
	// FirstWarning is shown before the user's first interactive run alone.
	FirstWarning string
}

// A Site is what one run offers its agent.
type Site struct {
	// Origin is the proxy's, such as "http://127.0.0.1:40123".
	Origin string
	// Originals is the folder that the agent should be able to read without asking.
	Originals string
	// Program is Everest's own.
	Program string
	// Level is the one that this run has in place of the config file's, if any.
	Level config.Level
	// Server is the command line of the MCP server, if there is one to register.
	Server []string
	// Keep stores a private settings file that lasts as long as the address, and gives its path.
	Keep func(text string) (path string, err error)
}

// A Start is an agent's arguments and the variables to add to its environment.
type Start struct {
	Args      []string
	Variables map[string]string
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
