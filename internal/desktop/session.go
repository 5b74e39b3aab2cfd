package desktop

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/adrg/xdg"
	"github.com/godbus/dbus/v5"

	"everestagi.com/everest/internal/host/paths"
)

const (
	busVariable = "DBUS_SESSION_BUS_ADDRESS"
	busTimeout  = 3 * time.Second
)

// A Bus is the session bus of a Linux desktop. A nil one has no services.
type Bus struct{ conn *dbus.Conn }

// OpenBus gives nil where there is no bus, and then keeps the libraries from
// starting one, which would outlive the tray.
func OpenBus() *Bus {
	if os.Getenv(busVariable) == "" {
		_ = os.Setenv(busVariable, "unix:path="+dbus.EscapeBusAddressValue(filepath.Join(xdg.RuntimeDir, "bus")))
	}
	conn, err := dbus.Connect(os.Getenv(busVariable))
	if err != nil {
		return nil
	}
	return &Bus{conn}
}

// HasTrayHost reports whether a panel would show the icon. Stock GNOME has none.
func (b *Bus) HasTrayHost() (has bool) {
	if b == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), busTimeout)
	defer cancel()
	return b.conn.BusObject().CallWithContext(ctx, "org.freedesktop.DBus.NameHasOwner", 0, "org.kde.StatusNotifierWatcher").Store(&has) == nil && has
}

// A popup's body is markup. Quotes stay as they are, since GNOME would show "&#39;" letter by letter.
var markupEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// Notify shows a popup that goes away by itself, which Fyne's do not.
func (b *Bus) Notify(notice Notice) {
	if b == nil {
		return
	}
	const service, defaultExpiry = "org.freedesktop.Notifications", int32(-1)
	ctx, cancel := context.WithTimeout(context.Background(), busTimeout)
	defer cancel()
	b.conn.Object(service, "/org/freedesktop/Notifications").CallWithContext(ctx, service+".Notify", 0, "Everest", uint32(0), paths.AppID,
		notice.Title, markupEscapes.Replace(notice.Body), []string{}, map[string]dbus.Variant{"desktop-entry": dbus.MakeVariant(paths.AppID)},
		defaultExpiry)
}

// WidenPath adds the folders that agents are usually installed in, since a login
// item does not get the shell's PATH.
func WidenPath(layout paths.Layout) {
	dirs := filepath.SplitList(os.Getenv("PATH"))
	candidates := []string{layout.Bin, "/usr/local/bin", "/opt/homebrew/bin", "/home/linuxbrew/.linuxbrew/bin"}
	for _, pattern := range []string{
		".local/bin", ".npm-global/bin", ".nvm/versions/node/*/bin", ".volta/bin", ".bun/bin", ".opencode/bin",
		".local/share/pnpm", "Library/pnpm", ".local/share/mise/shims", ".asdf/shims", ".claude/local", ".nix-profile/bin",
		".local/share/fnm/aliases/default/bin", "Library/Application Support/fnm/aliases/default/bin",
	} {
		found, _ := filepath.Glob(filepath.Join(layout.Home, pattern))
		slices.Reverse(found) // the newest Node.js first
		candidates = append(candidates, found...)
	}
	for _, dir := range candidates {
		if !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	_ = os.Setenv("PATH", strings.Join(dirs, string(filepath.ListSeparator)))
}

// Sentence turns a message of the command line's style into one for a window.
func Sentence(text string) string {
	if text == "" {
		return ""
	}
	first, size := utf8.DecodeRuneInString(text)
	if word, _, _ := strings.Cut(text, " "); !strings.ContainsAny(word, "./_") { // a setting or a path keeps its spelling
		first = unicode.ToUpper(first)
	}
	return string(first) + strings.TrimSuffix(text[size:], ".") + "."
}
