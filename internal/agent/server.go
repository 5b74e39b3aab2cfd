package agent

// ServerName is the name under which an agent knows Everest's MCP server.
const ServerName = "everest"

// A ServerSize measures that server. The front end hands it in, since the server is a front end too.
type ServerSize struct {
	Tools int
	// Tokens counts the server's instructions and its tools' definitions. It is slow.
	Tokens func() int
}

// A ServerCost estimates the tokens that the server adds to each of an agent's requests.
// The end-to-end tests compare the estimates with what the real agents send.
type ServerCost struct {
	Fixed   int `json:"fixed"`
	PerTool int `json:"per_tool"`
	// Definitions is set if a request holds every tool's definition.
	Definitions bool `json:"definitions"`
}

var (
	// DeferredTools is the cost to an agent that sends only the instructions and the tools' names.
	DeferredTools = ServerCost{Fixed: 75, PerTool: 9}
	// DeclaredTools is the cost to an agent that sends every definition, in a wrapping of its own.
	DeclaredTools = ServerCost{PerTool: 12, Definitions: true}
)

// Tokens gives the estimate for a server of some size.
func (c ServerCost) Tokens(size ServerSize) int {
	tokens := c.Fixed + c.PerTool*size.Tools
	if c.Definitions {
		tokens += size.Tokens()
	}
	return tokens
}
