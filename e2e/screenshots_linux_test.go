package e2e

import (
	"flag"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/state/limits"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/state/trial"
	"everestagi.com/everest/internal/testkit"
)

var screenshots = flag.String("screenshots", "", "the folder for TestScreenshots' pictures of the menu and every window")

// fillHistory makes up the work of someone who uses one agent on a key, and another on a subscription.
func fillHistory(t testing.TB, u *user, days int) {
	history := store.New(paths.Under(u.home).State, slog.New(slog.DiscardHandler))
	defer history.Close()
	var projects []string
	for _, name := range []string{"code/shop", "work/api", "code/site", "play/api"} {
		projects = append(projects, filepath.Join(u.home, name))
	}
	batch := testkit.History(time.Now(), days, projects...)
	onPlan := map[string]bool{}
	for n := 0; n < len(batch.Runs); n += 3 {
		batch.Runs[n].Agent = "claude"
		onPlan[batch.Runs[n].ID] = true
	}
	for n, entry := range batch.Entries {
		batch.Entries[n].Subscription = onPlan[entry.Run]
	}
	for n, row := range batch.Spending {
		batch.Spending[n].Subscription = onPlan[row.Run]
	}
	must(t, history.Write(batch, time.Now()))
}

// fillTrial makes up three weeks of one.
func fillTrial(t testing.TB, u *user) {
	history := store.New(paths.Under(u.home).State, slog.New(slog.DiscardHandler))
	defer history.Close()
	running, err := trial.Begin(history, trial.UsualPercent, time.Now().AddDate(0, 0, -21))
	must(t, err)
	random := rand.New(rand.NewPCG(1, 2))
	for n := range 160 {
		lot := store.Lot{ID: fmt.Sprint(n), Trial: running.ID, HeldOut: n%2 == 0, Agent: "codex"}
		must(t, history.Enrol(lot.ID, lot))
		requests, extra := 20+random.Int64N(150), int64(1-n%2)
		used := store.Entry{Run: "trial", Lot: lot.ID, At: running.Started, Model: "gpt-6.1-sol", Line: store.LineUsage, Count: requests}
		used.Tokens.Cached = requests * (20_000 + 12_000*extra + random.Int64N(200_000))
		deeds := store.Deeds{
			store.UserTurn: 1 + random.Int64N(9), store.Poll: random.Int64N(requests * (1 + extra) / 5), store.Edit: requests / 5,
			store.FailedEdit: random.Int64N(2), store.Command: requests / 2, store.Repeat: random.Int64N(4),
		}
		must(t, history.Write(store.Batch{Entries: []store.Entry{used}, Deeds: []store.RunDeeds{{Lot: lot.ID, Deeds: deeds}}}, time.Now()))
	}
}

func fillLimits(t testing.TB, u *user) {
	window := func(plan limits.Plan, hours int, percent float64, left time.Duration) limits.Window {
		now := time.Now()
		return limits.Window{
			Plan: plan, Key: fmt.Sprint(hours, "h"), Minutes: 60 * hours, UsedPercent: percent, ResetsAt: new(now.Add(left)), SeenAt: now,
		}
	}
	must(t, limits.Save(paths.Under(u.home).State, []limits.Window{
		window(limits.ChatGPT, 5, 12, 4*time.Hour), window(limits.ChatGPT, 168, 31, 90*time.Hour),
		window(limits.Claude, 5, 92, 70*time.Minute), window(limits.Claude, 168, 58, 50*time.Hour),
	}))
}

// A studio takes the pictures of one look.
type studio struct {
	*session
	look  string
	scale int
}

func (s studio) capture(name string, args ...string) {
	time.Sleep(1200 * time.Millisecond)
	s.notifications()
	time.Sleep(200 * time.Millisecond)
	must(s.t, s.daemon("import", append(args, "+repage", "-strip", filepath.Join(*screenshots, name+"-"+s.look+".png"))...).Run())
}

func (s studio) shoot(name, title string) {
	id := s.window(title)
	s.xdotool("mousemove", "5000", "5000")
	s.capture(name, "-window", id)
}

