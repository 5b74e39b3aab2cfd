package replay

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/engine/notice"
	"everestagi.com/everest/internal/request/conversation"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/testkit"
)

// A session is written as Claude Code writes it: a line for each block, with a result as soon as it comes, amid bookkeeping.
type session struct {
	strings.Builder
	name         string
	now          time.Time
	turns, input int
	isSubagent   bool
}

func newSession(name string) *session {
	s := &session{name: name, now: start, input: 100_000}
	s.line(object{"role": "user", "content": "go"})
	return s
}

func (s *session) line(message object) {
	s.WriteString(testkit.JSON(object{
		"type": message["role"], "cwd": "/shop/.claude/worktrees/" + s.name, "sessionId": "s", "isSidechain": s.isSubagent,
		"timestamp": s.now, "message": message,
	}) + "\n" + `{"type":"a-kind-from-a-later-release"}` + "\n")
}

// turn is a reply that runs two commands. It has the one-hour cache, and writes 1,000 tokens to it.
func (s *session) turn(output string) {
	s.turns++
	for n := range 2 {
		id := fmt.Sprint(s.name, s.turns, "-", n)
		s.line(object{
			"role": "assistant", "id": fmt.Sprint(s.name, s.turns), "model": "claude-opus-5-6",
			"content": []object{{"type": "tool_use", "id": id, "name": "Bash", "input": object{"command": "pytest " + id}}},
			"usage": object{
				"cache_read_input_tokens": s.input, "cache_creation_input_tokens": 1000, "output_tokens": 100,
				"cache_creation": object{"ephemeral_1h_input_tokens": 1000},
			},
		})
		s.line(object{"role": "user", "content": []object{{"type": "tool_result", "tool_use_id": id, "content": output}}})
	}
	s.input += 1000
}

func (l LevelSaving) lever(name string) float64 { return l.Levers.of(name).NetPercent }

// claude-opus-5-6 costs 5 for a write, 8 for a long write, 0.20 for a read and 20 for output.
func TestAnInterleavedReplyIsOneRequestAndSubagentsCount(t *testing.T) {
	main, helper := newSession("main"), newSession("helper")
	helper.Reset()
	helper.isSubagent = true
	helper.line(object{"role": "user", "content": "look"})
	main.turn("ok")
	main.turn("ok")
	helper.turn("ok")
	options := optionsFor(t, main.String())
	testkit.WriteFile(t, filepath.Join(strings.TrimSuffix(options.Files[0], ".jsonl"), "subagents", "agent-1.jsonl"), helper.String())
	options.Files, _ = agents.Formats().Files(options.Files[0])
	for _, options := range []Options{options, optionsFor(t, helper.String()+main.String())} {
		report := run(t, options)
		if report.Requests != 3 || report.Recorded != 3 || report.SkippedLines != 0 || report.Conversations != 1 || report.Subagents != 1 ||
			len(report.Projects) != 1 || report.Projects[0].Name != "/shop" {
			t.Errorf("%+v", report)
		}
		wantDollars(t, report.BillUSD, 0.301*0.2+3*(0.008+0.002))
	}
}

func TestTheLongCacheCountsOnAKeyForSomeoneWhoPauses(t *testing.T) {
	for _, c := range []struct {
		pause           time.Duration
		onAPIKey, gains bool
	}{{20 * time.Minute, true, true}, {20 * time.Minute, false, false}, {time.Minute, true, false}} {
		s := newSession("main")
		for n := range 30 {
			s.turn("ok")
			if n%3 == 0 {
				s.now = s.now.Add(c.pause)
				s.line(object{"role": "user", "content": "go on"})
			}
		}
		options := optionsFor(t, s.String())
		options.OnAPIKey = c.onAPIKey
		report := run(t, options)
		saving := report.Levels.Of(config.Lossless)
		if gain := saving.lever(store.LineLongCache); gain < 0 || (gain > 0) != c.gains {
			t.Errorf("%+v: %v%%", c, gain)
		}
		if c.gains { // with that cache, the bill is the recorded one again
			wantDollars(t, report.BillUSD, *report.TodaysBillUSD-*saving.SavedUSD)
		}
	}
}

