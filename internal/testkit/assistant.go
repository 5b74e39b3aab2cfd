package testkit

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/tidwall/gjson"
)

// A Prompt is one request, as an Assistant got it.
type Prompt struct {
	Host   string
	Path   string
	Header http.Header
	Body   gjson.Result
	// Arrived is when its header had.
	Arrived time.Time
	// Results are the texts of its tool results, in order.
	Results []string
}

// Tokens is about what Claude would count.
func (p Prompt) Tokens() int { return len(p.Body.Raw) * 10 / 23 }

// An Action is a tool call that the model makes. With no Tool, the model says "done".
type Action struct {
	Tool      string
	Arguments Object
	// Repeats is how many more times a reply of the Messages API holds the call.
	Repeats int
	// ReadsAll makes that reply, or one of Gemini's, report a cached token for every 2.3 bytes of its request, as Claude does.
	ReadsAll bool
}

func (a Action) cached(prompt Prompt) int {
	if a.ReadsAll {
		return prompt.Tokens()
	}
	return CachedTokens
}

// An Assistant is a Messages, Chat Completions and Gemini server that streams. It
// compresses with brotli for a client that accepts it.
type Assistant struct {
	*httptest.Server

	mu      sync.Mutex
	next    func(Prompt) Action
	prompts []Prompt
}

// NewAssistant starts a server that stops with the test.
func NewAssistant(t testing.TB) *Assistant {
	a := &Assistant{next: func(Prompt) Action { return Action{} }}
	a.Server = httptest.NewServer(http.HandlerFunc(a.serve))
	t.Cleanup(a.Close)
	return a
}

// Script says how to answer a request that offers tools.
func (a *Assistant) Script(next func(Prompt) Action) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.next = next
}

// Prompts gives every request for a reply so far.
func (a *Assistant) Prompts() []Prompt {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.prompts)
}

// LastTurn gives the latest request that offered tools.
func (a *Assistant) LastTurn(t testing.TB) Prompt {
	t.Helper()
	for _, prompt := range slices.Backward(a.Prompts()) {
		if prompt.Body.Get("tools.0").Exists() {
			return prompt
		}
	}
	t.Fatal("the model got no request with tools")
	return Prompt{}
}

