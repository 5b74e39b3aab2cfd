package wire

import (
	"encoding/json"
	"net/http"
	"reflect"
	"testing"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/text/tokens"
)

const responsesRequest = `{"model":"m","previous_response_id":"r1","client_metadata":{"thread_id":"t",
"x-codex-turn-metadata":"{\"workspaces\":{\"/home/dev/shop\":{}}}"},"input":[
{"role":"developer","content":"rules"},{"type":"message","role":"user","content":[{"type":"input_text","text":"go"}]},
{"type":"function_call","namespace":"mcp__x","name":"get","call_id":"a","arguments":"{\"n\":1}"},
{"output":[{"text":"one"},{"image_url":"data:"},{"text":"two\n"}],"call_id":"a","type":"function_call_output"},
{"type":"reasoning"},{"type":"custom_tool_call_output","call_id":"b","output":"three"},{"type":"compaction_trigger"}]}`

func TestResponsesRequest(t *testing.T) {
	body := []byte(responsesRequest)
	r, err := Responses{}.Parse(Head{Header: http.Header{"Thread-Id": {"stale"}, "Chatgpt-Account-Id": {"x"}}}, body)
	if err != nil {
		t.Fatal(err)
	}
	got := []any{
		r.Model,
		r.Continues,
		r.Conversation,
		r.Project,
		r.Agent,
		r.Subscription,
		len(r.Items),
		r.FirstNew(),
		r.Items[1].Call(body),
		r.Items[2].Decode(body),
	}
	want := []any{
		"m",
		"r1",
		"t",
		"/home/dev/shop",
		"codex",
		true,
		5,
		4,
		command.Call{ID: "a", Name: "mcp__x__get", Arguments: `{"n":1}`},
		[]string{"one", "two\n"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %q\nwant %q", got, want)
	}
}

func TestResponsesUsage(t *testing.T) {
	const response = `{"object":"response","id":"r","output":[],` +
		`"usage":{"input_tokens":1000,"input_tokens_details":{"cached_tokens":600,"cache_write_tokens":300},"output_tokens":50}}`
	for _, event := range []string{response, `{"type":"response.completed","response":` + response + `}`} {
		var reply Reply
		(Responses{}).Read([]byte(event), &reply)
		if !reply.Done || *reply.Usage != (tokens.Usage{Uncached: 100, Cached: 600, CacheWrite: 300, Output: 50}) {
			t.Errorf("%+v", reply)
		}
	}
}

func FuzzAPIs(f *testing.F) {
	f.Add([]byte(responsesRequest))
	f.Add([]byte(messagesRequest))
	f.Add([]byte(chatRequest))
	f.Add([]byte(`{"type":"response.output_item.done","item":{"type":"function_call","arguments":{}}}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, api := range []API{Responses{}, Messages{}, Chat{}} {
			api.Read(body, &Reply{})
			request, err := api.Parse(Head{}, body)
			if err != nil {
				continue
			}
			end := 0
			for _, item := range request.Items {
				item.Call(body)
				for _, span := range item.Texts {
					if item.Kind == ToolResult && (span.Start < end || !json.Valid(span.In(body)) || !span.IsString(body)) {
						t.Fatalf("bad span %v in %q", span, body)
					} else if item.Kind == ToolResult {
						end = span.End
					}
				}
			}
		}
	})
}
