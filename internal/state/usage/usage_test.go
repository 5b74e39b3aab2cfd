package usage

import (
	"fmt"
	"log/slog"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/unwrap"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/testkit"
	"everestagi.com/everest/internal/text/tokens"
)

var prices = savings.NewPrices(nil)

func everything(store.Spending) bool { return true }

func response(model string, used tokens.Usage, pause time.Duration, pieces ...Piece) Response {
	return Response{Entry: store.Entry{Model: model, Line: store.LineUsage, Count: 1, Tokens: used}, Pause: pause, Pieces: pieces}
}

func summarise(responses ...Response) Report {
	sums := Sums{}
	for _, r := range responses {
		r.Pieces = slices.Clone(r.Pieces)
		sums.Add(r)
		sums.AddWhole(r.Entry)
	}
	return Summarise(sums.Take(everything), prices)
}

func TestThePartsAlwaysAddUpToTheServersFigures(t *testing.T) {
	size := rapid.Int64Range(0, 100_000)
	rapid.Check(t, func(t *rapid.T) {
		used := tokens.Usage{Uncached: size.Draw(t, "uncached"), Cached: size.Draw(t, "cached"), CacheWrite: size.Draw(t, "written"), Output: 1}
		r := response(rapid.SampledFrom([]string{"gpt-6.1-sol", "claude-opus-5-6", "unknown"}).Draw(t, "model"), used, 0)
		r.Pause = time.Duration(rapid.IntRange(0, 20).Draw(t, "pause")) * time.Minute
		r.MessageTokens = float64(size.Draw(t, "messages"))
		for _, part := range rapid.SliceOfN(rapid.SampledFrom([]Part{Instructions, Reads, Logs}), 0, 6).Draw(t, "parts") {
			r.Pieces = append(r.Pieces, Piece{
				Part: part, Tokens: float64(size.Draw(t, "tokens")), IsNew: rapid.Bool().Draw(t, "new"), IsExact: rapid.Bool().Draw(t, "exact"),
			})
		}
		var sum tokens.Usage
		var percent float64
		for _, part := range summarise(r).Parts {
			if min(part.Tokens.Uncached, part.Tokens.Cached, part.Tokens.CacheWrite) < 0 || part.Name == string(Unsplit) {
				t.Fatalf("%+v", part)
			}
			sum = sum.Plus(part.Tokens)
			percent += part.Percent
		}
		if sum != used || math.Abs(percent-100) > 1e-6 {
			t.Fatalf("%+v, %v%%", sum, percent)
		}
	})
}

func TestNewTextIsFreshAndALostCacheIsItsOwnPart(t *testing.T) {
	pieces := []Piece{{Part: Instructions, Tokens: 10_000}, {Part: Reads, Tokens: 30_000}, {Part: Logs, Tokens: 2000, IsNew: true}}
	for _, test := range []struct {
		name  string
		used  tokens.Usage
		pause time.Duration
		want  map[Part]tokens.Usage
	}{
		{"warm", tokens.Usage{Cached: 40_500, Uncached: 2500}, time.Hour, map[Part]tokens.Usage{
			Reads: {Cached: 30_000}, Logs: {Uncached: 2000}, Messages: {Cached: 500, Uncached: 500}, Rewritten: {},
		}},
		{"lost in a pause", tokens.Usage{CacheWrite: 43_000}, time.Hour, map[Part]tokens.Usage{
			Reads: {}, Logs: {CacheWrite: 2000}, Rewritten: {CacheWrite: 41_000},
		}},
		{"lost with no pause", tokens.Usage{Uncached: 43_000}, time.Minute, map[Part]tokens.Usage{Reads: {Uncached: 30_000}, Rewritten: {}}},
	} {
		report := summarise(response("gpt-6.1-sol", test.used, test.pause, pieces...))
		for part, want := range test.want {
			if got := report.Part(part).Tokens; got != want {
				t.Errorf("%s: %s has %+v, want %+v", test.name, part, got, want)
			}
		}
	}
}