func (a *Assistant) serve(w http.ResponseWriter, r *http.Request) {
	arrived := time.Now()
	body, _ := io.ReadAll(r.Body)
	if unpacked, err := gzip.NewReader(bytes.NewReader(body)); err == nil {
		body, _ = io.ReadAll(unpacked)
	}
	stream := chatEvents
	switch {
	case strings.HasSuffix(r.URL.Path, "/count_tokens"):
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"input_tokens":%d}`, len(body)/4)
		return
	case strings.HasSuffix(r.URL.Path, "/messages"), strings.HasSuffix(r.URL.Path, ":streamRawPredict"): // the second is Vertex's
		stream = messagesEvents
	case strings.HasSuffix(strings.ToLower(r.URL.Path), "generatecontent"):
		stream = geminiEvents
	case !strings.HasSuffix(r.URL.Path, "/chat/completions"):
		http.NotFound(w, r)
		return
	}
	prompt := Prompt{Arrived: arrived, Host: r.Host, Path: r.URL.Path, Header: r.Header, Body: gjson.ParseBytes(body)}
	for _, message := range prompt.Body.Get("messages").Array() {
		for _, block := range append(message.Get("content").Array(), message) {
			if block.Get("type").Str == "tool_result" || block.Get("role").Str == "tool" {
				prompt.Results = append(prompt.Results, contentText(block.Get("content")))
			}
		}
	}
	for _, response := range prompt.Body.Get("contents.#.parts.#.functionResponse.response|@flatten").Array() {
		prompt.Results = append(prompt.Results, response.Get("output").Str+response.Get("error").Str)
	}
	a.mu.Lock()
	a.prompts = append(a.prompts, prompt)
	next := a.next
	id := fmt.Sprint(len(a.prompts))
	a.mu.Unlock()
	var step Action
	if prompt.Body.Get("tools.0").Exists() {
		step = next(prompt)
	}

	w.Header().Set("Content-Type", "text/event-stream")
	if strings.HasSuffix(r.URL.Path, ":generateContent") {
		w.Header().Set("Content-Type", "application/json")
	}
	out := io.Writer(w)
	if strings.Contains(r.Header.Get("Accept-Encoding"), "br") {
		w.Header().Set("Content-Encoding", "br")
		packer := brotli.NewWriter(w)
		defer packer.Close()
		out = packer
	}
	stream(out, id, prompt, step)
}

func contentText(content gjson.Result) string {
	if !content.IsArray() {
		return content.Str
	}
	var texts []string
	for _, part := range content.Array() {
		texts = append(texts, part.Get("text").Str+part.Get("tool_name").Str)
	}
	return strings.Join(texts, "\n")
}

// Every reply reports these input tokens, and 20 of output.
const (
	UncachedTokens = 10
	CachedTokens   = 3000
	WrittenTokens  = 200
)

func messagesEvents(out io.Writer, id string, prompt Prompt, step Action) {
	send := func(kind string, event Object) {
		event["type"] = kind
		fmt.Fprintf(out, "event: %s\ndata: %s\n\n", kind, JSON(event))
	}
	block := func(index int, start, delta Object) {
		send("content_block_start", Object{"index": index, "content_block": start})
		send("content_block_delta", Object{"index": index, "delta": delta})
		send("content_block_stop", Object{"index": index})
	}
	send("message_start", Object{"message": Object{
		"id": "msg_" + id, "type": "message", "role": "assistant", "model": prompt.Body.Get("model").Str, "content": []Object{},
		"usage": Object{
			"input_tokens": UncachedTokens, "cache_read_input_tokens": step.cached(prompt), "cache_creation_input_tokens": WrittenTokens,
			"output_tokens": 1,
		},
	}})
	block(0, Object{"type": "thinking", "thinking": "", "signature": ""}, Object{"type": "signature_delta", "signature": "c2lnbmVk" + id})
	stop := "end_turn"
	if step.Tool == "" {
		block(1, Object{"type": "text", "text": ""}, Object{"type": "text_delta", "text": "done"})
	} else {
		stop = "tool_use"
		for n := range 1 + step.Repeats {
			call := Object{"type": "tool_use", "id": fmt.Sprint("toolu_", id, "_", n), "name": step.Tool, "input": Object{}}
			block(1+n, call, Object{"type": "input_json_delta", "partial_json": JSON(step.Arguments)})
		}
	}
	send("message_delta", Object{"delta": Object{"stop_reason": stop}, "usage": Object{"output_tokens": 20}})
	send("message_stop", Object{})
}

func chatEvents(out io.Writer, id string, prompt Prompt, step Action) {
	send := func(usage any, choices ...Object) {
		fmt.Fprintf(out, "data: %s\n\n", JSON(Object{
			"id": "chat_" + id, "object": "chat.completion.chunk", "created": 1, "model": prompt.Body.Get("model").Str,
			"choices": append([]Object{}, choices...), "usage": usage,
		}))
	}
	delta := func(delta Object) { send(nil, Object{"index": 0, "delta": delta}) }
	stop := "stop"
	delta(Object{"role": "assistant"})
	if step.Tool == "" {
		delta(Object{"content": "do"})
		delta(Object{"content": "ne"})
	} else {
		arguments := JSON(step.Arguments)
		stop = "tool_calls"
		function := Object{"name": step.Tool, "arguments": arguments[:1]}
		delta(Object{"tool_calls": []Object{{"index": 0, "id": "call_" + id, "type": "function", "function": function}}})
		delta(Object{"tool_calls": []Object{{"index": 0, "function": Object{"arguments": arguments[1:]}}}})
	}
	send(nil, Object{"index": 0, "delta": Object{}, "finish_reason": stop})
	const input = UncachedTokens + CachedTokens
	send(Object{
		"prompt_tokens": input, "prompt_tokens_details": Object{"cached_tokens": CachedTokens},
		"completion_tokens": 20, "total_tokens": input + 20,
	})
	fmt.Fprint(out, "data: [DONE]\n\n")
}

// geminiEvents answers a request that is not streamed as the one that chooses a model must be answered.
func geminiEvents(out io.Writer, id string, prompt Prompt, step Action) {
	model, method, _ := strings.Cut(path.Base(prompt.Path), ":")
	form, part := "data: %s\r\n\r\n", Object{"text": "done"}
	switch {
	case method == "generateContent":
		form, part = "%s", Object{"text": `{"complexity_reasoning": "scripted", "complexity_score": 90}`}
	case step.Tool != "":
		part = Object{"functionCall": Object{"id": "call_" + id, "name": step.Tool, "args": step.Arguments}, "thoughtSignature": "c2lnbmVk"}
	}
	fmt.Fprintf(out, form, JSON(Object{
		"responseId": id, "modelVersion": model,
		"candidates": []Object{{"content": Object{"role": "model", "parts": []Object{part}}, "finishReason": "STOP"}},
		"usageMetadata": Object{
			"promptTokenCount": UncachedTokens + step.cached(prompt), "cachedContentTokenCount": step.cached(prompt), "candidatesTokenCount": 20,
		},
	}))
}