// shootMenu waits for a line that shows the state.
func (s studio) shootMenu(name, line string) {
	s.line(line)
	s.xdotool("mousemove", "5000", "5000")
	s.capture("icon-"+name, "-window", "root", "-crop", fmt.Sprintf("%dx%d+0+0", 64*s.scale, 32*s.scale))
	s.openMenu()
	s.capture("menu-"+name, "-window", s.pluginWindow(func(_, height int) bool { return height > 60*s.scale }))
	s.xdotool("key", "Escape")
}

// shootTabs goes through a window's tabs, and closes it.
func (s studio) shootTabs(label, title string, names ...string) {
	s.choose(label)
	for n, name := range names {
		s.pressIn(title, fmt.Sprint("ctrl+", n+1))
		s.shoot(name, title)
	}
	s.leave(title, "Escape")
}

// TestScreenshots is for the eye: go test ./e2e -run Screenshots -screenshots DIR
func TestScreenshots(t *testing.T) {
	if *screenshots == "" {
		t.Skip("no -screenshots folder")
	}
	must(t, os.MkdirAll(*screenshots, 0o700))
	for theme, panel := range map[string]string{"light": "Adwaita", "dark": "Adwaita:dark"} {
		for scale, screen := range map[int]string{1: "1280x720", 2: "2880x1800"} {
			look := fmt.Sprintf("%s-%dx", theme, scale)
			t.Run(look, func(t *testing.T) {
				s := studio{newSessionOn(t, screen, "GTK_THEME="+panel, fmt.Sprint("GDK_SCALE=", scale)).withPanel(), look, scale}
				s.setFontDPI(96 * scale)
				u := strangerOf(newUserIn(t, os.TempDir())) // so that no picture shows where the checkout lies
				u.env = append(u.env, "COMPRESS_DOWNLOAD_BASE_URL="+serveHalfARelease(t))
				s.shootFirstRun(u)
				s.shootWork(u)
				s.shootTrouble(u)
				s.shootLogin(u)
			})
		}
	}
}

// serveHalfARelease gives the address of a release whose download stalls.
func serveHalfARelease(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/"+newArchive {
			fmt.Fprintf(w, "releases: [{tag_name: v%s, assets: [{name: %s}]}]", newVersion, newArchive)
			return
		}
		w.Header().Set("Content-Length", "30000000")
		_, _ = w.Write(make([]byte, 12_000_000))
		<-r.Context().Done()
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func (s studio) shootFirstRun(u *trayUser) {
	const welcome = "Welcome to Everest"
	u.fake("codex", "echo codex-cli 0.169.0")
	u.fake("claude", "echo 2.1.358")
	s.startTray(u.user, u.desktop())
	s.shoot("welcome-sample", welcome)
	s.leave(welcome, "Escape")
	s.shootMenu("not-set-up", "Everest is not set up")
	for _, name := range agents.All().Names()[2:] {
		u.fake(name, "echo 9.0.0")
	}
	u.write(".config/Code/User/settings.json", "{}")
	u.write(".vscode/extensions/anthropic.claude-code-2.1.0/package.json", "{}")
	orders, prices := testkit.Source("order", 300), testkit.Source("price", 200)
	u.write(".codex/sessions/rollout.jsonl", testkit.CodexRollout(3, orders, prices, testkit.Source("tax", 200), prices))
	s.choose("Set up Everest")
	s.shoot("welcome", welcome)
	s.pressIn(welcome, "shift+Tab", "shift+Tab", "space")
	s.shoot("welcome-files", welcome)
	s.leave(welcome, "Tab", "Return")
	s.shoot("ready", "Everest is set up")
	s.leave("Everest is set up", "Return")
	s.shootTabs("Savings", "Everest savings", "savings-empty", "usage-transcripts", "outputs-empty", "advice-transcripts", "trial-none")
}

