package desktop

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/testkit"
	"everestagi.com/everest/internal/text/tokens"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWhatIsTold(t *testing.T) {
	env, start := service.Open(paths.Under(t.TempDir())), time.Now()
	defer env.Close()
	n := newNotifier(env.Layout, start)
	var runs []store.Run
	var state State
	endRun := func(minute int, saved int64) {
		end := start.Add(time.Duration(minute) * time.Minute)
		run := store.Run{ID: end.String(), Agent: "codex", PID: 1, Active: end, Ended: &end}
		runs = append(runs, run)
		state.Today = savings.Summary{Saved: tokens.Usage{Uncached: state.Today.TokensSaved() + saved}}
		must(t, env.Store.Write(store.Batch{Entries: []store.Entry{
			{Run: run.ID, At: start, Line: store.LineUsage, Count: 1, Tokens: tokens.Usage{Uncached: 1000}},
			{Run: run.ID, At: start, Line: "test", Count: 1, Tokens: tokens.Usage{Uncached: saved}},
		}}, end))
	}
	want := func(why string, minute int, titles ...string) {
		t.Helper()
		var got []string
		for _, notice := range n.due(env, state, runs, start.Add(time.Duration(minute)*time.Minute)) {
			got = append(got, notice.Title)
		}
		if !slices.Equal(got, titles) {
			t.Errorf("%s: got %q, want %q", why, got, titles)
		}
	}
	endRun(-1, 6000)
	want("a run from before the tray", 0)
	endRun(1, 100)
	want("a small saving", 1)
	endRun(2, 6000)
	want("a saving worth telling", 2, "Codex finished")
	n = newNotifier(env.Layout, start.Add(3*time.Minute))
	endRun(5, 90_000)
	want("within ten minutes, after a restart", 5)
	want("the milestone waited", 12, "100,000 tokens saved")
	want("nothing is told twice", 30)

	env.Config.Desktop.Notifications = false
	endRun(31, 6000)
	want("switched off", 31)
	env.Config.Desktop.Notifications = true
	want("switched on again", 50)

	endRun(51, 6000)
	runs[len(runs)-1].PID, runs[len(runs)-1].Ended = 0, nil
	want("a conversation through the standing proxy", 60)
	want("when it has gone quiet", 82, "Codex finished")

	state.Problems = []Problem{{Title: "one"}, {Title: "two"}}
	want("a problem", 100, "one")
	want("the next waits", 101)
	want("its turn", 110, "two")
	want("each once", 200)
}

func TestStandingProxyFollowsItsSettings(t *testing.T) {
	layout, first, second := paths.Under(t.TempDir()), testkit.NewModel(t), testkit.NewModel(t)
	var p standingProxy
	defer p.close(t.Context())
	configure := func(text string) {
		must(t, os.MkdirAll(layout.Config, 0o700))
		must(t, os.WriteFile(filepath.Join(layout.Config, "config.toml"), []byte(text), 0o600))
		p.tend(service.Open(layout), time.Now())
	}
	send := func() {
		response, err := http.Post("http://"+p.address()+"/v1/responses", "application/json", strings.NewReader(`{"input":[]}`))
		must(t, err)
		_, _ = io.Copy(io.Discard, response.Body)
		must(t, response.Body.Close())
	}
	towards := func(model *testkit.Model) string {
		return "proxy.listen = '127.0.0.1:0'\nproxy.upstreams.openai = '" + model.URL + "/v1'"
	}
	configure("broken")
	if p.address() != "" || p.failure == nil {
		t.Fatal("it runs on the default upstreams")
	}
	configure(towards(first))
	send()
	configure("broken")
	if p.settings.Upstreams == config.Default().Proxy.Upstreams {
		t.Fatal("it went over to the default upstreams")
	}
	send()
	configure(towards(second))
	send()
	if len(first.Turns()) != 2 || len(second.Turns()) != 1 {
		t.Errorf("the upstreams got %d and %d requests", len(first.Turns()), len(second.Turns()))
	}
}
