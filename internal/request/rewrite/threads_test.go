package rewrite

import (
	"fmt"
	"testing"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/testkit"
)

// A thread is one of Anthropic's message threads, of a client that sends no id for it.
type thread struct {
	*chat
	name    string
	replies int
}

func (c *chat) openThread(name, tool string) *thread {
	th := &thread{chat: c, name: name}
	th.post(object{"thread": object{"type": "create"}, "tools": []object{{"name": tool}}, "messages": []object{{"role": "user", "content": name}}})
	return th
}

func (th *thread) post(request object) (sent gjson.Result) {
	outcome := th.Rewrite(th.t.Context(), wire.Messages{}, wire.Head{}, []byte(testkit.JSON(request)))
	th.observer = outcome.Observer
	return gjson.ParseBytes(outcome.Body)
}

// run has the model call for a command, in pieces, and gives the result as it then goes upstream.
func (th *thread) run(command, output string) string {
	th.replies++
	id, arguments := fmt.Sprint(th.name, th.replies), testkit.JSON(object{"command": command})
	for _, event := range []object{
		{"type": "message_start", "message": object{"id": "msg_" + id}},
		{"type": "content_block_start", "content_block": object{"type": "tool_use", "id": id, "name": "bash", "input": object{}}},
		{"type": "content_block_delta", "delta": object{"partial_json": arguments[:5]}},
		{"type": "content_block_delta", "delta": object{"partial_json": arguments[5:]}},
		{"type": "content_block_stop"}, {"type": "message_stop"},
	} {
		th.observer.Event([]byte(testkit.JSON(event)))
	}
	return th.post(object{
		"thread":   object{"type": "continue", "previous_message_id": "msg_" + id},
		"messages": []object{{"role": "user", "content": []object{{"type": "tool_result", "tool_use_id": id, "content": output}}}},
	}).Get("messages.0.content.0.content").Str
}

func TestAThreadIsShortenedThoughItSendsOnlyWhatIsNew(t *testing.T) {
	c, source := newChat(t), testkit.Source("price", 80)
	th := c.openThread("first", "bash")
	wantShort(t, th.run("pytest", testLog))
	wantWhole(t, th.run("cat shop.go", source), source)
	wantPointer(t, th.run("cat shop.go", source))

	// Another thread has neither that text, nor a tool with which to read an original.
	other := c.openThread("second", "weather")
	wantWhole(t, other.run("cat shop.go", source), source)
	if got := other.run("pytest", testLog); testkit.OriginalPath(got) != "" {
		t.Errorf("it got a gap:\n%.300s", got)
	}
}

func TestAThreadFromBeforeARestartGoesWhole(t *testing.T) {
	c := newChat(t)
	th := c.openThread("first", "bash")
	c.restart()
	wantWhole(t, th.run("pytest", testLog), testLog)
}