func (s studio) shootWork(u *trayUser) {
	fillHistory(s.t, u.user, 3*365)
	fillLimits(s.t, u.user)
	u.write(".codex/config.toml", "[mcp_servers.tickets]\ncommand = 'tickets'\n")
	for n, command := range []string{"make check", "pytest tests/unit", "tox -e py313", "pytest -v tests/test_dates.py"} {
		u.sendAsCodex(fmt.Sprint("call", n), command, testkit.TestLog(900-200*n))
	}
	s.shootMenu("on", "Proxy last used")
	s.choose("Savings")
	s.shoot("savings", "Everest savings")
	s.pressIn("Everest savings", "Tab", "Tab", "Right")
	s.shoot("savings-year", "Everest savings")
	s.pressIn("Everest savings", "Right")
	time.Sleep(2 * time.Second)
	s.shoot("savings-all", "Everest savings")
	s.pressIn("Everest savings", "ctrl+2")
	s.shoot("usage", "Everest savings")
	s.pressIn("Everest savings", "ctrl+3")
	s.shoot("outputs", "Everest savings")
	s.pressIn("Everest savings", "ctrl+f", "Tab", "Tab", "Tab", "Tab", "Tab", "Tab", "space")
	s.shoot("report", "Report an output")
	s.leave("Report an output", "Escape")
	s.pressIn("Everest savings", "ctrl+4")
	s.shoot("advice", "Everest savings")
	fillTrial(s.t, u.user)
	s.pressIn("Everest savings", "ctrl+5")
	s.shoot("trial", "Everest savings")
	s.leave("Everest savings", "Escape")
	u.everest("trial", "stop")
	s.choose("The last run")
	s.shoot("receipt", "Receipt for .*")
	s.leave("Receipt for .*", "Escape")
	s.shootTabs("Settings", "Everest settings", "general", "agents", "shortening", "proxy", "health")
	s.startTray(u.user, u.desktop())
	s.shoot("menu-window", "Everest")
	s.leave("Everest", "Escape")
}

func (s studio) shootTrouble(u *trayUser) {
	const settings = "Everest settings"
	s.choose("Settings")
	s.pressIn(settings, append(tabs(8), "x", "Return")...)
	s.shoot("refused-edit", settings)
	s.pressIn(settings, "ctrl+a", "BackSpace", "Tab", "Tab", "space")
	s.shoot("uninstall", "Uninstall Everest")
	s.leave("Uninstall Everest", "Escape")
	s.pressIn(settings, "ctrl+2", "ctrl+1", "Tab", "Tab", "space")
	s.shoot("updates", "Everest updates")
	s.pressIn("Everest updates", "Return")
	s.shoot("download", "Everest updates")
	s.leave("Everest updates", "Escape")
	s.leave(settings, "Escape")

	s.choose("Pause")
	s.shootMenu("paused", "Everest is paused")
	u.everest("off")
	s.shootMenu("off", "Everest is off")
	u.everest("on")
}

func (s studio) shootLogin(u *trayUser) {
	service := testkit.NewCompressor(s.t)
	u.configure(fmt.Sprintf("[compressor]\nendpoint = %q", service.Endpoint()))
	s.line("Everest is on")
	s.choose("Log in")
	s.shoot("login", "Log in to Everest")
	u.fake("browser", "true")
	s.pressIn("Log in to Everest", "Return")
	s.shoot("login-code", "Log in to Everest")
	s.leave("Log in to Everest", "Escape")
	u.fake("browser", approvingBrowser)
	s.choose("Log in")
	s.pressIn("Log in to Everest", "Return")
	s.line("Log out")
	s.shoot("logged-in", "Log in to Everest")
	s.leave("Log in to Everest", "Escape")
	service.Answer(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
	u.isShortened("refused", 310)
	s.shootMenu("expired", "⚠ Your login")
	u.configure("oops")
	s.shootMenu("broken", "⚠ The settings file")
	s.choose("⚠ The settings file")
	s.shoot("health-broken", "Everest settings")
	s.leave("Everest settings", "Escape")
}

func (u *trayUser) sendAsCodex(callID, command, output string) {
	body := testkit.JSON(testkit.Object{"model": "gpt-6.1-sol", "tools": []testkit.Object{{"name": "shell"}},
		"input": []testkit.Object{testkit.Exec(callID, command), testkit.Output(callID, output)}})
	request, err := http.NewRequest(http.MethodPost, "http://"+u.address+"/v1/responses", strings.NewReader(body))
	must(u.t, err)
	request.Header.Set("Originator", "codex_exec")
	request.Header.Set("X-Codex-Turn-Metadata", testkit.JSON(testkit.Object{"workspaces": testkit.Object{u.home + "/code/shop": testkit.Object{}}}))
	response, err := http.DefaultClient.Do(request)
	must(u.t, err)
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
}
