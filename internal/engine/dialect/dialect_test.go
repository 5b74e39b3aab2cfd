package dialect

import (
	"net/http"
	"testing"
)

func TestRecognise(t *testing.T) {
	for _, c := range []struct {
		header http.Header
		want   *Dialect
	}{
		{http.Header{"Originator": {"Codex_exec"}}, Codex},
		{http.Header{"User-Agent": {"claude-cli/2.1"}}, Claude},
		// OpenCode poses as Codex when it uses a ChatGPT login.
		{http.Header{"User-Agent": {"opencode/1.19"}, "Originator": {"codex"}}, OpenCode},
		{http.Header{"User-Agent": {"curl/8"}}, nil},
	} {
		if got := Recognise(c.header.Get); got != c.want {
			t.Errorf("%v gave %+v", c.header, got)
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
	} {
		if got := RoleOf(tool); got != want {
			t.Errorf("%s has role %d, want %d", tool, got, want)
		}
	}
}
