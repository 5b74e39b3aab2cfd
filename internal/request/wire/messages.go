package wire

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/text/jsonspan"
	"everestagi.com/everest/internal/text/tokens"
)

// Messages is Anthropic's Messages API.
type Messages struct{}

// Parse implements API.
func (Messages) Parse(head Head, body []byte) (*Request, error) {
	header := head.Header
	request := &Request{Body: body, Conversation: sessionHeader(header)}
	isThread := false
	p := messagesParser{Scanner: jsonspan.NewScanner(body), request: request}
	p.Object(func(key []byte) {
		switch string(key) {
		case "model":
			request.Model = p.Value().Text(body)
		case "cache_control":
			p.cacheMarker()
		case "output_config":
			request.Effort = gjson.GetBytes(p.Value().In(body), "effort").Str
		case "system":
			if whole := p.Array(func() { p.noteInstructions(p.block().Texts...) }); whole.IsString(body) {
				p.noteInstructions(whole)
			}
		case "context_management":
			request.ClearsResults = clearsResults(p.Value().In(body))
		case "thread":
			thread := gjson.ParseBytes(p.Value().In(body))
			isThread = thread.IsObject()
			request.Continues = thread.Get("previous_message_id").Str
		case "tools":
			request.readTools(p.Scanner)
		case "messages":
			p.Array(p.message)
		}
	})
	if err := p.Finish(); err != nil {
		return nil, err
	}
	if session := header.Get("X-Claude-Code-Session-Id"); session != "" {
		// Subagents share the session's id, but not its history.
		request.Conversation = strings.TrimSuffix(session+"/"+header.Get("X-Claude-Code-Agent-Id"), "/")
		if request.Conversation != session {
			request.Parent = session
		}
	}
	request.Subscription = strings.Contains(strings.Join(header.Values("Anthropic-Beta"), ","), "oauth-")
	request.identify(header.Get)
	if isThread && request.Continues == "" {
		request.nameByOpening()
	}
	return request, nil
}

type messagesParser struct {
	*jsonspan.Scanner
	request *Request
}

func (p messagesParser) noteInstructions(texts ...jsonspan.Span) {
	p.request.Instructions = append(p.request.Instructions, texts...)
}

// message gives an item for each block, since one message may hold several results and the user's words.
func (p messagesParser) message() {
	body, first := p.request.Body, len(p.request.Items)
	var role jsonspan.Span
	p.Object(func(key []byte) {
		switch string(key) {
		case "role":
			role = p.Value()
		case "content":
			if whole := p.Array(func() { p.request.Items = append(p.request.Items, p.block()) }); whole.IsString(body) {
				p.request.Items = append(p.request.Items, Item{Texts: []jsonspan.Span{whole}})
			}
		}
	})
	blocks := p.request.Items[first:]
	p.request.Items = p.request.Items[:first]
	for _, item := range blocks {
		switch {
		case role.Is(body, "assistant") && item.Kind != ToolCall:
			item.Kind = ModelText
		case role.Is(body, "assistant"):
		case !role.Is(body, "user"):
			p.noteInstructions(item.Texts...)
			continue
		case item.Kind != ToolResult:
			if len(withoutReminders(slices.Clone(item.Texts), body)) == 0 { // such a block has at most one text
				p.noteInstructions(item.Texts...)
				continue
			}
			if last := len(p.request.Items) - 1; last >= first && p.request.Items[last].Kind == UserText {
				p.request.Items[last].Texts = append(p.request.Items[last].Texts, item.Texts...)
				continue
			}
			item.Kind = UserText
		}
		p.request.Items = append(p.request.Items, item)
	}
}

// block reads one content block. Its kind is set only for a call or a result.
func (p messagesParser) block() Item {
	body := p.request.Body
	var item Item
	var kind, text jsonspan.Span
	p.Object(func(key []byte) {
		switch string(key) {
		case "type":
			kind = p.Value()
		case "id", "tool_use_id":
			item.CallID = p.Value().Text(body)
		case "name":
			item.Name = p.Value()
		case "input":
			item.Arguments = p.Value()
		case "is_error":
			item.IsError = p.Peek() == 't'
		case "text":
			text = p.Value()
		case "content":
			item.Texts = textSpans(p.Scanner, body)
		case "cache_control":
			p.cacheMarker()
		}
	})
	switch {
	case kind.Is(body, "tool_use"):
		item.Kind, item.Texts = ToolCall, nil
	case kind.Is(body, "tool_result"):
		item.Kind, item.Texts = ToolResult, withoutReminders(item.Texts, body)
	case kind.Is(body, "text") && text.IsString(body):
		item = Item{Texts: []jsonspan.Span{text}}
	default:
		item = Item{}
		p.request.BoundThinking = p.request.BoundThinking || kind.Is(body, "thinking") || kind.Is(body, "redacted_thinking")
	}
	return item
}

