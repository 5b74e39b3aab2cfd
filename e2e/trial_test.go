package e2e

import (
	"fmt"
	"regexp"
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

// drawsFromNow takes chance out of the draws to come. Those that have been made must stand.
func (u *user) drawsFromNow(heldOut bool) {
	const file = ".local/state/everest/trial.json"
	share := map[bool]string{true: `"held_out_percent":100`, false: `"held_out_percent":0`}[heldOut]
	u.write(file, regexp.MustCompile(`"held_out_percent":\d+`).ReplaceAllString(u.read(file), share))
}

// Ids, times and counts of seconds differ between any two runs.
var changingInHistory = regexp.MustCompile(`"(\w*id|\w*_time)":("[^"]*"|[\d.]+)|(chunk_id|wall_time_seconds)\\":[^,]+|Wall time:? [\d.]+|` +
	`(ses_|to: ')\w+|duration_ms: \d+|subagent_tokens: \d+|toolu_\w+|Chunk ID: \w+|c2lnbmVk\d+|agentId: \w+`)

func steady(history string) string {
	return changingInHistory.ReplaceAllString(changingText.ReplaceAllString(history, "ID"), "")
}

// A subject runs one agent for a conversation's first turn, or for a later one. It gives every request, history and all.
type subject func(throughEverest, resumes bool) portrait

// wantATrial takes an agent through two turns: without Everest, held out, and with Everest. Each turn runs the tests.
func wantATrial(t *testing.T, u *user, converse subject, mayDiffer ...string) {
	first, second := converse(false, false), converse(false, true)
	u.everest("trial", "start")

	u.drawsFromNow(true)
	wantSameBut(t, converse(true, false), first, mayDiffer...)
	wantContains(t, u.everest("savings").stdout, "the trial held this run out")
	u.drawsFromNow(false)
	wantSameBut(t, converse(true, true), second, mayDiffer...)

	treated := fmt.Sprint(converse(true, false))
	u.drawsFromNow(true)
	treated += fmt.Sprint(converse(true, true))
	if strings.Contains(treated, routineLine) || !strings.Contains(fmt.Sprint(second), routineLine) {
		t.Error("the conversation with Everest has a whole log, or the others have none")
	}

	u.write(".local/state/everest/trial.json", strings.Replace(u.read(".local/state/everest/trial.json"), `percent":100`, `percent":50`, 1))
	report := gjson.Parse(u.everest("trial", "--json").stdout)
	const counts = "[conversations,requests,deeds.user_turns,deeds.commands]"
	with, without := report.Get("with_everest."+counts).Raw, report.Get("without_everest."+counts).Raw
	if with != without || !regexp.MustCompile(`^\[1,\d+,2,[2-9]\]$`).MatchString(with) || report.Get("without_everest.cost_usd").Float() <= 0 {
		t.Errorf("%s are %s with Everest, and %s without", counts, with, without)
	}
	t.Log(counts, with)
	wantContains(t, u.everest("trial").stdout, "Too early: ")
}

func TestATrialWithCodex(t *testing.T) {
	t.Parallel()
	u := newCodexUser(t, apiKeyLogin)
	u.write(u.project+"/tests.out", testkit.TestLog(testsInLog))
	wantATrial(t, u.user, func(throughEverest, resumes bool) portrait {
		args, commands := []string{"codex", "exec", "go"}, []string{"pytest -v"}
		if resumes {
			args, commands = []string{"codex", "exec", "resume", "--last", "more"}, []string{"pytest -v", "pytest -vv"}
		}
		if throughEverest {
			args = append([]string{everest, "run"}, args...)
		}
		u.runs(inTurn(commands...))
		p, earlier := portrait{}, len(u.model.Turns())
		u.succeed(u.command("env", args...))
		for n, turn := range u.model.Turns()[earlier:] {
			p.add(fmt.Sprint("request ", n), turn.Path, turn.Header, turn.Body)
			for i, item := range turn.History {
				p[fmt.Sprint("request ", n, ": item ", i)] = steady(item.Raw)
			}
		}
		return p
	}, "header Sec-Websocket-Extensions")
}

// withSubagent has the model run the tests in each turn, and in the second also have a sub-agent run them.
func (u *agentUser) withSubagent(runs func(string) move, delegates func(task string) move, bare, launched func(...string) outcome) subject {
	const task = "the sub-agent's task"
	return func(throughEverest, resumes bool) portrait {
		moves, args := []move{runs("pytest -v")}, []string(nil)
		if resumes {
			moves, args = append(moves, runs("pytest -vv"), delegates(task)), []string{"--continue"}
		}
		isSubagents := func(prompt testkit.Prompt) bool { return strings.Contains(prompt.Body.Get("messages.0").Raw, task) }
		u.model.Script(func(prompt testkit.Prompt) testkit.Action {
			if n := len(prompt.Results); n < len(moves) && (n == 0 || !isSubagents(prompt)) {
				return moves[n](prompt.Results)
			}
			return testkit.Action{}
		})
		run := bare
		if throughEverest {
			run = launched
		}
		p, earlier := portrait{}, len(u.model.Prompts())
		run(args...)
		for _, prompt := range u.model.Prompts()[earlier:] {
			name := fmt.Sprint("tools ", prompt.Body.Get("tools.0").Exists(), ", sub-agent ", isSubagents(prompt), ", after ", len(prompt.Results))
			p.add(name, prompt.Host+prompt.Path, prompt.Header, prompt.Body)
			for i, message := range prompt.Body.Get("messages").Array() {
				p[fmt.Sprint(name, ": text ", i)] = steady(message.Raw)
			}
		}
		return p
	}
}

// hasPauses gives the user a history in which the one-hour cache pays.
func (u *user) hasPauses() {
	env := service.Open(paths.Under(u.home))
	defer env.Close()
	entry := store.Entry{
		Run: "earlier", At: time.Now(), Model: "claude-opus-5-5", Line: store.LineCacheChoice, Count: 30,
		Tokens: tokens.Usage{CacheWrite: 2000, Cached: 900_000},
	}
	must(u.t, env.Store.Write(store.Batch{Entries: []store.Entry{entry}}, time.Now()))
}

func (u *agentUser) hasLongCache() bool {
	return u.model.LastTurn(u.t).Body.Get("system.@reverse.0.cache_control.ttl").Str == "1h"
}

func TestATrialWithClaudeCode(t *testing.T) {
	t.Parallel()
	u := newClaudeUser(t)
	u.hasPauses()
	u.write(".claude/settings.json", `{"permissions":{"allow":["Agent"]}}`)
	u.bareClaude() // the first run writes Claude Code's own files
	delegates := func(task string) move {
		return calls("Agent", testkit.Object{"description": "test", "prompt": task, "subagent_type": "general-purpose", "run_in_background": false})
	}
	wantATrial(t, u.user, u.withSubagent(bash, delegates, u.bareClaude, u.claude))
	if !u.hasLongCache() {
		t.Error("the conversation with Everest lacks the one-hour cache")
	}
}

func TestEachConversationOfOneClaudeCodeHasItsOwnDraw(t *testing.T) {
	t.Parallel()
	u := newClaudeUser(t)
	u.hasPauses()
	u.skipClaudesQuestions()
	u.everest("trial", "start")
	u.drawsFromNow(false)
	u.plays(bash("pytest -v"))
	window := u.inTerminal(u.command(everest, "run", "claude", "--permission-mode", "default", "--allowedTools=Bash", "first"))
	awaitResult := func(prompt string) string {
		isIt := func(p testkit.Prompt) bool {
			return len(p.Results) > 0 && strings.Contains(p.Body.Get("messages.0").Raw, prompt)
		}
		eventually(t, "the model has the result for "+prompt, func() bool { return slices.ContainsFunc(u.model.Prompts(), isIt) })
		return u.model.Prompts()[slices.IndexFunc(u.model.Prompts(), isIt)].Body.Raw
	}
	if body := awaitResult("first"); strings.Contains(body, routineLine) || !strings.Contains(body, `"ttl":"1h"`) {
		t.Error("the first conversation lacks Everest")
	}
	window.awaitClaudesTurns(1)
	u.drawsFromNow(true)
	window.say("/clear")
	window.awaitClaudesTurns(0)
	window.say("the second task")
	if body := awaitResult("the second task"); !strings.Contains(body, routineLine) || strings.Contains(body, `"ttl":"1h"`) {
		t.Error("the second conversation is not held out")
	}
}

func TestATrialWithOpenCode(t *testing.T) {
	t.Parallel()
	u := newOpenCodeUser(t)
	u.env = append(u.env, "ANTHROPIC_API_KEY="+madeUpKey)
	u.write(openCodeConfig, `{"enabled_providers": ["anthropic"], "model": "anthropic/claude-sonnet-4-6"}`)
	u.bareOpenCode()
	delegates := func(task string) move {
		return calls("task", testkit.Object{"description": "test", "prompt": task, "subagent_type": "general"})
	}
	wantATrial(t, u.user, u.withSubagent(shell, delegates, u.bareOpenCode, u.openCode), "header Connection")
}
