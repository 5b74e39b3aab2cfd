package rewrite

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"everestagi.com/everest/internal/request/prune"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/testkit"
	"everestagi.com/everest/internal/text/tokens"
)

// A longChat has a clock of its own, and a context of 100,000 tokens.
type longChat struct {
	*chat
	idle    atomic.Int64 // hours
	pruning prune.Policy
	filled  int
}

// stale cuts whatever it may.
type stale struct{}

func (stale) Score(_ context.Context, history prune.History, _ []bool) ([]prune.Score, error) {
	return make([]prune.Score, len(history.Pairs)), nil
}

func newLongChat(t *testing.T, scorer prune.Scorer) *longChat {
	c := &longChat{
		filled: 70_000,
		pruning: prune.Policy{
			Settings: config.Default().History, Scorer: scorer,
			WritePremium: func(string, time.Duration) float64 { return 1000 }, ContextTokens: func(string) int { return 100_000 },
		},
	}
	c.chat = newChat(t, c.options)
	return c
}

func (c *longChat) options(o *Options) {
	o.Pruning, o.Now = &c.pruning, func() time.Time { return time.Now().Add(time.Duration(c.idle.Load()) * time.Hour) }
}

// work runs commands whose outputs the engine leaves whole.
func (c *longChat) work(commands int) {
	for range commands {
		c.answer(testkit.Exec("", fmt.Sprint("cat file", c.calls)), testkit.Source(fmt.Sprintf("f%dx", c.calls), 60))
		c.complete("r", c.filled, c.filled-100, 100)
	}
}

func stubs(results []string) int {
	return len(slices.DeleteFunc(slices.Clone(results), func(result string) bool { return !prune.IsStub(result) }))
}

func pruningLine(report savings.Report) tokens.Usage {
	for _, kind := range report.Kinds {
		if kind.Name == store.LinePruning {
			return kind.Saved
		}
	}
	return tokens.Usage{}
}

func TestPruningWaitsForAColdCacheHoweverFullTheContextIs(t *testing.T) {
	c := newLongChat(t, stale{})
	c.work(10)
	if stubs(c.send()) > 0 {
		t.Fatal("pruned a warm cache, though that does not pay")
	}
	before, forkPoint := c.send(), len(c.items)

	// The idle gap is known after a restart too.
	c.Flush()
	c.restart(c.options)
	c.pruning.Settings.ContextTokens = 100_000_000
	c.idle.Add(2)
	c.answer(testkit.Exec("", "true"), "ok")
	c.complete("r", 20_000, 0, 20_000)
	pruned := c.send()
	if stubs(pruned) != 8 {
		t.Fatalf("%d stubs", stubs(pruned))
	}
	if original, _ := os.ReadFile(testkit.OriginalPath(pruned[0])); string(original) != before[0] {
		t.Error("the original cannot be read back")
	}
	c.Flush()
	report, _ := savings.Latest(c.Store(), savings.NewPrices(nil), store.Pick{})
	if booked := pruningLine(report); booked.CacheWrite <= 0 {
		t.Errorf("%+v", report.Kinds)
	}

	c.work(2)
	wantSame(t, c.send()[:len(pruned)], pruned)
	c.restart() // with pruning off
	wantSame(t, c.send()[:len(pruned)], pruned)
	c.items = c.items[:forkPoint]
	wantSame(t, c.send(), before)
}

func TestPruningAWarmCacheIsChargedForIt(t *testing.T) {
	c := newLongChat(t, stale{})
	c.filled = 10_000
	c.work(20)
	c.pruning.WritePremium = func(string, time.Duration) float64 { return 2 }
	c.complete("r", 0, 0, 0)
	c.send()
	c.complete("r", 61_000, 60_000, 1000)
	if got := stubs(c.send()); got != 17 {
		t.Fatalf("%d stubs", got)
	}
	c.complete("r", 40_000, 10_000, 30_000)
	c.Flush()
	if report, _ := savings.Latest(c.Store(), savings.NewPrices(nil), store.Pick{}); pruningLine(report).CacheWrite > -28_000 {
		t.Fatalf("%+v", report.Totals.Saved)
	}
}

func TestThreeRoundsKeepEveryUnfixedFailure(t *testing.T) {
	for _, scorer := range []prune.Scorer{prune.Local{}, stale{}} {
		c := newLongChat(t, scorer)
		failures, cut := map[int]string{}, 0
		for round := range 3 {
			c.run(fmt.Sprint("pytest suite", round), strings.ReplaceAll(testkit.TestLog(30), "2024", fmt.Sprint(3000+round)))
			failures[c.calls-1] = c.send()[c.calls-1]
			for range 70 {
				c.answer(testkit.Exec("", fmt.Sprint("./report ", c.calls)), strings.Repeat(fmt.Sprint("the weather on day ", c.calls, " "), 100))
				c.complete("r", c.filled, c.filled-100, 100)
			}
			c.idle.Add(2)
			results := c.send()
			c.complete("r", c.filled, 0, c.filled)
			if stubs(results) <= cut {
				t.Fatalf("%T, round %d: still %d stubs", scorer, round, cut)
			}
			cut = stubs(results)
			for at, failure := range failures {
				wantWhole(t, results[at], failure)
			}
		}
	}
}