func TestAConversationThatRanThroughEverestIsLeftOut(t *testing.T) {
	s := newSession("main")
	s.turn(notice.Reformatted("/state/ctx/0123456789ab") + "\nshort")
	s.turn("ok")
	options := optionsFor(t, s.String())
	options.Files = append(options.Files, optionsFor(t, testRun("/shop", "gpt-6.1-sol", 0)).Files...)
	if report := run(t, options); report.AlreadyShortened != 1 || report.Conversations != 1 {
		t.Errorf("%+v", report)
	}
	decision := &store.Decision{Key: conversation.KeyOf("c1", []string{testkit.TestLog(300)}), Parts: []string{"short"}}
	if _, err := options.Rewrite.Store.Decide(decision); err != nil {
		t.Fatal(err)
	}
	if report := run(t, options); report.AlreadyShortened != 2 || report.Requests != 0 {
		t.Errorf("%+v", report)
	}
}

func TestOnlyAPollThatTodaysCodexWouldMakeIsSpared(t *testing.T) {
	const running, done = "Script running with cell ID 4\nWall time 10.0 seconds\nOutput:\n", "Script completed\nWall time 1.0 seconds\nOutput:\nok"
	const request, poll = 0.1*0.05 + 0.01, 0.1*0.05 + 0.01
	for _, c := range []struct {
		script            string
		takes             time.Duration
		todaysBill, saved float64
	}{
		{"await long()", 30 * time.Second, 2 * request, 0}, {"await long()", 45 * time.Second, 2*request + poll, poll},
		{"await long()", time.Hour, 2*request + poll, 0},
		{"// @exec: {\"yield_time_ms\": 10000}\nawait long()", 45 * time.Second, 2*request + poll, 0},
	} {
		r := newRollout("/shop", "gpt-6.1-sol")
		respond := func(item object) {
			r.turns++
			r.line("response_item", item)
			r.line("token_usage_record", object{
				"response_id": fmt.Sprint(r.turns), "usage": object{"input_tokens": 50_000, "cached_input_tokens": 50_000, "output_tokens": 1000},
			})
		}
		respond(testkit.Script("a", c.script))
		r.line("response_item", testkit.Output("a", running))
		respond(testkit.Call("b", "wait", object{"cell_id": "4"}))
		r.now = r.now.Add(c.takes)
		r.line("response_item", testkit.Output("b", done))
		respond(testkit.Message("assistant", "done"))
		report := run(t, optionsFor(t, r.String()))
		wantDollars(t, report.TodaysBillUSD, c.todaysBill)
		if got := report.Levels.Of(config.Lossless).lever(store.LineWaits) / 100 * c.todaysBill; math.Abs(got-c.saved) > 1e-6 {
			t.Errorf("%+v: $%v", c, got)
		}
	}
}

func TestWorktreesAreOneProject(t *testing.T) {
	main := t.TempDir()
	linked := t.TempDir()
	testkit.WriteFile(t, filepath.Join(linked, ".git"), "gitdir: "+main+"/.git/worktrees/fix\n")
	one := func() *tally { return &tally{conversations: 1} }
	projects := byProject(map[place]*tally{
		placeOf(linked, ""): one(), placeOf("/home/dev/.codex/worktrees/98e4/cart", "git@example.com:team/cart.git"): one(),
		placeOf("/home/dev/src/cart", "https://example.com/team/cart"): one(), placeOf("/home/dev/src/tax", ""): one(),
	})
	if len(projects) != 3 || projects[main] == nil || projects["/home/dev/src/cart"].conversations != 2 {
		t.Errorf("%+v", projects)
	}
}
