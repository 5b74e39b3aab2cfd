package rewrite

import (
	"strings"
	"testing"

	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/state/usage"
	"everestagi.com/everest/internal/testkit"
	"everestagi.com/everest/internal/text/tokens"
)

// Over a WebSocket the instructions and tools are sent once, and every later response is still billed for them.
func TestUsageIsSharedOutAmongWhatTheServerHolds(t *testing.T) {
	c := newChat(t)
	rules, source := strings.Repeat("Be careful. ", 500), testkit.Source("tax", 60)
	c.sendRequest(object{"input": []object{
		{"type": "additional_tools", "role": "developer", "tools": []object{
			{"name": "exec_command"}, {"type": "namespace", "name": "mcp__db", "description": rules},
			{"name": "mcp__web__get", "description": rules, "defer_loading": true},
		}},
		testkit.Message("developer", rules), testkit.Message("user", "fix it"),
	}})
	c.complete("r1", 4000, 0, 0)
	c.sendRequest(object{"previous_response_id": "r1", "input": []object{testkit.Exec("a", "cat tax.go"), testkit.Output("a", source)}})
	c.complete("r2", 6000, 4000, 0)
	sent := c.sendRequest(object{"previous_response_id": "r2", "input": []object{
		testkit.Exec("b", "pytest -k secret"), testkit.Output("b", testkit.TestLog(300)),
	}})
	c.complete("r3", 7000, 6000, 0)
	c.Flush()

	report, err := usage.Latest(c.Store(), savings.NewPrices(nil), store.Pick{})
	if err != nil || report.Total.TokenCount() != 17_150 || len(report.Servers) != 1 || report.Servers[0].Name != "db" {
		t.Fatalf("%v: %+v", err, report)
	}
	for part, want := range map[usage.Part]int{
		usage.Instructions: 3 * tokens.Count(rules), usage.Reads: 2 * tokens.Count(source), usage.Logs: tokens.Count(sent[0]), usage.Output: 150,
	} {
		if got := int(report.Part(part).TokenCount()); got < want-3 || got > want+3 {
			t.Errorf("%s has %d tokens, want %d", part, got, want)
		}
	}
	if report.Commands[0].Name != "pytest" || report.Files[0].Name != "tax.go" || report.Files[0].Count != 1 {
		t.Errorf("%+v, %+v", report.Commands, report.Files)
	}
	if conversation, err := savings.OfConversation(c.Store(), savings.NewPrices(nil), c.thread); err != nil || conversation.Responses != 3 {
		t.Errorf("%v: %+v", err, conversation)
	}
}
