package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"everestagi.com/everest/internal/testkit"
)

// Programs and scripts were written against the release. Each golden file has a line for each thing that they
// may use. A line that is gone or changed fails the test, and a new one does not.
func wantReleasedLines(t *testing.T, golden string, found []string) {
	path := filepath.Join(releasedDir, golden)
	if *recordRelease != "" {
		slices.Sort(found)
		must(t, os.WriteFile(path, []byte(strings.Join(slices.Compact(found), "\n")+"\n"), 0o644))
		return
	}
	for line := range strings.Lines(readReleased(t, golden)) {
		if !slices.Contains(found, strings.TrimSpace(line)) {
			t.Errorf("the release has this, which is now missing or changed: %s", line)
		}
	}
}

var (
	// Matches "  savings     Estimate what the latest run has saved".
	helpCommand = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*) +[A-Z][a-z]`)
	// Matches "  -h, --help   help for show" and "      --limit N   list at most N outputs".
	helpFlag = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[a-z-]+)( \S+)?  `)
)

func TestReleasedCommandsAndFlagsAreKept(t *testing.T) {
	u := newUser(t)
	var lines []string
	var visit func(path ...string)
	visit = func(path ...string) {
		name := strings.Join(append([]string{"everest"}, path...), " ")
		help := u.succeed(u.command(programUnderTest(), append([]string{"help"}, path...)...)).stdout
		// For a command that it does not know, cobra shows the help of the parent.
		_, usage, _ := strings.Cut(help, "Usage:\n")
		if !strings.HasPrefix(usage, "  "+name) {
			return
		}
		lines = append(lines, name)
		for _, match := range helpFlag.FindAllStringSubmatch(usage, -1) {
			short, long, value := match[1], match[2], match[3]
			if value != "" {
				value = " VALUE"
			}
			lines = append(lines, name+" "+long+value)
			if short != "" {
				lines = append(lines, name+" "+short+value)
			}
		}
		for _, match := range helpCommand.FindAllStringSubmatch(usage, -1) {
			visit(append(slices.Clone(path), match[1])...)
		}
	}
	visit()
	// The help hides these two, which installed hooks and running launchers call.
	visit("hooks", "answer")
	if u.try(u.command(programUnderTest(), "update", "--daily", "--help")).code == 0 {
		lines = append(lines, "everest update --daily")
	}
	wantReleasedLines(t, "commands.txt", lines)
}

// The fields of "update --json" are in go.txt, as the tags of updater.Outcome.
func TestReleasedJSONFieldsAreKept(t *testing.T) {
	u := newReleasedUser(t)
	var lines []string
	report := func(name string, args ...string) string {
		result := u.try(u.command(programUnderTest(), slices.Concat(strings.Fields(name), args, []string{"--json"})...))
		var value any
		if err := json.Unmarshal([]byte(result.stdout), &value); err != nil {
			t.Fatalf("%s %q: %v\n%s", name, args, err, result.stderr)
		}
		lines = append(lines, describeJSON(name+" ", value)...)
		return result.stdout
	}
	report("savings")
	report("savings", "--all")
	report("savings", "--since", "2020-01-01")
	report("context show")
	report("search", "--all", "AssertionError")
	var outputs []struct{ ID string }
	must(t, json.Unmarshal([]byte(report("show", "--limit", "100")), &outputs))
	for _, output := range outputs {
		report("show", output.ID)
	}
	for _, name := range releasedConversations {
		u.write(filepath.Join(u.project, name+".json"), readReleased(t, name+".request.json"))
		report("compact", name+".json")
	}
	thinking := testkit.Object{"role": "assistant", "content": []testkit.Object{{"type": "thinking", "thinking": "", "signature": "c2ln"}}}
	u.write(filepath.Join(u.project, "thinking.json"), messagesRequest("claude-opus-5-5", madeUpUses("cart"), thinking))
	report("compact", "thinking.json")
	u.write(filepath.Join(u.project, "rollout.jsonl"), madeUpRollout())
	report("replay", "rollout.jsonl")
	u.fake("codex", "echo codex-cli 0.169.0")
	report("doctor")

	// With a file where the folder of originals belongs, a new result cannot be shortened.
	must(t, os.RemoveAll(filepath.Join(u.home, stateDir, "ctx")))
	u.write(filepath.Join(stateDir, "ctx"), "")
	proxy := startReleasedProxy(t, u)
	proxy.send("failing", newLogRequest())
	proxy.stop()
	// This agent runs until its input is closed.
	u.fake("codex", "cat")
	agent := u.command(programUnderTest(), "run", "codex", "exec")
	input, err := agent.StdinPipe()
	must(t, err)
	must(t, agent.Start())
	eventually(t, "the status lists the agent", func() bool { return strings.Contains(report("status"), `"pid"`) })
	must(t, input.Close())
	must(t, agent.Wait())

	must(t, os.RemoveAll(filepath.Join(u.home, stateDir)))
	u.write(stateDir, "")
	report("status")
	wantReleasedLines(t, "json.txt", lines)
}

// describeJSON gives the path and the type of every value, as in "savings .totals.responses number".
func describeJSON(path string, value any) (lines []string) {
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			if strings.HasSuffix(path, ".rates") {
				key = "MODEL" // these keys are data
			}
			lines = append(lines, describeJSON(path+"."+key, child)...)
		}
	case []any:
		lines = append(lines, path+"[] list")
		for _, child := range value {
			lines = append(lines, describeJSON(path+"[]", child)...)
		}
	case string:
		lines = append(lines, path+" string")
	case float64:
		lines = append(lines, path+" number")
	case bool:
		lines = append(lines, path+" boolean")
	}
	return append(lines, strings.TrimSpace(path))
}
