package desktop

import (
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/limits"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/status"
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
	pid := 1
	var state State
	endRun := func(minute int, saved int64) {
		end := start.Add(time.Duration(minute) * time.Minute)
		run := store.Run{ID: end.String(), Agent: "codex", PID: pid, Active: end, Ended: &end}
		if pid == 0 {
			run.Ended = nil
		}
		state.Today = savings.Summary{Saved: tokens.Usage{Uncached: state.Today.TokensSaved() + saved}}
		must(t, env.Store.Write(store.Batch{Runs: []store.Run{run}, Entries: []store.Entry{
			{Run: run.ID, At: start, Line: store.LineUsage, Count: 1, Tokens: tokens.Usage{Uncached: 1000}},
			{Run: run.ID, At: start, Line: "test", Count: 1, Tokens: tokens.Usage{Uncached: saved}},
		}}, end))
	}
	want := func(why string, minute int, titles ...string) {
		t.Helper()
		var got []string
		for _, notice := range n.due(env, state, start.Add(time.Duration(minute)*time.Minute)) {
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

	pid = 0
	endRun(51, 6000)
	want("a conversation through the standing proxy", 60)
	want("when it has gone quiet", 82, "Codex finished")

	state.Problems = []status.Problem{{Title: "one"}, {Title: "two"}}
	want("a problem", 100, "one")
	want("the next waits", 101)
	want("its turn", 110, "two")
	want("each once", 200)

	const nearlyUsed = "Your plan's limit is nearly used up"
	use := func(percent float64) {
		state.Limits = []limits.Window{{Plan: limits.Claude, Key: "5h", UsedPercent: percent}}
	}
	use(89.9)
	want("a limit with room", 201)
	use(90)
	want("a limit that passes 90%", 202, nearlyUsed)
	use(89)
	want("an earlier response that arrives late", 202)
	n = newNotifier(env.Layout, start.Add(203*time.Minute))
	state.Problems = nil
	use(97)
	want("the same limit, after a restart", 204)
	use(2)
	want("its reset", 300)
	use(93)
	want("its next time", 400, nearlyUsed)

	use(100)
	state.Limits[0].ResetsAt = new(start.Add(500 * time.Minute))
	want("a full limit", 400)
	n = newNotifier(env.Layout, start.Add(450*time.Minute))
	state.Limits = nil
	want("before its time, after a restart", 499)
	want("its time", 500, "You can go on working")
	want("once", 501)

	state.Installed = true
	state.Agents = []status.Agent{{Name: "a", Title: "A", Found: true}, {Name: "b", Title: "B"}}
	want("an agent that was left out on purpose", 502)
	state.Agents[1].Found = true
	want("one that came later", 503, "B starts without Everest")
	want("once", 504)

	n.lacksPanel.Store(true)
	want("no panel", 401, "Everest is running")
	want("no panel, again", 402)
}

func TestStandingProxyFollowsItsSettings(t *testing.T) {
	layout, first, second := paths.Under(t.TempDir()), testkit.NewModel(t), testkit.NewModel(t)
	var p standingProxy
	defer p.release()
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
	send()
	configure(towards(second))
	send()
	if len(first.Turns()) != 2 || len(second.Turns()) != 1 {
		t.Errorf("the upstreams got %d and %d requests", len(first.Turns()), len(second.Turns()))
	}
}

func TestAMilestoneCountsEarlierDays(t *testing.T) {
	env, now := service.Open(paths.Under(t.TempDir())), time.Now()
	defer env.Close()
	earlier := func(line string, count int64) store.Entry {
		return store.Entry{Run: "old", At: now.AddDate(0, 0, -2), Line: line, Count: 1, Tokens: tokens.Usage{Cached: count}}
	}
	entries := []store.Entry{earlier(store.LineUsage, 50_000_000), earlier("test", 1_000_000), earlier(store.LineRetrieval, -2000)}
	must(t, env.Store.Write(store.Batch{Entries: entries}, now))
	n := newNotifier(env.Layout, now)
	for _, c := range []struct {
		today int64
		want  string
	}{{1999, "100,000 tokens saved"}, {2000, "1,000,000 tokens saved"}} {
		state := State{Status: status.Status{Today: savings.Summary{Saved: tokens.Usage{Cached: c.today}}}}
		if got := n.milestone(env, state, now); got == nil || got.Title != c.want {
			t.Errorf("got %v, want %s", got, c.want)
		}
	}
}

func TestAgentsAreFoundWithoutTheShellsPath(t *testing.T) {
	for _, folder := range []string{".nvm/versions/node/v22.1.0/bin", ".local/share/fnm/aliases/default/bin", "Library/pnpm", ".claude/local"} {
		layout := paths.Under(t.TempDir())
		folder = filepath.Join(layout.Home, folder)
		must(t, os.MkdirAll(folder, 0o700))
		t.Setenv("PATH", "/bin")
		WidenPath(layout)
		if dirs := filepath.SplitList(os.Getenv("PATH")); dirs[0] != "/bin" || !slices.Contains(dirs, folder) {
			t.Errorf("%s is not added to %q", folder, dirs)
		}
	}
}

func TestALinkedSettingsFileIsWatched(t *testing.T) {
	layout, target := paths.Under(t.TempDir()), filepath.Join(t.TempDir(), "everest.toml")
	must(t, os.MkdirAll(layout.Config, 0o700))
	must(t, os.Symlink(target, layout.ConfigFile()))
	must(t, os.WriteFile(target, nil, 0o600))
	w := newWatch(layout, slog.New(slog.DiscardHandler))
	defer w.close()
	// The first change replaces the file, and the watch must move on to the new one.
	for _, level := range []string{"max", "lossless"} {
		w.renew()
		must(t, safefile.Edit(layout.ConfigFile(), []byte("level = '"+level+"'"), 0o600))
		select {
		case <-w.settings:
		case <-time.After(time.Minute):
			t.Fatalf("the change to %s went unseen", level)
		}
	}
}
