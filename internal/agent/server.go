package agent

// ServerName is the name under which an agent knows Everest's MCP server.
const ServerName = "everest"

// A ServerSize measures that server. The front end hands it in, since the server is a front end too.
// The end-to-end tests compare the estimates below with what the real agents send.
type ServerSize struct {
	Tools int
	// Tokens counts the server's instructions and its tools' definitions. It is slow.
	Tokens func() int
}

// Deferred gives the tokens in each request of an agent that sends only the instructions and the tools' names.
func (s ServerSize) Deferred() int { return 75 + 9*s.Tools }

// Declared gives the tokens in each request of an agent that sends every definition, in a wrapping of its own.
func (s ServerSize) Declared() int { return s.Tokens() + 12*s.Tools }
