package app

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"fyne.io/fyne/v2/canvas"
	"fyne.io/fyne/v2/widget"

	"everestagi.com/everest/installer"
	"everestagi.com/everest/internal/account"
	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/host/appfiles"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/testkit"
)

func (h *harness) converse(callID, command, output string) {
	response, err := http.Post("http://"+h.state.ProxyAddress+"/v1/responses", "application/json", strings.NewReader(testkit.JSON(testkit.Object{
		"model": "gpt-6.1-sol", "tools": []testkit.Object{{"name": "shell"}},
		"input": []testkit.Object{testkit.Exec(callID, command), testkit.Output(callID, output)},
	})))
	must(h.t, err)
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
}

func (h *harness) install() {
	_, err := h.Installer.Install(installer.Options{Program: h.Programs.CLI()})
	must(h.t, err)
	h.item("Uninstall")
}

func TestMenuAndIconFollowTheFiles(t *testing.T) {
	h := start(t)
	var labels []string
	for _, item := range h.items {
		labels = append(labels, item.Label)
	}
	const want = "Compression||Today: no requests yet|No agent is running||" +
		"Savings…|Settings…|Log in…|Copy proxy address||Check for updates|Start at login|Install…||Quit"
	if got := strings.Join(labels, "|"); got != want || h.icon != appfiles.On || len(h.windows) > 0 {
		t.Errorf("%s, icon %d, %d windows", got, h.icon, len(h.windows))
	}
	h.item("Copy proxy address").Action()
	if h.toolkit.Clipboard().Content() != "http://"+h.state.ProxyAddress+"/v1" {
		t.Errorf("copied %q", h.toolkit.Clipboard().Content())
	}
	h.item("Compression").Action()
	h.until("it is off", func() bool {
		return h.icon == appfiles.Off && !h.item("Compression").Checked && !config.Enabled(h.Layout)
	})
	must(t, config.SetEnabled(h.Layout, true))
	h.until("it is on", func() bool { return h.icon == appfiles.On })
	h.item("Start at login").Action()
	h.until("it starts at login", func() bool { return h.item("Start at login").Checked })

	must(t, os.WriteFile(h.Layout.ConfigFile(), []byte("\noops"), 0o600))
	h.item("⚠ The settings file").Action()
	h.see("line 2", "correct that line")
	if h.icon != appfiles.Attention {
		t.Errorf("icon %d", h.icon)
	}
}

func TestFirstRun(t *testing.T) {
	h := start(t)
	must(t, os.WriteFile(filepath.Join(h.Layout.Home, ".bashrc"), []byte("alias codex=mine\n"), 0o644))
	h.item("Install").Action()
	h.see("~/.bashrc gets one marked block", "~/.local/bin gets the programs")
	if !h.tick("Codex (not found)").Checked {
		t.Error("every agent could be left out")
	}
	h.press("Install")
	h.see("~/.bashrc, line 1, already defines the alias codex")
	h.tick("Take its place")
	h.press("Install")
	h.see("Everest is ready", "Before: ", "After: ")
	h.item("Uninstall")
	if h.read(".local/bin/everest-desktop") == "" || !h.item("Start at login").Checked {
		t.Error("the tray was not set up")
	}
	h.press("Log in")
	h.see(account.HostedEndpoint)
}

func TestUninstallAsksOnce(t *testing.T) {
	for _, purge := range []bool{false, true} {
		t.Run(fmt.Sprint("purge ", purge), func(t *testing.T) {
			h := start(t)
			h.install()
			h.item("Uninstall").Action()
			h.press("Cancel")
			if !h.Installer.Status().Wired() {
				t.Fatal("Cancel uninstalled it")
			}
			h.item("Uninstall").Action()
			if purge {
				h.tick("Also remove")
			}
			h.press("Uninstall")
			h.until("it quits", func() bool { return h.quitting })
			_, err := h.Finish()
			if err != nil || h.Installer.Status().Wired() || (h.read(".config/everest/config.toml") == "") != purge {
				t.Errorf("%v; the settings are %q", err, h.read(".config/everest/config.toml"))
			}
		})
	}
}

