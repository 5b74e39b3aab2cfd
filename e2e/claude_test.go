package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/testkit"
)

// newClaudeUser has a key, and no base URL.
func newClaudeUser(t testing.TB) *agentUser {
	u := newAgentUser(t, "claude")
	u.env = append(u.env, "ANTHROPIC_API_KEY="+madeUpKey,
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_ERROR_REPORTING=1", "DISABLE_AUTOUPDATER=1")
	return u
}

// subscribe puts a login in the key's place. The plan is such as "max" or "team".
func (u *agentUser) subscribe(plan string) {
	u.env = slices.DeleteFunc(u.env, func(entry string) bool { return strings.HasPrefix(entry, "ANTHROPIC_API_KEY=") })
	u.write(".claude/.credentials.json", testkit.JSON(testkit.Object{"claudeAiOauth": testkit.Object{
		"accessToken": "sk-ant-oat01-made-up", "refreshToken": "sk-ant-ort01-made-up", "expiresAt": time.Now().AddDate(0, 1, 0).UnixMilli(),
		"subscriptionType": plan, "scopes": []string{"user:inference", "user:profile"},
	}}))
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
	// The tests' terminal takes a byte of the title's first sign for the title's end, and would draw the rest.
	u.env = append(u.env, "CLAUDE_CODE_DISABLE_TERMINAL_TITLE=1")
	u.write(".claude.json", testkit.JSON(testkit.Object{
		"hasCompletedOnboarding": true, "customApiKeyResponses": testkit.Object{"approved": []string{madeUpKey[len(madeUpKey)-20:]}},
		"projects": testkit.Object{u.project: testkit.Object{"hasTrustDialogAccepted": true}},
	}))
}

// awaitClaudesTurns waits until Claude Code shows so many of the model's last words, and is ready for more.
func (w *terminal) awaitClaudesTurns(count int) {
	w.t.Helper()
	eventually(w.t, fmt.Sprint("Claude Code rests after ", count, " turns"), func() bool {
		shown := w.text()
		return len(claudesLastWord.FindAllString(shown, -1)) == count && !strings.Contains(shown, "esc to interrupt")
	})
}

// The bullet is another on a Mac.
var claudesLastWord = regexp.MustCompile(`(?m)^[●⏺] done\b`)

func bash(command string) move { return calls("Bash", testkit.Object{"command": command}) }

func (u *user) shortenedInAll() int64 {
	return gjson.Get(u.everest("savings", "--all", "--json").stdout, "totals.results_shortened").Int()
}

func TestClaudeCodeThroughTheLauncher(t *testing.T) {
	// Sonnet 4.6 gets a reminder inside each result.
	for _, model := range []string{"claude-opus-5-5", "claude-sonnet-4-6"} {
		t.Run(model, func(t *testing.T) {
			t.Parallel()
			u := newClaudeUser(t)
			u.env = append(u.env, "XDG_STATE_HOME="+u.home+"/my state")
			moves := []move{bash("pytest -v"), fetches("Read", "file_path", "%s"), bash("pytest -vv")}
			u.plays(moves[:2]...)

			u.claude("--model", model)

			results := u.results(2)
			wantShortenedOnce(t, results[0])
			wantContains(t, results[0], "Exit code 1")
			wantContains(t, results[1], routineLine, testkit.Failure)
			report := gjson.Parse(u.everest("savings", "--json").stdout)
			if report.Get("totals.results_shortened").Int() != 1 || report.Get("totals.retrievals").Int() != 1 ||
				report.Get("totals.cost_usd").Float() <= 0 ||
				report.Get("totals.tokens_used.input_cached").Int() != int64(testkit.CachedTokens*len(u.model.Prompts())) ||
				report.Get("run.agent").Str != "claude" {
				t.Errorf("savings: %s", report.Get("totals|@ugly"))
			}

			u.plays(moves...)
			u.claude("--model", model, "--continue")
			wantContains(t, u.results(3)[2], "[everest: ")
			u.wantStable()
		})
	}
}

// An edited history voids the model's earlier thinking, and the cache.
func TestClaudeCodeResumesWithoutEverestByteForByte(t *testing.T) {
	for _, model := range []string{"claude-opus-5-6", "claude-sonnet-4-6"} {
		t.Run(model, func(t *testing.T) {
			t.Parallel()
			u := newClaudeUser(t)
			u.write(filepath.Join(u.project, "build.log"), testkit.TestLog(400))
			u.plays(bash("pytest -v"), calls("Read", testkit.Object{"file_path": filepath.Join(u.project, "build.log")}))
			u.claude("--model", model)
			wantShortenedOnce(t, u.results(2)[0])
			history := func() []string { // without the cache's marker, which moves on with each request
				messages := cacheMarker.ReplaceAllString(u.model.LastTurn(t).Body.Get("messages").Raw, "")
				var raw []string
				for _, message := range gjson.Parse(messages).Array() {
					raw = append(raw, message.Raw)
				}
				return raw
			}
			before := history()

			u.bareClaude("--model", model, "--continue")

			after := history()
			for i, message := range before {
				if after[i] != message {
					t.Errorf("message %d was\n%.900s\nand is\n%.900s", i, message, after[i])
				}
			}
		})
	}
}

var cacheMarker = regexp.MustCompile(`,"cache_control":\{[^{}]*\}`)

func TestThePluginCoversEveryKindOfResult(t *testing.T) {
	for name, logIn := range map[string]func(*agentUser){
		"key":  func(*agentUser) {},
		"team": func(u *agentUser) { u.subscribe("team") },
		"vertex": func(u *agentUser) {
			u.env = append(u.env, "CLAUDE_CODE_USE_VERTEX=1", "CLAUDE_CODE_SKIP_VERTEX_AUTH=1")
			u.env = append(u.env, "CLOUD_ML_REGION=global", "ANTHROPIC_VERTEX_PROJECT_ID=made-up")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newClaudeUser(t)
			logIn(u)
			buildLog := filepath.Join(u.project, "build.log")
			u.write(buildLog, testkit.TestLog(400))
			u.write(filepath.Join(u.project, "long.out"), testkit.TestLog(700)) // Claude Code saves this to a file, and sends its first 2 KB
			u.fake("pytest-long", "cat long.out")
			u.fake("own-hook", `touch "$HOME/own-hook-ran"`)
			const own = `{"hooks":{"PostToolUse":[{"matcher":"Edit","hooks":[{"type":"command","command":"own-hook"}]}]}}`
			const task = "the sub-agent's task"
			moves := []move{
				bash("pytest -v"), bash("pytest-long"), fetches("Read", "file_path", "%s"), calls("Read", testkit.Object{"file_path": buildLog}),
				calls("Edit", testkit.Object{"file_path": buildLog, "old_string": testkit.Failure, "new_string": "mended"}),
				bash("echo see .claude/settings.json"), // an organisation's guard keeps this from the helper
				calls("Agent", testkit.Object{"description": "test", "prompt": task, "subagent_type": "general-purpose", "run_in_background": false}),
			}
			u.model.Script(func(prompt testkit.Prompt) testkit.Action {
				mine := moves
				if strings.Contains(prompt.Body.Get("messages.0").Raw, task) {
					mine = moves[:1]
				}
				if n := len(prompt.Results); n < len(mine) {
					return mine[n](prompt.Results)
				}
				return testkit.Action{}
			})

			u.claude("--allowedTools", "Bash,Edit,Agent", "--settings", own)

			results := u.results(len(moves))
			wantShortenedOnce(t, results[0])
			wantShortened(t, results[1])
			wantContains(t, u.read(testkit.OriginalPath(results[1])), strings.TrimSpace(testkit.TestLog(700)))
			wantContains(t, results[2], routineLine)
			wantContains(t, results[3], "[everest: ", testkit.Failure)
			wantContains(t, u.read(buildLog), "mended", routineLine)
			wantShortenedOnce(t, u.resultsOfTask(task, 1)[0])
			u.read("own-hook-ran")
			if body := u.model.LastTurn(t).Body.Raw; strings.Contains(body, "everest@") || u.shortenedInAll() != 4 {
				t.Errorf("the model was told of the plugin, or %d results are counted", u.shortenedInAll())
			}
		})
	}
}

