package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/testkit"
)

// The proxy runs in this process, so that the test can move its clock.
func TestCodexIsPrunedOnceAfterAnIdleGap(t *testing.T) {
	for _, transport := range []string{"websocket", "http"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			u := newCodexUser(t, apiKeyLogin)
			u.model.RefuseUpgrade = func() bool { return transport == "http" }
			u.write(".config/everest/config.toml", "[history]\nprune = true\ncontext_tokens = 400000\n")
			u.write(filepath.Join(u.project, "forecast"), strings.Repeat("mild with some rain in the west, ", 400))
			u.fake("report", `echo "day $1"; cat forecast; echo "end of day $1"`)

			const gapAfter = 9
			// This command takes two hours, by the proxy's clock. Codex starts it a moment before the response has ended.
			u.fake("slow", "sleep 1; touch later")
			clock := func() time.Time {
				if _, err := os.Stat(filepath.Join(u.project, "later")); err == nil {
					return time.Now().Add(2 * time.Hour)
				}
				return time.Now()
			}
			var wanted atomic.Int32
			u.runs(func(results []string) string {
				switch n := len(results); {
				case n >= int(wanted.Load()):
					return ""
				case n == 0:
					return "pytest -v"
				case n == gapAfter:
					return "slow"
				case n == gapAfter+2:
					return "cat " + testkit.OriginalPath(results[1])
				case n < gapAfter:
					return "report 1" // run again, so all but the last are superseded
				}
				return "true"
			})
			codex := func(results int32, args ...string) {
				env := service.Open(paths.Under(u.home))
				defer env.Close()
				upstream, _ := config.ParseBaseURL(u.base)
				options := env.RewriteOptions()
				options.Now = clock
				options.Pruning.WritePremium = func(string, time.Duration) float64 { return 1000 } // a warm cache never pays
				running, err := env.StartProxy("127.0.0.1:0", env.Routes().AllTo(upstream), options)
				must(t, err)
				defer running.Stop(t.Context(), 0)
				wanted.Store(results)
				u.succeed(u.command(u.binPath("codex"),
					slices.Concat([]string{"-c", "openai_base_url=http://" + running.Address() + "/v1", "exec",
						"-m", functionModel, "--sandbox", "workspace-write"}, args)...))
			}
			codex(gapAfter+3, "start")
			codex(gapAfter+4, "resume", "--last", "more")

			var previous []string
			var changedAt []int
			for _, turn := range u.model.Turns() {
				var sent []string
				for _, item := range turn.Outputs() {
					sent = append(sent, item.Get("output").Raw)
				}
				if !slices.Equal(sent[:len(previous)], previous) {
					changedAt = append(changedAt, len(sent))
				}
				previous = sent
				if turn.WebSocket != (transport == "websocket") {
					t.Fatal("the transport changed")
				}
			}
			if !slices.Equal(changedAt, []int{gapAfter + 1}) || len(previous) != gapAfter+4 {
				t.Fatalf("the history changed at %v, of %d results\n%s", changedAt, len(previous), u.everest("show").stdout)
			}
			results := outputTexts(u.model.LastTurn(t))
			wantShortened(t, results[0])
			wantContains(t, results[1], "pruned as stale; exited with 0")
			wantContains(t, results[gapAfter+2], u.read(filepath.Join(u.project, "forecast"))+"end of day 1")
			wantContains(t, u.everest("savings", "--all").stdout, "pruning")
		})
	}
}

// reads has a user at the max level, whose model reads some files of 25 KB after its first moves, and then makes its last ones.
func (u *agentUser) reads(files int, first []move, last ...move) {
	u.write(".config/everest/config.toml", "level = 'max'")
	moves := first
	for n := range files {
		file := filepath.Join(u.project, fmt.Sprintf("part%d.go", n))
		u.write(file, testkit.Source(fmt.Sprintf("part%dx", n), 900)[:25_000])
		moves = append(moves, calls("Read", testkit.Object{"file_path": file}))
	}
	moves = append(moves, last...)
	u.model.Script(func(prompt testkit.Prompt) (action testkit.Action) {
		n, results := 0, 0
		for ; n < len(moves) && results < len(prompt.Results); n++ {
			results += 1 + moves[n](prompt.Results).Repeats
		}
		if n < len(moves) && u.summaries() == 0 {
			action = moves[n](prompt.Results)
		}
		action.ReadsAll = true
		return action
	})
}

func (u *agentUser) summaries() (count int) {
	for _, prompt := range u.model.Prompts() {
		if strings.Contains(prompt.Body.Get("messages.@reverse.0").Raw, "summary of the conversation") {
			count++
		}
	}
	return count
}

// wantValidThinking checks that all before each thinking block is as it was when the model wrote that.
func (u *agentUser) wantValidThinking() {
	u.t.Helper()
	var histories [][]string
	for _, prompt := range u.model.Prompts() {
		var history []string
		for _, message := range prompt.Body.Get("messages").Array() {
			for _, block := range message.Get("content").Array() {
				if signature := block.Get("signature").Str; signature != "" {
					written, _ := strconv.Atoi(strings.TrimPrefix(signature, "c2lnbmVk"))
					if !slices.Equal(history, histories[written-1]) {
						u.t.Fatalf("in request %d, the thinking of request %d follows an edited message", len(histories)+1, written)
					}
				}
				if kind := block.Get("type").Str; kind == "tool_use" || kind == "tool_result" {
					history = append(history, block.Get("[id,tool_use_id,input,content]").Raw)
				}
			}
		}
		histories = append(histories, history)
	}
}

