// Package pi holds what is particular to the Pi coding agent.
//
// Pi gets an extension and no base URL. The extension shows a helper the messages of each request in Pi's own
// form, which is the same for every provider and login. Pi's screen and its transcript keep the originals.
package pi

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/state/config"
)

// Agent is Pi.
var Agent = &agent.Agent{
	Dialect:     ownDialect,
	Title:       "Pi",
	Install:     "npm install -g @earendil-works/pi-coding-agent",
	Syntax:      syntax,
	Launcher:    launcher{},
	Hooks:       hooks{},
	Plugin:      &agent.Plugin{Serve: serve},
	Transcripts: &sessions,

	TestedVersion: "1.11.0",
}

// cutNote is such as "[Showing lines 1-1610 of 4074 (50.0KB limit). Use offset=1611 to continue.]".
const cutNote = `\[(?:Showing |\d+ more lines in file)[^\n]*\]`

var ownDialect = &dialect.Dialect{
	Name:         "pi",
	Signs:        []dialect.Sign{{Header: "User-Agent", Prefix: "pi/"}},
	ResultFooter: regexp.MustCompile(`(?m)^(?:` + cutNote + `|(?:` + cutNote + `\n\n)?Command (?:exited with code \d+|aborted|timed out [^\n]*))\z`),
	Tools:        map[string]dialect.Role{"find": dialect.Lists},
	// This is for a Pi that has been given the address of a standing proxy.
	WorkingFolder: dialect.Marks{Before: `<cwd>\n`, After: `\n</cwd>`},
}

// folder holds Pi's settings and sessions.
func folder(home string) string {
	return cmp.Or(config.ExpandHome(os.Getenv("PI_CODING_AGENT_DIR"), home), filepath.Join(home, ".pi", "agent"))
}