func TestTheWiredPluginNeedsNoLauncher(t *testing.T) {
	t.Parallel()
	u := newClaudeUser(t)
	const settings = "{\n  \"theme\": \"dark\"\n}\n"
	u.write(".claude/settings.json", settings)
	for n := range 3 {
		u.write(filepath.Join(u.project, fmt.Sprintf("hits/a/rather/long/way/down/to/file%d.txt", n)), strings.Repeat("some needle in a line\n", 40))
	}
	u.everest("install", "--shell", "bash")
	u.everest("hooks", "wire", "claude")
	moves := []move{
		bash("pytest -v"), fetches("Read", "file_path", "%s"),
		calls("Grep", testkit.Object{"pattern": "needle", "output_mode": "content"}), bash("pytest ."),
	}
	u.plays(moves[:3]...)

	u.bareClaude("--allowedTools", "Grep")

	results := u.results(3)
	wantShortenedOnce(t, results[0])
	wantContains(t, results[1], routineLine)
	if strings.Count(results[2], "file2.txt") != 1 || u.shortenedInAll() != 2 {
		t.Errorf("of %d results that were shortened, the search gave %.300q", u.shortenedInAll(), results[2])
	}

	// With the launcher's plugin as well, all is still done once.
	u.plays(moves...)
	u.claude("--continue")
	if got := u.results(4)[3]; strings.Count(got, "[everest: ") != 1 {
		t.Errorf("the model got %.300q", got)
	}
	u.wantStable()
	if used := gjson.Get(u.everest("savings", "--json").stdout, "totals.tokens_used.input_cached").Int(); used != 2*testkit.CachedTokens {
		t.Errorf("two requests are booked as %d tokens", used)
	}

	u.succeed(u.command(u.binPath("claude"), "-p", "/compact", "--continue"))
	wantContains(t, u.model.LastTurn(t).Body.Get("messages.@reverse.0").Raw, "Keep every such id")

	u.plays(moves[0])
	u.claude("--uncompressed")
	wantContains(t, u.results(1)[0], routineLine)

	u.everest("uninstall")
	if got := u.read(".claude/settings.json"); got != settings {
		t.Errorf("uninstall left:\n%s", got)
	}
	if listed := u.succeed(u.command(u.binPath("claude"), "plugin", "list")).stdout; strings.Contains(listed, "everest") {
		t.Errorf("Claude Code still has: %s", listed)
	}
}

