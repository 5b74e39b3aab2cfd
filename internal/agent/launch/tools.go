package launch

import (
	"os"
	"path/filepath"
	"strings"

	"everestagi.com/everest/internal/mcp"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/config"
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

// The functions below give the tokens that the server adds to each request. The
// end-to-end tests hold them against what the real agents send.

// codexTokens does not depend on our tools, which Codex defers. For a model that
// has no code mode, it declares three tools of its own once there is any server.
func codexTokens(model string) int {
	if model == "" || strings.HasPrefix(model, "gpt-6") || strings.HasPrefix(model, "gpt-5.6") {
		return 60
	}
	return 415
}

// deferredTokens is for an agent that lists only the tools' names, and the instructions.
func deferredTokens(cfg config.Config) int { return 75 + 9*len(mcp.ToolNames(cfg)) }

// declaredTokens is for an agent that declares every tool, each in a wrapping of its own.
func declaredTokens(cfg config.Config) int { return mcp.AddedTokens(cfg) + 12*len(mcp.ToolNames(cfg)) }
