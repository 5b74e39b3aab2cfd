package wire

import (
	"net/http"
	"slices"
	"testing"

	"everestagi.com/everest/internal/text/tokens"
)

const chatRequest = `{"model":"m","messages":[{"role":"system","content":"rules"},{"role":"user","content":"go"},
{"role":"assistant","content":null,"function_call":{"name":"old","arguments":"{}"}},{"role":"function","name":"old","content":"zero"},
{"tool_calls":[{"id":"a","function":{"name":"bash","arguments":"{\"command\":\"ls\"}"}},
		{"id":"b","custom":{"name":"sql","input":"select"}}],"function_call":null,"role":"assistant"},
{"role":"tool","tool_call_id":"a","content":"one"},{"role":"tool","tool_call_id":"b","content":[{"type":"text","text":"two"}]}]}`

func TestChatRequest(t *testing.T) {
	r, err := Chat{}.Parse(Head{Header: http.Header{"X-Session-Id": {"s"}, "User-Agent": {"opencode/1.18.33"}}}, []byte(chatRequest))
	if err != nil {
		t.Fatal(err)
	}
	want := []string{
		"user [go]", "model []", "call {old old {}}", "result old [zero] false", "model []", `call {a bash {"command":"ls"}}`, "call {b sql select}",
		"result a [one] false", "result b [two] false",
	}
	if got := describe(r); !slices.Equal(got, want) || r.Conversation != "s" || r.Agent != "opencode" || r.ReadsFiles || r.FirstNew() != 7 {
		t.Errorf("got %q in %+v", got, r)
	}
	if r, _ := (Chat{NothingNew: true}).Parse(Head{}, []byte(chatRequest)); r.FirstNew() != len(r.Items) {
		t.Errorf("item %d is new", r.FirstNew())
	}
}

func TestChatUsage(t *testing.T) {
	const (
		usage = `"usage":{"prompt_tokens":1000,"prompt_tokens_details":{"cached_tokens":600,"cache_write_tokens":300},"completion_tokens":50}}`
		first = `{"id":"r","model":"m","choices":[{"delta":{"content":"a"}}],"usage":null}`
		stop  = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`
	)
	want := Reply{ID: "r", Model: "m", Usage: &tokens.Usage{Uncached: 100, Cached: 600, CacheWrite: 300, Output: 50}}
	wantReply(t, Chat{}, want, `{"id":"r","model":"m","choices":[{"message":{}}],`+usage)
	wantReply(t, Chat{}, want, first, stop, `{"choices":[],`+usage)
	wantReply(
		t,
		Chat{},
		want,
		first,
		`{"choices":[{"delta":{}}],"usage":{"completion_tokens":1}}`,
		`{"choices":[{"delta":{}}],`+usage,
		stop,
		"[DONE]",
	)
	wantReply(t, Chat{}, Reply{ID: "r", Model: "m"}, first, stop, "[DONE]")
}