func TestSavingsFromEmptyToAComparison(t *testing.T) {
	h := start(t)
	h.item("Savings").Action()
	h.see("No savings to show yet", "Choose Install")
	h.converse("read", "cat order.go", testkit.Source("total", 100))
	h.converse("log", "pytest", testkit.TestLog(300))
	h.see("Test logs", "in 2 requests")

	h.tab(outputsTab)
	h.see("pytest", "cat order.go", "308 lines; the 298 shaded were left out")
	var drawn []string
	for _, text := range visible[*canvas.Text](h) {
		drawn = append(drawn, text.Text)
	}
	for _, want := range []string{"3 ", "4-", "tests/test_dates.py::test_parse[1] PASSED", "tests/test_dates.py::test_parse[150] FAILED"} {
		if !slices.Contains(drawn, want) {
			t.Errorf("%q is not among %q", want, drawn)
		}
	}
	list := visible[*widget.List](h)[0]
	list.Select(1)
	h.see("Sent unchanged: ", "keeps no copy")
	must(t, os.RemoveAll(filepath.Join(h.Layout.State, "ctx")))
	list.Select(0)
	h.see("The original has expired")
}

func (h *harness) fillYear() savings.Report {
	env := service.Open(h.Layout)
	defer env.Close()
	must(h.t, env.Store.Write(testkit.History(time.Now(), 365, "/a", "/b", "/c", "/d", "/e", "/f"), time.Now()))
	all, err := savings.Since(env.Store, env.Prices(), time.Time{})
	must(h.t, err)
	return all
}

func TestSavingsOverAYear(t *testing.T) {
	h := start(t)
	all := h.fillYear()
	h.item("Savings").Action()
	h.see("2 others")
	if days := len(visible[*chart](h)[0].days); days != 30 {
		t.Errorf("%d bars", days)
	}
	visible[*widget.Select](h)[0].SetSelected("All time")
	h.see(savings.Dollars(*all.Totals.SavedUSD))
	var drawn int64
	for _, d := range visible[*chart](h)[0].days {
		drawn += d.TokensSaved()
	}
	if drawn != all.Totals.TokensSaved() {
		t.Errorf("the bars add up to %d of %d", drawn, all.Totals.TokensSaved())
	}
}

// BenchmarkSavingsOverAYear gives the time until a year is shown, and how much of that time blocks the window.
func BenchmarkSavingsOverAYear(b *testing.B) {
	h := start(b)
	h.fillYear()
	v := newOverview(h.App)
	v.span = spans[len(spans)-1]
	h.toolkit.NewWindow("").SetContent(v.object)
	var blocked time.Duration
	for b.Loop() {
		for v.load(); v.loading; {
			f, began := <-h.queue, time.Now()
			f()
			blocked += time.Since(began)
		}
	}
	b.ReportMetric(blocked.Seconds()*1000/float64(b.N), "ms-blocked/op")
}

func TestSettings(t *testing.T) {
	h := start(t)
	h.install()
	h.item("Settings").Action()
	h.tick("Show notifications")
	h.tick("Install updates")
	if got := h.settings(); got.Desktop.Notifications || got.Updates.Automatic {
		t.Errorf("%+v, %+v", got.Desktop, got.Updates)
	}
	for _, agent := range agents.All()[1:] {
		h.tick(agent.Title)
		if !strings.Contains(h.read(".config/everest/shell.sh"), "function "+agent.Name()+" ") {
			t.Errorf("%s is not wrapped", agent.Name())
		}
	}

	h.tab(proxyTab)
	before := h.read(".config/everest/config.toml")
	for _, c := range [][4]string{
		{"127.0.0.1:8848", "127.0.0.1", "not a loopback address with a port", "127.0.0.1:38848"},
		{"https://api.anthropic", "nonsense", "Anthropic must be an address", h.model.URL},
		{"none; one PEM", "~/missing.pem", h.Layout.Home + "/missing.pem", ""},
	} {
		h.fill(c[0], c[1])
		h.press("Save")
		h.see(c[2])
		h.fill(c[0], c[3])
	}
	if h.read(".config/everest/config.toml") != before {
		t.Error("a refused value was saved")
	}
	free := httptest.NewServer(nil)
	free.Close()
	h.fill("127.0.0.1:8848", " "+free.Listener.Addr().String()+" ")
	h.press("Save")
	h.see("base URL at " + free.URL + "/v1")
	if h.settings().Proxy.Upstreams.Anthropic != h.model.URL {
		t.Errorf("%+v", h.settings().Proxy)
	}

	h.tab(engineTab)
	engine := visible[*widget.RadioGroup](h)[0]
	engine.SetSelected("An endpoint")
	h.press("Save")
	h.see("Give the endpoint's address")
	h.fill("https://example.com/v1", h.model.URL)
	h.press("Save")
	if h.settings().Compressor.Endpoint != h.model.URL {
		t.Errorf("%+v", h.settings().Compressor)
	}
	engine.SetSelected("Built in")
	h.press("Save")
	if h.settings().Compressor.Endpoint != "" {
		t.Errorf("%+v", h.settings().Compressor)
	}
	h.tab(healthTab)
	h.see("with its failure kept", "npm install")
}