func TestAResultIsNamedWithoutItsOperands(t *testing.T) {
	shell := func(text string) command.Call {
		return command.Call{Name: "exec_command", Arguments: testkit.JSON(testkit.Object{"cmd": text})}
	}
	for call, want := range map[command.Call]string{
		shell("cd x && TOKEN=made-up cargo test secret_case | tail"): "logs cargo test 90",
		shell("cat ./a.go b.go; rg secret src"):                      "compound_commands 90",
		shell("cat a.go b.go"):                                       "reads 90",
		shell("make lint && pytest"):                                 "logs 90",
		shell("cat $file"):                                           "reads 90",
		{Name: "Read", Arguments: `{"file_path":"/src/a.go"}`}:       "reads /src/a.go 90",
		{Name: "Edit", Arguments: `{"file_path":"/src/a.go"}`}:       "other_results 90",
		{Name: "Grep", Arguments: `{"pattern":"secret"}`}:            "searches Grep 90",
		{Name: "Grep", Arguments: `{"pattern":"a|secret"}`}:          "searches Grep 90",
		{Name: "mcp__db__query", Arguments: `{"query":"secret"}`}:    "mcp_results db mcp__db__query 90",
	} {
		p := OfResult(unwrap.ParseCall(call), 90)
		if got := strings.Join(strings.Fields(fmt.Sprintln(p.Part, p.Server, p.Command, p.File, int(p.Tokens))), " "); got != want {
			t.Errorf("%s: got %q, want %q", call.Arguments, got, want)
		}
	}
}

func adviceOn(agent string, responses ...Response) (texts []string) {
	for i := range responses {
		responses[i].Agent = agent
	}
	for _, each := range summarise(responses...).Advice {
		texts = append(texts, each.Text)
	}
	return texts
}

func wantAdvice(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(text, pattern string) bool { return regexp.MustCompile(pattern).MatchString(text) }) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestAdviceIsRankedAndNamesItsStep(t *testing.T) {
	r := response("gpt-6.1-sol", tokens.Usage{Cached: 100_000}, 0,
		Piece{Part: Tools, Server: "idle", Tokens: 9000}, Piece{Part: Tools, Server: "busy", Tokens: 4000},
		Piece{Part: MCPResults, Server: "busy", IsNew: true, IsResult: true},
		Piece{Part: Tools, Tool: "collaboration", Tokens: 3000}, Piece{Part: Tools, Tool: "functions", Tokens: 3000},
		Piece{Part: Logs, Command: "make", Tokens: 20_000})
	r.Priority = true
	wantAdvice(t, adviceOn("codex", slices.Repeat([]Response{r}, 300)...),
		`surcharge was 50.0% \(\$3.00\). In ~/.codex/config.toml, set service_tier to "default"`, `"make" took 20.0%`,
		`1 MCP server took 9.0% .* idle. In ~/.codex/config.toml, set mcp_servers.idle.enabled to false`,
		`1 tool .* 3.0% .* collaboration. In ~/.codex/config.toml, set agents.enabled to false`)
}

func TestACheapFileIsNotWorthAdviceButALargeOpeningIs(t *testing.T) {
	r := response("gpt-6.1-sol", tokens.Usage{Cached: 100_000}, 0, Piece{Part: Instructions, Tokens: 59_000},
		Piece{Part: Reads, File: "a.go", Tokens: 30_000})
	wantAdvice(t, adviceOn("codex", r), "instructions and tools took 59.0%")
}

func TestAdviceOnSkillsEffortSuggestionsAndBrokenCaches(t *testing.T) {
	const list = "- used: does a thing\n- idle: has a description\n  on two lines\n- plugin:idle\n"
	call := command.Call{Name: "Skill", Arguments: `{"skill":"used"}`}
	use := OfResult(unwrap.ParseCall(call), 0)
	use.IsNew = true
	pieces := OfSkills(list)
	for i := range pieces {
		pieces[i].Tokens = 5000
	}
	r := response("claude-opus-5-6", tokens.Usage{Cached: 100_000, Output: 300}, 0, append(pieces, use)...)
	r.MessageTokens, r.Effort = 85_000, "xhigh"
	responses := slices.Repeat([]Response{r}, 20)
	responses[3].PromptsSuggestion = true
	responses[4].Change = Setup{Model: "b"}.ChangeFrom(Setup{Model: "a"})
	responses[4].Tokens = tokens.Usage{CacheWrite: 100_000}
	wantAdvice(t, adviceOn("claude", responses...),
		"change of model emptied the cache 1 time, which took 50.", `high effort .* set modelSettings.claude-opus-5-6.effortLevel to "medium"`,
		`2 skills .*: idle, plugin:idle. In ~/.claude/settings.json, set skillOverrides.idle to "user-invocable-only", and likewise`,
		"suggestions add about 2.0% .* set promptSuggestionEnabled to false")
}

