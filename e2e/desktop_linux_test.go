package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"everestagi.com/everest/internal/testkit"
)

// A trayUser has Everest's programs and a standing proxy that leads to a scripted model.
type trayUser struct {
	*user
	model    *testkit.Model
	address  string
	programs string
}

func newTrayUser(t testing.TB, settings string) *trayUser {
	u := &trayUser{user: newUser(t), model: testkit.NewModel(t), programs: oldPrograms(t)}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	u.address = free.Addr().String()
	must(t, free.Close())
	u.configure(settings)
	return u
}

func (u *trayUser) configure(settings string) {
	u.write(".config/everest/config.toml",
		fmt.Sprintf("%s\n[proxy]\nlisten = %q\n[proxy.upstreams]\nopenai = %[3]q\nchatgpt = %[3]q\nanthropic = %[3]q\n",
			settings, u.address, u.model.URL+"/v1"))
}

func (u *trayUser) desktop() string { return filepath.Join(u.programs, "everest-desktop") }

func logRequest(callID string, tests int) string {
	return testkit.JSON(testkit.Object{"model": "gpt-6.1-sol", "tools": []testkit.Object{{"name": "shell"}},
		"input": []testkit.Object{testkit.Exec(callID, "pytest"), testkit.Output(callID, testkit.TestLog(tests))}})
}

func (u *trayUser) post(body string) (string, error) {
	response, err := http.Post("http://"+u.address+"/v1/responses", "application/json", strings.NewReader(body))
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	return string(answer), err
}

// isShortened sends a new test log through the tray's proxy.
func (u *trayUser) isShortened(callID string, tests int) bool {
	u.t.Helper()
	_, err := u.post(logRequest(callID, tests))
	must(u.t, err)
	got := testkit.OutputText(u.model.LastTurn(u.t).Outputs()[0])
	wantContains(u.t, got, testkit.Failure)
	return got != testkit.TestLog(tests)
}

// serveDeviceLogin approves a login once the browser has been to its page.
func serveDeviceLogin(t testing.TB, token string) (endpoint string, started *atomic.Bool) {
	var approved atomic.Bool
	started = new(atomic.Bool)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/v1/auth/device/code":
			started.Store(true)
			fmt.Fprintf(w, `{"device_code":"d","user_code":"WXYZ-2468","verification_uri":"http://%s/approve","expires_in":600,"interval":1}`, r.Host)
		case r.URL.Path == "/approve":
			approved.Store(true)
		case r.URL.Path == "/v1/auth/device/token" && approved.Load():
			fmt.Fprintf(w, `{"access_token":%q}`, token)
		default:
			fmt.Fprint(w, `{"error":"authorization_pending"}`)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL + "/v1", started
}

func TestTrayOnARealDesktop(t *testing.T) {
	u, s := newTrayUser(t, ""), newSession(t).withPanel()
	u.fake("browser", `exec curl -fsS "$1"`)
	u.env = append(u.env, "BROWSER="+u.binPath("browser"))
	tray := s.startTray(u.user, u.desktop(), "--background")

	if !s.line("Compression").checked || !u.isShortened("first", 300) {
		t.Fatal("it does not start switched on")
	}
	s.line("Today: saved $")
	s.choose("Compression")
	eventually(t, "the check mark goes", func() bool { return !s.line("Compression").checked })
	if u.isShortened("second", 301) {
		t.Error("a new output was shortened after the toggle")
	}
	u.everest("on")
	eventually(t, "the check mark follows the command line", func() bool { return s.line("Compression").checked })

	u.write(filepath.Join(u.project, "request.json"), logRequest("third", 3000))
	u.fake("codex", `for arg; do case $arg in openai_base_url=*) url=${arg#*\"} ;; esac; done
curl -fsS -H 'Content-Type: application/json' -d @request.json "${url%\"}/responses" && cat >/dev/null`)
	agent := u.command(everest, "run", "codex", "exec")
	typing, err := agent.StdinPipe()
	must(t, err)
	must(t, agent.Start())
	s.line("Codex in ")
	must(t, typing.Close())
	must(t, agent.Wait())
	eventually(t, "the saving is told", func() bool { return strings.Contains(s.notifications(), "Codex finished") })
	if told := s.notifications(); !strings.Contains(told, "Everest saved $") || strings.Contains(told, "pytest") {
		t.Errorf("dunst showed %s", told)
	}

	const token = "made-up-token"
	endpoint, started := serveDeviceLogin(t, token)
	u.configure(fmt.Sprintf("[compressor]\nendpoint = %q", endpoint))
	s.choose("Log in")
	s.confirm("Log in to Everest", started.Load)
	s.line("Log out")
	if secrets := s.secrets(); len(secrets) != 1 || !strings.Contains(secrets[0], token) {
		t.Errorf("the keyring holds %q", secrets)
	}
	for name, content := range u.homeFiles() {
		if strings.Contains(content, token) {
			t.Errorf("%s holds the token", name)
		}
	}

	u.env = append(u.env, s.env...)
	wantContains(t, u.everest("uninstall", "--purge").stderr, "stopped the tray")
	eventually(t, "the tray ends", tray.hasEnded)
	if secrets := s.secrets(); len(secrets) != 0 || tray.ProcessState.ExitCode() != 0 {
		t.Errorf("after a purge the keyring holds %q, and the tray gave %v", secrets, tray.ProcessState)
	}
}

