package compress

import (
	"flag"
	"strconv"
	"strings"
	"testing"

	"everestagi.com/everest/internal/engine/command"
)

func init() { _ = flag.Set("rapid.seed", "2026") }

const originalPath = "/home/dev/.local/state/everest/ctx/0123456789ab"

func input(cmd, text string) Input {
	return Input{Parts: []string{text}, Sections: []Section{{Text: text, Script: command.Parse(cmd)}}, OriginalPath: originalPath}
}

// sent gives what the model gets. No input of a test may make the checker reject a pass's work.
func sent(t failer, in Input) string {
	t.Helper()
	result := Shorten(in)
	if result.Err != nil {
		t.Fatalf("%v", result.Err)
	}
	if result.Parts == nil {
		return in.Parts[0]
	}
	return result.Parts[0]
}

// after gives an input that follows some commands and their outputs, each as the engine sent it.
func after(t *testing.T, commandsAndOutputs ...string) (in Input) {
	t.Helper()
	var earlier []Sent
	for i := 0; i < len(commandsAndOutputs); i += 2 {
		in = input(commandsAndOutputs[i], commandsAndOutputs[i+1])
		in.Earlier = earlier
		earlier = append(earlier, Sent{ID: i / 2, Subject: SubjectOf(in.Sections[0].Script), Texts: []string{sent(t, in)}})
	}
	return in
}

// lines repeats a format, with the line's number for "#N".
func lines(count int, format string) string { return linesFrom(1, count, format) }

func linesFrom(first, count int, format string) string {
	var text strings.Builder
	for n := range count {
		text.WriteString(strings.ReplaceAll(format, "#N", strconv.Itoa(first+n)) + "\n")
	}
	return text.String()
}

func withNumbers(text string, first int, format string) string {
	var numbered strings.Builder
	for line := range strings.Lines(text) {
		numbered.WriteString(strings.ReplaceAll(format, "#N", strconv.Itoa(first)) + line)
		first++
	}
	return numbered.String()
}

func wantAll(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Fatalf("%.300q is missing from\n%.2500s", want, got)
		}
	}
}

func wantAtMost(t *testing.T, got string, bytes int) {
	t.Helper()
	if len(got) > bytes {
		t.Fatalf("%d bytes, not %d at most:\n%.2500s", len(got), bytes, got)
	}
}
