package e2e

import (
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/host/instance"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/state/limits"
	"everestagi.com/everest/internal/testkit"
)

// disagreement says how the menu differs from "everest status", or breaks its own rules. It is empty if it does neither.
func (s *session) disagreement(u *user) string {
	text, facts, menu := u.everest("status").stdout, gjson.Parse(u.everest("status", "--json").stdout), s.menu()
	if len(menu) == 0 || len(menu) > 12 || menu[0].label != facts.Get("headline").Str || !strings.HasPrefix(text, menu[0].label) {
		return fmt.Sprintf("the menu is %v, and status says:\n%s", menu, text)
	}
	all := flattened(menu)
	for _, problem := range facts.Get("problems.#.title").Array() {
		if !slices.ContainsFunc(all, startsWith("⚠ "+problem.Str+".")) || !strings.Contains(text, problem.Str) {
			return "one of them lacks the problem " + problem.Str
		}
	}
	for _, line := range all {
		words, isProblem := strings.CutPrefix(line.label, "⚠ ")
		if isProblem && (line.checked || !line.enabled) {
			return "a problem is ticked or grey: " + line.label
		}
		words, _, _ = strings.Cut(strings.TrimPrefix(words, "Today: "), ". ")
		isFact := isProblem && line.lines == nil || startsWith("Codex: ")(line) || startsWith("Today: ")(line) || strings.Contains(words, "(read ")
		if isFact && !strings.Contains(text, words) {
			return fmt.Sprintf("status lacks %q:\n%s", words, text)
		}
	}
	return ""
}

func (u *user) useLimit(percent float64) {
	now := time.Now()
	window := limits.Window{Plan: limits.Claude, Key: "5h", Minutes: 300, UsedPercent: percent, ResetsAt: new(now.Add(time.Hour)), SeenAt: now}
	must(u.t, limits.Save(paths.Under(u.home).State, []limits.Window{window}))
}