func TestTrayRetriesABusyPortAndLetsStreamsFinish(t *testing.T) {
	u, s := newTrayUser(t, ""), newSession(t).withPanel()
	squatter, err := net.Listen("tcp", u.address)
	must(t, err)
	tray := s.startTray(u.user, u.desktop(), "--background")
	s.line("Another program is using " + u.address)
	eventually(t, "the problem is told", func() bool { return strings.Contains(s.notifications(), "The proxy is not running") })
	must(t, squatter.Close())
	eventually(t, "the proxy starts", func() bool { return s.line("Copy proxy address").enabled })

	arrived, finish := make(chan struct{}), make(chan struct{})
	u.model.Reply = func(testkit.Request) []testkit.Object {
		close(arrived)
		select {
		case <-finish:
		case <-t.Context().Done():
		}
		return nil
	}
	answer := make(chan string, 1)
	go func() {
		text, _ := u.post(logRequest("slow", 300))
		answer <- text
	}()
	<-arrived
	s.line("Proxy last used")
	s.choose("Quit")
	s.confirm("Quit Everest", func() bool { return len(s.menu()) == 2 })
	s.line("Waiting for open requests")
	close(finish)
	wantContains(t, <-answer, "response.completed")
	eventually(t, "the tray ends", tray.hasEnded)
}

func TestFirstRunToUninstallWithNoTerminal(t *testing.T) {
	u, s := newUser(t), newSession(t).withPanel()
	u.write(".bashrc", "true\n")
	before := u.homeFiles()
	tray := s.startTray(u, filepath.Join(oldPrograms(t), "everest-desktop"))
	s.confirm("Welcome to Everest", func() bool { return strings.Contains(u.read(".bashrc"), "everest") })
	u.wantVersion(oldVersion)
	s.line("Uninstall")
	if !s.line("Start at login").checked {
		t.Error("it does not start at login")
	}
	s.closeWindow("Welcome to Everest")

	s.choose("Uninstall")
	s.pressIn("Uninstall Everest", "Tab", "space") // ticks the box that also removes the settings
	s.confirm("Uninstall Everest", tray.hasEnded)
	wantContains(t, s.notifications(), "were removed too")
	u.wantHome(before)
}

func TestTrayWithNoHostShowsAWindowAndRunsOnce(t *testing.T) {
	u, s := newTrayUser(t, ""), newSession(t)
	u.everest("install")
	tray := s.startTray(u.user, u.desktop())
	s.closeWindow("Everest")
	if !u.isShortened("first", 300) {
		t.Error("the proxy does not outlive the window")
	}
	second := s.startTray(u.user, u.desktop())
	eventually(t, "the second start ends", second.hasEnded)
	s.window("Everest")
	if second.ProcessState.ExitCode() != 0 || tray.hasEnded() {
		t.Errorf("the second start gave %v", second.ProcessState)
	}
}

