// Package wire finds the calls, results and usage in each model API's messages.
// It knows nothing of compression, and never rebuilds a message: it gives the
// byte spans that a caller may splice.
package wire

import (
	"net/http"
	"net/url"
	"slices"
	"time"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/text/jsonspan"
	"everestagi.com/everest/internal/text/tokens"
)

// MaxRequest is the size of the largest request that is read, decoded. A larger
// one goes upstream as it came.
const MaxRequest = 64 << 20

// A Head is all of a request but its body. Either part may be empty.
type Head struct {
	URL    url.URL
	Header http.Header
}

// An API is one model protocol.
type API interface {
	// Parse reads a request. It fails on anything that is not valid JSON.
	Parse(head Head, body []byte) (*Request, error)
	// Read adds one streamed event, or a whole unstreamed answer, to a reply.
	Read(event []byte, reply *Reply)
}

// Counting is the route of an API that only counts a request's tokens.
type Counting struct{ API }

// Parse implements API.
func (c Counting) Parse(head Head, body []byte) (*Request, error) {
	request, err := c.API.Parse(head, body)
	if err == nil {
		request.OnlyCounts = true
	}
	return request, err
}

// A Request is what one model request holds.
type Request struct {
	Body  []byte
	Model string
	// Conversation tells one history from another. It may be empty.
	Conversation string
	// Parent is the conversation that has started this one, if it is a sub-agent's.
	Parent string
	// IsErrand is set if the agent asks for its own ends, as for a title or a summary.
	IsErrand bool
	// Continues names the response whose history the Items extend. It is empty
	// when the Items are the whole history.
	Continues string
	Items     []Item
	// Instructions are the agent's own texts to the model, as JSON strings. Tools are JSON lists of tool definitions.
	Instructions, Tools []jsonspan.Span

	// ClearsResults is set if the request asks the server to clear or truncate old results, so that the model may lack them.
	ClearsResults bool
	// OnlyCounts is set if it asks how many tokens it has, and no model will get it.
	OnlyCounts bool
	// AllSeen makes every result count as one that the model has seen.
	AllSeen bool

	Agent        string // its dialect's name; empty for a client that is not known
	Project      string // the agent's workspace, where it says so
	Subscription bool   // paid by a plan, not by the token
	Tier         string // the tier of service that it asks for, if any
	Effort       string // how hard it asks the model to think, if it says
	// BoundThinking is set when the history holds thinking whose signature covers earlier results.
	BoundThinking bool
	// CacheLife is how long the request asks for its prompt to be cached; 0 if it does not say.
	CacheLife  time.Duration
	ReadsFiles bool // it offers a tool that could read an original
	// Account tells one login's plan from another's. It may be empty.
	Account string
	// ResendsHistory is set if the client can be asked, through Outcome.NeedsHistory, for its whole history.
	ResendsHistory bool
}

// ItemKind says who wrote an item, and what it is.
type ItemKind uint8

// The kinds of item. Anything else in a request is left out of Items.
const (
	UserText  ItemKind = iota + 1
	ModelText          // a message, reasoning, or any other item of the model's
	ToolCall
	ToolResult
)

// An Item is one message, call or result of the history. Its spans lie in the request's Body.
type Item struct {
	Kind      ItemKind
	IsError   bool // the API marks this result as a failure
	CallID    string
	Name      jsonspan.Span
	Namespace jsonspan.Span
	Arguments jsonspan.Span   // a string, or a JSON value
	Texts     []jsonspan.Span // the strings of a result or a message, in order
}

// FromModel reports whether the model wrote the item.
func (it Item) FromModel() bool { return it.Kind == ModelText || it.Kind == ToolCall }

// Call decodes a ToolCall item.
func (it Item) Call(body []byte) command.Call {
	call := command.Call{ID: it.CallID, Name: it.Name.Text(body), Arguments: it.Arguments.Text(body)}
	if !it.Arguments.IsString(body) {
		call.Arguments = string(it.Arguments.In(body))
	}
	if namespace := it.Namespace.Text(body); namespace != "" && namespace != "functions" {
		call.Name = namespace + "__" + call.Name
	}
	return call
}