// history is a made-up ledger in which each response is broken down. Commands and files are kept for the last 30 days.
func history(t testing.TB, days int) *store.Store {
	s := store.New(t.TempDir(), slog.New(slog.DiscardHandler))
	t.Cleanup(func() { _ = s.Close() })
	batch := testkit.History(time.Now(), days, "/src/shop", "/src/shopping")
	sums := Sums{}
	for _, entry := range batch.Entries {
		if entry.Line != store.LineUsage {
			continue
		}
		r := Response{Entry: entry, Pieces: []Piece{{Part: Tools, Server: "db", Tokens: 900}, {Part: Tools, Server: "web", Tokens: 900}}}
		for _, part := range []Part{Instructions, Tools, Searches, Diffs, Others, Reads, Logs} {
			r.Pieces = append(r.Pieces, Piece{Part: part, Tokens: 5000})
		}
		for n := 0; n < 30 && time.Since(entry.At) < 30*24*time.Hour; n++ {
			r.Pieces = append(r.Pieces,
				Piece{Part: Reads, File: fmt.Sprint("file", entry.At.Day(), "-", n), Tokens: 500},
				Piece{Part: Logs, Command: fmt.Sprint("tool", n/2), Tokens: 500})
		}
		sums.Add(r)
	}
	batch.Spending = sums.Take(everything)
	if err := s.Write(batch, time.Now()); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestTheHistoryAgreesWithSavingsAndForgetsNames(t *testing.T) {
	s := history(t, 3)
	now := time.Now()
	unsplit := store.Entry{Run: "0-0", At: now, Model: "gpt-6.1-sol", Line: store.LineUsage, Count: 1, Tokens: tokens.Usage{Output: 777}}
	if err := s.Write(store.Batch{Entries: []store.Entry{unsplit}}, now); err != nil {
		t.Fatal(err)
	}
	for _, filter := range []store.Filter{{}, {Project: "/src/shop"}, {Agent: "codex", Project: "/src/"}, {Agent: "claude"}} {
		got, err := Since(s, prices, now.Add(-30*time.Hour), filter)
		want, _ := savings.SinceOf(s, prices, now.Add(-30*time.Hour), filter)
		if err != nil || got.Total.Tokens != want.Totals.Used || got.Total.Count != want.Totals.Responses {
			t.Errorf("%+v: %v: %+v, want %+v", filter, err, got.Total, want.Totals)
		}
	}
	before, _ := Since(s, prices, time.Time{}, store.Filter{})
	if before.Part(Unsplit).TokenCount() != 777 || len(before.Files) != dearest || len(before.Servers) != 2 {
		t.Errorf("%+v", before)
	}
	if err := s.Sweep(now.AddDate(0, 0, 31), store.Limits{Retention: 30 * 24 * time.Hour, MaxBytes: 1 << 20}); err != nil {
		t.Fatal(err)
	}
	after, _ := Since(s, prices, time.Time{}, store.Filter{})
	if len(after.Files)+len(after.Commands) > 0 || after.Part(Reads).Tokens != before.Part(Reads).Tokens {
		t.Errorf("%+v", after)
	}
}

func BenchmarkAYear(b *testing.B) {
	s := history(b, 365)
	for b.Loop() {
		if report, err := Since(s, prices, time.Time{}, store.Filter{}); err != nil || report.Total.Count != 365*6*4*9 {
			b.Fatal(err, report.Total)
		}
	}
}
