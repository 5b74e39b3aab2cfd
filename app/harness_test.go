package app

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/test"
	"fyne.io/fyne/v2/widget"
	"github.com/zalando/go-keyring"

	"everestagi.com/everest/app/internal/ui"
	"everestagi.com/everest/app/internal/windows"
	"everestagi.com/everest/installer"
	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/host/appfiles"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/testkit"
)

func TestMain(m *testing.M) {
	keyring.MockInit()
	// Nothing of the developer's is found: no agent, browser, bus or moved folder.
	temp := os.TempDir()
	os.Clearenv()
	os.Setenv("TMPDIR", temp)
	os.Exit(m.Run())
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A harness runs the app on Fyne's test driver, in a scratch home. The test's goroutine is the main one.
type harness struct {
	*App
	t       testing.TB
	toolkit fyne.App
	model   *testkit.Model
	queue   chan func()
	icon    appfiles.Mood
	gauge   appfiles.Gauge
	items   []Item
	ended   bool // the main loop
}

func (h *harness) Show(icon appfiles.Icon, _ string, items []Item) {
	h.icon, h.gauge, h.items = icon.Mood, icon.Gauge, items
}

// start gives a user who has these agents, and has not set Everest up.
func start(t testing.TB, commands ...string) *harness {
	home, programs, path := t.TempDir(), paths.Programs(t.TempDir()), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("PATH", path)
	t.Setenv("SHELL", "/bin/bash")
	t.Setenv("BROWSER", "/usr/bin/true")
	files := []string{programs.CLI(), programs.Desktop()}
	for _, name := range commands {
		files = append(files, filepath.Join(path, name))
	}
	for _, file := range files {
		must(t, os.WriteFile(file, []byte("#!/bin/sh\necho "+filepath.Base(file)+" 0.1.0\n"), 0o755))
	}
	in, err := installer.New()
	must(t, err)
	h := &harness{t: t, toolkit: test.NewTempApp(t), model: testkit.NewModel(t), queue: make(chan func(), 1000)}
	h.App = NewResident(Options{
		Layout: paths.Under(home), Programs: programs, Installer: in, Background: true, Tray: h,
		HasTrayHost: func() bool { return true }, Notify: func(desktop.Notice) {}, Do: func(f func()) { h.queue <- f },
	}, func() { h.ended = true })
	h.windows = windows.New(h.toolkit, windows.Options{
		Layout: h.Layout, Programs: programs, Installer: in, Do: h.Do, Perform: h.Perform, Idle: func() {},
	})
	h.set("proxy.listen", "127.0.0.1:0")
	h.set("proxy.upstreams.openai", h.model.URL+"/v1")
	h.Start()
	t.Cleanup(func() { _, _ = h.Finish() })
	h.until("the proxy runs", func() bool { return h.state.ProxyAddress != "" })
	return h
}

// startInstalled gives a user who has set Everest up for Codex.
func startInstalled(t testing.TB, otherAgents ...string) *harness {
	h := start(t, append(otherAgents, "codex")...)
	_, err := h.Installer.Install(installer.Options{Program: h.Programs.CLI(), Agents: []string{"codex"}})
	must(t, err)
	h.monitor.Poke()
	h.item("Everest is on")
	return h
}

func (h *harness) converse(callID, command, output string) {
	body := testkit.JSON(testkit.Object{
		"model": "gpt-6.1-sol", "tools": []testkit.Object{{"name": "shell"}},
		"input": []testkit.Object{testkit.Exec(callID, command), testkit.Output(callID, output)},
	})
	request, err := http.NewRequest(http.MethodPost, "http://"+h.state.ProxyAddress+"/v1/responses", strings.NewReader(body))
	must(h.t, err)
	request.Header = agents.Default().Header()
	response, err := http.DefaultClient.Do(request)
	must(h.t, err)
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
}

// fillHistory gives the user days of made-up work.
func (h *harness) fillHistory(days int, projects ...string) savings.Report {
	env := service.Open(h.Layout)
	defer env.Close()
	must(h.t, env.Store.Write(testkit.History(time.Now(), days, projects...), time.Now()))
	all, err := savings.Since(env.Store, env.Prices(), time.Time{})
	must(h.t, err)
	return all
}

func (h *harness) set(key string, value any) {
	must(h.t, config.Set(h.Layout.ConfigFile(), config.Change{Key: key, Value: value}))
}

func (h *harness) settings() config.Config {
	settings, err := config.Load(h.Layout.ConfigFile())
	must(h.t, err)
	return settings
}

func (h *harness) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(h.Layout.Home, name))
	return string(data)
}

