package e2e

import (
	"fmt"
	"strings"
	"testing"

	"everestagi.com/everest/internal/engine/notice"
	"everestagi.com/everest/internal/testkit"
)

// scripts has the model run these in turn, and poll one that yields.
func (u *codexUser) scripts(sources ...string) {
	u.model.Reply = func(request testkit.Request) []testkit.Object {
		results := outputTexts(request)
		id := fmt.Sprint("call_", len(results))
		switch {
		case strings.Contains(request.Body.Get("client_metadata").Raw, "thread_title"):
			return []testkit.Object{testkit.Message("assistant", `{"title": "Scripted run"}`)}
		case len(results) < len(sources):
			return []testkit.Object{testkit.Script(id, sources[len(results)])}
		}
		return nil
	}
}

func waitsFor(seconds int) string {
	return fmt.Sprintf(`const r = await tools.exec_command({cmd: "sleep %d; echo ended", yield_time_ms: 250, login: false});
text(await tools.write_stdin({session_id: r.session_id, yield_time_ms: 300000}))`, seconds)
}

func TestAScriptThatWaits45SecondsTakesOneRequest(t *testing.T) {
	t.Parallel()
	u := newCodexUser(t, apiKeyLogin)
	u.scripts(waitsFor(45))
	u.everest("run", "codex", "exec", "-m", codeModeModel, "--sandbox", "workspace-write", "go")
	wantContains(t, outputTexts(u.model.LastTurn(t))[0], "Script completed", "ended")
	wantContains(t, u.everest("savings", "--json").stdout, "longer waits")
	wantContains(t, u.everest("status").stdout, "default_exec_yield_time_ms=300000 to codex", "everest config set codex.long_scripts false")
}

func TestTheFirstEmptyPollGetsTheHint(t *testing.T) {
	t.Parallel()
	u := newCodexUser(t, apiKeyLogin)
	const poll = `text(await tools.write_stdin({session_id: load("id"), yield_time_ms: 1000}))`
	const start = `const r = await tools.exec_command({cmd: "sleep 60", yield_time_ms: 250, login: false}); store("id", r.session_id); text(r)`
	u.scripts(start, poll, poll)
	u.everest("run", "codex", "exec", "-m", codeModeModel, "--sandbox", "workspace-write", "go")
	for n, result := range outputTexts(u.model.LastTurn(t)) {
		if strings.Contains(result, notice.PollHint) != (n == 1) {
			t.Errorf("result %d is %q", n, result)
		}
	}
}

func TestTheUserCanSteerAndInterruptALongScript(t *testing.T) {
	t.Parallel()
	u := newCodexUser(t, apiKeyLogin)
	u.scripts(waitsFor(280), waitsFor(281))
	window := u.inTerminal(u.command(everest, "run", "codex", "-m", codeModeModel, "--sandbox", "workspace-write", "go"))
	window.await("sleep 280")
	window.say("use the cache")
	window.await("sleep 281")
	wantContains(t, fmt.Sprint(u.model.LastTurn(t).History), "use the cache")
	window.press("\x1b")
	window.await("interrupted")
}