// Only Claude Code has the types of its plugins' API. It writes them into a plugin's folder as an interactive session starts.
func TestThePluginsSourceIsWellTyped(t *testing.T) {
	t.Parallel()
	u := newClaudeUser(t)
	u.link(need(t, "node", false))
	u.skipClaudesQuestions()
	window := u.inTerminal(u.launchOfClaude("say hello"))
	window.awaitClaudesTurns(1)
	var projects []string
	eventually(t, "the types are there", func() bool {
		projects, _ = filepath.Glob(filepath.Join(u.home, stateDir, "plugins", "*", "*", "tsconfig.json"))
		return len(projects) == 1
	})
	checked := u.succeed(u.command(need(t, "tsc", true), "--project", projects[0], "--strict", "--noUnusedLocals", "--listFiles")).stdout
	wantContains(t, checked, "hooks/register.ts", "claude-code/index.d.ts")
}

func TestAHookThatFailsChangesNothing(t *testing.T) {
	for name, breakIt := range map[string]func(u *agentUser, program string){
		"program gone": func(u *agentUser, program string) { must(u.t, os.Remove(program)) },
		"store broken": func(u *agentUser, _ string) {
			u.write(".local/state/everest/ctx", "not a folder")
		},
	} {
		for agent, newUser := range map[string]func(testing.TB) *agentUser{"claude": newClaudeUser, "opencode": newOpenCodeUser} {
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
				wantContains(t, u.results(1)[0], "test_parse[57]", "test_parse[158]", testkit.Failure)
				if strings.Contains(u.model.LastTurn(t).Body.Raw, "everest@") {
					t.Error("the model was told of the failure")
				}
			})
		}
	}
}
