package wire

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/text/jsonspan"
)

// Chat is OpenAI's Chat Completions API.
type Chat struct {
	// NothingNew makes every result count as one that the model has seen. What was
	// shortened before is then still sent that way, and nothing else is touched.
	NothingNew bool
}

// Parse implements API.
func (c Chat) Parse(head Head, body []byte) (*Request, error) {
	header := head.Header
	request := &Request{Body: body, AllSeen: c.NothingNew}
	var cacheKey string
	s := jsonspan.NewScanner(body)
	s.Object(func(key []byte) {
		switch string(key) {
		case "model":
			request.Model = s.Value().Text(body)
		case "service_tier":
			request.Tier = s.Value().Text(body)
		case "prompt_cache_key":
			cacheKey = s.Value().Text(body)
		case "tools", "functions":
			request.readTools(s)
		case "messages":
			s.Array(func() { request.Items = appendChatMessage(request, s) })
		}
	})
	if err := s.Finish(); err != nil {
		return nil, err
	}
	request.Conversation = cmp.Or(sessionHeader(header), cacheKey)
	request.identify(header.Get)
	return request, nil
}

// appendChatMessage gives the request's items with one more message's. Instructions go into the request itself.
func appendChatMessage(request *Request, s *jsonspan.Scanner) []Item {
	items, body := request.Items, request.Body
	var message Item
	var calls []Item
	var role, name jsonspan.Span
	s.Object(func(key []byte) {
		switch string(key) {
		case "role":
			role = s.Value()
		case "name":
			name = s.Value()
		case "tool_call_id":
			message.CallID = s.Value().Text(body)
		case "content":
			message.Texts = withoutReminders(textSpans(s, body), body)
		case "tool_calls":
			s.Array(func() { calls = append(calls, chatCall(s, body)) })
		case "function_call": // the older form, in which the name serves as the id
			var call Item
			chatFunction(s, &call)
			if call.Kind == ToolCall {
				call.CallID = call.Name.Text(body)
				calls = append(calls, call)
			}
		}
	})
	switch {
	case role.Is(body, "assistant"):
		message.Kind = ModelText
		return append(append(items, message), calls...)
	case role.Is(body, "tool"):
		message.Kind = ToolResult
	case role.Is(body, "function"):
		message.Kind = ToolResult
		message.CallID = name.Text(body)
	case role.Is(body, "user"):
		message.Kind = UserText
	default:
		request.Instructions = append(request.Instructions, message.Texts...)
		return items
	}
	return append(items, message)
}

func chatCall(s *jsonspan.Scanner, body []byte) Item {
	call := Item{Kind: ToolCall}
	s.Object(func(key []byte) {
		switch string(key) {
		case "id":
			call.CallID = s.Value().Text(body)
		case "function", "custom":
			chatFunction(s, &call)
		}
	})
	return call
}

func chatFunction(s *jsonspan.Scanner, call *Item) {
	s.Object(func(key []byte) {
		switch string(key) {
		case "name":
			call.Kind, call.Name = ToolCall, s.Value()
		case "arguments", "input":
			call.Arguments = s.Value()
		}
	})
}

// Read implements API. It leaves out the calls, since every request repeats them.
func (Chat) Read(event []byte, reply *Reply) {
	if string(bytes.TrimSpace(event)) == "[DONE]" {
		reply.Done = true
		return
	}
	chunk := gjson.ParseBytes(event)
	reply.ID = cmp.Or(reply.ID, strings.Clone(chunk.Get("id").Str))
	reply.Model = cmp.Or(reply.Model, strings.Clone(chunk.Get("model").Str))
	reply.Tier = cmp.Or(reply.Tier, strings.Clone(chunk.Get("service_tier").Str))
	choice := chunk.Get("choices.0")
	reply.Done = choice.Get("message").IsObject() && !choice.Get("delta").Exists()
	if usage := chunk.Get("usage"); usage.IsObject() {
		reply.Usage = openAIUsage(usage, "prompt_tokens", "completion_tokens")
		// Some servers put a running total in every chunk, and some never say [DONE].
		last := !choice.Exists() || choice.Get("finish_reason").Str != ""
		reply.Done = reply.Done || last && reply.Usage.Output > 0
	}
}
