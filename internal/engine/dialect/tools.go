package dialect

import (
	"regexp"
	"strings"
)

// A Role is what a tool does.
type Role uint8

// The roles.
const (
	UnknownRole      Role = iota
	RunsCommand           // runs a shell command
	RunsScript            // runs JavaScript that calls other tools
	WaitsForScript        // gives more output of a script that is still running
	TypesIntoCommand      // writes to a command that is still running, and gives more of its output
	WaitsForCommand       // gives more output of a command in the background
	FindsTools            // looks up other tools' definitions
	Reports               // gives text that was written to be read, such as a skill, or a subagent's or the user's answer
	Searches
	Lists
	Fetches
	Reads
)

// conventions tell the role of any agent's or MCP server's tool from its name. The first match counts.
var conventions = []struct {
	role Role
	name *regexp.Regexp
}{
	{Searches, regexp.MustCompile(`(^|_)(grep|rg)$|search_(code|files)`)},
	{Lists, regexp.MustCompile(`(^|_)(glob|ls|list|list_(dir|directory|files))$`)},
	{Reports, regexp.MustCompile(`_agent$|(^|_)skill$|plan_?mode$|^ask_?user|user_input$|^question$`)},
	{Fetches, regexp.MustCompile(`^web|(^|_)fetch(_url)?$`)},
	{Reads, regexp.MustCompile(`(^|_)(read|view|open|cat)(_|$)|(get|fetch|read)_?(\w+_)?(file|blob|source|contents?)`)},
}

// RoleOf gives a tool's role, from the table or else from the way that it is named.
func RoleOf(tool string) Role {
	tool = strings.ToLower(tool)
	for _, d := range table {
		if role, ok := d.Tools[tool]; ok {
			return role
		}
	}
	for _, convention := range conventions {
		if convention.name.MatchString(tool) {
			return convention.role
		}
	}
	return UnknownRole
}

var fileTool = regexp.MustCompile(`(?i)^(local_shell|shell|shell_command|bash|exec|exec_command|terminal|` +
	`(run|execute)_(\w+_)?(commands?|cmd|terminal)|read|(read|view|open)_?(many_)?files?)$`)

// CanReadFiles reports whether a tool's name says that it could read an original from the disk.
func CanReadFiles(tool string) bool { return fileTool.MatchString(tool) }

var changingTool = regexp.MustCompile(`(?i)edit|patch|^(write|create)(_file)?$|^replace$`)

// ChangesFiles reports whether a tool's name says that it edits or writes a file. Its result may quote the file, but is no read of it.
func ChangesFiles(tool string) bool { return changingTool.MatchString(tool) }

var waitingTool = regexp.MustCompile(`(?i)(^|_)wait_agent$|^(bash|task)output$`)

// OnlyWaits reports whether a tool waits for a sub-agent, or for a command in the background.
func OnlyWaits(tool string) bool {
	return waitingTool.MatchString(tool) || RoleOf(tool) == WaitsForCommand
}
