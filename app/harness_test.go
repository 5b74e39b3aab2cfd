package app

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"fyne.io/fyne/v2"
	"fyne.io/fyne/v2/container"
	"fyne.io/fyne/v2/test"
	"fyne.io/fyne/v2/widget"
	"github.com/zalando/go-keyring"

	"everestagi.com/everest/installer"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/host/appfiles"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/state/config"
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
	t     testing.TB
	model *testkit.Model
	queue chan func()
	icon  appfiles.Mood
	items []Item
}

func (h *harness) Show(mood appfiles.Mood, _ string, items []Item) { h.icon, h.items = mood, items }

func start(t testing.TB) *harness {
	home, programs := t.TempDir(), paths.Programs(t.TempDir())
	t.Setenv("HOME", home)
	t.Setenv("SHELL", "/bin/bash")
	t.Setenv("BROWSER", "/usr/bin/true")
	for _, program := range []string{programs.CLI(), programs.Desktop()} {
		must(t, os.WriteFile(program, []byte("a program"), 0o755))
	}
	in, err := installer.New()
	must(t, err)
	h := &harness{t: t, model: testkit.NewModel(t), queue: make(chan func(), 1000)}
	h.App = New(test.NewTempApp(t), Options{
		Layout: paths.Under(home), Programs: programs, Installer: in, Background: true, Tray: h,
		HasTrayHost: func() bool { return true }, Notify: func(desktop.Notice) {}, Do: func(f func()) { h.queue <- f },
	})
	h.set("proxy.listen", "127.0.0.1:0")
	h.set("proxy.upstreams.openai", h.model.URL+"/v1")
	h.Start()
	t.Cleanup(func() { _, _ = h.Finish() })
	h.until("the proxy runs", func() bool { return h.state.ProxyAddress != "" })
	return h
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

func (h *harness) until(what string, holds func() bool) {
	h.t.Helper()
	for deadline := time.After(90 * time.Second); !holds(); {
		select {
		case f := <-h.queue:
			f()
		case <-time.After(20 * time.Millisecond):
		case <-deadline:
			h.t.Fatalf("gave up waiting until %s; the window says:\n%s", what, h.text())
		}
	}
}

func (h *harness) item(start string) (item Item) {
	h.t.Helper()
	h.until("the menu has "+start, func() bool {
		at := slices.IndexFunc(h.items, func(item Item) bool { return strings.HasPrefix(item.Label, start) })
		if at >= 0 {
			item = h.items[at]
		}
		return at >= 0
	})
	return item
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
	if len(h.windows) > 0 {
		walk(h.windows[len(h.windows)-1].Content())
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
	test.Tap(pick(h, label, func(b *widget.Button) string { return b.Text }))
}

func (h *harness) tick(label string) *widget.Check {
	h.t.Helper()
	check := pick(h, label, func(c *widget.Check) string { return c.Text })
	check.TypedRune(' ')
	return check
}

// fill finds a field by its placeholder.
func (h *harness) fill(placeholder, text string) {
	h.t.Helper()
	pick(h, placeholder, func(e *widget.Entry) string { return e.PlaceHolder }).SetText(text)
}

func (h *harness) tab(index int) { visible[*container.AppTabs](h)[0].SelectIndex(index) }
