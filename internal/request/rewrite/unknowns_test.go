package rewrite

import (
	"net/http"
	"testing"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/testkit"
)

func TestAnOutputWithNoCallPassesWhole(t *testing.T) {
	for name, output := range map[string]object{
		"no call id":      {"type": "function_call_output", "name": "notes", "output": testLog},
		"an unknown call": testkit.Output("never_made", testLog),
	} {
		t.Run(name, func(t *testing.T) {
			c := newChat(t)
			c.items = append(c.items, output)
			wantWhole(t, c.send()[0], testLog)
		})
	}
}

func TestNoPointerWhereTheServerMayClearResults(t *testing.T) {
	for name, request := range map[string]object{
		"truncation": {"truncation": "auto"},
		"compaction": {"context_management": []object{{"type": "compaction"}}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newChat(t)
			c.run("cat shop.go", source)
			request["input"] = append(c.items, testkit.Exec("again", "sed -n 1,240p shop.go"), testkit.Output("again", source))
			wantWhole(t, c.sendRequest(request)[1], source)
		})
	}
}

func TestAReadAfterAnEditWithIsErrorPassesWhole(t *testing.T) {
	for _, isError := range []bool{true, false} {
		messages := []object{{"role": "user", "content": "fix it"}}
		c := newChat(t)
		answer := func(id, tool string, input object, result object) string {
			result["type"], result["tool_use_id"] = "tool_result", id
			messages = append(messages,
				object{"role": "assistant", "content": []object{{"type": "tool_use", "id": id, "name": tool, "input": input}}},
				object{"role": "user", "content": []object{result}})
			body := testkit.JSON(object{"model": "claude-sonnet-5", "messages": messages})
			sent := c.Rewrite(t.Context(), wire.Messages{}, wire.Head{Header: http.Header{"X-Claude-Code-Session-Id": {"s"}}}, []byte(body)).Body
			return gjson.GetBytes(sent, "messages.@reverse.0.content.0.content").Str
		}
		answer("a", "Bash", object{"command": "cat shop.go"}, object{"content": source})
		// The words do not say how it went.
		answer("b", "Edit", object{"file_path": "shop.go", "old_string": "a"}, object{"content": "2 matches", "is_error": isError})
		got := answer("c", "Bash", object{"command": "sed -n 1,240p shop.go"}, object{"content": source})
		if isError {
			wantWhole(t, got, source)
		} else {
			wantPointer(t, got)
		}
	}
}
