package launch

import (
	"os"
	"path/filepath"

	"everestagi.com/everest/internal/service"
)

// serverName is the name under which an agent knows Everest's MCP server.
const serverName = "everest"

// A site is what one launch offers its agent.
type site struct {
	origin    string // the proxy's
	originals string // their folder
	// server is the command line of the MCP server. It is nil if that is not to be registered.
	server []string
}

func newSite(env *service.Env, origin, run string, p plan) site {
	s := site{origin: origin, originals: filepath.Dir(env.Store.OriginalPath("id"))}
	if program, err := os.Executable(); err == nil && p.addedTokens != nil {
		s.server = []string{program, "mcp", "--project", p.project, "--run", run}
	}
	return s
}

// serverVariables are those that the MCP server needs in order to find the launcher's store.
var serverVariables = []string{"XDG_CONFIG_HOME", "XDG_STATE_HOME"}
