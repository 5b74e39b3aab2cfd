package desktop

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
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

	notifications = "org.freedesktop.Notifications"
)

// A Bus is the session bus of a Linux desktop. A nil one has no services.
type Bus struct {
	conn *dbus.Conn

	mu sync.Mutex
	// offers are those of the latest popups.
	offers []offer
}

// An offer is what a click on the popup with an id does.
type offer struct {
	popup  uint32
	action Action
}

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
	return &Bus{conn: conn}
}

// HasTrayHost reports whether a panel would show the icon. Stock GNOME has none.
func (b *Bus) HasTrayHost() bool { return b.has("org.kde.StatusNotifierWatcher") }

func (b *Bus) has(service string) (has bool) {
	if b == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), busTimeout)
	defer cancel()
	return b.conn.BusObject().CallWithContext(ctx, "org.freedesktop.DBus.NameHasOwner", 0, service).Store(&has) == nil && has
}

// A popup's body is markup. Quotes stay as they are, since GNOME would show "&#39;" letter by letter.
var markupEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// Notify shows a popup that goes away by itself, which Fyne's do not.
func (b *Bus) Notify(notice Notice) {
	if b == nil {
		return
	}
	var actions []string
	if label := notice.Offer.Label; label != "" {
		actions = []string{"default", label, "button", label} // a click on the popup itself, and a button where there are any
	}
	const defaultExpiry = int32(-1)
	ctx, cancel := context.WithTimeout(context.Background(), busTimeout)
	defer cancel()
	// The lock makes a quick click wait until its popup is known.
	b.mu.Lock()
	defer b.mu.Unlock()
	var popup uint32
	err := b.conn.Object(notifications, "/org/freedesktop/Notifications").CallWithContext(ctx, notifications+".Notify", 0, "Everest", uint32(0),
		paths.AppID, notice.Title, markupEscapes.Replace(notice.Body), actions,
		map[string]dbus.Variant{"desktop-entry": dbus.MakeVariant(paths.AppID)},
		defaultExpiry).Store(&popup)
	if err == nil && actions != nil {
		const kept = 50
		b.offers = append(b.offers[max(0, len(b.offers)-kept):], offer{popup, notice.Offer.Action})
	}
}

// FollowClicks calls perform, from a goroutine of its own, with the action of each popup that the user clicks.
func (b *Bus) FollowClicks(perform func(Action)) {
	if b == nil || b.conn.AddMatchSignal(dbus.WithMatchSender(notifications), dbus.WithMatchMember("ActionInvoked")) != nil {
		return
	}
	signals := make(chan *dbus.Signal, 8)
	b.conn.Signal(signals)
	go func() {
		for signal := range signals {
			if signal.Name != notifications+".ActionInvoked" || len(signal.Body) == 0 {
				continue
			}
			b.mu.Lock()
			offers := slices.Clone(b.offers)
			b.mu.Unlock()
			// A daemon that has been restarted uses the ids again.
			slices.Reverse(offers)
			if at := slices.IndexFunc(offers, func(o offer) bool { return o.popup == signal.Body[0] }); at >= 0 {
				perform(offers[at].action)
			}
		}
	}()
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
