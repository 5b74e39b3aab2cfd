// Package testkit holds what tests share: a scripted model server on loopback,
// and made-up tool output. No program imports it.
package testkit

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/coder/websocket"
	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"
)

// An Object is JSON under construction.
type Object = map[string]any

// A Request is one request for a response, as the model server got it.
type Request struct {
	WebSocket bool
	Host      string
	Path      string
	Header    http.Header
	Body      gjson.Result
	// History is the whole input, with what earlier responses on the connection held.
	History []gjson.Result
}

// Outputs gives the tool results in the history.
func (r Request) Outputs() []gjson.Result {
	return slices.DeleteFunc(slices.Clone(r.History), func(item gjson.Result) bool {
		return !strings.HasSuffix(item.Get("type").Str, "call_output")
	})
}

// OutputText joins a tool result's texts.
func OutputText(item gjson.Result) string {
	output := item.Get("output")
	if !output.IsArray() {
		return output.Str
	}
	var text strings.Builder
	for _, part := range output.Array() {
		text.WriteString(part.Get("text").Str)
	}
	return text.String()
}

// A Model is a Responses server. Set its fields before the first request.
type Model struct {
	*httptest.Server
	// Reply gives a turn's output items. With none, the model says "done".
	Reply func(Request) []Object
	// Drop, if it says so, ends a WebSocket with no answer and no close frame.
	Drop func(Request) bool
	// RefuseUpgrade, if it says so, answers an upgrade with 426.
	RefuseUpgrade func() bool
	// AfterResponse is an event that follows each response on a WebSocket.
	AfterResponse Object

	mu        sync.Mutex
	turns     []Request
	responses int
}

// NewModel starts a server that stops with the test.
func NewModel(t testing.TB) *Model {
	m := &Model{}
	m.Server = httptest.NewServer(http.HandlerFunc(m.serve))
	t.Cleanup(m.Close)
	return m
}

// Turns gives the requests that asked the model to generate.
func (m *Model) Turns() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.turns)
}

// LastTurn gives the latest of them.
func (m *Model) LastTurn(t testing.TB) Request {
	t.Helper()
	turns := m.Turns()
	if len(turns) == 0 {
		t.Fatal("the model got no request")
	}
	return turns[len(turns)-1]
}

func (m *Model) serve(w http.ResponseWriter, r *http.Request) {
	switch {
	case strings.HasSuffix(r.URL.Path, "/models"):
		_, _ = io.WriteString(w, `{"models":[]}`)
	case !strings.HasSuffix(r.URL.Path, "/responses"):
		http.NotFound(w, r)
	case r.Method == http.MethodPost:
		m.serveStream(w, r)
	case m.RefuseUpgrade != nil && m.RefuseUpgrade():
		http.Error(w, "use HTTP", http.StatusUpgradeRequired)
	default:
		m.serveWebSocket(w, r)
	}
}

func (m *Model) serveStream(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err == nil && r.Header.Get("Content-Encoding") == "zstd" {
		body, err = zstd.DecodeTo(nil, body)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	parsed := gjson.ParseBytes(body)
	events, _, _ := m.respond(Request{Host: r.Host, Path: r.URL.Path, Header: r.Header, Body: parsed, History: parsed.Get("input").Array()})
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event["type"], JSON(event))
	}
}

func (m *Model) serveWebSocket(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer conn.CloseNow() //nolint:errcheck // the client may have gone
	conn.SetReadLimit(-1)
	histories := map[string][]gjson.Result{}
	for {
		_, message, err := conn.Read(context.Background())
		if err != nil {
			return
		}
		body := gjson.ParseBytes(message)
		history := slices.Concat(histories[body.Get("previous_response_id").Str], body.Get("input").Array())
		request := Request{WebSocket: true, Host: r.Host, Path: r.URL.Path, Header: r.Header, Body: body, History: history}
		events, id, items := m.respond(request)
		if m.Drop != nil && m.Drop(request) {
			return
		}
		if m.AfterResponse != nil {
			events = append(events, m.AfterResponse)
		}
		histories[id] = append(history, gjson.Parse(JSON(items)).Array()...)
		for _, event := range events {
			if conn.Write(context.Background(), websocket.MessageText, []byte(JSON(event))) != nil {
				return
			}
		}
	}
}

// respond reports a token for every four bytes, of which all but the last item's are cached.
func (m *Model) respond(request Request) (events []Object, id string, items []Object) {
	generates := request.Body.Get("generate").Type != gjson.False
	m.mu.Lock()
	m.responses++
	id = fmt.Sprintf("resp_%d", m.responses)
	if generates {
		m.turns = append(m.turns, request)
	}
	m.mu.Unlock()

	if generates && m.Reply != nil {
		items = m.Reply(request)
	}
	if generates && items == nil {
		items = []Object{Message("assistant", "done")}
	}
	events = []Object{{"type": "response.created", "response": Object{"id": id}}}
	for n, item := range items {
		item["id"] = fmt.Sprintf("item_%s_%d", id, n)
		events = append(events, Object{"type": "response.output_item.done", "output_index": n, "item": item})
	}
	input, cached := 0, 0
	for _, item := range request.History {
		cached = input
		input += len(item.Raw) / 4
	}
	usage := Object{"input_tokens": input, "input_tokens_details": Object{"cached_tokens": cached}, "output_tokens": 10, "total_tokens": input + 10}
	return append(events, Object{"type": "response.completed", "response": Object{"id": id, "usage": usage}}), id, items
}

// JSON encodes a value that is known to encode.
func JSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return strings.TrimSpace(text.String())
}

// Message is a user's or an assistant's message.
func Message(role, text string) Object {
	kind := "input_text"
	if role == "assistant" {
		kind = "output_text"
	}
	return Object{"type": "message", "role": role, "content": []Object{{"type": kind, "text": text}}}
}

// Call is a function call.
func Call(id, name string, arguments Object) Object {
	return Object{"type": "function_call", "call_id": id, "name": name, "arguments": JSON(arguments)}
}

// Exec is a call of Codex's shell tool.
func Exec(id, command string) Object { return Call(id, "exec_command", Object{"cmd": command}) }

// Script is a code-mode call.
func Script(id, source string) Object {
	return Object{"type": "custom_tool_call", "call_id": id, "name": "exec", "input": source}
}

// Output is a tool result. Several parts make a list.
func Output(id string, parts ...string) Object {
	item := Object{"type": "function_call_output", "call_id": id, "output": parts[0]}
	if len(parts) > 1 {
		var list []Object
		for _, part := range parts {
			list = append(list, Object{"type": "input_text", "text": part})
		}
		item["output"] = list
	}
	return item
}

// ShellTools is a list of tools with which a model could read an original.
var ShellTools = []Object{{"type": "function", "name": "exec_command"}}
