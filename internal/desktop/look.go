package desktop

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/godbus/dbus/v5"

	"everestagi.com/everest/internal/host/paths"
)

// This file finds how a Linux desktop wants its windows to look, where the toolkit does not.

// Scale gives the desktop's, or 0 if it has none. fontScale is Xft.dpi over 96. Desktops that set both mean the same scale by them.
func Scale(fontScale float64) float64 {
	number := func(variable string) float64 {
		value, _ := strconv.ParseFloat(os.Getenv(variable), 64)
		return max(0, value)
	}
	if scale := max(fontScale, number("GDK_SCALE")); scale > 1 {
		return min(scale, 4)
	}
	return 0
}

// Where Xfce and GTK keep the name of the theme, below the config folder.
var themeSettings = []struct {
	file    string
	setting *regexp.Regexp
}{
	{"xfce4/xfconf/xfce-perchannel-xml/xsettings.xml", regexp.MustCompile(`"ThemeName"[^>]*value="([^"]+)"`)},
	{"gtk-3.0/settings.ini", regexp.MustCompile(`(?m)^\s*gtk-application-prefer-(dark)-theme\s*=\s*(?:true|1)`)},
	{"gtk-3.0/settings.ini", regexp.MustCompile(`(?m)^\s*gtk-theme-name\s*=(.+)`)},
}

// Theme gives "light" or "dark" by the name of the desktop's theme. It gives "" where the toolkit has been told, or can ask the desktop itself.
func Theme(bus *Bus, layout paths.Layout) string {
	if os.Getenv("FYNE_THEME") != "" || bus.hasPortal() && os.Getenv("GTK_THEME") == "" && bus.statesColourScheme() {
		return ""
	}
	name := os.Getenv("GTK_THEME")
	for _, place := range themeSettings {
		text, _ := os.ReadFile(filepath.Join(filepath.Dir(layout.Config), place.file)) // each desktop has only its own
		if match := place.setting.FindSubmatch(text); name == "" && match != nil {
			name = string(match[1])
		}
	}
	switch {
	case strings.Contains(strings.ToLower(name), "dark"):
		return "dark"
	case bus.hasPortal() && os.Getenv("GTK_THEME") == "": // the toolkit takes no preference for light, and hears of a change
		return ""
	}
	return "light"
}

const portal = "org.freedesktop.portal.Desktop"

func (b *Bus) hasPortal() bool { return b.has(portal) }

func (b *Bus) statesColourScheme() bool {
	ctx, cancel := context.WithTimeout(context.Background(), busTimeout)
	defer cancel()
	var scheme uint32
	err := b.conn.Object(portal, "/org/freedesktop/portal/desktop").CallWithContext(ctx, "org.freedesktop.portal.Settings.Read",
		dbus.FlagNoAutoStart, "org.freedesktop.appearance", "color-scheme").Store(&scheme)
	return err == nil && scheme != 0
}