func TestAScorersErrorChangesNothing(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"answers":{}}`) }))
	defer server.Close()
	address, _ := url.Parse(server.URL)
	c := newLongChat(t, prune.Jev{Address: address, Key: "made-up", MaxStateTokens: 25_000, Transport: server.Client().Transport})
	c.work(10)
	before := c.send()
	c.idle.Add(2)
	wantSame(t, c.send(), before)
	if !strings.Contains(c.log(), "left out an answer") {
		t.Error(c.log())
	}
}

func TestBoundThinkingIsNeverPruned(t *testing.T) {
	for block, pruned := range map[string]bool{"thinking": false, "text": true} {
		c := newLongChat(t, stale{})
		c.pruning.WritePremium = func(string, time.Duration) float64 { return 0.001 }
		messages := []object{{"role": "user", "content": "go"}}
		for n := range 10 {
			id := fmt.Sprint("use", n)
			messages = append(
				messages,
				object{
					"role": "assistant",
					"content": []object{
						{"type": block, block: "hmm"},
						{"type": "tool_use", "id": id, "name": "Read", "input": object{"file_path": id}},
					},
				},
				object{"role": "user", "content": []object{{"type": "tool_result", "tool_use_id": id, "content": testkit.Source(id, 60)}}},
			)
		}
		c.pruning.Settings.CompactAtPercent = new(1.0)
		out := c.Rewrite(
			t.Context(),
			wire.Messages{},
			wire.Head{Header: http.Header{"X-Claude-Code-Session-Id": {"s"}}},
			[]byte(testkit.JSON(object{"model": "claude-opus-5-5", "tools": []object{{"name": "Read"}}, "messages": messages})),
		).Body
		if got := strings.Contains(string(out), "pruned as stale"); got != pruned {
			t.Errorf("%s: pruned is %v", block, got)
		}
	}
}

func TestACacheThatWasStillWarmIsBookedAndWaitedFor(t *testing.T) {
	const opening = 12_000
	for cached, wasWarm := range map[int]bool{0: false, opening: false, opening + 512: true} {
		c := newLongChat(t, stale{})
		c.send()
		c.complete("r", opening, 0, opening)
		c.work(10)
		c.idle.Add(4)
		first := stubs(c.send())
		c.complete("r", 20_000, cached, 20_000-cached)
		c.Flush()
		report, _ := savings.Latest(c.Store(), savings.NewPrices(nil), store.Pick{})
		if booked := pruningLine(report); first == 0 || (booked.CacheWrite < 0) != wasWarm {
			t.Fatalf("with %d cached: %d stubs, booked as %+v", cached, first, booked)
		}

		c.restart(c.options)
		c.work(10)
		c.idle.Add(5)
		if waited := stubs(c.send()) == first; waited != wasWarm {
			t.Errorf("with %d cached, waited is %v", cached, waited)
		}
		c.idle.Add(2)
		if stubs(c.send()) == first {
			t.Errorf("with %d cached, it waits for ever", cached)
		}
	}
}

// Codex opens a resumed thread with an empty request, which once made the cache seem warm.
func TestAWarmUpDoesNotEndAPause(t *testing.T) {
	c := newLongChat(t, stale{})
	c.work(10)
	c.idle.Add(2)
	c.sendRequest(object{"input": []object{}})
	c.complete("warm-up", 9000, 0, 9000)
	if stubs(c.send()) == 0 {
		t.Error("nothing was pruned")
	}
}

func TestAPauseThatAnotherProcessFilledIsNone(t *testing.T) {
	c := newLongChat(t, stale{})
	c.work(10)
	c.Flush()
	c.idle.Add(2)
	now := time.Now().Add(2 * time.Hour)
	if err := c.Store().Write(store.Batch{Seen: map[string]time.Time{c.thread: now}}, now); err != nil {
		t.Fatal(err)
	}
	if stubs(c.send()) > 0 {
		t.Error("a warm cache was pruned")
	}
}

// The history is 100,000 tokens, and each turn adds 1,000. The person's habit is all that differs.
func TestTheLedgerTellsWhetherClaudesLongCachePays(t *testing.T) {
	for _, person := range []struct {
		ttl   string
		pause time.Duration
		pays  bool
	}{
		{"5m", time.Minute, false}, {"5m", 20 * time.Minute, true}, {"5m", 2 * time.Hour, false},
		{"1h", time.Minute, false}, {"1h", 20 * time.Minute, true},
	} {
		var elapsed atomic.Int64
		c := newChat(t, func(o *Options) { o.Now = func() time.Time { return time.Now().Add(time.Duration(elapsed.Load())) } })
		life, _ := time.ParseDuration(person.ttl)
		messages := []object{{"role": "user", "content": "go"}}
		for n := range 25 {
			id := fmt.Sprint("use", n)
			messages = append(messages,
				object{"role": "assistant", "content": []object{{"type": "tool_use", "id": id, "name": "Bash", "input": object{"command": "true"}}}},
				object{"role": "user", "content": []object{{"type": "tool_result", "tool_use_id": id, "content": "ok"}}})
			usage := object{"cache_read_input_tokens": 100_000, "cache_creation_input_tokens": 1000}
			if n == 12 {
				elapsed.Add(int64(person.pause))
			}
			if n == 12 && person.pause > life {
				usage = object{"cache_creation_input_tokens": 101_000}
			}
			request := object{"model": "claude-opus-5-6", "messages": messages, "cache_control": object{"type": "ephemeral", "ttl": person.ttl}}
			outcome := c.Rewrite(t.Context(), wire.Messages{}, wire.Head{Header: http.Header{"X-Claude-Code-Session-Id": {"s"}}},
				[]byte(testkit.JSON(request)))
			outcome.Observer.Event([]byte(testkit.JSON(object{"type": "message", "usage": usage})))
		}
		c.Flush()
		if choices, err := savings.RecentCacheChoices(c.Store()); choices.Pays(savings.NewPrices(nil)) != person.pays || err != nil {
			t.Errorf("%+v: %v, %v", person, choices, err)
		}
	}
}

func TestSurchargesAreBooked(t *testing.T) {
	c := newChat(t)
	for _, response := range []struct {
		asked, served string
		input         int
	}{{"priority", "", 1000}, {"priority", "default", 2000}, {"", "", 300_000}} {
		c.sendRequest(object{"input": c.items, "service_tier": response.asked})
		c.observer.Event([]byte(testkit.JSON(object{
			"type": "response.completed", "response": object{"service_tier": response.served, "usage": object{"input_tokens": response.input}},
		})))
	}
	c.Flush()
	report, _ := savings.Latest(c.Store(), savings.NewPrices(nil), store.Pick{})
	used := map[string]int64{}
	for _, model := range report.Models {
		used[model.Name] = model.TokensUsed()
	}
	if !maps.Equal(used, map[string]int64{"gpt-6.1-sol (priority)": 1000, "gpt-6.1-sol": 2000, "gpt-6.1-sol (long prompt)": 300_000}) {
		t.Error(used)
	}
}

// A pointer must not hold an old result in the history, nor be left pointing at a stub.
func TestAResultGetsBackTheLinesThatItPointedAt(t *testing.T) {
	c := newLongChat(t, stale{})
	source := testkit.Source("shared", 200)
	c.answer(testkit.Exec("", "cat shared.py"), source)
	c.work(10)
	edited := source + "# one more line\n"
	pointing := c.answer(testkit.Exec("", "cat shared.py"), edited)
	if len(pointing) > len(source)/2 {
		t.Fatalf("the second read has no pointer:\n%.300s", pointing)
	}
	c.complete("r", c.filled, c.filled-100, 100)
	before, forkPoint := c.send(), len(c.items)

	c.idle.Add(2)
	c.answer(testkit.Exec("", "true"), "ok")
	pruned := c.send()
	if !prune.IsStub(pruned[0]) {
		t.Errorf("the old version stayed:\n%.300s", pruned[0])
	}
	wantWhole(t, pruned[11], edited)
	c.restart(c.options)
	wantSame(t, c.send(), pruned)

	// A later pruning can take the restored result too.
	c.work(10)
	c.idle.Add(4)
	c.answer(testkit.Exec("", "true"), "ok")
	again := c.send()
	if !prune.IsStub(again[11]) {
		t.Errorf("the restored result stayed:\n%.300s", again[11])
	}
	c.restart()
	wantSame(t, c.send(), again)
	c.items = c.items[:forkPoint]
	wantSame(t, c.send(), before)
}

func TestAnotherModelHasNoCacheToLose(t *testing.T) {
	c := newLongChat(t, stale{})
	c.work(10)
	request := object{"model": "gpt-6.3-astra", "prompt_cache_key": c.thread, "tools": testkit.ShellTools, "input": c.items}
	if sent := c.Rewrite(t.Context(), wire.Responses{}, wire.Head{Header: c.header},
		[]byte(testkit.JSON(request))).Body; !strings.Contains(string(sent), "pruned as") {
		t.Error("nothing was pruned")
	}
}