// Decode gives the item's texts.
func (it Item) Decode(body []byte) []string {
	texts := make([]string, len(it.Texts))
	for i, span := range it.Texts {
		texts[i] = span.Text(body)
	}
	return texts
}

// FirstNew gives the index after the model's last item. The model has seen
// every result before it.
func (r *Request) FirstNew() int {
	if r.AllSeen {
		return len(r.Items)
	}
	for i := len(r.Items); i > 0; i-- {
		if r.Items[i-1].FromModel() {
			return i
		}
	}
	return 0
}

// StartsTurn reports whether the user has just spoken.
func (r *Request) StartsTurn() bool {
	return r.Parent == "" && !r.IsErrand && len(r.Items) > 0 && r.Items[len(r.Items)-1].Kind == UserText
}

// OpeningBytes is roughly the size of all that comes before the model's first call: the instructions, the tools and the first messages.
// It goes by what is left of the body, because the tools may stand after the history.
func (r *Request) OpeningBytes() int {
	first := slices.IndexFunc(r.Items, func(item Item) bool { return item.Kind == ToolCall })
	if first < 0 {
		return len(r.Body)
	}
	start := r.Items[first].Arguments.Start
	end := start
	for _, item := range r.Items[first:] {
		end = max(end, item.Arguments.End)
		for _, text := range item.Texts {
			end = max(end, text.End)
		}
	}
	return len(r.Body) - (end - start)
}

// MessageBytes is the size of all the items but the results.
func (r *Request) MessageBytes() (bytes int) {
	for _, item := range r.Items {
		if item.Kind != ToolResult {
			bytes += item.bytes()
		}
	}
	return bytes
}

func (it Item) bytes() int {
	bytes := it.Arguments.Len()
	for _, text := range it.Texts {
		bytes += text.Len()
	}
	return bytes
}

// LastTurnBytes is the size of the texts of the model's last reply, and of all that follows it.
func (r *Request) LastTurnBytes() (bytes int) {
	start := r.FirstNew()
	for start > 0 && r.Items[start-1].FromModel() {
		start--
	}
	for _, item := range r.Items[start:] {
		bytes += item.bytes()
	}
	return bytes
}

// A Reply is what has been learnt from a response so far.
type Reply struct {
	ID    string
	Model string
	Calls []command.Call
	Usage *tokens.Usage // nil when the server reports none
	// LongCache is set if most of the cache writes last an hour, and so have a price of their own.
	LongCache bool
	// SideUsage is billed too, but is no part of Usage.
	SideUsage []SideUsage
	Tier      string // the tier of service that it was given, if the server says
	Done      bool

	// streaming is a call whose arguments are still coming.
	streaming *streamedCall
}

// SideUsage is what the server spent on work of its own during a response, such as a compaction or an advisor's answer.
type SideUsage struct {
	Model string
	Usage tokens.Usage
}

// IsFastTier reports whether a response is billed on a dearer tier. The server may serve another tier
// than was asked for, but to a ChatGPT plan it says "default" whatever it has served.
func IsFastTier(asked, served string, onPlan bool) bool {
	isFast := func(tier string) bool { return tier == "priority" || tier == "fast" || tier == "ultrafast" }
	if served == "" || served == "auto" || onPlan && served == "default" {
		return isFast(asked)
	}
	return isFast(served)
}

// An Outcome is what a proxy is to do with a request.
type Outcome struct {
	// Body goes upstream.
	Body []byte
	// Observer, if not nil, wants the response's events.
	Observer Observer
	// NeedsHistory means that nothing goes upstream: the client is told to send its whole history first.
	NeedsHistory bool
}

// An Observer watches the response to one request. It cannot change it.
type Observer interface {
	// Header gets the response's header, whatever its status. On a WebSocket, the first response gets that of the handshake.
	Header(header http.Header)
	// Event gets each event before the client does, and must not keep it.
	Event(data []byte)
}
