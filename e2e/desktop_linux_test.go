package e2e

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/testkit"
)

// A trayUser has Everest's programs and a standing proxy that leads to a scripted model.
type trayUser struct {
	*user
	model    *testkit.Model
	address  string
	programs string
}

// approvingBrowser opens the page of a login, which approves it.
const approvingBrowser = `exec curl -fsS "$1"`

// newTrayUser has Codex, and has set Everest up for it.
func newTrayUser(t testing.TB) *trayUser {
	u := newStranger(t)
	u.fake("codex", "echo codex-cli 0.169.0")
	u.everest("install")
	return u
}

// newStranger has no agent, and has not set Everest up.
func newStranger(t testing.TB) *trayUser { return strangerOf(newUser(t)) }

func strangerOf(plain *user) *trayUser {
	t := plain.t
	u := &trayUser{user: plain, model: testkit.NewModel(t), programs: oldPrograms(t)}
	u.fake("browser", approvingBrowser)
	u.env = append(u.env, "SHELL=/bin/bash", "BROWSER="+u.binPath("browser"))
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	u.address = free.Addr().String()
	must(t, free.Close())
	u.configure("")
	return u
}

func (u *trayUser) configure(settings string) {
	u.write(".config/everest/config.toml",
		fmt.Sprintf("%s\n[proxy]\nlisten = %q\n[proxy.upstreams]\nopenai = %[3]q\nchatgpt = %[3]q\nanthropic = %[3]q\ngoogle = %[3]q\n",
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

func tabs(count int) []string { return slices.Repeat([]string{"Tab"}, count) }

const theSwitch = "Shorten tool output"

func TestTrayOnARealDesktop(t *testing.T) {
	u, s := newTrayUser(t), newSession(t).withPanel()
	tray := s.startTray(u.user, u.desktop(), "--background")

	if !s.line(theSwitch).checked || !u.isShortened("first", 300) {
		t.Fatal("it does not start switched on")
	}
	s.line("Today: saved ")
	s.choose(theSwitch)
	eventually(t, "the check mark goes", func() bool { return !s.line(theSwitch).checked })
	if u.isShortened("second", 301) {
		t.Error("a new output was shortened after the toggle")
	}
	u.everest("on")
	eventually(t, "the check mark follows the command line", func() bool { return s.line(theSwitch).checked })

	u.write(filepath.Join(u.project, "request.json"), logRequest("third", 3000))
	u.fake("codex", `for arg; do case $arg in openai_base_url=*) url=${arg#*\"} ;; esac; done
curl -fsS -H 'Originator: codex_exec' -H 'Content-Type: application/json' -d @request.json "${url%\"}/responses" && cat >/dev/null`)
	agent := u.command(everest, "run", "codex", "exec")
	typing, err := agent.StdinPipe()
	must(t, err)
	must(t, agent.Start())
	s.line("Codex: running in ")
	must(t, typing.Close())
	must(t, agent.Wait())
	run := gjson.Get(u.everest("savings", "--json").stdout, "run.id").Str
	eventually(t, "the saving is told", func() bool { return s.popups() > 0 })
	u.isShortened("a later run", 302)
	if children := tray.windowProcesses(); len(children) > 0 || strings.Contains(u.read(fmt.Sprintf("/proc/%d/maps", tray.Process.Pid)), "libGLX_") {
		t.Errorf("with no window, the tray has loaded a graphics driver, or has the children %q", children)
	}

	must(t, s.daemon("dunstctl", "action").Run()) // as a click on the popup does
	s.leave("Receipt for run "+run, "Escape")
	if told := s.notifications(); !strings.Contains(told, "Codex finished") ||
		!strings.Contains(told, "Everest saved $") || strings.Contains(told, "pytest") {
		t.Errorf("dunst showed %s", told)
	}
}

func TestLoginThatExpiresAndIsPurged(t *testing.T) {
	u, s, service := newTrayUser(t), newSession(t).withPanel(), testkit.NewCompressor(t)
	u.configure(fmt.Sprintf("[compressor]\nendpoint = %q", service.Endpoint()))
	tray := s.startTray(u.user, u.desktop(), "--background")
	s.choose("Log in")
	s.pressIn("Log in to Everest", "Return")
	s.line("Log out")
	s.leave("Log in to Everest", "Escape")
	if secrets := s.secrets(); len(secrets) != 1 || !strings.Contains(secrets[0], testkit.LoginToken) {
		t.Errorf("the keyring holds %q", secrets)
	}
	for name, content := range u.homeFiles() {
		if strings.Contains(content, testkit.LoginToken) {
			t.Errorf("%s holds the token", name)
		}
	}

	service.Answer(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
	if !u.isShortened("refused", 300) || len(service.Calls("chat/completions")) == 0 {
		t.Error("the built-in engine did not take over from the service")
	}
	s.line("Everest needs attention")
	eventually(t, "the expiry is told", func() bool { return strings.Contains(s.notifications(), "Your login has expired") })
	s.choose("⚠ Your login has expired")
	s.pressIn("Log in to Everest", "Return")
	s.line("Everest is on")

	u.env = append(u.env, s.env...)
	wantContains(t, u.everest("uninstall", "--purge").stderr, "stopped the tray")
	eventually(t, "the tray ends, and its window", func() bool { return tray.hasEnded() && s.windowID("Log in to Everest") == "" })
	if secrets := s.secrets(); len(secrets) != 0 || tray.ProcessState.ExitCode() != 0 {
		t.Errorf("after a purge the keyring holds %q, and the tray gave %v", secrets, tray.ProcessState)
	}
	if calls := service.Calls("auth/logout"); len(calls) != 1 || !strings.Contains(calls[0].Authorization, testkit.LoginToken) {
		t.Errorf("the token was not revoked: %+v", calls)
	}
}

// holdStream starts a request that the model answers only once finish is called. That gives the answer.
func (u *trayUser) holdStream() (finish func() string) {
	arrived, release := make(chan struct{}), make(chan struct{})
	var first sync.Once
	u.model.Reply = func(testkit.Request) []testkit.Object {
		isFirst := false
		first.Do(func() { isFirst = true })
		if isFirst {
			close(arrived)
			select {
			case <-release:
			case <-u.t.Context().Done():
			}
		}
		return nil
	}
	answer := make(chan string, 1)
	go func() {
		text, _ := u.post(logRequest("slow", 300))
		answer <- text
	}()
	<-arrived
	return func() string {
		close(release)
		return <-answer
	}
}

func TestTrayRetriesABusyPortAndLetsStreamsFinish(t *testing.T) {
	u, s := newTrayUser(t), newSession(t).withPanel()
	squatter, err := net.Listen("tcp", u.address)
	must(t, err)
	tray := s.startTray(u.user, u.desktop(), "--background")
	s.line("⚠ The proxy is not running")
	eventually(t, "the problem is told", func() bool { return strings.Contains(s.notifications(), "Another program is using "+u.address) })
	must(t, squatter.Close())
	s.line("Everest is on")

	finish := u.holdStream()
	s.line("Proxy last used")
	s.choose("Quit")
	eventually(t, "the tray ends", tray.hasEnded)
	wantContains(t, finish(), "response.completed")
	if !u.isShortened("later", 301) {
		t.Error("the proxy has not stayed for its client")
	}
}

func TestFirstRunWithOnlyClaudeCode(t *testing.T) {
	u, s := newClaudeUser(t), newSession(t).withPanel()
	u.plays(bash("pytest -v"))
	s.startTray(u.user, filepath.Join(oldPrograms(t), "everest-desktop"))
	s.line("Everest is not set up")
	s.leave("Welcome to Everest", "Return")
	s.leave("Everest is set up", "Return")
	if !s.line("Claude Code: ready").checked || s.menu()[0].label != "Everest is on" {
		t.Errorf("the menu is %v", s.menu())
	}
	u.succeed(u.shell("bash", "claude '"+strings.Join(claudeArgs(), "' '")+"'"))
	wantShortenedOnce(t, u.results(1)[0])
	s.line("Today: saved ")
}

func TestFirstRunToUninstallWithNoTerminal(t *testing.T) {
	u, s := newUser(t), newSession(t).withPanel()
	u.write(".bashrc", "true\n")
	u.fake("codex", "true")
	before := u.homeFiles()
	tray := s.startTray(u, filepath.Join(oldPrograms(t), "everest-desktop"))
	s.leave("Welcome to Everest", "Return")
	s.leave("Everest is set up", "Escape")
	u.wantVersion(oldVersion)
	wantContains(t, u.read(".config/autostart/com.everestagi.everest.desktop"), u.installed("everest-desktop"))

	s.choose("Settings")
	s.pressIn("Everest settings", "shift+Tab", "Return")
	s.pressIn("Uninstall Everest", "Tab", "space", "Tab", "Tab", "Return") // also removes the settings
	eventually(t, "the tray ends", tray.hasEnded)
	wantContains(t, s.notifications(), "were removed too")
	u.wantHome(before)
}

// omittedColour shades the lines that were left out, in the light theme.
var omittedColour = []byte{0xfc, 0xeb, 0xd0}

func (s *session) showsColour(id string, colour []byte) bool {
	pixels, _ := s.daemon("import", "-silent", "-window", id, "-depth", "8", "rgb:-").Output()
	return bytes.Contains(pixels, bytes.Repeat(colour, 20))
}

// The windows' own tests see that Tab reaches every control. This one sees that real keys arrive.
func TestWindowsByKeyboardAlone(t *testing.T) {
	u, s := newTrayUser(t), newSession(t, "FYNE_THEME=light").withPanel()
	tray := s.startTray(u.user, u.desktop(), "--background")
	isStored := func(text string) {
		t.Helper()
		eventually(t, "the settings hold "+text, func() bool { return strings.Contains(u.read(".config/everest/config.toml"), text) })
	}
	const settings = "Everest settings"
	s.choose("Settings")
	id := s.window(settings)
	if !slices.Contains(strings.Fields(s.xdotool("search", "--class", "^com.everestagi.everest$")), id) {
		t.Error("the window does not have Everest's class")
	}
	s.pressIn(settings, "Tab", "Tab", "space")
	s.leave("Everest updates", "ctrl+w")
	s.pressIn(settings, "Tab", "Tab", "space")
	isStored("notifications = false")
	s.pressIn(settings, "Tab", "Tab", "Tab", "Tab", "ctrl+a", "7", "Return")
	isStored("retention_days = 7")
	s.pressIn(settings, "ctrl+Tab", "ctrl+Tab", "Tab", "Tab", "Right")
	s.line("Level: Max")
	s.pressIn(settings, "Tab", "m", "a", "k", "e", "ctrl+5")
	s.leave(settings, "alt+F4")
	isStored("make")
	eventually(t, "the windows' process ends with the last of them", func() bool { return len(tray.windowProcesses()) == 0 })

	u.isShortened("first", 300)
	s.line("Today: saved")
	s.choose("Savings")
	s.pressIn("Everest savings", "Tab", "Tab", "Right", "ctrl+Tab", "Tab", "Tab", "Left", "ctrl+Tab")
	// The list is read in the background, and the window gives no sign of that but its colours.
	eventually(t, "an output is shown", func() bool { return s.showsColour(s.window("Everest savings"), omittedColour) })
	s.pressIn("Everest savings", "ctrl+f", "Tab", "Tab", "Tab", "Tab", "Tab", "space")
	isStored("pytest *")
	s.pressIn("Everest savings", "Tab", "space")
	s.leave("Report an output", "Escape")
	s.leave("Everest savings", "Escape")
	s.startTray(u.user, u.desktop())
	s.pressIn("Everest", "Tab", "space")
	s.line("Everest is off")
	s.leave("Everest", "Escape")
}

func TestAnEditIsSavedWhenTheTrayQuits(t *testing.T) {
	u, s := newTrayUser(t), newSession(t).withPanel()
	tray := s.startTray(u.user, u.desktop(), "--background")
	s.choose("Settings")
	// The tick shows when the window has taken in the keys before it.
	s.pressIn("Everest settings", slices.Concat(tabs(8), []string{"ctrl+a", "7"}, slices.Repeat([]string{"shift+Tab"}, 4), []string{"space"})...)
	eventually(t, "the tick is stored", func() bool { return strings.Contains(u.read(".config/everest/config.toml"), "notifications = false") })
	s.choose("Quit")
	eventually(t, "the tray ends", tray.hasEnded)
	wantContains(t, u.read(".config/everest/config.toml"), "retention_days = 7")
}

func TestTrayWithNoHostOpensAWindowOnlyWhenAsked(t *testing.T) {
	u, s := newTrayUser(t), newSession(t)
	tray := s.startTray(u.user, u.desktop(), "--background")
	eventually(t, "the user is told", func() bool { return strings.Contains(s.notifications(), "shows no tray icons") })
	if children := tray.windowProcesses(); len(children) > 0 {
		t.Error("a start at login opened a window")
	}
	second := s.startTray(u.user, u.desktop())
	eventually(t, "the second start ends", second.hasEnded)
	s.leave("Everest", "Escape")
	if second.ProcessState.ExitCode() != 0 || !u.isShortened("first", 300) {
		t.Errorf("the second start gave %v, or the proxy does not outlive the window", second.ProcessState)
	}

	s.startTray(u.user, u.desktop())
	s.pressIn("Everest", "shift+Tab", "Return")
	eventually(t, "the tray ends", tray.hasEnded)
	s.startTray(u.user, u.desktop())
	s.window("Everest")
}

func TestTrayWithNoDisplayGivesAdvice(t *testing.T) {
	u := newTrayUser(t)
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

func TestInstallStartsTheTrayWhichKeepsTheOptOut(t *testing.T) {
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
	s.startTray(u, u.installed("everest-desktop"), "--background")
	s.choose(theSwitch)
	s.line("Everest is off") // so it has read its state a second time
	if server.checks.Load() != 0 {
		t.Error("the tray checked despite the opt-out")
	}
	must(t, os.Remove(filepath.Join(u.home, ".config/everest/no-auto-update")))
	s.line("Restart to use version " + newVersion)
}

// keepAsking sends a request every 100 ms, each on a new connection, until stop is called.
func (u *trayUser) keepAsking() (answered *atomic.Int32, stop func()) {
	answered = new(atomic.Int32)
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	ctx, cancel := context.WithCancel(u.t.Context())
	var asking sync.WaitGroup
	asking.Go(func() {
		for tick := time.Tick(100 * time.Millisecond); ctx.Err() == nil; <-tick {
			asking.Go(func() {
				response, err := client.Post("http://"+u.address+"/v1/responses", "application/json", strings.NewReader(`{"input":[]}`))
				if err != nil {
					u.t.Errorf("after %d answers: %v", answered.Load(), err)
					return
				}
				defer response.Body.Close()
				if body, err := io.ReadAll(response.Body); err != nil || !strings.Contains(string(body), "response.completed") {
					u.t.Errorf("after %d answers: %s, %v", answered.Load(), body, err)
				}
				answered.Add(1)
			})
		}
	})
	stop = func() {
		cancel()
		asking.Wait()
	}
	u.t.Cleanup(stop)
	return answered, stop
}

func TestADownloadedCopyInstallsUpdatesAndRestartsWithoutARefusal(t *testing.T) {
	server, u, s := serveRelease(t, nil), newStranger(t), newSession(t).withPanel()
	u.env = append(slices.DeleteFunc(u.env, func(v string) bool { return v == "COMPRESS_AUTO_UPDATE=0" }), "COMPRESS_DOWNLOAD_BASE_URL="+server.URL)
	u.fake("codex", "true")
	downloads := filepath.Join(u.home, "Downloads")
	u.succeed(u.command("cp", "-R", u.programs, downloads))
	tray := s.startTray(u.user, filepath.Join(downloads, "everest-desktop"))
	s.leave("Welcome to Everest", "Return")
	s.leave("Everest is set up", "Return")
	s.line("Restart to use version " + newVersion)
	u.wantVersion(newVersion)
	wantContains(t, u.succeed(u.command(filepath.Join(downloads, "everest"), "--version")).stdout, oldVersion)
	must(t, os.RemoveAll(downloads))

	finish := u.holdStream()
	answered, stop := u.keepAsking()
	awaitAnswers := func(when string) {
		enough := answered.Load() + 10
		eventually(t, "requests are answered "+when, func() bool { return answered.Load() >= enough })
	}
	s.line("Proxy last used")
	s.choose("Restart to use")
	eventually(t, "the new version's proxy has started", func() bool { return len(u.processes(u.installed("everest"), "lasting-proxy")) > 0 })
	awaitAnswers("while the old version has a stream open")
	wantContains(t, finish(), "response.completed")
	s.line("Everest is on")
	awaitAnswers("by the new version")
	stop()
	if installed, _ := filepath.EvalSymlinks(u.installed("everest-desktop")); tray.program() != installed || server.checks.Load() != 1 {
		t.Errorf("it runs %s after %d checks", tray.program(), server.checks.Load())
	}
	wantContains(t, s.notifications(), "Everest 1.1.0 was installed")
}

func TestReleasedTrayFlagsAreKept(t *testing.T) {
	u := newTrayUser(t)
	wantContains(t, u.succeed(u.command(u.desktop(), "--background", "--version")).stdout, "everest-desktop "+oldVersion)
}
