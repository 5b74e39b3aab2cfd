package cli

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/testkit"
)

type object = testkit.Object

type exchange struct{ command, output string }

// session is a failing test, stale reports, a file that is read twice, and small talk.
func session() []exchange {
	exchanges := []exchange{{"pytest", testkit.TestLog(300)}, {"cat shop.go", testkit.Source("price", 60)}}
	for n := range 6 {
		exchanges = append(exchanges, exchange{fmt.Sprint("./report ", n), strings.Repeat(fmt.Sprint("the weather on day ", n, " "), 400)})
	}
	for n := range 70 {
		exchanges = append(exchanges, exchange{fmt.Sprint("echo ", n), "ok"})
	}
	return append(exchanges, exchange{"head -240 shop.go", testkit.Source("price", 60)})
}

func responsesItems() []object {
	items := []object{testkit.Message("user", "fix it")}
	for n, e := range session() {
		items = append(items, testkit.Exec(fmt.Sprint("c", n), e.command), testkit.Output(fmt.Sprint("c", n), e.output))
	}
	return append(items, testkit.Message("assistant",
		"It is this line:\ntests/test_dates.py::test_parse[17] PASSED\nand this one:\nE   "+testkit.Failure))
}

func codexRollout() string {
	text := `{"type":"turn_context","payload":{"model":"gpt-6.1-sol"}}` + "\n"
	for _, item := range responsesItems() {
		text += testkit.JSON(object{"timestamp": "2026-03-02T10:00:00Z", "type": "response_item", "payload": item}) + "\n"
	}
	return text
}

func claudeTranscript() (text string) {
	lines := 0
	add := func(role string, block object) {
		lines++
		text += testkit.JSON(object{"type": role, "uuid": fmt.Sprint("u", lines), "parentUuid": fmt.Sprint("u", lines-1),
			"message": object{"role": role, "model": "claude-sonnet-4-6", "content": []object{block}}}) + "\n"
	}
	add("user", object{"type": "text", "text": "fix it"})
	for n, e := range session() {
		add("assistant", object{"type": "tool_use", "id": fmt.Sprint("c", n), "name": "Bash", "input": object{"command": e.command}})
		add("user", object{"type": "tool_result", "tool_use_id": fmt.Sprint("c", n), "content": e.output})
	}
	add("assistant", object{"type": "text", "text": "done"})
	return text
}

// runIn runs a command in this process, for a user whose home holds files.
func runIn(t *testing.T, home string, files map[string]string, args ...string) (stdout gjson.Result, err error) {
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_STATE_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", home)
	t.Chdir(home)
	for name, text := range files {
		_ = os.MkdirAll(filepath.Dir(name), 0o700)
		_ = os.WriteFile(name, []byte(text), 0o600)
	}
	var out, said bytes.Buffer
	root := (&app{stdout: &out, stderr: &said}).root()
	root.SetArgs(args)
	err = root.Execute()
	return gjson.Parse(out.String()), err
}

func TestReplayFindsBothAgentsAndChargesWhatWasMissed(t *testing.T) {
	home := t.TempDir()
	report, err := runIn(t, home, map[string]string{
		".codex/sessions/2026/03/02/rollout-1.jsonl": "\ufeff" + strings.ReplaceAll(codexRollout(), "\n", "\r\n") +
			`{"type":"from_the_future"}` + "\n" + `{"type":"response_it`,
		".claude/projects/shop/1.jsonl": claudeTranscript(),
	}, "replay", "--json")
	for path, want := range map[string]int64{
		"conversations": 2, "skipped_lines": 1, "requests": 2 * 80, "retrievals": 1,
		`by_kind.#(name=="test").evidence_kept.quotes.used`: 2, `by_kind.#(name=="test").evidence_kept.quotes.kept`: 1,
	} {
		if got := report.Get(path).Int(); got != want || err != nil {
			t.Errorf("%s is %d, want %d: %v", path, got, want, err)
		}
	}
	if gross, net := report.Get("gross_bill_saved_percent").Float(), report.Get("net_bill_saved_percent").Float(); net <= 0 || net >= gross {
		t.Errorf("gross %v, net %v", gross, net)
	}
	if _, err := os.Stat(filepath.Join(home, ".local")); err == nil {
		t.Error("the replay wrote to the user's store")
	}
}

func TestCompactWritesACopyWithValidPairing(t *testing.T) {
	for name, text := range map[string]string{
		"rollout": codexRollout(), "transcript": claudeTranscript(), "request": testkit.JSON(object{"input": responsesItems()}),
	} {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			report, err := runIn(t, home, map[string]string{"in": text}, "compact", "in", "--output", "out", "--json")
			if got := report.Get("pairs.#.outcome").Raw; err != nil || !strings.HasPrefix(got, `["kept","dropped","cut",`) {
				t.Fatalf("%.100s: %v", got, err)
			}
			input, _ := os.ReadFile("in")
			output, _ := os.ReadFile("out")
			if string(input) != text || strings.Contains(string(output), `"c1"`) || strings.Count(string(output), `"c2"`) != 2 ||
				!strings.Contains(string(output), testkit.Failure) {
				t.Fatalf("%.2000s", output)
			}
			if original, _ := os.ReadFile(testkit.OriginalPath(string(output))); string(original) != session()[2].output {
				t.Error("the original cannot be read back")
			}
			previous := "u0"
			for line := range strings.Lines(string(output)) {
				if record := gjson.Parse(line); !gjson.Valid(line) || name == "transcript" && record.Get("parentUuid").Str != previous {
					t.Fatalf("after %s: %.200s", previous, line)
				}
				previous = gjson.Get(line, "uuid").Str
			}
			// A second round finds too little, and writes nothing.
			if _, err := runIn(t, home, nil, "compact", "out", "--output", "again"); err == nil || !strings.Contains(err.Error(), "too little") {
				t.Error(err)
			}
			if _, err := runIn(t, home, nil, "compact", "in", "--output", "./in"); err == nil {
				t.Error("the input was overwritten")
			}
		})
	}
}
