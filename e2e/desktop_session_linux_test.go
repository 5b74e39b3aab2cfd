package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"
)

// A session is a whole desktop on a screen of its own. Its daemons have their
// own home, so that the user's shows only what Everest does.
type session struct {
	t       testing.TB
	daemons *user
	bus     *dbus.Conn
	traffic *menuTraffic // set by withPanel
	address string       // of the bus
	env     []string     // what joins a program to it
}

const panelSettings = `<channel name="xfce4-panel" version="1.0">
  <property name="configver" type="int" value="2"/>
  <property name="panels" type="array">
    <value type="int" value="1"/>
    <property name="panel-1" type="empty">
      <property name="position" type="string" value="p=6;x=0;y=0"/>
      <property name="size" type="uint" value="32"/>
      <property name="length" type="uint" value="100"/>
      <property name="position-locked" type="bool" value="true"/>
      <property name="plugin-ids" type="array"><value type="int" value="1"/></property>
    </property>
  </property>
  <property name="plugins" type="empty"><property name="plugin-1" type="string" value="systray"/></property>
</channel>`

// The first key from xdotool changes the X server's keyboard map. By default openbox then releases all its
// shortcuts and takes them again, and an F4 that follows Alt in between goes to the window instead of closing it.
const windowManagerSettings = `<openbox_config xmlns="http://openbox.org/3.4/rc">
  <keyboard>
    <rebindOnMappingNotify>no</rebindOnMappingNotify>
    <keybind key="A-F4"><action name="Close"/></keybind>
  </keyboard>
</openbox_config>`

const trayHost = "org.kde.StatusNotifierWatcher"

// newSession gives the smallest screen that the windows must fit.
func newSession(t testing.TB, env ...string) *session { return newSessionOn(t, "1280x720", env...) }

func newSessionOn(t testing.TB, screen string, env ...string) *session {
	s := &session{t: t, daemons: newUser(t)}
	runtimeDir, err := os.MkdirTemp("", "run") // short enough for a socket's path
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(runtimeDir) })
	join := func(variables ...string) {
		s.env, s.daemons.env = append(s.env, variables...), append(s.daemons.env, variables...)
	}
	join(append(env, "XDG_RUNTIME_DIR="+runtimeDir, "NO_AT_BRIDGE=1", "LANGUAGE=en")...)
	// Only an abstract socket, which belongs to the tests' network namespace.
	join("DISPLAY=:" + s.firstLine(s.daemon("Xvfb", "-displayfd", "1", "-screen", "0", screen+"x24", "-dpi", "96", "-nolisten", "unix", "-noreset")))
	s.address = s.firstLine(s.daemon("dbus-daemon", "--session", "--nofork", "--print-address", "--address=unix:path="+runtimeDir+"/bus"))
	join("DBUS_SESSION_BUS_ADDRESS=" + s.address)
	s.bus, err = dbus.Connect(s.address)
	must(t, err)
	t.Cleanup(func() { _ = s.bus.Close() })

	s.daemons.write(".config/xfce4/xfconf/xfce-perchannel-xml/xfce4-panel.xml", panelSettings)
	s.daemons.write(".config/dunst/dunstrc", "[urgency_normal]\ntimeout = 0\n") // a popup waits for its click
	s.daemons.write(".config/openbox/rc.xml", windowManagerSettings)
	keyring := s.daemon("gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets")
	keyring.Stdin = strings.NewReader("made-up")
	for _, daemon := range []*exec.Cmd{s.daemon("openbox"), s.daemon("dunst"), keyring} {
		s.start(daemon)
	}
	s.await("org.freedesktop.Notifications")
	s.await("org.freedesktop.secrets")
	s.awaitWindowManager()
	return s
}

// awaitWindowManager waits until openbox carries out requests. It announces itself earlier, and what reaches it while it
// starts stays in its queue until some later event wakes it. A window that opened then would never be shown.
func (s *session) awaitWindowManager() {
	eventually(s.t, "the window manager answers", func() bool {
		s.xdotool("set_num_desktops", "1") // it starts with four
		return s.xdotool("get_num_desktops") == "1"
	})
}

