package transcript_test

import (
	"strings"
	"testing"

	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/agent/transcript"
)

// A result's spans are where its texts stand in its line, or a pruned copy would be garbled.
func FuzzRead(f *testing.F) {
	f.Add(` {"type":"response_item","payload":{"type":"function_call_output","call_id":"a","output":[{"text":"x\n"}]}}` + "\n" +
		`{"type":"compacted"}`)
	f.Add(`{"type":"user","uuid":"1","message":{"role":"user","model":"\"","content":[{"type":"tool_result","tool_use_id":"a","content":"é"}]}}`)
	f.Add(`{"agent":"codex","items":[{"type":"result","output":"x"},{"type":"compaction"}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		lines := strings.SplitAfter(text, "\n")
		_, err := agents.Formats().Read(strings.NewReader(text), func(found transcript.Transcript) error {
			for _, thread := range found.Threads {
				for _, item := range thread {
					line, spans := item.Place()
					for i, span := range spans {
						if got := span.Text([]byte(lines[line])); got != item.Texts[i] {
							t.Fatalf("the span holds %q, not %q", got, item.Texts[i])
						}
					}
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	})
}
