package wire

import (
	"fmt"
	"net/url"
	"slices"
	"testing"

	"everestagi.com/everest/internal/text/tokens"
)

func geminiRequest(t *testing.T, context, later string) *Request {
	t.Helper()
	body := `{"contents":[{"parts":[{"text":"` + context + `"},{"text":"fix it"}],"role":"user"}` + later + `],
"systemInstruction":{"parts":[{"text":"be brief"}]},"tools":[{"functionDeclarations":[{"name":"read_file"}]}]}`
	r, err := Gemini{}.Parse(Head{URL: url.URL{Path: "/v1beta/models/gemini-3.8-flash:streamGenerateContent"}}, []byte(body))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestGeminisCallsWithoutIDsArePairedInOrder(t *testing.T) {
	r := geminiRequest(t, "Monday", `,
{"parts":[{"text":"hm","thought":true},
{"functionCall":{"name":"sh","args":{"command":"a"}}},{"functionCall":{"name":"sh","args":{}}}],"role":"model"},
{"role":"user","parts":[{"functionResponse":{"name":"sh","response":{"output":"A","id":"x"}}},{"inlineData":{}},
{"functionResponse":{"name":"sh","response":{"error":"B"}}}]}`)
	var got []string
	for _, item := range r.Items[2:] {
		got = append(got, fmt.Sprintf("%d %s %s %v", item.Kind, item.CallID, item.Decode(r.Body), item.IsError))
	}
	want := []string{"2  [hm] false", "3 sh#0 [] false", "3 sh#1 [] false", "4 sh#0 [A] false", "4 sh#1 [B] true"}
	if !slices.Equal(got, want) || r.Model != "gemini-3.8-flash" || !r.ReadsFiles || len(r.Instructions) != 1 || r.FirstNew() != 5 {
		t.Errorf("got %q of %+v", got, r)
	}
	if first := geminiRequest(t, "Tuesday", ""); first.Conversation == "" || first.Conversation != r.Conversation {
		t.Errorf("the conversation was %q, and is %q", first.Conversation, r.Conversation)
	}
}

func TestGeminisUsageIsItsLastChunks(t *testing.T) {
	const first = `{"candidates":[{}],"usageMetadata":{"promptTokenCount":100},"modelVersion":"m"}`
	const last = `{"candidates":[{"finishReason":"STOP"}],` +
		`"usageMetadata":{"promptTokenCount":100,"cachedContentTokenCount":60,"candidatesTokenCount":7,"thoughtsTokenCount":5}}`
	for _, events := range [][]string{{first, last}, {"[" + first + "," + last + "]"}} {
		var reply Reply
		for _, event := range events {
			if reply.Done {
				t.Error("it was done too early")
			}
			Gemini{}.Read([]byte(event), &reply)
		}
		if !reply.Done || reply.Model != "m" || *reply.Usage != (tokens.Usage{Uncached: 40, Cached: 60, Output: 12}) {
			t.Errorf("got %+v with %+v", reply, reply.Usage)
		}
	}
}