func (s *session) withPanel() *session {
	s.traffic = watchMenuTraffic(s.t, s.address, s.bus.Names()[0])
	s.start(s.daemon("xfce4-panel", "--disable-wm-check", "--sm-client-disable"))
	s.await(trayHost)
	return s
}

func (s *session) daemon(name string, args ...string) *exec.Cmd {
	command := exec.Command(need(s.t, name, false), args...)
	command.Env = s.daemons.env
	return command
}

// start ends the program, and what it has started, with the test.
func (s *session) start(command *exec.Cmd) {
	command.SysProcAttr = ownSession()
	must(s.t, command.Start())
	s.t.Cleanup(func() {
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
		_ = command.Wait()
	})
}

func (s *session) firstLine(command *exec.Cmd) string {
	stdout, err := command.StdoutPipe()
	must(s.t, err)
	s.start(command)
	line, err := bufio.NewReader(stdout).ReadString('\n')
	must(s.t, err)
	return strings.TrimSpace(line)
}

func (s *session) names() (names []string) {
	must(s.t, s.bus.BusObject().Call("org.freedesktop.DBus.ListNames", 0).Store(&names))
	return names
}

func (s *session) await(name string) {
	eventually(s.t, name+" is on the bus", func() bool { return slices.Contains(s.names(), name) })
}

func (s *session) xdotool(args ...string) string {
	output, _ := s.daemon("xdotool", args...).Output() // a search that finds nothing fails
	return strings.TrimSpace(string(output))
}

func (s *session) windowID(title string) string {
	return s.xdotool("search", "--onlyvisible", "--name", "^"+title+"$")
}

func (s *session) window(title string) (id string) {
	s.t.Helper()
	eventually(s.t, "the window "+title+" opens", func() bool { id = s.windowID(title); return id != "" })
	return id
}

// act works the pointer or the keys, once.
func (s *session) act(args ...string) {
	s.t.Helper()
	if output, err := s.daemon("xdotool", args...).CombinedOutput(); err != nil {
		s.t.Fatalf("xdotool %q: %v\n%s", args, err, output)
	}
}

// pressIn gives a window the focus, and presses keys in it.
func (s *session) pressIn(title string, keys ...string) {
	s.t.Helper()
	s.act(append([]string{"windowactivate", "--sync", s.window(title), "key"}, keys...)...)
}

// leave presses keys in a window, the last of which closes it.
func (s *session) leave(title string, keys ...string) {
	s.t.Helper()
	s.pressIn(title, keys...)
	eventually(s.t, "the window "+title+" closes", func() bool { return s.windowID(title) == "" })
}

// size gives zeros for a window that has gone.
func (s *session) size(id string) (width, height int) {
	_, geometry, _ := strings.Cut(s.xdotool("getwindowgeometry", id), "Geometry: ")
	_, _ = fmt.Sscanf(geometry, "%dx%d", &width, &height)
	return width, height
}

// popups counts those on the screen.
func (s *session) popups() int {
	count, _ := s.daemon("dunstctl", "count", "displayed").Output()
	number, _ := strconv.Atoi(strings.TrimSpace(string(count)))
	return number
}

// notifications gives what dunst has shown, as JSON.
func (s *session) notifications() string {
	must(s.t, s.daemon("dunstctl", "close-all").Run())
	history, err := s.daemon("dunstctl", "history").Output()
	must(s.t, err)
	return string(history)
}

