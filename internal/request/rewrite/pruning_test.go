package rewrite

import (
	"context"
	"fmt"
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
		filled:  70_000,
		pruning: prune.Policy{Settings: config.Default().History, Scorer: scorer, WritePremium: func(string) float64 { return 1000 }},
	}
	c.pruning.Settings.ContextTokens = 100_000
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

func TestPruningWaitsForAFullContextAndAColdCache(t *testing.T) {
	c := newLongChat(t, stale{})
	c.filled = 50_000
	c.work(8)
	c.idle.Add(1)
	c.filled = 70_000
	c.work(2)
	if stubs(c.send()) > 0 {
		t.Fatal("pruned a context that was half empty, or a warm cache that did not pay")
	}
	before, forkPoint := c.send(), len(c.items)

	// The idle gap is known after a restart too.
	c.Flush()
	c.restart(c.options)
	c.pruning.Settings.ContextTokens = 10_000
	c.idle.Add(1)
	c.work(1)
	pruned := c.send()
	if stubs(pruned) != 8 {
		t.Fatalf("%d stubs", stubs(pruned))
	}
	if original, _ := os.ReadFile(testkit.OriginalPath(pruned[0])); string(original) != before[0] {
		t.Error("the original cannot be read back")
	}
	c.Flush()
	report, _ := savings.Latest(c.Store(), savings.NewPrices(nil))
	if len(report.Kinds) != 1 || report.Kinds[0].Name != store.LinePruning || report.Kinds[0].Saved.CacheWrite <= 0 {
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
	c.pruning.WritePremium = func(string) float64 { return 11.5 }
	c.complete("r", 0, 0, 0)
	c.send()
	c.complete("r", 61_000, 60_000, 1000)
	if got := stubs(c.send()); got != 17 {
		t.Fatalf("%d stubs", got)
	}
	c.complete("r", 40_000, 10_000, 30_000)
	c.Flush()
	if report, _ := savings.Latest(c.Store(), savings.NewPrices(nil)); report.Totals.Saved.CacheWrite != -30_000 || *report.Totals.SavedUSD >= 0 {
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
			c.idle.Add(1)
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
	c.idle.Add(1)
	wantSame(t, c.send(), before)
	if !strings.Contains(c.log(), "left out an answer") {
		t.Error(c.log())
	}
}

func TestBoundThinkingIsNeverPruned(t *testing.T) {
	for block, pruned := range map[string]bool{"thinking": false, "text": true} {
		c := newLongChat(t, stale{})
		c.pruning.WritePremium = func(string) float64 { return 0.001 }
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
		c.pruning.Settings.CompactAtPercent = 1
		out := c.Rewrite(
			t.Context(),
			wire.Messages{},
			http.Header{"X-Claude-Code-Session-Id": {"s"}},
			[]byte(testkit.JSON(object{"model": "claude-opus-5-5", "messages": messages})),
		).Body
		if got := strings.Contains(string(out), "pruned as stale"); got != pruned {
			t.Errorf("%s: pruned is %v", block, got)
		}
	}
}
