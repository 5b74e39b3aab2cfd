package hooks

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/agent/claude"
	"everestagi.com/everest/internal/agent/opencode"
	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/testkit"
)

func open(t *testing.T, settings string) *service.Env {
	layout := scratchLayout(t)
	write(t, layout.ConfigFile(), settings)
	env := service.Open(layout)
	must(t, env.ConfigError)
	t.Cleanup(env.Close)
	return env
}

func ask(t *testing.T, env *service.Env, a *agent.Agent, question testkit.Object) string {
	return string(Answer(t.Context(), env, a, strings.NewReader(testkit.JSON(question))))
}

// afterTool gives Claude Code's replacement for a tool's response, if any.
func afterTool(t *testing.T, env *service.Env, tool, command string, response any) gjson.Result {
	return gjson.Get(ask(t, env, claude.Agent, testkit.Object{
		"hook_event_name": "PostToolUse", "session_id": "s", "tool_use_id": "a", "tool_name": tool,
		"tool_input": testkit.Object{"command": command}, "tool_response": response,
	}), "hookSpecificOutput.updatedToolOutput")
}

var (
	log      = testkit.TestLog(300)
	logShown = testkit.Object{"stdout": log, "stderr": "warned", "future": 1}
)

func TestAReplacementKeepsTheResponsesShape(t *testing.T) {
	env := open(t, "")
	bash := afterTool(t, env, "Bash", "pytest", logShown)
	parts := afterTool(t, env, "mcp__ci__run", "", []testkit.Object{{"type": "image", "data": "AA=="}, {"type": "text", "text": log}})
	for _, text := range []string{bash.Get("stdout").Str, parts.Get("1.text").Str, afterTool(t, env, "mcp__ci__rerun", "make", log).Str} {
		if !strings.Contains(text, testkit.Failure) || len(text) > len(log)/3 || read(testkit.OriginalPath(text)) != log {
			t.Errorf("got %.400q", text)
		}
	}
	if bash.Get("stderr").Str != "warned" || bash.Get("future").Int() != 1 || parts.Get("0.data").Str != "AA==" {
		t.Errorf("got %s and %s", bash.Raw, parts.Raw)
	}
}

func TestWhatAHookLeavesAlone(t *testing.T) {
	for _, c := range []struct {
		name, settings, skip, tool, command string
		response                            any
	}{
		{name: "switched off", settings: "hooks.post_tool = false", tool: "Bash", response: logShown},
		{name: "protected", settings: `context.guidance.protect_tools = ["Bash"]`, tool: "Bash", response: logShown},
		{name: "under the launcher", skip: "claude/", tool: "Bash", response: logShown},
		{name: "asked for whole", tool: "Bash", command: "# compress: raw\npytest", response: logShown},
		{name: "our own tool", tool: "mcp__everest__context_search", response: log},
		{name: "source", tool: "Bash", command: "cat a.go", response: testkit.Object{"stdout": testkit.Source("f", 90)}},
		{name: "a read", tool: "Read", response: testkit.Object{"file": testkit.Object{"content": log}}},
		{name: "a saved output that has gone", tool: "Bash", response: testkit.Object{"stdout": log, "persistedOutputPath": t.TempDir() + "/gone"}},
		{name: "no response", tool: "Bash"},
	} {
		env := open(t, c.settings)
		t.Setenv(agent.SkipHooksVariable, c.skip)
		if got := afterTool(t, env, c.tool, c.command, c.response); got.Exists() {
			t.Errorf("%s: got %.300s", c.name, got.Raw)
		}
	}
	env := open(t, "")
	must(t, config.SetEnabled(env.Layout, false))
	if afterTool(t, env, "Bash", "pytest", logShown).Exists() {
		t.Error("a result was shortened while Everest was off")
	}
	for _, a := range agents.WithHooks() {
		for _, input := range []string{"", "[]", `{"hook_event_name":"PreCompact"`, strings.Repeat("[", 1e6)} {
			if got := Answer(t.Context(), env, a, strings.NewReader(input)); len(got) > 0 {
				t.Errorf("%.40q got %s", input, got)
			}
		}
	}
}

