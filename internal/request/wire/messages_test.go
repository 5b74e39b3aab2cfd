package wire

import (
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"testing"
	"time"

	"everestagi.com/everest/internal/text/tokens"
)

const messagesRequest = `{"model":"m","system":[{"type":"text","text":"rules","cache_control":{"type":"ephemeral","ttl":"1h"}}],"messages":[
{"role":"user","content":[{"type":"text","text":"<system-reminder>\na\n</system-reminder>\n"},{"type":"text","text":"go"},
		{"type":"image"},{"type":"text","text":"on"}]},
{"role":"system","content":"environment"},
{"content":[{"type":"thinking","signature":"s"},{"type":"tool_use","id":"a","name":"Bash","input":{"command":"ls"}},
		{"type":"tool_use","id":"b","name":"x","input":{}}],"role":"assistant"},
{"role":"user","content":[{"content":"Exit code 1","is_error":true,"tool_use_id":"a","type":"tool_result"},
 {"type":"tool_result","tool_use_id":"b","is_error":false,"cache_control":{"type":"ephemeral"},"content":[{"type":"text",
		"text":"one"},{"type":"tool_reference"},
  {"type":"text","text":"<system-reminder>b</system-reminder>"},
		{"type":"text","text":"<system-reminder>c</system-reminder>two<system-reminder>d</system-reminder>"}]}]},
{"role":"user","content":"and then"},{"role":"system","content":[]}]}`

func describe(r *Request) (items []string) {
	for _, item := range r.Items {
		text := fmt.Sprint(item.Decode(r.Body))
		switch item.Kind {
		case UserText:
			text = "user " + text
		case ModelText:
			text = "model " + text
		case ToolCall:
			text = fmt.Sprint("call ", item.Call(r.Body))
		case ToolResult:
			text = fmt.Sprint("result ", item.CallID, " ", text, " ", item.IsError)
		}
		items = append(items, text)
	}
	return items
}

func TestMessagesRequest(t *testing.T) {
	r, err := Messages{}.Parse(Head{Header: http.Header{
		"X-Claude-Code-Session-Id": {"s"}, "X-Claude-Code-Agent-Id": {"sub"}, "Anthropic-Beta": {"x,oauth-2025-04-20"},
	}}, []byte(messagesRequest))
	if err != nil {
		t.Fatal(err)
	}
	want := []string{
		"user [go on]", "model []", `call {a Bash {"command":"ls"}}`, "call {b x {}}", "result a [Exit code 1] true",
		"result b [one <system-reminder>c</system-reminder>two<system-reminder>d</system-reminder>] false", "user [and then]",
	}
	if got := describe(r); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	got := []any{r.Model, r.Conversation, r.Agent, r.Subscription, r.ReadsFiles, r.BoundThinking, r.CacheLife, r.FirstNew()}
	if want := []any{"m", "s/sub", "claude", true, false, true, time.Hour, 4}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAClientReadsFilesOnlyWithATool(t *testing.T) {
	for body, want := range map[string]bool{
		`{"tools":[{"name":"weather"}]}`: false, `{"tools":[{"name":"Read"}]}`: true, `{"tools":[{"function":{"name":"bash"}}]}`: true,
	} {
		for _, api := range []API{Messages{}, Chat{}} {
			if r, err := api.Parse(
				Head{},
				[]byte(body),
			); err != nil || r.ReadsFiles != want || r.BoundThinking || r.Subscription ||
				r.CacheLife != 0 {
				t.Errorf("%T, %s: %+v, %v", api, body, r, err)
			}
		}
	}
}

// wantReply checks that the last event, and no earlier one, ends the reply.
func wantReply(t *testing.T, api API, want Reply, events ...string) {
	t.Helper()
	var reply Reply
	for _, event := range events {
		if reply.Done {
			t.Errorf("done before %s", event)
		}
		api.Read([]byte(event), &reply)
	}
	want.Done = true
	if !reflect.DeepEqual(reply, want) {
		t.Errorf("got %+v with %+v, want %+v with %+v", reply, reply.Usage, want, want.Usage)
	}
}

func TestMessagesUsage(t *testing.T) {
	const message = `{"type":"message","id":"r","model":"m",` +
		`"usage":{"input_tokens":10,"cache_read_input_tokens":600,"cache_creation_input_tokens":300,"output_tokens":1%s}}`
	wantReply(
		t,
		Messages{},
		Reply{ID: "r", Model: "m", Usage: &tokens.Usage{Uncached: 10, Cached: 600, CacheWrite: 300, Output: 1}},
		fmt.Sprintf(message, ""),
	)
	wantReply(
		t,
		Messages{},
		Reply{ID: "r", Model: "m", LongCache: true, Usage: &tokens.Usage{Uncached: 12, Cached: 600, CacheWrite: 300, Output: 50}},
		`{"type":"message_start","message":`+fmt.Sprintf(message, `,"cache_creation":{"ephemeral_1h_input_tokens":300}`)+`}`,
		`{"type":"message_delta","usage":{"input_tokens":12,"cache_read_input_tokens":null,"output_tokens":50}}`,
		`{"type":"message_stop"}`,
	)
}

func TestCompactionAndAdvisorTokensAreCountedOnce(t *testing.T) {
	const usage = `{"input_tokens":20,"output_tokens":9,"iterations":[{"type":"compaction","input_tokens":900,"output_tokens":70},` +
		`{"type":"message","input_tokens":20,"output_tokens":5},{"type":"advisor_message","model":"wise","cache_read_input_tokens":30},` +
		`{"type":"message","input_tokens":40,"output_tokens":4}]}`
	side := []SideUsage{{"m", tokens.Usage{Uncached: 900, Output: 70}}, {"wise", tokens.Usage{Cached: 30}},
		{"m", tokens.Usage{Uncached: 40, Output: 4}}}
	wantReply(t, Messages{}, Reply{Model: "m", Usage: &tokens.Usage{Uncached: 20, Output: 5}, SideUsage: side},
		`{"type":"message_start","message":{"model":"m","usage":`+usage+`}}`, `{"type":"message_delta","usage":`+usage+`}`, `{"type":"message_stop"}`)
}
