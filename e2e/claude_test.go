package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/testkit"
)

func newClaudeUser(t *testing.T) *agentUser {
	u := newAgentUser(t, "claude")
	u.env = append(u.env, "ANTHROPIC_API_KEY="+madeUpKey, "ANTHROPIC_BASE_URL="+u.model.URL+"/shell",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_ERROR_REPORTING=1", "DISABLE_AUTOUPDATER=1")
	return u
}

// Only the tests may be run: anything else that needs a prompt is refused.
func claudeArgs(more ...string) []string {
	return append([]string{"-p", "fix the tests", "--permission-mode", "default", "--allowedTools", "Bash(pytest:*)"}, more...)
}

func (u *agentUser) claude(more ...string) outcome {
	u.t.Helper()
	return u.everest(append([]string{"run", "claude"}, claudeArgs(more...)...)...)
}

func (u *agentUser) bareClaude(more ...string) outcome {
	u.t.Helper()
	return u.succeed(u.command(u.binPath("claude"), claudeArgs(more...)...))
}

// skipClaudesQuestions answers what an interactive Claude Code asks at its first start.
func (u *agentUser) skipClaudesQuestions() {
	u.write(".claude.json", testkit.JSON(testkit.Object{
		"hasCompletedOnboarding": true, "customApiKeyResponses": testkit.Object{"approved": []string{madeUpKey[len(madeUpKey)-20:]}},
		"projects": testkit.Object{u.project: testkit.Object{"hasTrustDialogAccepted": true}},
	}))
}

func bash(command string) move { return calls("Bash", testkit.Object{"command": command}) }

func TestClaudeCodeThroughTheLauncher(t *testing.T) {
	// Sonnet 4.6 gets a reminder inside each result.
	for _, model := range []string{"claude-opus-5-5", "claude-sonnet-4-6"} {
		t.Run(model, func(t *testing.T) {
			t.Parallel()
			u := newClaudeUser(t)
			u.env = append(u.env, "XDG_STATE_HOME="+u.home+"/my state")
			moves := []move{
				bash("pytest -v"), fetches("Read", "file_path", "%s"), fetches("Bash", "command", "cat '%s'"),
				calls("ToolSearch", testkit.Object{"query": "select:mcp__everest__code_snippet,mcp__everest__context_retrieve"}),
				calls("mcp__everest__code_snippet", testkit.Object{"symbol": "price7"}), fetches("mcp__everest__context_retrieve", "id", "%s"),
				bash("pytest -vv"),
			}
			u.plays(moves[:6]...)

			terminal := u.claude("--model", model, "--output-format", "stream-json", "--verbose")

			results := u.results(6)
			wantShortenedOnce(t, results[0])
			wantContains(t, results[0], "Exit code 1")
			wantContains(t, terminal.stdout, routineLine)
			for _, original := range []int{1, 2, 5} {
				wantContains(t, results[original], routineLine, testkit.Failure)
			}
			wantContains(t, results[4], "func price7(")
			report := gjson.Parse(u.everest("savings", "--json").stdout)
			if report.Get("totals.results_shortened").Int() != 1 || report.Get("totals.retrievals").Int() != 3 ||
				report.Get("totals.cost_usd").Float() <= 0 ||
				report.Get("totals.tokens_used.input_cached").Int() != int64(testkit.CachedTokens*len(u.model.Prompts())) ||
				report.Get("run.agent").Str != "claude" {
				t.Errorf("savings: %s", report.Get("totals|@ugly"))
			}

			u.plays(moves...)
			u.claude("--model", model, "--continue")
			u.results(7)
			u.wantStable()
			if last := u.model.LastTurn(t); last.Path != "/shell/v1/messages" || last.Header.Get("X-Api-Key") != madeUpKey {
				t.Errorf("the request went to %s", last.Path)
			}

			// The API refuses a reference to a tool that the request lacks.
			u.bareClaude("--model", model, "--continue")
			wantContains(t, u.results(7)[0], routineLine)
			last := u.model.LastTurn(t).Body
			if strings.Contains(last.Get("messages").Raw, `"tool_reference"`) &&
				!strings.Contains(last.Get("tools").Raw, "mcp__everest__code_snippet") {
				t.Error("without Everest, the history refers to a tool that is not declared")
			}
		})
	}
}

func TestClaudeCodeKeepsTheUsersUpstreamAndSettings(t *testing.T) {
	at := func(u *agentUser, path string) string {
		return testkit.JSON(testkit.Object{"env": testkit.Object{"ANTHROPIC_BASE_URL": u.model.URL + path}})
	}
	for name, arrange := range map[string]func(u *agentUser) (args []string){
		"default": func(u *agentUser) []string {
			u.useDefaultUpstream()
			u.write(".claude/settings.json", fmt.Sprintf(`{"env":{"HTTP_PROXY":%[1]q,"HTTPS_PROXY":%[1]q,"NO_PROXY":"corp.test"}}`, u.deadEnd))
			return nil
		},
		"user": func(u *agentUser) []string {
			u.write(".claude/settings.json", "\ufeff"+at(u, "/user/")+"\r\n")
			return nil
		},
		"local": func(u *agentUser) []string {
			u.write(".claude/settings.json", at(u, "/user"))
			u.write(filepath.Join(u.project, ".claude/settings.local.json"), at(u, "/local"))
			return nil
		},
		"flag": func(u *agentUser) []string {
			u.write(".claude/settings.json", at(u, "/user"))
			u.write(filepath.Join(u.project, "mine.json"), `{"permissions":{"deny":["Read(/shop.go)"]},`+at(u, "/flag")[1:])
			return []string{"--settings", "mine.json"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newClaudeUser(t)
			u.plays(bash("pytest -v"), calls("Read", testkit.Object{"file_path": filepath.Join(u.project, "shop.go")}))
			u.fake("server", `touch "$HOME/server-started"`)
			args := append(arrange(u), "--mcp-config", `{"mcpServers":{"mine":{"command":"server"}}}`)
			settings := u.read(".claude/settings.json")

			u.claude(args...)

			results, last := u.results(2), u.model.LastTurn(t)
			wantShortenedOnce(t, results[0])
			wantContains(t, last.Body.Raw, "mcp__everest__code_snippet")
			if last.Path != "/"+name+"/v1/messages" || strings.Contains(results[1], "func price7(") == (name == "flag") {
				t.Errorf("the request went to %s, and the read gave %.200q", last.Path, results[1])
			}
			u.read("server-started")
			left, _ := filepath.Glob(filepath.Join(u.home, "..", "tmp", "everest-*"))
			if u.read(".claude/settings.json") != settings || left != nil {
				t.Errorf("the settings were changed, or files were left: %v", left)
			}
		})
	}
}

func TestClaudeCodeAsksForTheSameWithAndWithoutEverest(t *testing.T) {
	for _, model := range []string{"claude-opus-5-5", "claude-sonnet-4-6[1m]"} {
		t.Run(model, func(t *testing.T) {
			t.Parallel()
			u := newClaudeUser(t)
			run := func(start func(...string) outcome) (request testkit.Prompt, window int64) {
				report := start("--model", model, "--output-format", "json").stdout
				return u.model.LastTurn(t), gjson.Get(report, "modelUsage.*.contextWindow").Int()
			}
			without, _ := run(u.bareClaude)
			with, window := run(u.claude)
			for _, field := range []string{"model", "max_tokens", "thinking", "context_management", "tools.#.name", "system.#.cache_control"} {
				if got, want := with.Body.Get(field).Raw, without.Body.Get(field).Raw; got != want {
					t.Errorf("%s is %s, and without Everest %s", field, got, want)
				}
			}
			wantContains(t, with.Body.Get("tools.#.name").Raw, "ToolSearch")
			if got, want := with.Header.Get("Anthropic-Beta"), without.Header.Get("Anthropic-Beta"); got != want || window != 1_000_000 {
				t.Errorf("a window of %d, with the betas %s in place of %s", window, got, want)
			}
			wantOverhead(t, u.user, with.Body, without.Body, 1)
		})
	}
}

func TestInteractiveClaudeCodeEndsWithItsSaving(t *testing.T) {
	t.Parallel()
	u := newClaudeUser(t)
	u.plays(bash("pytest -v"), fetches("Read", "file_path", "%s"))
	u.skipClaudesQuestions()
	u.write(filepath.Join(u.project, ".claude/settings.json"), fmt.Sprintf(`{"env":{"ANTHROPIC_BASE_URL":"%s/trusted"}}`, u.model.URL))
	u.everest("install", "--shell", "bash", "--agents", "claude")
	command := u.command(need(t, "bash", false), "-i", "-c", "claude 'fix the tests' --permission-mode default --allowedTools 'Bash(pytest:*)'")
	terminal := u.inTerminal(command)

	eventually(t, "the model has the original", func() bool {
		return slices.ContainsFunc(u.model.Prompts(), func(p testkit.Prompt) bool {
			return len(p.Results) == 2 && strings.Contains(p.Results[1], routineLine) && p.Path == "/trusted/v1/messages"
		})
	})
	eventually(t, "Claude Code has quit", func() bool {
		terminal.press("\x04")
		return terminal.hasShown("more: everest savings")
	})
	must(t, command.Wait())
}

func TestClaudeCodeHooksNeedNoProxy(t *testing.T) {
	t.Parallel()
	u := newClaudeUser(t)
	const settings = "{\n  \"env\": {\"STATUS\": \"0\"}\n}\n" // a hook cannot replace a failure
	u.write(".claude/settings.json", settings)
	u.write(filepath.Join(u.project, "long.out"), testkit.TestLog(700))
	for n := range 60 {
		u.write(filepath.Join(u.project, "hits", fmt.Sprintf("a/rather/long/way/down/to/file%d.txt", n/20)),
			strings.Repeat("some needle in a line\n", 40))
	}
	u.everest("install", "--shell", "bash")
	u.everest("hooks", "wire", "claude")
	moves := []move{
		bash("pytest -v"), fetches("Read", "file_path", "%s"), bash("pytest >/dev/null; pytest -vv"), bash("pytest >/dev/null; pytest -vv"),
		bash("pytest-long"), calls("Grep", testkit.Object{"pattern": "needle", "output_mode": "content"}), bash("pytest -v ."),
	}
	u.fake("pytest-long", "cat long.out")
	u.plays(moves[:6]...)

	u.bareClaude("--allowedTools", "Bash,Grep")

	results := u.results(6)
	wantShortenedOnce(t, results[0])
	wantContains(t, results[1], routineLine)
	wantContains(t, results[2]+results[3], routineLine) // a repeat passes whole
	wantShortened(t, results[4])
	wantContains(t, u.read(testkit.OriginalPath(results[4])), strings.TrimSpace(testkit.TestLog(700)))
	wantContains(t, results[5], "[everest: ", "file2.txt", "some needle in a line")

	// With the launcher as well, the new result is the proxy's, and the old ones stay.
	u.plays(moves...)
	u.claude("--continue")
	if got := gjson.Get(u.everest("savings", "--json").stdout, "totals.results_shortened").Int(); got != 1 {
		t.Errorf("the proxy shortened %d results", got)
	}
	u.wantStable()

	u.succeed(u.command(u.binPath("claude"), "-p", "/compact", "--continue"))
	wantContains(t, u.model.LastTurn(t).Body.Get("messages.@reverse.0").Raw, "Keep every such id")

	u.everest("uninstall")
	if got := u.read(".claude/settings.json"); got != settings {
		t.Errorf("uninstall left:\n%s", got)
	}
}

func TestAHookThatFailsChangesNothing(t *testing.T) {
	for name, breakIt := range map[string]func(u *agentUser, program string){
		"program gone": func(u *agentUser, program string) { must(u.t, os.Remove(program)) },
		"store broken": func(u *agentUser, _ string) {
			must(u.t, os.RemoveAll(filepath.Join(u.home, ".local/state/everest")))
			u.write(".local/state/everest", "not a folder")
		},
	} {
		for agent, newUser := range map[string]func(*testing.T) *agentUser{"claude": newClaudeUser, "opencode": newOpenCodeUser} {
			t.Run(agent+", "+name, func(t *testing.T) {
				t.Parallel()
				u := newUser(t)
				u.env = append(u.env, "STATUS=0")
				u.link(everest)
				u.everest("hooks", "wire")
				breakIt(u, u.binPath("everest"))
				if agent == "claude" {
					u.plays(bash("pytest -v"))
					u.bareClaude()
				} else {
					u.plays(shell("pytest -v"))
					u.bareOpenCode()
				}
				wantContains(t, u.results(1)[0], strings.TrimSpace(testkit.TestLog(testsInLog)))
			})
		}
	}
}