func TestStatusAndTheMenuAgreeInEveryState(t *testing.T) {
	u, s, service := newStranger(t), newSession(t).withPanel(), testkit.NewCompressor(t)
	u.env = append(u.env, s.env...)
	u.fake("codex", "echo codex-cli 0.169.0")
	s.startTray(u.user, u.desktop(), "--background")
	runs := func(args ...string) func() { return func() { u.everest(args...) } }
	answers := func(status int, call string) func() {
		return func() {
			service.Answer(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
			u.isShortened(call, 300+status)
		}
	}
	logIn := runs("login", "--endpoint", service.Endpoint())
	var startUp string
	for _, state := range []struct {
		want  string
		enter func()
	}{
		{"Everest is not set up", func() {}},
		{"Everest is on", runs("install")},
		{"Everest is off", runs("off")},
		{"Everest is paused until", runs("off", "--for", "2h")},
		{"Everest is on", runs("on")},
		{"Everest is off for every agent", runs("config", "set", "--add", "exclude.agents", "codex")},
		{"Codex: ready", runs("config", "unset", "exclude.agents")},
		{"⚠ Codex starts without Everest", func() {
			startUp = u.read(".bashrc")
			u.write(".bashrc", startUp+"alias codex=mine\n")
			u.configure("# the tray does not watch the start-up file")
		}},
		{"Everest is off, and needs attention", runs("off")},
		{"Codex: ready", func() { u.write(".bashrc", startUp); u.everest("on") }},
		{"Agents: Codex; not OpenCode", func() { u.fake("opencode", "true"); u.configure("") }},
		{"⚠ The settings file has an error", func() { u.configure("oops") }},
		{"⚠ The proxy is not running", func() {
			squatter, err := net.Listen("tcp", "127.0.0.1:0")
			must(t, err)
			t.Cleanup(func() { _ = squatter.Close() })
			u.write(".config/everest/config.toml", fmt.Sprintf("proxy.listen = %q", squatter.Addr()))
		}},
		{"Everest is on, and sends long outputs to shortener.example", func() {
			u.configure("compressor.endpoint = 'https://shortener.example/v1'")
		}},
		{"Log out", func() { u.configure(""); logIn() }},
		{"⚠ The compressor is failing", answers(http.StatusInternalServerError, "failed")},
		{"Log in", runs("logout")},
		{"Everest is on", func() {}},
		{"⚠ Your login has expired", func() { logIn(); answers(http.StatusUnauthorized, "refused")() }},
		{"Everest is on", runs("logout")},
		{"Everest is on, and is running a trial", runs("trial", "start")},
		{"Claude 5-hour limit 93% used, runs out ", func() { u.useLimit(93) }},
	} {
		state.enter()
		s.line(state.want)
		// The tray reads a change a moment after it is made.
		problem := s.disagreement(u.user)
		for deadline := time.Now().Add(70 * time.Second); problem != "" && time.Now().Before(deadline); problem = s.disagreement(u.user) {
			time.Sleep(200 * time.Millisecond)
		}
		if problem != "" {
			t.Fatalf("%s: %s", state.want, problem)
		}
	}
	wantContains(t, s.notifications(), "OpenCode starts without Everest")
}

func TestTheIconIsAGaugeAndAdviceIsTakenAndUndone(t *testing.T) {
	const settings, codexFile = "[mcp_servers.tickets]\ncommand = 'tickets'\n", ".codex/config.toml"
	u, s := newTrayUser(t), newSession(t).withPanel()
	u.write(codexFile, settings)
	fillHistory(t, u.user, 1)
	s.startTray(u.user, u.desktop(), "--background")
	eventually(t, "the tokens saved are told", func() bool { return s.popups() > 0 })
	s.notifications()
	const amber = "\xff\xf5\x9e\x0b"
	icons := []string{s.icon()}
	for _, percent := range []float64{40, 93} {
		u.useLimit(percent)
		s.line(fmt.Sprintf("Claude 5-hour limit %.0f%%", percent))
		if icon := s.icon(); slices.Contains(icons, icon) || strings.Contains(icon, amber) != (percent == 93) {
			t.Errorf("at %.0f%% the icon is as before, or of the wrong colour", percent)
		}
		icons = append(icons, s.icon())
	}

	// The popup about the limit leads to the advice, which in so short a history is only on the server.
	eventually(t, "the limit is told", func() bool { return s.popups() > 0 })
	must(t, s.daemon("dunstctl", "action").Run())
	id := s.window("Everest savings")
	eventually(t, "the advice is shown", func() bool { return s.showsColour(id, cardColour) })
	s.pressIn("Everest savings", "Tab", "Tab", "space")
	eventually(t, "the server is switched off", func() bool { return strings.Contains(u.read(codexFile), "enabled = false") })
	s.pressIn("Everest savings", "space")
	eventually(t, "the file is as it was", func() bool { return u.read(codexFile) == settings })
}

var cardColour = []byte{0xf4, 0xf5, 0xf8}

func TestATrayThatCrashesComesBack(t *testing.T) {
	u, s := newTrayUser(t), newSession(t).withPanel()
	first := s.startTray(u.user, u.desktop(), "--background")
	s.line("Everest is on")
	name := s.trayName()
	must(t, first.Process.Signal(syscall.SIGKILL))
	eventually(t, "another tray is on the bus", func() bool { return s.trayName() != "" && s.trayName() != name })
	if !u.isShortened("first", 300) {
		t.Error("its proxy does not shorten")
	}
	s.choose("Quit")
	eventually(t, "it ends, and its watchdog too", func() bool {
		return instance.Find(paths.Under(u.home)) == nil && syscall.Kill(-first.Process.Pid, 0) != nil
	})
}

func TestWindowsFollowTheDesktopsScaleAndTheme(t *testing.T) {
	u, s := newTrayUser(t), newSessionOn(t, "2560x1440").withPanel()
	s.setFontDPI(192)
	u.write(filepath.Join(".config", "gtk-3.0", "settings.ini"), "[Settings]\ngtk-theme-name=Adwaita-dark\n")
	s.startTray(u.user, u.desktop(), "--background")
	darkCard := []byte{0x24, 0x27, 0x2e}
	for _, want := range []struct {
		settings, level string
		width           int
		card            []byte
	}{{"", "Standard", 2 * 760, darkCard}, {"level = 'max'\n[desktop]\nscale = 1.5\ntheme = 'light'", "Max", 1.5 * 760, cardColour}} {
		u.configure(want.settings)
		s.line("Level: " + want.level) // so the tray has read the rest too
		s.choose("Settings")
		id := s.window("Everest settings")
		eventually(t, fmt.Sprintf("with %q the window is %d wide, and in its colours", want.settings, want.width), func() bool {
			width, _ := s.size(id)
			return width == want.width && s.showsColour(id, want.card)
		})
		s.leave("Everest settings", "Escape")
	}
}
