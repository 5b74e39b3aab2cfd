package pi

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/text/jsonspan"
	"everestagi.com/everest/internal/text/tokens"
)

// ownMessages is Pi's form of a conversation, as the extension sends it and as a transcript holds it. It is a wire.API.
type ownMessages struct{}

func (ownMessages) Parse(_ wire.Head, body []byte) (*wire.Request, error) {
	request := &wire.Request{Body: body, Agent: ownDialect.Name}
	p := parser{jsonspan.NewScanner(body), request}
	p.Object(func(key []byte) {
		switch string(key) {
		case "session":
			request.Conversation = p.text()
		case "project":
			request.Project = p.text()
		case "model":
			request.Model = p.text()
		case "effort":
			request.Effort = p.text()
		case "isOnPlan":
			request.Subscription = p.Peek() == 't'
		case "activeTools":
			p.Array(func() { request.ReadsFiles = dialect.CanReadFiles(p.text()) || request.ReadsFiles })
		case "messages":
			p.Array(p.message)
		}
	})
	return request, p.Finish()
}

type parser struct {
	*jsonspan.Scanner
	request *wire.Request
}

func (p parser) text() string { return p.Value().Text(p.request.Body) }

func (p parser) message() {
	request := p.request
	var message wire.Item
	var calls []wire.Item
	var role, model string
	hasThinking := false
	p.Object(func(key []byte) {
		switch string(key) {
		case "role":
			role = p.text()
		case "model":
			model = p.text()
		case "toolCallId":
			message.CallID = p.text()
		case "isError":
			message.IsError = p.Peek() == 't'
		case "toolsAdded":
			request.Tools = append(request.Tools, p.Value())
		case "sections":
			p.Object(func([]byte) { message.Texts = p.appendString(message.Texts, p.Value()) })
		case "content":
			whole := p.Array(func() {
				kind, part := p.part()
				hasThinking = hasThinking || kind == "thinking"
				message.Texts = append(message.Texts, part.Texts...)
				if kind == "toolCall" {
					calls = append(calls, part)
				}
			})
			message.Texts = p.appendString(message.Texts, whole)
		}
	})
	request.BoundThinking = request.BoundThinking || hasThinking && savings.IsClaude(model)
	message.Kind = map[string]wire.ItemKind{"user": wire.UserText, "assistant": wire.ModelText, "toolResult": wire.ToolResult}[role]
	switch {
	case role == "system":
		request.Instructions = append(request.Instructions, message.Texts...)
	case message.Kind != 0:
		request.Items = append(append(request.Items, message), calls...)
	}
}

func (p parser) appendString(texts []jsonspan.Span, value jsonspan.Span) []jsonspan.Span {
	if value.IsString(p.request.Body) {
		return append(texts, value)
	}
	return texts
}

// part reads one of a message's content as if it were a call.
func (p parser) part() (kind string, part wire.Item) {
	part.Kind = wire.ToolCall
	p.Object(func(key []byte) {
		switch string(key) {
		case "type":
			kind = p.text()
		case "text":
			part.Texts = p.appendString(nil, p.Value())
		case "id":
			part.CallID = p.text()
		case "name":
			part.Name = p.Value()
		case "arguments":
			part.Arguments = p.Value()
		}
	})
	return kind, part
}

// Read takes a whole message of the model's. One that failed before the server had counted anything is no response.
func (ownMessages) Read(event []byte, reply *wire.Reply) {
	message := gjson.ParseBytes(event)
	used := message.Get("usage")
	usage := tokens.Usage{
		Uncached: used.Get("input").Int(), Cached: used.Get("cacheRead").Int(),
		CacheWrite: used.Get("cacheWrite").Int(), Output: used.Get("output").Int(),
	}
	reply.Model = strings.Clone(cmp.Or(message.Get("responseModel").Str, message.Get("model").Str))
	reply.LongCache = 2*used.Get("cacheWrite1h").Int() > usage.CacheWrite
	if usage.Input() > 0 {
		reply.Usage = &usage
	}
	reason := message.Get("stopReason").Str
	reply.Done = reply.Usage != nil || reason != "error" && reason != "aborted"
}