func TestOnlyTheSettingAsksTheSummaryForIDs(t *testing.T) {
	for _, on := range []bool{true, false} {
		env := open(t, fmt.Sprint("hooks.pre_compact = ", on))
		for a, question := range map[*agent.Agent]testkit.Object{
			claude.Agent: {"hook_event_name": "PreCompact"}, opencode.Agent: {"compacting": true},
		} {
			if got := ask(t, env, a, question); strings.Contains(got, "ctx-ID") != on || !on && got != "" {
				t.Errorf("%s, %v: %q", a.Name(), on, got)
			}
		}
	}
}

func TestAProxyFurtherOnPassesAHooksTextWhole(t *testing.T) {
	env := open(t, "")
	var hits strings.Builder
	for n := range 200 {
		fmt.Fprintf(&hits, "a/rather/long/way/down/to/file%d.go:%d:call(needle, %q)\n", n/50, n+1, strings.Repeat("x", n%17))
	}
	text := afterTool(t, env, "Bash", "rg -n needle", testkit.Object{"stdout": hits.String()}).Get("stdout").Str
	if len(text) < 2048 || read(testkit.OriginalPath(text)) != hits.String() {
		t.Fatalf("got %.300q", text)
	}
	rewriter := rewrite.New(env.RewriteOptions())
	defer rewriter.Close(0)
	body := testkit.JSON(testkit.Object{
		"tools":    []testkit.Object{{"name": "bash"}},
		"messages": []testkit.Object{{"role": "tool", "tool_call_id": "a", "content": text}},
	})
	if sent := rewriter.Rewrite(t.Context(), wire.Chat{}, http.Header{}, []byte(body)).Body; string(sent) != body {
		t.Errorf("shortened again: %.400s", sent)
	}
}

func TestTheOnlyCopyOutlivesTheSizeCap(t *testing.T) {
	env := open(t, "")
	text := afterTool(t, env, "Bash", "pytest", logShown).Get("stdout").Str
	must(t, env.Store.Sweep(time.Now().Add(48*time.Hour), store.Limits{Retention: 30 * 24 * time.Hour, MaxBytes: 1}))
	if read(testkit.OriginalPath(text)) != log {
		t.Error("the original has gone")
	}
}

// The hooks once kept the last command in one file for everybody. A command that was
// repeated came short and whole by turns, and one conversation's repeat counted for another.
func TestACommandThatIsRunAgainAtOnceComesWholeOnce(t *testing.T) {
	for a, callOf := range map[*agent.Agent]func(conversation, id string) testkit.Object{
		claude.Agent: func(conversation, id string) testkit.Object {
			return testkit.Object{
				"hook_event_name": "PostToolUse", "session_id": conversation, "tool_use_id": id, "tool_name": "Bash",
				"tool_input": testkit.Object{"command": "pytest"}, "tool_response": logShown,
			}
		},
		opencode.Agent: func(conversation, id string) testkit.Object {
			return testkit.Object{"sessionID": conversation, "callID": id, "tool": "bash", "args": testkit.Object{"command": "pytest"}, "text": log}
		},
	} {
		env := open(t, "")
		for n, c := range []struct {
			conversation string
			short        bool
		}{
			{"one", true}, {"two", true}, {"one", false}, {"one", true}, {"one", true}, {"two", false}, {"one", true}, {"two", true},
		} {
			if short := ask(t, env, a, callOf(c.conversation, fmt.Sprint("call", n))) != ""; short != c.short {
				t.Errorf("%s, call %d, in conversation %s: short is %v, want %v", a.Name(), n, c.conversation, short, c.short)
			}
		}
	}
}
