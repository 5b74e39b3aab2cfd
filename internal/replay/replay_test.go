package replay

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/testkit"
)

// corpusLine is a line of a corpus: a test run, a short result after a pause, and the model's last words.
func corpusLine(agent string, pauseSeconds int, lastWords string) string {
	return testkit.JSON(testkit.Object{"agent": agent, "model": "m", "items": []testkit.Object{
		{"type": "user", "text": "fix it"},
		{"type": "call", "id": "a", "name": "exec_command", "arguments": `{"cmd":"pytest"}`},
		{"type": "result", "id": "a", "output": testkit.TestLog(300)},
		{"type": "call", "id": "b", "name": "exec_command", "arguments": `{"cmd":"true"}`},
		{"type": "result", "id": "b", "output": "ok", "t": pauseSeconds},
		{"type": "assistant", "text": lastWords, "t": pauseSeconds},
	}}) + "\n"
}

func optionsFor(t *testing.T, corpus string) Options {
	file := filepath.Join(t.TempDir(), "corpus.jsonl")
	if err := os.WriteFile(file, []byte(corpus), 0o600); err != nil {
		t.Fatal(err)
	}
	env := service.Open(paths.Under(t.TempDir()))
	t.Cleanup(env.Close)
	options, err := NewOptions(env, file)
	if err != nil {
		t.Fatal(err)
	}
	return options
}

func run(t *testing.T, options Options) Report {
	t.Helper()
	report, err := Run(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestOnlyHiddenEvidenceIsCharged(t *testing.T) {
	kept := run(t, optionsFor(t, corpusLine("codex", 0, "E   "+testkit.Failure)))
	if kept.Requests != 3 || kept.Retrievals != 0 || kept.GrossPercent <= 0 || kept.NetPercent != kept.GrossPercent {
		t.Errorf("%+v", kept.Totals)
	}
	hidden := run(t, optionsFor(t, corpusLine("codex", 0, "tests/test_dates.py::test_parse[17] PASSED")))
	if hidden.Retrievals != 1 || hidden.Kept.Quotes != (Share{Used: 1}) || hidden.NetPercent >= 0 {
		t.Errorf("reading the original costs more than shortening it saved, but: %+v", hidden.Totals)
	}
}

func TestAPauseExpiresTheCacheByTheAgentsOwnLimit(t *testing.T) {
	bill := func(agent string, pause int) float64 {
		return run(t, optionsFor(t, corpusLine(agent, pause, "done"))).BillWeight
	}
	warm := bill("codex", 0)
	for _, c := range []struct {
		agent   string
		pause   int
		expires bool
	}{{"codex", 3000, false}, {"codex", 3700, true}, {"claude-code", 60, false}, {"claude-code", 600, true}, {"unknown", 600, false}} {
		if got := bill(c.agent, c.pause); (got > warm) != c.expires {
			t.Errorf("%+v: the bill is %v, and %v with no pause", c, got, warm)
		}
	}
}

func TestBadInputIsCountedAndTheChosenAgentReplayed(t *testing.T) {
	options := optionsFor(t, corpusLine("codex", 0, "done")+"{\"items\":[\n"+corpusLine("claude-code", 0, "done"))
	options.Files = append(options.Files, filepath.Join(t.TempDir(), "gone.jsonl"))
	for agent, want := range map[string]int{"": 2, "claude": 1, "codex": 1} {
		options.Agent = agent
		if report := run(t, options); report.Conversations != want || report.SkippedLines != 1 || len(report.Unreadable) != 1 {
			t.Errorf("%q: %+v", agent, report)
		}
	}
}

func TestAReplayCanBeInterruptedAndWritesNothing(t *testing.T) {
	options := optionsFor(t, strings.Repeat(corpusLine("codex", 0, "done"), 2))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	options.Progress = func(int, int) { cancel() }
	_, err := Run(ctx, options)
	if left, _ := os.ReadDir(options.Home); !errors.Is(err, context.Canceled) || len(left) > 0 {
		t.Errorf("%v, and left %v", err, left)
	}
}

func TestEvidenceIsWhatOnlyAResultCouldHaveTaught(t *testing.T) {
	say := func(kind wire.ItemKind, text string) transcript.Item {
		return transcript.Item{Kind: kind, Texts: []string{text}}
	}
	found := findEvidence([]transcript.Item{
		say(wire.UserText, "look at users_name"),
		say(wire.ToolResult, "users_name tools_name unused_name"),
		say(wire.ToolResult, "again tools_name"),
		say(wire.ModelText, "users_name, tools_name, own_name"),
		say(wire.ModelText, "so tools_name"),
	})
	if got := slices.Concat(found...); !slices.Equal(got, []evidence{{usedName, "tools_name", 2, false}}) || len(found[3]) != 1 {
		t.Errorf("%+v", found)
	}
}

func TestParallelResultsAreSentTogether(t *testing.T) {
	item := func(kind wire.ItemKind, id string) transcript.Item {
		return transcript.Item{Kind: kind, Call: command.Call{ID: id}}
	}
	th := newThread(&transcript.Transcript{}, []transcript.Item{
		item(wire.UserText, ""), item(wire.ToolCall, "a"), item(wire.ToolCall, "b"), item(wire.ToolResult, "a"),
		item(wire.ToolCall, "c"), item(wire.ToolResult, "b"), item(wire.ToolResult, "c"), item(wire.ModelText, ""),
	})
	if len(th.requests) != 2 || th.requests[0].answer != 1 || th.requests[1].answer != 7 {
		t.Errorf("requests are %+v", th.requests)
	}
}

func TestLineNumbersAreNoPartOfTheEvidence(t *testing.T) {
	const block = "func total(cart Cart) int {\n10: a label that looks like a number\n\treturn cart.sum"
	if got := searchable("@9\n" + strings.Replace(block, "\n", "\n@10\n", 1) + "\n"); !strings.Contains(got, block) {
		t.Errorf("%q", got)
	}
	if got := withoutPrefixes("  12\ta\n12→b\nsrc/a-b.go:12:c\nsrc/a.go-13-d\n12 e\n"); got != "a\nb\nc\nd\n12 e\n" {
		t.Errorf("%q", got)
	}
}