func TestClaudeCodeIsPrunedInPlaceOfASummary(t *testing.T) {
	t.Parallel()
	u := newClaudeUser(t)
	written, body := filepath.Join(u.project, "new.go"), testkit.Source("fresh", 60)
	twice := func([]string) testkit.Action {
		return testkit.Action{Tool: "Bash", Arguments: testkit.Object{"command": "cat <<'EOF' | wc -l\n" + body + "EOF"}, Repeats: 1}
	}
	first := []move{
		bash("pytest -v"), calls("Write", testkit.Object{"file_path": written, "content": body}), twice,
		calls("Edit", testkit.Object{"file_path": written, "old_string": body[:900], "new_string": "// mended\n" + body[:900]}),
		bash("echo '// more' >>new.go"), // Claude Code attaches a note of this change
	}
	const firstRead = 6
	fetch := func(results []string) testkit.Action {
		return testkit.Action{Tool: "Read", Arguments: testkit.Object{"file_path": testkit.OriginalPath(results[firstRead])}}
	}
	u.reads(40, first, fetch, calls("Write", testkit.Object{"file_path": written, "content": "[everest: pruned as stale; 9 lines in /a]"}))

	u.claude("--allowedTools", "Bash,Write,Edit")

	largest := slices.MaxFunc(u.model.Prompts(), func(a, b testkit.Prompt) int { return a.Tokens() - b.Tokens() }).Tokens()
	if largest > 300_000 || largest < 180_000 || u.summaries() > 0 || len(u.model.Prompts()) != 48 {
		t.Errorf("the context reached %d tokens, with %d summaries in %d requests", largest, u.summaries(), len(u.model.Prompts()))
	}
	u.wantValidThinking()
	results, history := u.results(firstRead+42), u.model.LastTurn(t).Body.Get("messages").Raw
	wantShortenedOnce(t, results[0])
	wantContains(t, results[firstRead], "pruned as stale")
	wantContains(t, results[firstRead+40], "part0x")
	wantContains(t, results[firstRead+41], "is a stub")
	wantContains(t, history, "fix the tests", testkit.JSON("// mended\n"+body[:900]), "new.go has been updated")
	inputs := gjson.Get(history, `#.content.#(type=="tool_use")#.input|@flatten`).Array()
	if u.read(testkit.OriginalPath(inputs[1].Get("content").Str)) != body || !strings.Contains(inputs[3].Get("command").Str, "pruned as stale") ||
		strings.Contains(u.read(written), "everest") || strings.Contains(history, "// more\\n") {
		t.Errorf("the calls are %.900q", inputs[:4])
	}
	if saved := gjson.Get(u.everest("savings", "--json").stdout, `by_lever.#(name=="pruning").tokens_saved.input_cached`).Int(); saved < 1e6 {
		t.Errorf("pruning is booked as %d tokens", saved)
	}

	u.bareClaude("--continue")
	if resumed := u.results(len(results)); !slices.Equal(resumed, results) || u.summaries() > 0 {
		t.Error("without Everest the history is another")
	}
	u.wantValidThinking()
}

func TestClaudeCodeIsPrunedWhenItsCacheHasGone(t *testing.T) {
	t.Parallel()
	u := newClaudeUser(t)
	u.reads(9, nil)
	u.claude()
	u.claude("--continue")
	wantContains(t, u.results(9)[0], "part0x")

	u.env = append(u.env, "COMPRESS_CACHE_LIFETIME=1ms")
	u.claude("--continue")
	if results := u.results(9); !strings.Contains(results[0], "pruned as stale") || !strings.Contains(results[8], "part8x") || u.summaries() > 0 {
		t.Errorf("%d summaries, and %.200q", u.summaries(), results)
	}
	u.wantValidThinking()
}

func TestClaudeCodesOwnWindowIsLeftAlone(t *testing.T) {
	for name, c := range map[string]struct {
		setUp                func(*agentUser)
		files                int
		isPruned, summarises bool
	}{
		"where our hook cannot run": {setUp: func(u *agentUser) { u.subscribe("team") }, files: 22},
		"where the user has set it": {setUp: func(u *agentUser) { u.env = append(u.env, "CLAUDE_CODE_AUTO_COMPACT_WINDOW=500000") }, files: 22},
		"and is reached": {setUp: func(u *agentUser) { u.env = append(u.env, "CLAUDE_CODE_AUTO_COMPACT_WINDOW=170000") },
			files: 12, isPruned: true},
		"and pruning frees too little": {
			setUp: func(u *agentUser) { u.env = append(u.env, "CLAUDE_CODE_AUTO_COMPACT_WINDOW=100000") }, files: 5, summarises: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newClaudeUser(t)
			c.setUp(u)
			u.reads(c.files, nil)
			u.claude()
			isPruned := strings.Contains(u.model.LastTurn(t).Body.Raw, "pruned as stale")
			if isPruned != c.isPruned || (u.summaries() > 0) != c.summarises {
				t.Errorf("pruned is %v, with %d summaries", isPruned, u.summaries())
			}
		})
	}
}
