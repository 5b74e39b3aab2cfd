package e2e

import (
	"cmp"
	"fmt"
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

func TestWhereThePluginCannotLoadClaudeCodeStartsAsItIsAndStatusSaysWhy(t *testing.T) {
	t.Parallel()
	u := newClaudeUser(t)
	u.write(".claude/settings.json", `{"disableAllHooks":true}`)
	u.everest("install", "--shell", "bash", "--agents", "claude")
	u.plays(bash("pytest -v"))
	said := u.claude().stderr
	wantContains(t, said, "sets disableAllHooks, so Claude Code runs without Everest\n")
	wantContains(t, u.results(1)[0], routineLine)
	wantContains(t, u.everest("status").stdout, "sets disableAllHooks")
}

func TestManagedSettingsNeverStopClaudeCode(t *testing.T) {
	const allowTests = `"permissions":{"allow":["Bash(pytest:*)"%s]}`
	for name, c := range map[string]struct {
		policy    string
		shortened bool
		said      string
	}{
		"a policy on models": {policy: `"model":"opus"`, shortened: true},
		"a managed rule":     {policy: `"permissions":{"deny":["Bash(curl:*)"]}`, shortened: true},
		"no side-loading":    {policy: `"disableSideloadFlags":true`, said: "runs without Everest"},
		"only managed hooks": {policy: `"allowManagedHooksOnly":true`, said: "runs without Everest"},
		"only managed rules": {policy: `"allowManagedPermissionRulesOnly":true,` + fmt.Sprintf(allowTests, "")},
		"a managed rule for originals": {
			policy: `"allowManagedPermissionRulesOnly":true,` + fmt.Sprintf(allowTests, `,"Read(//**/everest/**/ctx/**)"`), shortened: true,
		},
		"originals denied":   {policy: `"permissions":{"deny":["Read(~/.local/**)"]}`},
		"no reading outside": {policy: `"permissions":{"blockReadsOutsideWorkingDirectories":true}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newClaudeUser(t)
			moves := []move{bash("pytest -v")}
			if c.shortened {
				moves = append(moves, fetches("Read", "file_path", "%s"))
			}
			u.plays(moves...)

			said := u.managedClaude("{" + c.policy + "}").stderr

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
		t.Error("the run was not booked")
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
			u.env = append(u.env, "XDG_STATE_HOME="+filepath.Join(u.home, cmp.Or(c.state, ".local/state")))
			moves := []move{bash("pytest -v")}
			if c.readable {
				moves = append(moves, fetches("Read", "file_path", "%s"))
			}
			u.plays(moves...)

			u.claude(c.args...)

			results := u.results(len(moves))
			wantContains(t, results[len(moves)-1], "test_parse[57]")
			if hasGap := !strings.Contains(results[0], "test_parse[57]"); hasGap != c.readable {
				t.Errorf("the model got %.300q", results)
			}
		})
	}
}

func TestAnotherProjectsOriginalNeedsAPrompt(t *testing.T) {
	t.Parallel()
	u := newClaudeUser(t)
	u.plays(bash("pytest -v"))
	u.claude()
	original := testkit.OriginalPath(u.results(1)[0])
	u.project = filepath.Join(u.project, "..", "other")
	u.write(filepath.Join(u.project, ".git", "HEAD"), "")
	u.plays(calls("Read", testkit.Object{"file_path": original}), bash("grep -r PASSED "+filepath.Dir(original)),
		calls("Grep", testkit.Object{"pattern": "PASSED", "path": filepath.Dir(original), "output_mode": "content"}))
	u.claude("--tools", "Bash,Read,Grep")
	if results := u.results(3); strings.Contains(fmt.Sprint(results), "test_parse") {
		t.Errorf("the model got %.200q", results)
	}
}

// Claude Code then lets no plugin spare the user a prompt, and only a launch can bring a rule.
func TestUnderAManagedRuleTheWiredPluginLeavesNoGap(t *testing.T) {
	t.Parallel()
	u := newClaudeUser(t)
	withRoutes(u.model.Config, map[string]string{"/api/claude_code/settings": serversPolicy})
	u.everest("hooks", "wire", "claude")
	u.bareClaude() // which fetches the policy
	u.plays(bash("pytest -v"))
	u.bareClaude()
	wantContains(t, u.results(1)[0], routineLine)
}

func TestTheWiredPluginLeavesNoGapThatTheLaunchsRulesHide(t *testing.T) {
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

func TestTheLongCacheIsAskedForWhereItPays(t *testing.T) {
	pauses := tokens.Usage{CacheWrite: 2000, Cached: 90_000}
	for name, c := range map[string]struct {
		variables string
		history   tokens.Usage
		want      string
	}{
		"pauses":          {"COMPRESS_LEVEL=lossless", pauses, "1h"},
		"never pauses":    {"", tokens.Usage{CacheWrite: 2000}, ""},
		"switched off":    {"", pauses, ""},
		"user's own wish": {"CLAUDE_CODE_PROMPT_CACHE_TTL=5m", pauses, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newClaudeUser(t)
			u.env = append(u.env, strings.Fields(c.variables)...)
			env := service.Open(paths.Under(u.home))
			entry := store.Entry{Run: "earlier", At: time.Now(), Model: "claude-opus-5-5", Line: store.LineCacheChoice, Count: 30, Tokens: c.history}
			must(t, env.Store.Write(store.Batch{Entries: []store.Entry{entry}}, time.Now()))
			env.Close()
			if name == "switched off" {
				u.everest("config", "set", "claude.long_cache", "false")
			}

			u.claude()

			if got := u.model.LastTurn(t).Body.Get("system.@reverse.0.cache_control.ttl").Str; got != c.want {
				t.Errorf("the cache's lifetime is %q", got)
			}
		})
	}
}
