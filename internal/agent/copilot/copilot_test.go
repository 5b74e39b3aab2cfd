package copilot

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/testkit"
)

type object = testkit.Object

// newSession has the session "s" of the run "r".
func newSession(t *testing.T) *service.Env {
	dialect.Add(ownDialect)
	env := service.Open(paths.Under(testkit.EmptyEnvironment(t)))
	t.Cleanup(env.Close)
	t.Setenv(runVariable, "r")
	testkit.WriteFile(t, transcriptOf(env.Layout.Home, "s"), "")
	return env
}

func ask(t *testing.T, env *service.Env, session, tool, output string) (replacement string) {
	var answer strings.Builder
	call := object{"sessionId": session, "toolName": tool, "toolArgs": object{"command": "pytest"}, "toolResult": object{"textResultForLlm": output}}
	_ = serve(t.Context(), env, strings.NewReader(testkit.JSON(call)), &answer) // the hook's command ignores a failure too
	return gjson.Get(answer.String(), "modifiedResult.textResultForLlm").Str
}

func TestTheHookLeavesAGapOnlyWhereItCanBeRead(t *testing.T) {
	const footer = "<shellId: 0 completed with exit code 1>"
	env, log := newSession(t), testkit.TestLog(300)+footer
	short := ask(t, env, "s", "bash", log)
	original, _ := os.ReadFile(testkit.OriginalPath(short))
	if string(original) != log || !strings.HasSuffix(short, footer) || !strings.Contains(short, "/session-state/s/") {
		t.Errorf("got %.600s", short)
	}
	for _, c := range [][3]string{
		{"s", "web_fetch", log}, {"s", "tickets-list", log}, {"nested", "bash", log}, {"../s", "bash", log},
		{"s", "bash", "Shell output was automatically compacted. Compacted output below.\n\n" + log},
	} {
		if got := ask(t, env, c[0], c[1], c[2]); strings.Contains(got, " like ") {
			t.Errorf("%.60q got %.200s", c, got)
		}
	}
}

func TestEachRequestOfALaunchIsBookedOnce(t *testing.T) {
	env, started, text := newSession(t), time.Now().Add(-time.Minute), ""
	add := func(after time.Duration, kind string, data object) {
		text += testkit.JSON(object{"type": kind, "data": data, "timestamp": started.Add(after)}) + "\n"
		testkit.WriteFile(t, transcriptOf(env.Layout.Home, "s"), text)
	}
	reply := func(after time.Duration, input int) {
		add(after, "session.usage_record", object{"usage": object{"model": "gpt-5.5", "inputTokens": input, "isByok": true}})
		add(after, "assistant.message", object{"content": "", "toolRequests": []object{{"toolCallId": "a", "name": "bash"}}})
	}
	add(-time.Hour, "session.start", object{"sessionId": "s"})
	reply(-time.Hour, 5000) // of an earlier launch
	short := ask(t, env, "s", "bash", testkit.TestLog(300))
	add(time.Second, "tool.execution_complete", object{"toolCallId": "a", "success": true, "result": object{"content": short}})
	reply(2*time.Second, 6000)
	tally := newTally(env, store.Run{ID: "r", Agent: "copilot", Started: started})
	tally.book(false)
	reply(3*time.Second, 7000)
	tally.book(true)
	tally.rewriter.Close(0)

	report, err := savings.Latest(env.Store, env.Prices(), store.Pick{Run: "r"})
	totals := report.Totals
	if err != nil || totals.Responses != 2 || totals.TokensUsed() != 13_000 || totals.Shortened != 1 || totals.TokensSaved() < 2*3500 {
		t.Errorf("%+v: %v", totals, err)
	}
}

func TestASubcommandIsLeftAlone(t *testing.T) {
	for args, want := range map[string]bool{"svc deploy": false, "login": false, "--allow-tool a b -p go": true, "--resume id": true, "": true} {
		if got := (launcher{}).Purpose(syntax.Parse(strings.Fields(args))).CallsModel; got != want {
			t.Errorf("%q calls a model: %v", args, got)
		}
	}
}