func (h *harness) write(name, text string) {
	testkit.WriteFile(h.t, filepath.Join(h.Layout.Home, name), text)
}

// addEditor gives the user VS Code or a fork, with Codex's extension. It returns the name of the settings file.
func (h *harness) addEditor(product, folder, settings string) string {
	applications := ".config"
	if runtime.GOOS == "darwin" {
		applications = "Library/Application Support"
	}
	file := filepath.Join(applications, product, "User", "settings.json")
	h.write(file, settings)
	h.write(folder+"/extensions/openai.chatgpt-26.1.0/package.json", "{}")
	return file
}

func (h *harness) until(what string, holds func() bool) {
	h.t.Helper()
	for deadline := time.After(90 * time.Second); !holds(); {
		select {
		case f := <-h.queue:
			f()
		case <-time.After(20 * time.Millisecond):
		case <-deadline:
			h.t.Fatalf("gave up waiting until %s; the menu is %s, and the window says:\n%s", what, h.menu(), h.text())
		}
	}
}

func (h *harness) item(start string) (item Item) {
	h.t.Helper()
	h.until("the menu has "+start, func() bool {
		all := flattened(h.items)
		at := slices.IndexFunc(all, func(item Item) bool { return strings.HasPrefix(item.Label, start) })
		if at >= 0 {
			item = all[at]
		}
		return at >= 0
	})
	return item
}

// flattened puts the lines of the submenus after the menu's own.
func flattened(items []Item) []Item {
	all := slices.Clone(items)
	for _, item := range items {
		all = append(all, flattened(item.Items)...)
	}
	return all
}

func (h *harness) menu() string {
	var labels []string
	for _, item := range h.items {
		labels = append(labels, item.Label)
	}
	return strings.Join(labels, "|")
}

// window gives the newest window, or nil.
func (h *harness) window() fyne.Window {
	for _, window := range slices.Backward(h.toolkit.Driver().AllWindows()) {
		if window.Title() != "" { // the test driver has one of its own
			return window
		}
	}
	return nil
}

// key goes where Fyne would send it.
func (h *harness) key(name fyne.KeyName) {
	canvas, event := h.window().Canvas(), &fyne.KeyEvent{Name: name}
	if focused := canvas.Focused(); focused != nil {
		focused.TypedKey(event)
	} else {
		canvas.OnTypedKey()(event)
	}
}

// visible lists what the newest window shows.
func visible[T fyne.CanvasObject](h *harness) (found []T) {
	var walk func(fyne.CanvasObject)
	walk = func(object fyne.CanvasObject) {
		if !object.Visible() {
			return
		}
		if match, ok := object.(T); ok {
			found = append(found, match)
		}
		var children []fyne.CanvasObject
		switch parent := object.(type) {
		case *fyne.Container:
			children = parent.Objects
		case fyne.Widget:
			children = test.WidgetRenderer(parent).Objects()
		}
		for _, child := range children {
			walk(child)
		}
	}
	if window := h.window(); window != nil {
		walk(window.Content())
	}
	return found
}

func (h *harness) text() string {
	var text strings.Builder
	for _, label := range visible[*widget.Label](h) {
		text.WriteString(label.Text + "\n")
	}
	return text.String()
}

func (h *harness) see(texts ...string) {
	h.t.Helper()
	for _, text := range texts {
		h.until("the window says "+text, func() bool { return strings.Contains(h.text(), text) })
	}
}

func pick[T fyne.CanvasObject](h *harness, start string, label func(T) string) T {
	h.t.Helper()
	all := visible[T](h)
	at := slices.IndexFunc(all, func(object T) bool { return strings.HasPrefix(label(object), start) })
	if at < 0 {
		h.t.Fatalf("the window has no %q:\n%s", start, h.text())
	}
	return all[at]
}

func (h *harness) press(label string) {
	h.t.Helper()
	test.Tap(pick(h, label, func(b *ui.Button) string { return b.Text }))
}

func (h *harness) tick(label string) *ui.Check {
	h.t.Helper()
	check := pick(h, label, func(c *ui.Check) string { return c.Text })
	check.TypedRune(' ')
	return check
}

// field finds a field by its placeholder.
func (h *harness) field(placeholder string) *ui.Entry {
	h.t.Helper()
	return pick(h, placeholder, func(e *ui.Entry) string { return e.PlaceHolder })
}

// choose picks an option of a Choice, such as a tab.
func (h *harness) choose(option string) {
	h.t.Helper()
	for _, choice := range visible[*ui.Choice](h) {
		if n := slices.Index(choice.Options, option); n >= 0 {
			choice.Pick(n)
			return
		}
	}
	h.t.Fatalf("the window offers no %q", option)
}
