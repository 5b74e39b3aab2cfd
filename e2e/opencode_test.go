package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/testkit"
)

const openCodeConfig = ".config/opencode/opencode.jsonc"

func newOpenCodeUser(t testing.TB) *agentUser {
	u := newAgentUser(t, "opencode")
	for _, name := range []string{"AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "CLAUDE_CODE", "SHARE"} {
		u.env = append(u.env, "OPENCODE_DISABLE_"+name+"=1")
	}
	u.env = append(u.env, "npm_config_offline=true", "CORP_URL="+u.model.URL+"/corp/v1", "PWD="+u.project)
	u.succeed(u.command("git", "init", "-q"))
	u.write(openCodeConfig, `{
  "$schema": "https://opencode.ai/config.json",
  // With any other provider, a request could leave the machine.
  "enabled_providers": ["corp.ai", "anthropic", "openai"],
  "model": "corp.ai/m1", "small_model": "corp.ai/m1", "snapshot": false,
  "permission": {"*": "ask", "bash": "allow", "read": "allow"},
  "provider": {"corp.ai": {
    "npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "{env:CORP_URL}", "apiKey": "`+madeUpKey+`"},
    "models": {"m1": {"limit": {"context": 100000, "output": 4000}}, "tiny": {"limit": {"context": 3100, "output": 500}}},
  }},
}`)
	return u
}

func (u *agentUser) openCode(more ...string) outcome {
	u.t.Helper()
	return u.everest(append([]string{"run", "opencode", "run", "fix the tests"}, more...)...)
}

func (u *agentUser) bareOpenCode(more ...string) outcome {
	u.t.Helper()
	return u.succeed(u.command(u.binPath("opencode"), append([]string{"run", "fix the tests"}, more...)...))
}

func shell(command string) move {
	return calls("bash", testkit.Object{"command": command, "description": "a step"})
}

func TestOpenCodeThroughTheLauncher(t *testing.T) {
	for model, path := range map[string]string{"corp.ai/m1": "/corp/v1/chat/completions", "anthropic/claude-sonnet-4-6": "/v1/messages"} {
		t.Run(filepath.Dir(model), func(t *testing.T) {
			t.Parallel()
			u := newOpenCodeUser(t)
			u.env = append(u.env, "ANTHROPIC_API_KEY="+madeUpKey, `OPENCODE_CONFIG_CONTENT={"instructions":["rules.md"]}`)
			u.write(filepath.Join(u.project, "rules.md"), "the user's own rule")
			settings := u.read(openCodeConfig)
			moves := []move{
				shell("pytest -v"), fetches("read", "filePath", "%s"), calls("everest_code_snippet", testkit.Object{"symbol": "price7"}),
				fetches("everest_context_retrieve", "id", "%s"), shell("pytest -vv"),
			}
			u.plays(moves[:4]...)

			terminal := u.openCode("-m", model)

			results, last := u.results(4), u.model.LastTurn(t)
			wantShortenedOnce(t, results[0])
			wantContains(t, terminal.stdout+terminal.stderr, routineLine)
			wantContains(t, results[1], routineLine, testkit.Failure)
			wantContains(t, results[2], "func price7(")
			wantContains(t, results[3], routineLine, testkit.Failure)
			wantContains(t, last.Body.Raw, "the user's own rule")
			report := gjson.Parse(u.everest("savings", "--json").stdout)
			if report.Get("totals.results_shortened").Int() != 1 || report.Get("totals.retrievals").Int() != 2 ||
				report.Get("totals.tokens_used.input_cached").Int() != int64(testkit.CachedTokens*len(u.model.Prompts())) {
				t.Errorf("savings: %s", report.Get("totals|@ugly"))
			}

			u.plays(moves...)
			u.openCode("-m", model, "--continue")
			u.results(5)
			u.wantStable()
			if last.Path != path || u.read(openCodeConfig) != settings {
				t.Errorf("the request went to %s, or the settings were changed", last.Path)
			}

			u.bareOpenCode("-m", "corp.ai/m1", "--continue")
			wantContains(t, u.results(5)[0], routineLine)
		})
	}
}

func runsTestsOnce(request testkit.Request) []testkit.Object {
	if len(request.Outputs()) > 0 || !request.Body.Get("tools.0").Exists() {
		return []testkit.Object{}
	}
	call := testkit.Call("call_0", "bash", testkit.Object{"command": "pytest -v", "description": "a step"})
	call["status"] = "completed"
	return []testkit.Object{call}
}

func TestOpenCodeOverTheResponsesAPI(t *testing.T) {
	t.Parallel()
	u, model := newOpenCodeUser(t), testkit.NewModel(t)
	u.env = append(u.env, "OPENAI_API_KEY="+madeUpKey, "OPENAI_BASE_URL="+model.URL+"/v1")
	model.Reply = runsTestsOnce
	u.openCode("-m", "openai/gpt-5.5")
	results := outputTexts(model.LastTurn(t))
	if len(results) != 1 {
		t.Fatalf("the model got %d results", len(results))
	}
	wantShortenedOnce(t, results[0])
}

func TestOpenCodeChainsToTheProjectsAddress(t *testing.T) {
	t.Parallel()
	u := newOpenCodeUser(t)
	for file, path := range map[string]string{
		"opencode.json": "/root", "sub/opencode.jsonc": "/sub", ".opencode/opencode.json": "/dot", "sub/.opencode/opencode.json": "/subdot",
	} {
		u.write(filepath.Join(u.project, file), fmt.Sprintf(`{"provider":{"corp.ai":{"options":{"baseURL":"%s%s"}}}}`, u.model.URL, path))
	}
	u.bareOpenCode("--dir", "sub")
	without, before := u.model.LastTurn(t), len(u.model.Prompts())
	u.openCode("--dir", "sub")
	with := u.model.LastTurn(t)
	if with.Path != without.Path {
		t.Errorf("the request went to %s, and without Everest to %s", with.Path, without.Path)
	}
	wantOverhead(t, u.user, with.Body, without.Body, len(u.model.Prompts())-before)
}

func TestOpenCodePluginNeedsNoProxy(t *testing.T) {
	t.Parallel()
	u := newOpenCodeUser(t)
	u.everest("hooks", "wire", "opencode")
	moves := []move{shell("pytest -v"), fetches("read", "filePath", "%s"), shell("pytest -vv")}
	u.plays(moves[:2]...)

	u.bareOpenCode()

	results := u.results(2)
	wantShortenedOnce(t, results[0])
	wantContains(t, results[1], routineLine)

	// With the launcher as well, the new result is the proxy's, and the old ones stay.
	u.plays(moves...)
	u.openCode("--continue")
	if got := gjson.Get(u.everest("savings", "--json").stdout, "totals.results_shortened").Int(); got != 1 {
		t.Errorf("the proxy shortened %d results", got)
	}
	u.wantStable()

	// A window this small is full after one reply.
	u.model.Script(func(testkit.Prompt) testkit.Action { return testkit.Action{} })
	command := u.command(u.binPath("opencode"), "run", "more", "--continue", "-m", "corp.ai/tiny")
	must(t, command.Start())
	eventually(t, "the summary is asked to keep the ids", func() bool {
		return strings.Contains(fmt.Sprint(u.model.Prompts()), "Keep every such id")
	})
	_ = command.Process.Kill()
	_ = command.Wait()
}
