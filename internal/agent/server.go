package agent

import "github.com/tidwall/gjson"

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

// DeclaredTools is the cost to an agent that sends every definition, in a wrapping of its own.
var DeclaredTools = ServerCost{PerTool: 12, Definitions: true}

// Tokens gives the estimate for a server of some size.
func (c ServerCost) Tokens(size ServerSize) int {
	tokens := c.Fixed + c.PerTool*size.Tools
	if c.Definitions {
		tokens += size.Tokens()
	}
	return tokens
}

// A ServerClient is an agent that has started the server.
type ServerClient struct {
	Home, Project string
	// Line is what the agent itself was started with.
	Line CommandLine
	// CallMeta is the "_meta" of a tool's call. It does not exist while the tools are only being listed.
	CallMeta gjson.Result
}

// An Offer is what the server may put before one agent's model.
type Offer struct {
	// CodeTools is set only if the agent is known to be free to read every source file of the project.
	CodeTools bool
	// Directive tells the model how to ask for a part of an output, in a way that the agent's rules for commands see through. It may be empty.
	Directive string
}

// ShellDirective is for an agent that parses a command before it applies its rules.
const ShellDirective = "Begin a shell command with the line `# compress: QUESTION` for only the relevant output, or `# compress: raw` for all."
