// Package appfiles makes what a desktop needs to show Everest: its icons and its desktop entry.
package appfiles

import (
	"fmt"
	"strings"

	"everestagi.com/everest/internal/host/paths"
)

// EntryPath is the desktop entry's place below a data folder such as /usr/share.
const EntryPath = "applications/" + paths.AppID + ".desktop"

// IconPath is an icon's place below a data folder.
func IconPath(size int) string {
	return fmt.Sprintf("icons/hicolor/%[1]dx%[1]d/apps/%[2]s.png", size, paths.AppID)
}

const entry = `[Desktop Entry]
Type=Application
Name=Everest
Comment=Shorten a coding agent's tool output before the model sees it
TryExec=%s
Exec=%s
Icon=%s
Terminal=false
Categories=Development;
Keywords=codex;claude;tokens;proxy;
StartupNotify=false
StartupWMClass=%s
`

// An argument of Exec is escaped once as an argument, and again as a value.
var (
	argumentEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "`", "\\`", `$`, `\$`, `%`, `%%`)
	valueEscapes    = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\t", `\t`, "\r", `\r`)
)

// DesktopEntry gives an entry that starts program with plain flags.
func DesktopEntry(program string, flags ...string) []byte {
	word := program
	if strings.ContainsAny(program, " \t\n\"'\\><~|&;$*?#()`%") {
		word = `"` + argumentEscapes.Replace(program) + `"`
	}
	command := strings.Join(append([]string{word}, flags...), " ")
	return fmt.Appendf(nil, entry, valueEscapes.Replace(program), valueEscapes.Replace(command), paths.AppID, paths.AppID)
}