func (p messagesParser) cacheMarker() {
	if marker := gjson.ParseBytes(p.Value().In(p.request.Body)); marker.IsObject() {
		life, _ := time.ParseDuration(marker.Get("ttl").Str) // a marker need not say
		p.request.CacheLife = max(p.request.CacheLife, life, 5*time.Minute)
	}
}

// withoutReminders drops the texts that hold nothing but an agent's own notes to the model.
func withoutReminders(texts []jsonspan.Span, body []byte) []jsonspan.Span {
	const opening = 32 // bytes
	return slices.DeleteFunc(texts, func(span jsonspan.Span) bool {
		raw := span.In(body)
		return dialect.MentionsReminder(string(raw[:min(len(raw), opening)])) && dialect.OnlyReminders(span.Text(body))
	})
}

// A streamedCall gathers the pieces of its arguments.
type streamedCall struct {
	command.Call
	pieces strings.Builder
}

func callIn(block gjson.Result) (call command.Call, isCall bool) {
	call = command.Call{ID: block.Get("id").Str, Name: block.Get("name").Str, Arguments: block.Get("input").Raw}
	return call, block.Get("type").Str == "tool_use"
}

// Read implements API. It gathers the calls, since a request that continues a thread does not repeat them.
func (Messages) Read(event []byte, reply *Reply) {
	switch kind := gjson.GetBytes(event, "type").Str; kind {
	case "message_start", "message":
		message := gjson.ParseBytes(event)
		reply.Done = kind == "message"
		if !reply.Done {
			message = message.Get("message")
		}
		ReadMessage(message, reply)
		for _, block := range message.Get("content").ForEach {
			if call, isCall := callIn(block); isCall {
				reply.Calls = append(reply.Calls, call)
			}
		}
	case "content_block_start":
		if call, isCall := callIn(gjson.GetBytes(event, "content_block")); isCall {
			reply.streaming = &streamedCall{Call: call}
		}
	case "content_block_delta":
		if reply.streaming != nil {
			reply.streaming.pieces.WriteString(gjson.GetBytes(event, "delta.partial_json").Str)
		}
	case "content_block_stop":
		if call := reply.streaming; call != nil {
			call.Arguments = cmp.Or(call.pieces.String(), call.Arguments)
			reply.Calls = append(reply.Calls, call.Call)
			reply.streaming = nil
		}
	case "message_delta":
		updateUsage(gjson.GetBytes(event, "usage"), reply)
	case "message_stop":
		reply.Done = true
	}
}

// ReadMessage adds the id, model and usage of one of Anthropic's messages to a reply.
func ReadMessage(message gjson.Result, reply *Reply) {
	reply.ID = strings.Clone(message.Get("id").Str)
	reply.Model = strings.Clone(message.Get("model").Str)
	updateUsage(message.Get("usage"), reply)
}

// updateUsage lets each figure that is given replace the earlier one.
func updateUsage(usage gjson.Result, reply *Reply) {
	if !usage.IsObject() {
		return
	}
	reply.Usage = cmp.Or(reply.Usage, &tokens.Usage{})
	updateBuckets(usage, reply.Usage)
	if iterations := usage.Get("iterations").Array(); len(iterations) > 0 {
		splitIterations(iterations, reply)
	}
	if usage.Get("speed").Str == "fast" {
		reply.Tier = "fast"
	}
	writes := usage.Get("cache_creation")
	if writes.Get("ephemeral_1h_input_tokens").Int() > writes.Get("ephemeral_5m_input_tokens").Int() {
		reply.LongCache = true
	}
}

func updateBuckets(usage gjson.Result, buckets *tokens.Usage) {
	for name, bucket := range map[string]*int64{
		"input_tokens": &buckets.Uncached, "cache_read_input_tokens": &buckets.Cached,
		"cache_creation_input_tokens": &buckets.CacheWrite, "output_tokens": &buckets.Output,
	} {
		if figure := usage.Get(name); figure.Type == gjson.Number {
			*bucket = figure.Int()
		}
	}
}

// splitIterations reads a response in which the server sampled more than once. The top-level figures then leave some of that out.
// The first message answers the request as it was sent, and the rest is the server's own work. An advisor names its model.
func splitIterations(iterations []gjson.Result, reply *Reply) {
	first := slices.IndexFunc(iterations, func(iteration gjson.Result) bool { return iteration.Get("type").Str == "message" })
	reply.SideUsage = nil
	for i, iteration := range iterations {
		if i == first {
			updateBuckets(iteration, reply.Usage)
			continue
		}
		side := SideUsage{Model: cmp.Or(strings.Clone(iteration.Get("model").Str), reply.Model)}
		updateBuckets(iteration, &side.Usage)
		reply.SideUsage = append(reply.SideUsage, side)
	}
}