// secrets gives everything that the keyring holds for Everest.
func (s *session) secrets() (values []string) {
	const api = "org.freedesktop.Secret.Service."
	service := s.bus.Object("org.freedesktop.secrets", "/org/freedesktop/secrets")
	var items, locked []dbus.ObjectPath
	must(s.t, service.Call(api+"SearchItems", 0, map[string]string{"service": "everest"}).Store(&items, &locked))
	var transfer dbus.ObjectPath
	must(s.t, service.Call(api+"OpenSession", 0, "plain", dbus.MakeVariant("")).Store(new(dbus.Variant), &transfer))
	var secrets map[dbus.ObjectPath]struct {
		Session           dbus.ObjectPath
		Parameters, Value []byte
		Type              string
	}
	must(s.t, service.Call(api+"GetSecrets", 0, items, transfer).Store(&secrets))
	for _, secret := range secrets {
		values = append(values, string(secret.Value))
	}
	return values
}

type menuLine struct {
	label                        string
	enabled, checked, hasSubmenu bool
	lines                        []menuLine // of its submenu
}

// trayName gives the tray's name on the bus, which holds its process id, or "".
func (s *session) trayName() string {
	for _, name := range s.names() {
		if strings.HasPrefix(name, "org.kde.StatusNotifierItem-") {
			return name
		}
	}
	return ""
}

// menu reads the lines as the panel does. It gives nil until the tray has filled every submenu.
func (s *session) menu() (lines []menuLine) {
	var root struct {
		ID         int32
		Properties map[string]dbus.Variant
		Children   []dbus.Variant
	}
	name := s.trayName()
	if name == "" {
		return nil
	}
	layout := s.bus.Object(name, "/StatusNotifierItem/menu").Call("com.canonical.dbusmenu.GetLayout", 0, int32(0), int32(-1), []string{})
	if layout.Store(new(uint32), &root) != nil {
		return nil
	}
	lines = linesOf(root.Children)
	if slices.ContainsFunc(flattened(lines), func(line menuLine) bool { return line.hasSubmenu && line.lines == nil }) {
		return nil
	}
	return lines
}

func linesOf(children []dbus.Variant) (lines []menuLine) {
	for _, child := range children {
		properties, below := child.Value().([]any)[1].(map[string]dbus.Variant), child.Value().([]any)[2].([]dbus.Variant)
		if label, ok := properties["label"].Value().(string); ok && properties["visible"].Value() != false {
			isTicked := properties["toggle-state"].Value() == int32(1)
			lines = append(lines, menuLine{label, properties["enabled"].Value() == true, isTicked, len(below) > 0, linesOf(below)})
		}
	}
	return lines
}

// flattened puts the lines of the submenus after the menu's own.
func flattened(lines []menuLine) []menuLine {
	all := slices.Clone(lines)
	for _, line := range lines {
		all = append(all, flattened(line.lines)...)
	}
	return all
}

func startsWith(start string) func(menuLine) bool {
	return func(line menuLine) bool { return strings.HasPrefix(line.label, start) }
}

// line waits for the line that starts with a text, in the menu or below it.
func (s *session) line(start string) (found menuLine) {
	s.t.Helper()
	eventually(s.t, "the menu has "+start, func() bool {
		lines := flattened(s.menu())
		at := slices.IndexFunc(lines, startsWith(start))
		if at >= 0 {
			found = lines[at]
		}
		return at >= 0
	})
	return found
}

// icon gives its pixels, as the panel gets them.
func (s *session) icon() string {
	pixmap, err := s.bus.Object(s.trayName(), "/StatusNotifierItem").GetProperty("org.kde.StatusNotifierItem.IconPixmap")
	must(s.t, err)
	return string(pixmap.Value().([][]any)[0][2].([]byte))
}

func (s *session) pluginWindows() []string {
	return strings.Fields(s.xdotool("search", "--onlyvisible", "--class", "wrapper"))
}

// pluginWindow gives a visible window of the panel's tray plug-in whose size fits, or "".
func (s *session) pluginWindow(fits func(width, height int) bool) string {
	for _, id := range s.pluginWindows() {
		if fits(s.size(id)) {
			return id
		}
	}
	return ""
}

