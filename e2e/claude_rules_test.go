package e2e

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/testkit"
	"everestagi.com/everest/internal/text/tokens"
)

// useDefaultUpstream leaves the address to Everest's config, as for someone who has no gateway.
func (u *agentUser) useDefaultUpstream() {
	u.env = slices.DeleteFunc(u.env, func(entry string) bool { return strings.HasPrefix(entry, "ANTHROPIC_BASE_URL=") })
}

// managedClaude runs the launcher under managed settings, in a mount namespace whose /etc alone has them.
func (u *agentUser) managedClaude(policy string, more ...string) outcome {
	u.t.Helper()
	extra := filepath.Join(u.home, "..", "etc")
	u.write(filepath.Join(extra, "claude-code", "managed-settings.json"), policy)
	within := []string{"--mount", "sh", "-c", `mount -t overlay overlay -o "lowerdir=$0:/etc" /etc && exec "$@"`, extra}
	if output, err := exec.Command("unshare", append(within, "true")...).CombinedOutput(); err != nil {
		u.t.Skipf("this user cannot have an /etc of its own: %v: %s", err, output)
	}
	return u.succeed(u.command("unshare", slices.Concat(within, []string{everest, "run", "claude"}, claudeArgs(more...))...))
}

func wantOneLine(t *testing.T, stderr string, words ...string) {
	t.Helper()
	wantContains(t, stderr, words...)
	if strings.Count(stderr, "everest: ") != 1 {
		t.Errorf("Everest did not say one line: %s", stderr)
	}
}

func TestAnOrganisationsPolicyGetsHooksAndNoProxy(t *testing.T) {
	for name, c := range map[string]struct {
		file, text, reason string
		hooked             bool
	}{
		"cached":     {".claude/remote-settings.json", `{"permissions":{"deny":["Bash(curl:*)"]}}`, "organisation's policy", true},
		"team":       {".claude.json", `{"oauthAccount":{"organizationType":"claude_team"}}`, "team login", true},
		"enterprise": {".claude/.credentials.json", `{"claudeAiOauth":{"subscriptionType":"enterprise"}}`, "enterprise login", true},
		"no hooks":   {".claude/remote-settings.json", `{"allowManagedHooksOnly":true}`, "runs without Everest\n", false},
		"no reading": {".claude/remote-settings.json", `{"allowManagedPermissionRulesOnly":true}`, "runs without Everest\n", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newClaudeUser(t)
			u.write(c.file, c.text)
			u.env = append(u.env, "STATUS=0") // a hook cannot replace a failure
			u.fake("pytest-address", `echo "$ANTHROPIC_BASE_URL"`)
			moves := []move{bash("pytest -v"), bash("pytest-address")}
			if c.hooked {
				moves = append(moves, fetches("Read", "file_path", "%s"))
			}
			u.plays(moves...)

			wantOneLine(t, u.claude("--allowedTools", "Bash").stderr, c.reason)

			results := u.results(len(moves))
			wantContains(t, results[1], u.model.URL)
			wantContains(t, results[len(moves)-1]+results[0], routineLine)
			if c.hooked {
				wantShortenedOnce(t, results[0])
			}
		})
	}
}

