package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/host/process"
)

// The server runs outside an agent's sandbox and rules. So what it offers an agent depends on those rules.

var errNotOffered = errors.New("this tool is switched off here, because some rule may limit which files you can read; use your own tools")

// agentOf goes by the name that a client gives, which starts with its command's name. It is nil for any other client.
func agentOf(client *sdk.Implementation) *agent.Agent {
	for _, a := range agents.All() {
		if client != nil && strings.HasPrefix(strings.ToLower(client.Name), a.Name()) {
			return a
		}
	}
	return nil
}

// offerTo reads the agent's rules afresh, since they may change while it runs.
func (s *server) offerTo(a *agent.Agent, callMeta sdk.Meta) agent.Offer {
	if a == nil { // the user has set this client up by hand, with the folder that it may read
		return agent.Offer{CodeTools: true}
	}
	args, err := process.Arguments(os.Getppid())
	if err != nil || a.Offer == nil {
		return agent.Offer{}
	}
	meta, _ := json.Marshal(callMeta) // it has just been decoded
	return a.Offer(agent.ServerClient{Home: s.env.Layout.Home, Project: s.Project, Line: a.Syntax.Parse(args), CallMeta: gjson.ParseBytes(meta)})
}

// fitToClient puts the Offer into the instructions and the list of tools.
func (s *server) fitToClient(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		result, err := next(ctx, method, request)
		introduced, isIntroduced := request.(interface{ ClientInfo() *sdk.Implementation })
		if err != nil || !isIntroduced {
			return result, err
		}
		offer := func() agent.Offer { return s.offerTo(agentOf(introduced.ClientInfo()), nil) }
		switch result := result.(type) {
		case *sdk.InitializeResult:
			result.Instructions = instructionsFor(offer())
		case *sdk.DiscoverResult:
			result.Instructions = instructionsFor(offer())
		case *sdk.ListToolsResult:
			if !offer().CodeTools {
				result.Tools = slices.DeleteFunc(result.Tools, func(listed *sdk.Tool) bool { return isCodeTool(listed.Name) })
			}
		}
		return result, nil
	}
}
