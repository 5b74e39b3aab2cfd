package installer

import (
	"bytes"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"regexp"

	"everestagi.com/everest/internal/host/appfiles"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
)

// planDesktop makes the tray start at login and, on Linux, lists it among the applications.
func (in *Installer) planDesktop(record *manifest, result Result) (writes []plannedWrite) {
	if result.Desktop == "" {
		return nil
	}
	record.Desktop = result.Desktop
	write := func(path string, data []byte) {
		record.noteMissing(filepath.Dir(path))
		record.Files = appendOnce(record.Files, path)
		writes = append(writes, func() error { return safefile.Write(path, data, 0o644) })
	}
	if result.LoginItem != "" {
		write(result.LoginItem, in.loginItemText(result.Desktop))
	}
	// A package brings its own entry.
	if in.machine.OS != "darwin" && !paths.Programs(filepath.Dir(result.Desktop)).Managed() {
		const size = 256
		write(filepath.Join(in.layout.Data, appfiles.EntryPath), appfiles.DesktopEntry(result.Desktop))
		write(filepath.Join(in.layout.Data, appfiles.IconPath(size)), appfiles.AppIcon(size))
	}
	return writes
}

func (in *Installer) loginItem() string {
	if in.machine.OS == "darwin" {
		return filepath.Join(in.layout.Home, "Library", "LaunchAgents", paths.AppID+".plist")
	}
	return filepath.Join(filepath.Dir(in.layout.Config), "autostart", paths.AppID+".desktop")
}

// KeepAlive starts the tray again after a crash, but not after Quit.
const launchAgent = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
	<key>Label</key><string>%[1]s</string>
	<key>AssociatedBundleIdentifiers</key><string>%[1]s</string>
	<key>ProgramArguments</key><array><string>%[2]s</string><string>--background</string></array>
	<key>RunAtLoad</key><true/>
	<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
	<key>ProcessType</key><string>Interactive</string>
	<key>LimitLoadToSessionType</key><string>Aqua</string>
</dict>
</plist>
`

func (in *Installer) loginItemText(desktop string) []byte {
	if in.machine.OS == "darwin" {
		return fmt.Appendf(nil, launchAgent, paths.AppID, html.EscapeString(desktop))
	}
	return appfiles.DesktopEntry(desktop, "--background")
}

// A desktop's own settings switch an entry off by adding a line to it, and leave the file.
var switchedOff = regexp.MustCompile(`(?mi)^\s*(Hidden\s*=\s*true|X-GNOME-Autostart-enabled\s*=\s*false)\s*$`)

// StartsAtLogin reports whether the tray has a login item that is switched on.
func (in *Installer) StartsAtLogin() bool {
	data, err := os.ReadFile(in.loginItem())
	return err == nil && !switchedOff.Match(data)
}

// SetStartAtLogin makes or removes the login item: an XDG autostart entry, or a LaunchAgent.
func (in *Installer) SetStartAtLogin(on bool, desktop string) error {
	record := in.readManifest()
	if !exists(record.Desktop) {
		record.Desktop = desktop
	}
	record.noteMissing(in.layout.Config, filepath.Dir(in.loginItem()))
	if err := in.writeManifest(record); err != nil {
		return err
	}
	if !on {
		return safefile.Remove(in.loginItem())
	}
	text := in.loginItemText(record.Desktop)
	// macOS tells the user of a new background item each time that the file is written.
	if present, _ := os.ReadFile(in.loginItem()); bytes.Equal(present, text) {
		return nil
	}
	return safefile.Write(in.loginItem(), text, 0o644)
}
