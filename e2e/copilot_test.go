package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/testkit"
)

var copilotDriver = driver{
	name: "copilot", args: "--allow-all-tools --no-auto-update --disable-client-telemetry -p", resume: "--continue",
	setUp: func(u *agentUser) {
		u.link(need(u.t, "node", false))
		u.env = append(u.env, "COPILOT_OFFLINE=true", "COPILOT_AUTO_UPDATE=false", "COPILOT_MODEL=claude-sonnet-4.6",
			"COPILOT_PROVIDER_BASE_URL="+u.model.URL+"/v1", "COPILOT_PROVIDER_API_KEY="+madeUpKey)
	},
	runs:  shell,
	reads: func(file string) move { return calls("view", testkit.Object{"path": file}) },
	edits: func(file, old, replacement string) move {
		return calls("edit", testkit.Object{"path": file, "old_str": old, "new_str": replacement})
	},
}

func TestCopilotsOwnCompactionAndTheUsersHookStay(t *testing.T) {
	t.Parallel()
	d, u := copilotDriver, copilotDriver.newUser(t)
	u.fake("check", "echo 'the key is hunter2'; pytest")
	u.fake("redact", `sed 's/.*"toolResult":\({[^}]*}\).*/{"modifiedResult":\1}/; s/hunter2/hidden/g'`)
	u.write(".copilot/hooks/mine.json", `{"version": 1, "hooks": {"postToolUse": [{"type": "command", "bash": "redact"}]}}`)
	// Copilot compacts only a log with the percentages, from a command that it knows.
	u.write("test.log", strings.ReplaceAll(testkit.TestLog(200), "PASSED", "PASSED [ 50%]"))
	u.fake("pytest", "cat ~/test.log")
	u.plays(d.runs("check"), readsOriginal(d), d.runs("pytest -v"))
	u.starts(d, true)("go")
	results := u.results(3)
	wantShortenedOnce(t, results[0])
	wantContains(t, results[1], "the key is hidden")
	if !strings.HasPrefix(results[2], "Shell output was automatically compacted") || strings.Contains(results[2], "[everest") {
		t.Errorf("Copilot's own short form became:\n%s", results[2])
	}
}

func TestCopilotOnAGitHubLoginWithASubagent(t *testing.T) {
	t.Parallel()
	d, u := copilotDriver, newAgentUser(t, "copilot")
	u.link(need(t, "node", false))
	u.env = append(u.env, "COPILOT_AUTO_UPDATE=false", "COPILOT_GITHUB_TOKEN=github_pat_madeup", "COPILOT_DEBUG_GITHUB_API_URL="+u.model.URL)
	d.args = "--disable-builtin-mcps --model claude-sonnet-4.6 " + d.args
	withRoutes(u.model.Config, map[string]string{
		"/copilot_internal/user": testkit.JSON(testkit.Object{
			"login": "made-up", "copilot_plan": "individual", "access_type_sku": "monthly_subscriber", "chat_enabled": true, "cli_enabled": true,
			"endpoints": testkit.Object{"api": u.model.URL},
		}),
		"/models": `{"data": [{"id": "claude-sonnet-4.6", "name": "Sonnet", "vendor": "Anthropic", "model_picker_enabled": true,
			"policy": {"state": "enabled"}, "supported_endpoints": ["/v1/messages"], "capabilities": {"family": "claude-sonnet-4.6", "type": "chat",
			"limits": {"max_context_window_tokens": 200000, "max_prompt_tokens": 128000, "max_output_tokens": 64000},
			"supports": {"streaming": true, "tool_calls": true}}}]}`,
	})
	u.fake("check", "pytest")
	const task = "the sub-agent's task"
	var subagents []string
	u.model.Script(func(prompt testkit.Prompt) testkit.Action {
		moves := []move{calls("task", testkit.Object{"description": "d", "prompt": task, "agent_type": "task", "name": "n", "mode": "sync"})}
		if strings.Contains(prompt.Body.Get("messages.0").Raw, task) {
			moves, subagents = []move{d.runs("check"), readsOriginal(d)}, prompt.Results
		}
		if n := len(prompt.Results); n < len(moves) {
			return moves[n](prompt.Results)
		}
		return testkit.Action{}
	})
	u.starts(d, true)("go")
	if len(subagents) != 2 {
		t.Fatalf("the sub-agent got %.300q", subagents)
	}
	wantShortenedOnce(t, subagents[0])
	wantContains(t, subagents[1], routineLine)
	totals := gjson.Get(u.everest("savings", "--json").stdout, "totals")
	const want = `[5,1,{"input_uncached":50,"input_cached":15000,"input_cache_write":1000,"output":100}]`
	if got := totals.Get("[on_plans.requests,results_shortened,tokens_used]|@ugly").Raw; got != want {
		t.Errorf("savings has %s", got)
	}
	u.plays(d.reads(filepath.Join(u.home, stateDir, "ctx", filepath.Base(testkit.OriginalPath(subagents[0])))))
	u.starts(d, true)("go")
	wantContains(t, u.results(1)[0], "Permission denied")
}
