package wire

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/text/jsonspan"
	"everestagi.com/everest/internal/text/tokens"
)

// Responses is OpenAI's Responses API, over HTTP or WebSocket.
type Responses struct{}

// Parse implements API.
func (Responses) Parse(head Head, body []byte) (*Request, error) {
	header := head.Header
	request := &Request{Body: body, Subscription: IsChatGPTLogin(header), Items: make([]Item, 0, min(len(body)/1000, 2000))}
	var metadata jsonspan.Span
	var cacheKey string
	s := jsonspan.NewScanner(body)
	s.Object(func(key []byte) {
		switch string(key) {
		case "model":
			request.Model = s.Value().Text(body)
		case "previous_response_id":
			request.Continues = s.Value().Text(body)
		case "service_tier":
			request.Tier = s.Value().Text(body)
		case "reasoning":
			request.Effort = gjson.GetBytes(s.Value().In(body), "effort").Str
		case "prompt_cache_key":
			cacheKey = s.Value().Text(body)
		case "client_metadata":
			metadata = s.Value()
		case "truncation":
			request.ClearsResults = request.ClearsResults || s.Value().Is(body, "auto")
		case "context_management":
			request.ClearsResults = request.ClearsResults || clearsResults(s.Value().In(body))
		case "tools":
			request.readTools(s)
		case "instructions":
			request.Instructions = append(request.Instructions, textSpans(s, body)...)
		case "input":
			s.Array(func() {
				if item := responsesItem(s, request); item.Kind != 0 {
					request.Items = append(request.Items, item)
				}
			})
		}
	})
	if err := s.Finish(); err != nil {
		return nil, err
	}
	// A WebSocket's headers go stale, so the body's copy of them comes first.
	client := gjson.ParseBytes(metadata.In(body))
	request.Conversation = cmp.Or(client.Get("thread_id").Str, header.Get("Thread-Id"), sessionHeader(header), cacheKey)
	const turnMetadata = "X-Codex-Turn-Metadata"
	turn := cmp.Or(client.Get(strings.ToLower(turnMetadata)).Str, header.Get(turnMetadata))
	if root := cmp.Or(client.Get("session_id").Str, header.Get("Session-Id")); root != request.Conversation {
		request.Parent = root
	}
	request.IsErrand = cmp.Or(gjson.Get(turn, "request_kind").Str, "turn") != "turn" || gjson.Get(turn, "thread_source").Str == "thread_title"
	for workspace := range gjson.Get(turn, "workspaces").ForEach {
		request.Project = workspace.Str
		break
	}
	request.identify(func(name string) string {
		if name == turnMetadata {
			return turn
		}
		return header.Get(name)
	})
	return request, nil
}

// responsesItem reads one item of the input. Instructions and tools go into the request, and their Item has no kind.
func responsesItem(s *jsonspan.Scanner, request *Request) Item {
	body := request.Body
	var item Item
	var kind, role jsonspan.Span
	s.Object(func(key []byte) {
		switch string(key) {
		case "type":
			kind = s.Value()
		case "role":
			role = s.Value()
		case "call_id":
			item.CallID = s.Value().Text(body)
		case "name":
			item.Name = s.Value()
		case "namespace":
			item.Namespace = s.Value()
		case "arguments", "input", "action":
			item.Arguments = s.Value()
		case "tools":
			request.readTools(s)
		case "output", "content":
			item.Texts = textSpans(s, body)
		}
	})
	switch name := string(bytes.Trim(kind.In(body), `"`)); {
	case name == "function_call_output", name == "custom_tool_call_output", name == "local_shell_call_output", name == "shell_call_output":
		item.Kind = ToolResult
	case name == "function_call" || name == "custom_tool_call":
		item.Kind = ToolCall
	case name == "local_shell_call" || name == "shell_call":
		item.Kind, item.Name = ToolCall, kind
	case isAgentsRole(role, body):
		request.Instructions = append(request.Instructions, item.Texts...)
	case role.Is(body, "user"):
		item.Kind = UserText
	case role.Is(body, "assistant") || name == "reasoning" || name == "compaction" || strings.HasSuffix(name, "_call"):
		item.Kind = ModelText
	}
	return item
}

// textSpans reads a string, or a list of parts of which only the texts count.
func textSpans(s *jsonspan.Scanner, body []byte) []jsonspan.Span {
	var texts []jsonspan.Span
	whole := s.Array(func() {
		s.Object(func(key []byte) {
			if isText := string(key) == "text" || string(key) == "stdout" || string(key) == "stderr"; isText && s.Peek() == '"' {
				texts = append(texts, s.Value())
			}
		})
	})
	if whole.IsString(body) {
		return []jsonspan.Span{whole}
	}
	return texts
}

// Read implements API.
func (Responses) Read(event []byte, reply *Reply) {
	switch gjson.GetBytes(event, "type").Str {
	case "response.output_item.done":
		learnCall(gjson.GetBytes(event, "item"), reply)
	case "response.completed", "response.incomplete", "response.done":
		finishResponse(gjson.GetBytes(event, "response"), reply)
	case "":
		if whole := gjson.ParseBytes(event); whole.Get("object").Str == "response" {
			for _, item := range whole.Get("output").ForEach {
				learnCall(item, reply)
			}
			finishResponse(whole, reply)
		}
	}
}

func learnCall(item gjson.Result, reply *Reply) {
	raw := []byte(item.Raw)
	if parsed := responsesItem(jsonspan.NewScanner(raw), &Request{Body: raw}); parsed.Kind == ToolCall {
		reply.Calls = append(reply.Calls, parsed.Call(raw))
	}
}

func finishResponse(response gjson.Result, reply *Reply) {
	reply.ID = strings.Clone(response.Get("id").Str)
	reply.Model = strings.Clone(response.Get("model").Str)
	reply.Tier = strings.Clone(response.Get("service_tier").Str)
	reply.Done = true
	if usage := response.Get("usage"); usage.IsObject() {
		reply.Usage = openAIUsage(usage, "input_tokens", "output_tokens")
	}
}

// openAIUsage reads the usage of either of OpenAI's APIs, which differ only in the names of the two totals.
func openAIUsage(usage gjson.Result, input, output string) *tokens.Usage {
	details := usage.Get(input + "_details")
	cached, written := details.Get("cached_tokens").Int(), details.Get("cache_write_tokens").Int()
	return &tokens.Usage{
		Uncached: max(0, usage.Get(input).Int()-cached-written),
		Cached:   cached, CacheWrite: written, Output: usage.Get(output).Int(),
	}
}

// StartsResponse reports whether a WebSocket message asks for a response.
func StartsResponse(message []byte) bool {
	return gjson.GetBytes(message, "type").Str == "response.create"
}

// HistoryWanted is the event on which Codex reconnects and sends its whole history.
const HistoryWanted = `{"type":"error","status":400,` +
	`"error":{"code":"previous_response_not_found","message":"everest: send the whole history again"}}`

// EndsResponse reports whether a WebSocket event is the last of its response.
func EndsResponse(event []byte) bool {
	switch gjson.GetBytes(event, "type").Str {
	case "response.completed", "response.incomplete", "response.done", "response.failed", "error":
		return true
	}
	return false
}