func TestLoginCanBeCancelledRefusedAndUndone(t *testing.T) {
	h := start(t)
	var answer atomic.Value
	answer.Store(`{"error":"authorization_pending"}`)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/code") {
			fmt.Fprintf(w, `{"device_code":"d","user_code":"WXYZ-2468","verification_uri":"http://%s/approve","expires_in":600,"interval":1}`, r.Host)
		} else {
			fmt.Fprint(w, answer.Load())
		}
	}))
	defer server.Close()
	h.set("compressor.endpoint", server.URL)

	h.item("Log in").Action()
	h.see(server.URL)
	h.press("Open the browser")
	h.see("WXYZ-2468", server.URL+"/approve")
	h.press("Cancel")
	h.working.Wait() // the polling has stopped

	answer.Store(`{"error":"access_denied"}`)
	h.item("Log in").Action()
	h.press("Open the browser")
	h.until("the refusal shows", func() bool {
		return slices.ContainsFunc(visible[*widget.Label](h), func(l *widget.Label) bool { return l.Importance == widget.DangerImportance })
	})
	answer.Store(`{"access_token":"made-up"}`)
	h.press("Open the browser")
	h.see("You are logged in")
	h.item("Log out").Action()
	h.item("Log in")
	if h.settings().Compressor.Endpoint != "" {
		t.Error("the endpoint outlived the login")
	}
}

func TestQuitWarnsOnlyAfterAClient(t *testing.T) {
	h := start(t)
	h.converse("log", "pytest", testkit.TestLog(300))
	h.item("Proxy last used")
	h.item("Quit").Action()
	h.see("Quit Everest?")
	h.press("Cancel")
	if h.quitting {
		t.Error("Cancel quit")
	}

	h = start(t)
	h.item("Quit").Action()
	h.until("it quits", func() bool { return h.quitting })
	if len(h.windows) > 0 {
		t.Error(h.text())
	}
}

func TestCheckForUpdates(t *testing.T) {
	h := start(t)
	h.set("updates.automatic", false)
	h.item("Check for updates").Action()
	h.see("This build does not update itself")
	h.press("Close")

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "releases: [{tag_name: v99.0.0, assets: [{name: everest_99.0.0_%s_%s.tar.gz}]}]", runtime.GOOS, runtime.GOARCH)
	}))
	defer server.Close()
	t.Setenv("COMPRESS_DOWNLOAD_BASE_URL", server.URL)
	h.item("Check for updates").Action()
	h.see("Version 99.0.0 is available")
	h.item("Version 99.0.0 is available")
	h.press("Install")
	h.see("Everest was not updated", "checksum")
	h.item("⚠ An update was refused")
}

func TestSecondStartShowsTheMenuAsAWindow(t *testing.T) {
	h := start(t)
	h.Raise()
	h.Raise()
	h.see("Everest is on")
	h.tick("Compression")
	h.see("Everest is off")
	if len(h.windows) != 1 || config.Enabled(h.Layout) {
		t.Errorf("%d windows", len(h.windows))
	}
}

func TestPrintable(t *testing.T) {
	for line, want := range map[string]string{
		"\x1b[31mred\x1b[0m\r":       "red",
		"a\tb":                       "a    b",
		"caf\xe9":                    "caf\ufffd",
		strings.Repeat("語", 100_000): "語語語語語語語語…",
	} {
		if got := printable(line, 8); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
