package e2e

import (
	"flag"
	"fmt"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/testkit"
)

var screenshots = flag.String("screenshots", "", "the folder for TestScreenshots' pictures of the menu and every window")

func fillHistory(t testing.TB, u *user, days int) {
	history := store.New(paths.Under(u.home).State, slog.New(slog.DiscardHandler))
	defer history.Close()
	var projects []string
	for _, name := range []string{"shop", "billing-api", "site", "infra"} {
		projects = append(projects, filepath.Join(u.home, "code", name))
	}
	must(t, history.Write(testkit.History(time.Now(), days, projects...), time.Now()))
}

// TestScreenshots is for the eye: go test ./e2e -run Screenshots -screenshots DIR
func TestScreenshots(t *testing.T) {
	if *screenshots == "" {
		t.Skip("no -screenshots folder")
	}
	for theme, panel := range map[string]string{"light": "Adwaita", "dark": "Adwaita:dark"} {
		t.Run(theme, func(t *testing.T) {
			t.Parallel()
			u, s := newTrayUser(t, ""), newSession(t, "FYNE_THEME="+theme, "GTK_THEME="+panel).withPanel()
			u.fake("codex", "echo codex-cli 0.169.0")
			u.fake("browser", "true")
			u.env = append(u.env, "BROWSER="+u.binPath("browser"))
			capture := func(name string, args ...string) {
				time.Sleep(2500 * time.Millisecond)
				s.notifications()
				time.Sleep(300 * time.Millisecond)
				must(t, s.daemon("import", append(args, "+repage", "-strip", filepath.Join(*screenshots, name+"-"+theme+".png"))...).Run())
			}
			shoot := func(name, title string) {
				id := s.window(title)
				s.xdotool("mousemove", "1270", "850")
				capture(name, "-window", id)
			}
			shootMenu := func(name, size string) {
				s.openMenu()
				capture(name, "-window", "root", "-crop", size+"+0+0")
				s.xdotool("key", "Escape")
			}
			visit := func(label, title, name string) {
				s.choose(label)
				shoot(name, title)
				s.closeWindow(title)
			}

			s.startTray(u.user, u.desktop())
			shoot("welcome", "Welcome to Everest")
			s.clickIn("Welcome to Everest", -50, -32)
			s.line("Uninstall")
			shoot("ready", "Welcome to Everest")
			s.closeWindow("Welcome to Everest")
			visit("Savings", "Everest savings", "empty")

			fillHistory(t, u.user, 365)
			for n, tests := range []int{90, 1200, 300} {
				u.isShortened(fmt.Sprint("call", n), tests)
			}
			s.line("Proxy last used")
			shootMenu("menu", "304x320")
			s.choose("Savings")
			shoot("savings", "Everest savings")
			s.clickIn("Everest savings", 130, 16)
			shoot("outputs", "Everest savings")
			s.closeWindow("Everest savings")
			s.choose("Settings")
			for n, name := range []string{"general", "engine", "proxy", "health"} {
				s.clickIn("Everest settings", 35+62*n, 16)
				shoot("settings-"+name, "Everest settings")
			}
			s.closeWindow("Everest settings")
			visit("Check for updates", "Everest updates", "updates")
			visit("Uninstall", "Uninstall Everest", "uninstall")
			visit("Quit", "Quit Everest", "quit")
			s.startTray(u.user, u.desktop())
			shoot("status", "Everest")
			s.closeWindow("Everest")

			endpoint, started := serveDeviceLogin(t, "unused")
			u.configure(fmt.Sprintf("[compressor]\nendpoint = %q", endpoint))
			s.choose("Log in")
			shoot("login", "Log in to Everest")
			s.confirm("Log in to Everest", started.Load)
			shoot("code", "Log in to Everest")
			s.closeWindow("Log in to Everest")
			u.configure("oops")
			s.line("⚠")
			shootMenu("problem", "520x460")
		})
	}
}
