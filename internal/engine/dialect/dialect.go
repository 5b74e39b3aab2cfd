// Package dialect holds what the layers below internal/agent must know about each agent: how to recognise
// its requests, what it writes around a tool's output, and what its tools are called. Each agent's folder supplies its own.
//
// Text is matched against every dialect, not only the sender's, because a gateway may
// drop the headers that name an agent, and one agent may run another.
package dialect

import (
	"regexp"
	"slices"
	"strings"
)

// A Dialect is one agent's row in the table. Only Name and Signs are required.
type Dialect struct {
	// Name is the agent's command, and its one name throughout Everest.
	Name string
	// Any one of the Signs marks a request as this agent's.
	Signs []Sign
	// Upstream names the one for all its requests, whatever their path. It is empty if it may call several.
	Upstream string
	// ResultHeader matches what the agent puts before a tool's output. It starts with \A.
	ResultHeader *regexp.Regexp
	// ResultFooter matches the lines that the agent puts after the output. It starts with (?m)^ and ends with \z.
	ResultFooter *regexp.Regexp
	// OwnShortening matches the start of a result that the agent has shortened itself, and that is therefore left alone.
	OwnShortening *regexp.Regexp
	// Stump matches the end of what the agent puts in the place of an old result, under the same id. It ends with \z.
	Stump *regexp.Regexp
	// Echo starts the agent's repetition of the command, which ends where its ResultHeader begins.
	Echo string
	// Receipt matches the line that tells of a file that was written. Its group is the folder, which the call has named.
	Receipt *regexp.Regexp
	// Wrapper matches the JSON in which the agent hands a script a command's result, up to the output, if it holds that.
	Wrapper *regexp.Regexp
	// Noise matches the pieces of a ResultHeader or a Wrapper that tell the model nothing.
	Noise *regexp.Regexp
	// TruncationWarning matches what follows that header when the agent has cut the output. It starts with \A.
	TruncationWarning *regexp.Regexp
	// TruncationMark matches what stands in the place of the text that the agent cut.
	TruncationMark *regexp.Regexp
	// RunningScript starts the result of a script that has not ended. The script's id follows it.
	RunningScript string
	// ReminderTag names the XML element in which the agent appends notes of its own for the model.
	ReminderTag string
	// Tools gives the roles that RoleOf could not tell from a name. The keys are in lower case.
	Tools map[string]Role
	// ResendsHistory is set if the agent, on a WebSocket, sends its whole history again when asked.
	ResendsHistory bool
	// WorkingFolder surrounds the path where the agent tells the model its folder. The marks are escaped as in JSON.
	WorkingFolder Marks
	// ReadsByFolder is set if its permissions name only whole folders, so that each project's originals need one of their own.
	ReadsByFolder bool
	// OwnFolder is for an agent that could be given no further folder without a change to its requests. It gives
	// one that the agent keeps for a project and may read, or "" if there is none.
	OwnFolder func(project string) string
	// WaitsForNetwork is set if the agent gives up on a server's errors, but never on a connection that cannot be made.
	WaitsForNetwork bool
	Switches        Switches
}

// Marks are the texts on either side of a value.
type Marks struct{ Before, After string }

// A Sign is an HTTP header whose value starts with Prefix, in any case. An empty Prefix fits any value.
type Sign struct{ Header, Prefix string }

// table holds every dialect that has been added.
var table []*Dialect

// Named gives the dialect of an agent, or an empty one.
func Named(name string) *Dialect {
	for _, d := range table {
		if d.Name == name {
			return d
		}
	}
	return &Dialect{Name: name}
}

// Add puts a dialect in the table, unless it is there. Call it before any request is served.
func Add(d *Dialect) {
	if !slices.Contains(table, d) {
		table = append(table, d)
	}
}

// Recognise gives the dialect of a request from its headers, or nil for a client that is not known.
// The last to be added is tried first, since a newer agent may also send an older one's headers.
func Recognise(header func(name string) string) *Dialect {
	for _, d := range slices.Backward(table) {
		for _, sign := range d.Signs {
			value := strings.ToLower(header(sign.Header))
			if value != "" && strings.HasPrefix(value, sign.Prefix) {
				return d
			}
		}
	}
	return nil
}
