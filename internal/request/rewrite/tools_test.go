package rewrite

import (
	"context"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/testkit"
)

func TestOnlyAModelThatCanReadAnOriginalGetsAGap(t *testing.T) {
	named := func(name string) []object { return []object{{"type": "function", "name": name}} }
	for name, c := range map[string]struct {
		tools, additional []object
		readsFiles        bool
	}{
		"a shell":             {tools: named("exec_command"), readsFiles: true},
		"a plural":            {tools: named("read_files"), readsFiles: true},
		"in the input":        {additional: []object{{"type": "namespace", "name": "functions", "tools": named("exec")}}, readsFiles: true},
		"a local shell":       {tools: []object{{"type": "shell"}}, readsFiles: true},
		"none":                {},
		"only a server's":     {tools: named("mcp__ci__job_log")},
		"a server's reader":   {tools: []object{{"type": "namespace", "name": "mcp__drive", "tools": named("read_file")}}},
		"a container's shell": {tools: []object{{"type": "shell", "environment": object{"type": "container_auto"}}}},
	} {
		chat := newChat(t)
		input := []object{{"type": "additional_tools", "tools": c.additional}, testkit.Exec("a", "pytest"), testkit.Output("a", testkit.TestLog(900))}
		got := chat.sendRequest(object{"tools": c.tools, "input": input})[0]
		recent, _ := chat.Store().Recent(store.Pick{}, 1)
		if hasGap := testkit.OriginalPath(got) != ""; hasGap != c.readsFiles || strings.Contains(recent[0].Verdict, "no tool") == c.readsFiles {
			t.Errorf("%s: taken for %s:\n%.300s", name, recent[0].Verdict, got)
		}
	}
}

func TestToolsInTheHistoryHoldForWhatContinuesIt(t *testing.T) {
	c := newChat(t)
	c.sendRequest(object{"tools": nil, "input": []object{{"type": "additional_tools", "tools": testkit.ShellTools}}})
	c.complete("first", 100, 0, 0)
	input := []object{testkit.Exec("a", "pytest"), testkit.Output("a", testkit.TestLog(900))}
	wantShort(t, c.sendRequest(object{"previous_response_id": "first", "input": input})[0])
}

func TestACountGetsWhatTheModelGets(t *testing.T) {
	c := newChat(t)
	c.run("pytest a", testkit.TestLog(900))
	c.items = append(c.items, testkit.Exec("new", "pytest b"), testkit.Output("new", testkit.TestLog(900)))
	body := []byte(testkit.JSON(object{"prompt_cache_key": c.thread, "tools": testkit.ShellTools, "input": c.items}))
	counted := c.Rewrite(context.Background(), wire.Counting{API: wire.Responses{}}, wire.Head{Header: c.header}, body)
	sent := c.Rewrite(context.Background(), wire.Responses{}, wire.Head{Header: c.header}, body)
	if string(counted.Body) != string(sent.Body) || len(sent.Body) > len(body)/5 || counted.Observer != nil {
		t.Errorf("%d bytes were counted, and %d of %d sent", len(counted.Body), len(sent.Body), len(body))
	}
}

func TestAShellCallsOutputIsShortenedAndItsReadsStay(t *testing.T) {
	for commands, isShortened := range map[string]bool{`["pytest"]`: true, `["pytest","cat expected.txt"]`: false} {
		c := newChat(t)
		body := `{"tools":[{"type":"shell"}],"input":[{"type":"shell_call","call_id":"a","action":{"commands":` + commands + `}},` +
			`{"type":"shell_call_output","call_id":"a","output":[{"stdout":` + testkit.JSON(testkit.TestLog(900)) +
			`,"stderr":"","outcome":{"type":"exit","exit_code":1}}]}]}`
		output := gjson.GetBytes(c.Rewrite(t.Context(), wire.Responses{}, wire.Head{Header: c.header}, []byte(body)).Body, "input.1.output.0")
		if got := output.Get("stdout").Str; (got != testkit.TestLog(900)) != isShortened || output.Get("outcome.exit_code").Int() != 1 {
			t.Errorf("%s: %.400s", commands, output.Raw)
		}
	}
}