func TestTrayWithNoDisplayGivesAdvice(t *testing.T) {
	u := newTrayUser(t, "")
	// The second is a screen that admits only those who know its cookie.
	s := &session{t: t, daemons: newUser(t)}
	s.daemons.write("cookies", "\xff\xff\x00\x00\x00\x00\x00\x12MIT-MAGIC-COOKIE-1\x00\x10a made-up cookie")
	locked := s.firstLine(s.daemon("Xvfb", "-displayfd", "1", "-nolisten", "unix", "-auth", filepath.Join(s.daemons.home, "cookies")))
	for _, display := range []string{"", ":" + locked} {
		command := u.command(u.desktop())
		command.Env = slices.Concat(u.env, []string{"DISPLAY=" + display, "XDG_RUNTIME_DIR=" + u.home})
		if result := u.try(command); result.code != 1 || !strings.Contains(result.stderr, "everest proxy") {
			t.Errorf("%q: %+v", display, result)
		}
	}
}

func TestInstallStartsTheTrayWhichUpdatesItself(t *testing.T) {
	server, s := serveRelease(t, nil), newSession(t).withPanel()
	u := installOld(t, server)
	u.env = append(u.env, s.env...)
	t.Cleanup(func() { u.try(u.command(everest, "uninstall")) })
	install := u.command(u.installed("everest"), "install")
	install.Env = slices.Concat(u.env, []string{"COMPRESS_AUTO_UPDATE=0"})
	wantContains(t, u.succeed(install).stderr, "started the tray")
	s.choose("Quit")
	eventually(t, "the tray ends", func() bool { return s.trayName() == "" })

	// As at the next login, with none of the shell's variables.
	tray := s.startTray(u, u.installed("everest-desktop"), "--background")
	s.choose("Compression")
	eventually(t, "the tray has read its state a second time", func() bool { return !s.line("Compression").checked })
	if server.checks.Load() != 0 {
		t.Error("the tray checked despite the opt-out")
	}
	must(t, os.Remove(filepath.Join(u.home, ".config/everest/no-auto-update")))
	s.choose("Restart to use version " + newVersion)
	wantContains(t, s.notifications(), "Everest 1.1.0 was installed")
	u.wantVersion(newVersion)
	s.line("Check for updates")
	running, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", tray.Process.Pid))
	if err != nil || strings.HasSuffix(running, "(deleted)") || server.checks.Load() != 1 {
		t.Errorf("it runs %s after %d checks: %v", running, server.checks.Load(), err)
	}
}

func TestReleasedTrayFlagsAreKept(t *testing.T) {
	u := newTrayUser(t, "")
	wantContains(t, u.succeed(u.command(u.desktop(), "--background", "--version")).stdout, "everest-desktop "+oldVersion)
}

// BenchmarkIdleTray gives the tray's memory and processor use with no window open: when
// it has started, after a request, and after a window has been opened and closed.
func BenchmarkIdleTray(b *testing.B) {
	u, s := newTrayUser(b, ""), newSession(b).withPanel()
	fillHistory(b, u.user, 365)
	tray := s.startTray(u.user, u.desktop(), "--background")
	proc := fmt.Sprintf("/proc/%d/", tray.Process.Pid)
	ticks := func() (total float64) {
		var system float64
		_, _ = fmt.Sscan(strings.Join(strings.Fields(u.read(proc + "stat"))[13:15], " "), &total, &system)
		return total + system
	}
	measure := func(name string) {
		const span = 15 * time.Second
		time.Sleep(5 * time.Second)
		before := ticks()
		time.Sleep(span)
		for field, unit := range map[string]string{"VmRSS:": "MB-", "RssAnon:": "MB-private-"} {
			var kilobytes float64
			_, resident, _ := strings.Cut(u.read(proc+"status"), field)
			_, _ = fmt.Sscan(resident, &kilobytes)
			b.ReportMetric(kilobytes*1024/1e6, unit+name)
		}
		b.ReportMetric((ticks()-before)/span.Seconds(), "%cpu-"+name) // a tick is a hundredth of a second
	}
	s.line("Quit")
	measure("started")
	u.isShortened("first", 3000)
	measure("after-request")
	s.choose("Savings")
	s.window("Everest savings")
	time.Sleep(5 * time.Second)
	s.closeWindow("Everest savings")
	measure("after-window")

	var waited time.Duration
	for n := range 6 {
		on := n%2 == 1
		u.everest(map[bool]string{true: "on", false: "off"}[on])
		began := time.Now()
		eventually(b, "the check mark moves", func() bool { return s.line("Compression").checked == on })
		waited = max(waited, time.Since(began))
	}
	b.ReportMetric(waited.Seconds(), "s-to-check-mark")
}
