package dialect

import (
	"net/http"
	"regexp"
	"strings"
	"testing"
)

var (
	elder = &Dialect{
		Name: "elder", Signs: []Sign{{Header: "Originator", Prefix: "elder"}}, ReminderTag: "system-reminder",
		Tools: map[string]Role{"exec": RunsScript, "task": Reports},
	}
	younger = &Dialect{
		Name: "younger", Signs: []Sign{{Header: "User-Agent", Prefix: "younger/"}}, ResultFooter: regexp.MustCompile(`(?m)^exit \d+\z`),
	}
)

func init() {
	Add(elder)
	Add(younger)
}

func TestRecognise(t *testing.T) {
	for _, c := range []struct {
		header http.Header
		want   *Dialect
	}{
		{http.Header{"Originator": {"Elder_exec"}}, elder},
		{http.Header{"User-Agent": {"younger/1.19"}, "Originator": {"elder"}}, younger},
		{http.Header{"User-Agent": {"curl/8"}}, nil},
	} {
		if got := Recognise(c.header.Get); got != c.want {
			t.Errorf("%v gave %+v", c.header, got)
		}
	}
}

func TestAFooterIsAWholeLastLine(t *testing.T) {
	for text, want := range map[string]string{
		"output\nexit 1": "exit 1", "exit 1\noutput": "", "no exit 1": "", strings.Repeat("x", 600) + "\nexit 2": "exit 2",
		"no exit " + strings.Repeat("1", maxOpening-len("exit ")): "",
	} {
		if got := ResultFooter(text); got != want {
			t.Errorf("%.40q has the footer %.40q", text, got)
		}
	}
}

func TestReminders(t *testing.T) {
	const note = "<system-reminder>\nnote\n</system-reminder>"
	for _, c := range []struct {
		text, own string
		only      bool
	}{
		{"output\n\n" + note + "\n" + note + "\n", "output", false},
		{"output " + note, "output " + note, false},
		{note + "\nmore", note + "\nmore", false},
		{note + "\n", note + "\n", true},
		{"", "", false},
	} {
		own, reminders := SplitReminders(c.text)
		if own != c.own || own+reminders != c.text || OnlyReminders(c.text) != c.only {
			t.Errorf("%q was split into %q and %q; only reminders: %v", c.text, own, reminders, OnlyReminders(c.text))
		}
	}
}

func TestRoleOf(t *testing.T) {
	for tool, want := range map[string]Role{
		"exec": RunsScript, "Task": Reports, "Grep": Searches, "mcp__files__read_file": Reads, "WebFetch": Fetches, "Edit": UnknownRole,
		"activate_skill": Reports, "ExitPlanMode": Reports, "AskUserQuestion": Reports, "ask_user": Reports, "mcp__shop__list_users": UnknownRole,
	} {
		if got := RoleOf(tool); got != want {
			t.Errorf("%s has role %d, want %d", tool, got, want)
		}
	}
}