func TestManagedSettingsNeverStopClaudeCode(t *testing.T) {
	const allowTests = `"permissions":{"allow":["Bash(pytest:*)"%s]}`
	for name, c := range map[string]struct {
		policy    string
		shortened bool
		said      string
	}{
		"no side-loading": {policy: `"disableSideloadFlags":true`, shortened: true},
		"pinned address": {
			policy: `"allowedProviders":["customEndpoint"],"env":{"ANTHROPIC_BASE_URL":"MODEL"}`, shortened: true, said: "with its hooks",
		},
		"only managed rules": {policy: `"allowManagedPermissionRulesOnly":true,` + fmt.Sprintf(allowTests, "")},
		"a managed rule for originals": {
			policy: `"allowManagedPermissionRulesOnly":true,` + fmt.Sprintf(allowTests, `,"Read(//**/everest/ctx/**)"`), shortened: true,
		},
		"originals denied":   {policy: `"permissions":{"deny":["Read(~/.local/**)"]}`},
		"no reading outside": {policy: `"permissions":{"blockReadsOutsideWorkingDirectories":true}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newClaudeUser(t)
			u.env = append(u.env, "STATUS=0")
			moves := []move{bash("pytest -v")}
			if c.shortened {
				moves = append(moves, fetches("Read", "file_path", "%s"))
			}
			u.plays(moves...)

			said := u.managedClaude("{" + strings.ReplaceAll(c.policy, "MODEL", u.model.URL+"/shell") + "}").stderr

			results := u.results(len(moves))
			wantContains(t, said, c.said)
			wantContains(t, results[len(moves)-1], "test_parse[57]", "test_parse[158]", testkit.Failure)
			if c.shortened {
				wantShortenedOnce(t, results[0])
			}
		})
	}
}

func TestRestrictedClaudeCodeGetsNoGaps(t *testing.T) {
	t.Parallel()
	u := newClaudeUser(t)
	u.plays(bash("pytest -v"))
	u.claude("--restricted", "--tools", "Bash,Read")
	wantContains(t, u.results(1)[0], "test_parse[57]", "test_parse[158]", testkit.Failure)
	if gjson.Get(u.everest("savings", "--json").stdout, "totals.tokens_used.input_cached").Int() == 0 {
		t.Error("the run did not pass the proxy")
	}
}

func TestNoGapIsLeftWhereARuleKeepsTheOriginalOutOfReach(t *testing.T) {
	for name, c := range map[string]struct {
		variable, permissions string
		state                 string // where in the home Everest keeps its state, if not in the usual place
		args                  []string
		inHome, readable      bool
	}{
		"restricted by a variable": {variable: "CLAUDE_CODE_RESTRICTED=1", args: []string{"--tools", "Bash,Read"}},
		"a path in a flag":         {args: []string{"--disallowedTools", "Edit,Read(~/.local/**)"}},
		"a pattern for the tool":   {permissions: `{"deny":["Re*"]}`},
		"a path from the settings": {permissions: `{"deny":["Read(/state/**)"]}`, state: ".claude/state"},
		"a path from the project":  {permissions: `{"deny":["Read(./.local/**)"]}`, inHome: true},
		"nobody to ask":            {permissions: `{"ask":["Read(~/**)"]}`},
		"rules for other files":    {permissions: `{"deny":["Read(**/.local/**)","Read(/secrets/**)","Read(~/.ssh/**)"]}`, readable: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newClaudeUser(t)
			u.env = append(u.env, strings.Fields(c.variable)...)
			u.write(".claude/settings.json", `{"permissions":`+cmp.Or(c.permissions, "{}")+`}`)
			if c.inHome {
				u.project = u.home
				u.write("tests.out", testkit.TestLog(testsInLog))
			}
			state := filepath.Join(u.home, cmp.Or(c.state, ".local/state"))
			u.env = append(u.env, "XDG_STATE_HOME="+state)
			probe := filepath.Join(state, "everest/ctx/probe")
			u.write(probe, routineLine)
			u.plays(bash("pytest -v"), calls("Read", testkit.Object{"file_path": probe}))

			u.claude(c.args...)

			results := u.results(2)
			hasGap := !strings.Contains(results[0], "test_parse[57]")
			if wasRead := strings.Contains(results[1], routineLine); wasRead != c.readable || hasGap != c.readable {
				t.Errorf("the model got %.300q", results)
			}
		})
	}
}

func TestAWiredHookLeavesNoGapThatTheLaunchsRulesHide(t *testing.T) {
	t.Parallel()
	u := newClaudeUser(t)
	u.everest("hooks", "wire", "claude")
	u.write(filepath.Join(u.project, "long.out"), testkit.TestLog(700))
	u.fake("pytest", "cat long.out")
	u.plays(bash("pytest -v"))
	u.claude("--settings", `{"permissions":{"deny":["Read(~/.local/**)"]}}`)
	if result := u.results(1)[0]; testkit.OriginalPath(result) != "" {
		t.Errorf("the model got %.300q", result)
	}
}

func TestClaudeCodesSubcommandsStartNoChat(t *testing.T) {
	t.Parallel()
	u := newClaudeUser(t)
	for _, args := range [][]string{{"daemon", "status"}, {"accept-program"}, {"agents", "--json"}, {"attach", "nothing"}} {
		want := u.try(u.command(u.binPath("claude"), args...))
		if got := u.try(u.command(everest, append([]string{"run", "claude"}, args...)...)); got != want {
			t.Errorf("%s gave %+v, and without Everest %+v", args, got, want)
		}
	}
	if prompts := u.model.Prompts(); len(prompts) > 0 {
		t.Errorf("the model was asked %.300s", prompts[0].Body.Get("messages"))
	}
}

func TestLocalSettingsAreReadAtTheRepositorysRoot(t *testing.T) {
	for _, folder := range []string{"project/sub", "worktree"} {
		t.Run(folder, func(t *testing.T) {
			t.Parallel()
			u := newClaudeUser(t)
			must(t, os.RemoveAll(filepath.Join(u.project, ".git")))
			u.succeed(u.command("sh", "-ec", "git init -q; git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m start;"+
				"git worktree add -q ../worktree"))
			settings := func(path string) string {
				return fmt.Sprintf(`{"env":{"ANTHROPIC_BASE_URL":"%s%s"}}`, u.model.URL, path)
			}
			u.write(filepath.Join(u.project, ".claude/settings.local.json"), settings("/root"))
			u.project = filepath.Join(u.project, "..", folder)
			u.write(filepath.Join(u.project, ".claude/settings.local.json"), settings("/below"))
			u.write(filepath.Join(u.project, "tests.out"), testkit.TestLog(testsInLog))
			u.plays(bash("pytest -v"))
			u.bareClaude()
			want := u.model.LastTurn(t).Path

			u.claude()

			wantShortenedOnce(t, u.results(1)[0])
			if got := u.model.LastTurn(t).Path; got != want || got != "/root/v1/messages" {
				t.Errorf("the request went to %s, and without Everest to %s", got, want)
			}
		})
	}
}

func TestAConversationKeepsItsWayOfStreamingTools(t *testing.T) {
	t.Parallel()
	u := newClaudeUser(t)
	const older = "11111111-1111-4111-8111-111111111111"
	streams := func() bool { return u.model.LastTurn(t).Body.Get("tools.0.eager_input_streaming").Bool() }
	u.claude("--session-id", older)
	if streams() {
		t.Error("the user's own gateway was sent a field that it may not know")
	}
	u.useDefaultUpstream()
	for _, step := range []struct {
		args string
		want bool
	}{{"--continue", false}, {"", true}, {"--continue", true}, {"--resume " + older, false}, {"-pr " + older, false}} {
		u.claude(strings.Fields(step.args)...)
		if streams() != step.want {
			t.Errorf("with %q, streaming is not %v", step.args, step.want)
		}
	}
}

// Claude Code saves such an output to a file, and sends its first 2 KB.
func TestTheFailureInALongOutputReachesTheModel(t *testing.T) {
	for _, wired := range []bool{false, true} {
		t.Run(fmt.Sprint("wired=", wired), func(t *testing.T) {
			t.Parallel()
			u := newClaudeUser(t)
			u.write(filepath.Join(u.project, "long.out"), testkit.TestLog(700))
			u.fake("pytest-long", "cat long.out")
			u.fake("own-hook", `touch "$HOME/own-hook-ran"`)
			const own = `{"hooks":{"PostToolUse":[{"hooks":[{"type":"command","command":"own-hook"}]}]}}`
			if wired {
				u.everest("hooks", "wire", "claude")
			}
			moves := []move{bash("pytest-long"), fetches("Bash", "command", "head -99 '%s'"), bash("pytest -v")}
			u.plays(moves[:2]...)

			u.claude("--allowedTools", "Bash", "--settings", own)

			results := u.results(2)
			wantShortened(t, results[0])
			wantContains(t, results[1], routineLine)
			u.read("own-hook-ran")
			if saved := gjson.Get(u.everest("savings", "--all", "--json").stdout, "totals.hooks.bytes_saved").Int(); saved == 0 || saved > 2048 {
				t.Errorf("%d bytes were saved of a preview of 2 KB", saved)
			}
			u.plays(moves...)
			u.claude("--continue")
			wantShortenedOnce(t, u.results(3)[2])
			u.wantStable()
		})
	}
}

func TestTheLongCacheIsAskedForWhereItPays(t *testing.T) {
	pauses := tokens.Usage{CacheWrite: 2000, Cached: 90_000}
	for name, c := range map[string]struct {
		variables string
		history   tokens.Usage
		want      string
	}{
		"pauses":          {"COMPRESS_LEVEL=max", pauses, "1h"},
		"never pauses":    {"COMPRESS_LEVEL=max", tokens.Usage{CacheWrite: 2000}, ""},
		"standard level":  {"", pauses, ""},
		"user's own wish": {"COMPRESS_LEVEL=max CLAUDE_CODE_PROMPT_CACHE_TTL=5m", pauses, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newClaudeUser(t)
			u.env = append(u.env, strings.Fields(c.variables)...)
			env := service.Open(paths.Under(u.home))
			entry := store.Entry{Run: "earlier", At: time.Now(), Model: "claude-opus-5-5", Line: store.LineCacheChoice, Count: 30, Tokens: c.history}
			must(t, env.Store.Write(store.Batch{Entries: []store.Entry{entry}}, time.Now()))
			env.Close()

			u.claude()

			if got := u.model.LastTurn(t).Body.Get("system.@reverse.0.cache_control.ttl").Str; got != c.want {
				t.Errorf("the cache's lifetime is %q", got)
			}
		})
	}
}