// openMenu clicks the icon. The tray is on the bus before the panel has drawn its icon and fetched its menu,
// and a click before then opens the panel's own menu.
func (s *session) openMenu() {
	s.t.Helper()
	const emptyTrayWidth, leastMenuHeight = 16, 60
	eventually(s.t, "the panel shows the icon", func() bool {
		return s.pluginWindow(func(width, _ int) bool { return width > emptyTrayWidth }) != ""
	})
	var tray string
	must(s.t, s.bus.BusObject().Call("org.freedesktop.DBus.GetNameOwner", 0, s.trayName()).Store(&tray))
	eventually(s.t, "the panel has the menu", func() bool {
		if !s.traffic.delivered(tray) {
			return false
		}
		// The plug-in handles messages in order, so its answer shows that it has taken in what was delivered.
		_, err := s.bus.Object(trayHost, "/StatusNotifierWatcher").GetProperty(trayHost + ".RegisteredStatusNotifierItems")
		must(s.t, err)
		return s.traffic.delivered(tray)
	})
	s.act("mousemove", "12", "14", "click", "3")
	eventually(s.t, "the menu opens", func() bool {
		return s.pluginWindow(func(_, height int) bool { return height > leastMenuHeight }) != ""
	})
}

// choose opens the real menu with the pointer, and walks down to a line with the keys.
func (s *session) choose(label string) {
	s.t.Helper()
	s.line(label)
	s.line("Quit")
	s.openMenu()
	lines := s.menu()
	if !slices.ContainsFunc(lines, startsWith(label)) {
		at := slices.IndexFunc(lines, func(line menuLine) bool { return slices.ContainsFunc(line.lines, startsWith(label)) })
		shown := s.pluginWindows()
		s.walk(lines[:at], "Right")
		eventually(s.t, "the submenu opens", func() bool { return len(s.pluginWindows()) > len(shown) })
		lines = lines[at].lines
	}
	s.walk(lines[:slices.IndexFunc(lines, startsWith(label))], "Return")
}

// walk goes down past some lines, and presses a key.
func (s *session) walk(past []menuLine, key string) {
	s.t.Helper()
	keys := []string{"key", "Home"}
	for _, line := range past {
		if line.enabled {
			keys = append(keys, "Down")
		}
	}
	s.act(append(keys, key)...)
}

// A trayProcess is everest-desktop, started by a test.
type trayProcess struct{ watchedProgram }

func (s *session) startTray(u *user, program string, args ...string) *trayProcess {
	command := exec.Command(program, args...)
	var stderr lockedText
	command.Env, command.Stderr, command.WaitDelay = slices.Concat(u.env, s.env), &stderr, time.Second
	command.SysProcAttr = ownSession()
	must(s.t, command.Start())
	tray := &trayProcess{watch(command)}
	s.t.Cleanup(func() {
		_ = syscall.Kill(-tray.Process.Pid, syscall.SIGKILL) // with its watchdog
		<-tray.ended
		if s.t.Failed() {
			log, _ := os.ReadFile(filepath.Join(u.home, ".local/state/everest/everest.log"))
			s.t.Logf("the tray said:\n%s\n%s", stderr.String(), log)
		}
	})
	return tray
}

// children gives the process ids of what the tray has started.
func (p *trayProcess) windowProcesses() (ids []string) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", p.Process.Pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list) // a thread may have ended
		ids = append(ids, strings.Fields(string(text))...)
	}
	return slices.DeleteFunc(ids, func(id string) bool {
		args, _ := os.ReadFile("/proc/" + id + "/cmdline")
		return strings.Contains(string(args), "lasting-proxy") || strings.Contains(string(args), "everest-watchdog")
	})
}

// program gives the file that the tray runs now, which a restart changes.
func (p *trayProcess) program() string {
	file, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", p.Process.Pid))
	return file
}

// setFontDPI does as a desktop's settings do for a fine screen.
func (s *session) setFontDPI(dpi int) {
	must(s.t, s.daemon("xprop", "-root", "-f", "RESOURCE_MANAGER", "8s", "-set", "RESOURCE_MANAGER", fmt.Sprintf("Xft.dpi:\t%d\n", dpi)).Run())
}
