package pi

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/testkit"
)

type object = testkit.Object

// A chat plays the extension.
type chat struct {
	*server
	t        *testing.T
	layout   paths.Layout
	tools    []string
	messages []object
}

func newChat(t *testing.T, tools ...string) *chat {
	dialect.Add(ownDialect)
	env := service.Open(paths.Under(testkit.EmptyEnvironment(t)))
	c := &chat{server: &server{settings: env.Follow()}, t: t, layout: env.Layout, tools: tools}
	t.Cleanup(func() {
		c.run.End()
		env.Close()
	})
	return c
}

const footer = "[Showing lines 9-400 of 400 (50.0KB limit). Full output: /tmp/pi-bash-1.log]\n\nCommand exited with code 1"

// runTests gives what is sent in the place of each result so far.
func (c *chat) runTests() [][]string {
	id := fmt.Sprint(len(c.messages))
	call := object{"type": "toolCall", "id": id, "name": "bash", "arguments": object{"command": "pytest part" + id}}
	log := strings.ReplaceAll(testkit.TestLog(300), "test_parse", "test_part"+id) + "\n" + footer
	c.messages = append(c.messages, object{"role": "assistant", "content": []object{{"type": "thinking"}, call}},
		object{"role": "toolResult", "toolCallId": id, "content": []object{{"type": "image"}, {"type": "text", "text": log}}})
	reply, err := c.answer(c.t.Context(),
		[]byte(testkit.JSON(object{"kind": "request", "session": "s", "activeTools": c.tools, "messages": c.messages})))
	if err != nil {
		c.t.Fatal(err)
	}
	return reply.Results
}

func TestBrokenSettingsStopOnlyNewShortening(t *testing.T) {
	c := newChat(t, "edit", "bash")
	first := c.runTests()[0]
	if len(first) != 1 || testkit.OriginalPath(first[0]) == "" || !strings.HasSuffix(first[0], footer) {
		t.Fatalf("got %.600q", first)
	}
	testkit.WriteFile(t, c.layout.ConfigFile(), "oops")
	if results := c.runTests(); !slices.Equal(results[0], first) || results[1] != nil {
		t.Errorf("got %.300q", results)
	}
}

func TestThereIsNoGapWithoutAToolToReadIt(t *testing.T) {
	if results := newChat(t, "edit").runTests(); testkit.OriginalPath(fmt.Sprint(results)) != "" {
		t.Errorf("got %.300q", results)
	}
}

func TestWhatCannotBeReadChangesNothing(t *testing.T) {
	c := newChat(t)
	for _, question := range []string{"", "[]", `{"kind":"response"}`, `{"kind":"request","messages":[`} {
		if reply, _ := c.answer(t.Context(), []byte(question)); reply.Results != nil {
			t.Errorf("%q got %q", question, reply.Results)
		}
	}
}
