package hooks

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent"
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
	return string(Answer(t.Context(), env, a, "everest", strings.NewReader(testkit.JSON(question))))
}

// afterTool gives the text that OpenCode is to put in a result's place, if any.
func afterTool(t *testing.T, env *service.Env, tool, command, text string) string {
	return gjson.Get(ask(t, env, opencode.Agent, callOf("s", "a", tool, command, text)), "text").Str
}

func callOf(conversation, id, tool, command, text string) testkit.Object {
	return testkit.Object{
		"hasShelf": true, "directory": "/shop", "provider": "corp",
		"sessionID": conversation, "callID": id, "tool": tool, "args": testkit.Object{"command": command}, "text": text,
	}
}

var log = testkit.TestLog(300)

func TestWhatAHookLeavesAlone(t *testing.T) {
	for _, c := range []struct{ name, settings, skip, tool, command, text string }{
		{name: "switched off", settings: "hooks.post_tool = false"},
		{name: "protected", settings: `context.guidance.protect_tools = ["bash"]`},
		{name: "an excluded project", settings: `exclude.projects = ["/shop"]`},
		{name: "behind the proxy", skip: "opencode/corp"},
		{name: "asked for whole", command: "# compress: raw\npytest"},
		{name: "our own tool", tool: "everest_context_search"},
		{name: "source", command: "cat a.go", text: testkit.Source("f", 90)},
	} {
		env := open(t, c.settings)
		t.Setenv(agent.SkipHooksVariable, c.skip)
		if got := afterTool(t, env, cmp.Or(c.tool, "bash"), cmp.Or(c.command, "pytest"), cmp.Or(c.text, log)); got != "" {
			t.Errorf("%s: got %.300s", c.name, got)
		}
	}
	env := open(t, "")
	must(t, config.SetEnabled(env.Layout, false))
	if afterTool(t, env, "bash", "pytest", log) != "" {
		t.Error("a result was shortened while Everest was off")
	}
}

func TestWithABrokenConfigAHookDoesNothing(t *testing.T) {
	layout := scratchLayout(t)
	write(t, layout.ConfigFile(), "level = 'Standard'\nexclude.projects = ['/shop']")
	env := service.Open(layout)
	defer env.Close()
	if got := afterTool(t, env, "bash", "pytest", log); got != "" || env.Store.Exists() {
		t.Errorf("got %.300s", got)
	}
}

func TestOnlyTheSettingAsksTheSummaryForIDs(t *testing.T) {
	for _, on := range []bool{true, false} {
		env := open(t, fmt.Sprint("hooks.pre_compact = ", on))
		if got := ask(t, env, opencode.Agent, testkit.Object{"compacting": true}); strings.Contains(got, "ctx-ID") != on || !on && got != "" {
			t.Errorf("%v: %q", on, got)
		}
	}
}

func TestAProxyFurtherOnPassesAHooksTextWhole(t *testing.T) {
	env := open(t, "")
	var hits strings.Builder
	for n := range 200 {
		fmt.Fprintf(&hits, "a/rather/long/way/down/to/file%d.go:%d:call(needle, %q)\n", n/50, n+1, strings.Repeat("x", n%17))
	}
	text := afterTool(t, env, "bash", "rg -n needle", hits.String())
	if len(text) < 2048 || read(testkit.OriginalPath(text)) != hits.String() {
		t.Fatalf("got %.300q", text)
	}
	rewriter := rewrite.New(env.RewriteOptions())
	defer rewriter.Close(0)
	body := testkit.JSON(testkit.Object{
		"tools":    []testkit.Object{{"name": "bash"}},
		"messages": []testkit.Object{{"role": "tool", "tool_call_id": "a", "content": text}},
	})
	if sent := rewriter.Rewrite(t.Context(), wire.Chat{}, wire.Head{}, []byte(body)).Body; string(sent) != body {
		t.Errorf("shortened again: %.400s", sent)
	}
}

func TestTheOnlyCopyOutlivesExpiryAndTheSizeCap(t *testing.T) {
	env := open(t, "")
	text := afterTool(t, env, "bash", "pytest", log)
	must(t, env.Store.Sweep(time.Now().AddDate(1, 0, 0), store.Limits{Retention: 30 * 24 * time.Hour, MaxBytes: 1}))
	if read(testkit.OriginalPath(text)) != log {
		t.Error("the original has gone")
	}
}

func TestACommandThatIsRunAgainAtOnceComesWholeOnce(t *testing.T) {
	env := open(t, "")
	for n, c := range []struct {
		conversation string
		short        bool
	}{
		{"one", true}, {"two", true}, {"one", false}, {"one", true}, {"one", true}, {"two", false}, {"one", true}, {"two", true},
	} {
		if short := ask(t, env, opencode.Agent, callOf(c.conversation, fmt.Sprint("call", n), "bash", "pytest", log)) != ""; short != c.short {
			t.Errorf("call %d, in conversation %s: short is %v, want %v", n, c.conversation, short, c.short)
		}
	}
}
