package prune

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/unwrap"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/testkit"
)

var settings = config.Default().History

func shell(script string, exitCode int, output string) Pair {
	call := command.Call{Name: "exec_command", Arguments: testkit.JSON(testkit.Object{"cmd": script})}
	result := fmt.Sprintf("Process exited with code %d\nOutput:\n%s", exitCode, output)
	return Pair{Call: call, Action: unwrap.ParseCall(call), Result: result, MayDrop: true}
}

func tool(name string, arguments testkit.Object, result string) Pair {
	call := command.Call{Name: name, Arguments: testkit.JSON(arguments)}
	return Pair{Call: call, Action: unwrap.ParseCall(call), Result: result}
}

func patch(verb, file, text string) Pair {
	call := command.Call{Name: "apply_patch", Arguments: "*** Begin Patch\n*** " + verb + " File: " + file + "\n+" + text + "\n*** End Patch"}
	return Pair{Call: call, Action: unwrap.ParseCall(call), Result: "Success.", MayDrop: true}
}

// history ends with enough small calls for the given ones to be old.
func history(goal string, padding int, pairs ...Pair) History {
	for n := range padding {
		pairs = append(pairs, shell(fmt.Sprint("./tick ", n), 0, ""))
	}
	for i := range pairs {
		pairs[i].TurnsAfter = len(pairs) - 1 - i
		pairs[i].MessagesAfter = 2 * pairs[i].TurnsAfter
	}
	return History{Pairs: pairs, Goal: goal}
}

func prose(subject string) string {
	return strings.Repeat("the "+subject+" is described here at some length\n", 200)
}

func TestLocalScorerReadsTheResults(t *testing.T) {
	pointer := shell("cat pointer.txt", 1, "[2-9: same as in the earlier read of target.txt]")
	pointer.PointsAt = []int{0}
	cases := []struct {
		Pair
		outcome Outcome
		reason  string
	}{
		{shell("cat target.txt", 0, prose("target")), Keep, "refers to its lines"},
		{pointer, Keep, "never fixed"},
		{shell("cat again.txt", 0, prose("copy")), Drop, "later results"},
		{shell("cat rewritten.txt", 0, prose("draft")), Drop, "rewritten"},
		{shell("pytest unit", 1, testkit.TestLog(100)), Replace, "run again"},
		{shell("pytest slow | tail -200", 0, testkit.TestLog(90)), Keep, "never fixed"},
		{shell("git push", 0, prose("push")), Keep, "side effect"},
		{shell("./report", 0, prose("weather")), Replace, "old"},
		{shell("cat tax.go", 0, prose("tax")), Replace, "old"},
		{tool("AskUserQuestion", nil, prose("answer")), Keep, "user's words"},
		{shell("cat AGENTS.md", 0, prose("rule")), Keep, "instructions"},
		{shell("cat web/GEMINI.md", 0, prose("custom")), Keep, "instructions"},
		{shell("cat CLAUDE.local.md", 0, prose("habit")), Keep, "instructions"},
		{shell("cat .cursor/rules/style.mdc", 0, prose("style")), Keep, "instructions"},
		{tool("activate_skill", nil, prose("skill")), Keep, "instructions"},
		{shell("cat shop/rules/tax.md", 0, prose("rate")), Replace, "old"},
	}
	var pairs []Pair
	for _, c := range cases {
		pairs = append(pairs, c.Pair)
	}
	h := history("", 60, pairs...)
	h = history("Make roundHalfUp use the tax_rate", 3, append(h.Pairs,
		shell("head -300 again.txt", 0, prose("copy")), patch("Add", "rewritten.txt", "new"), shell("pytest unit", 0, "100 passed"),
		patch("Update", "main.go", "countShelf(shelf_id, min_level)"))...)

	plan, err := Choose(t.Context(), h, Local{}, settings)
	if err != nil {
		t.Fatal(err)
	}
	for i, c := range cases {
		if got := plan.Choices[i]; got.Outcome != c.outcome || !strings.Contains(got.Reason, c.reason) {
			t.Errorf("%s: %+v", c.Command(), got)
		}
	}
	if got := plan.Choices[len(h.Pairs)-3]; got.Reason != "recent" {
		t.Errorf("the sixth message from the end: %+v", got)
	}
}

func TestTooSmallAReductionIsRefused(t *testing.T) {
	h := history("", 90, shell("./report", 0, prose("weather")))
	h.OtherBytes = 100_000
	if _, err := Choose(t.Context(), h, Local{}, settings); !errors.Is(err, ErrTooSmall) {
		t.Fatal(err)
	}
}

func TestStub(t *testing.T) {
	got := shell("make  check", 2, "").Stub([]string{testkit.ExecHeader + "één\ntwo\nthree\n"}, "/state/ctx/0123456789ab", 5)
	const want = "[everest: pruned as stale; exited with 2; 3 lines in the original, /state/ctx/0123456789ab]\néén\nt…"
	if got != want || !IsStub(got) {
		t.Fatal(got)
	}
}

func jev(t *testing.T, answer func(w http.ResponseWriter, request gjson.Result)) Jev {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Header.Get("Authorization") != "Bearer made-up" {
			t.Error("no key")
		}
		answer(w, gjson.ParseBytes(body))
	}))
	t.Cleanup(server.Close)
	address, _ := url.Parse(server.URL)
	return Jev{Address: address, Key: "made-up", MaxStateTokens: settings.MaxStateTokens, Transport: server.Client().Transport}
}

func answerAll(w http.ResponseWriter, request gjson.Result, noul any) {
	answers := testkit.Object{}
	for name := range request.Get("questions").Map() {
		answers[name] = testkit.Object{"noul": noul}
	}
	fmt.Fprint(w, testkit.JSON(testkit.Object{"answers": answers}))
}

func TestJevIsBatchedAndSeesMaskedExcerpts(t *testing.T) {
	pairs := []Pair{shell("pytest", 1, testkit.TestLog(50))}
	for n := range 150 {
		pairs = append(pairs, shell(fmt.Sprint("./report ", n), 0, "password=made-up-secret\n"+prose("weather")))
	}
	requests := 0
	scorer := jev(t, func(w http.ResponseWriter, request gjson.Result) {
		requests++
		if requests == 1 {
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		state := request.Get("state").Raw
		if len(state) > bytesPerToken*settings.MaxStateTokens || strings.Contains(state, "made-up-secret") ||
			!strings.Contains(state, "the weather is described") {
			t.Errorf("a state of %d bytes: %.300s", len(state), state)
		}
		answerAll(w, request, 0.1)
	})
	plan, err := Choose(t.Context(), history("", 3, pairs...), scorer, settings)
	if err != nil || requests < 4 || plan.Choices[0].Outcome != Keep || plan.Choices[150].Outcome != Drop {
		t.Fatalf("after %d requests: %v", requests, err)
	}
}

func TestJevsFaultsGiveNoPlan(t *testing.T) {
	status := func(code int) func(http.ResponseWriter, gjson.Result) {
		return func(w http.ResponseWriter, _ gjson.Result) { w.WriteHeader(code) }
	}
	for name, answer := range map[string]func(http.ResponseWriter, gjson.Result){
		"401": status(401), "422": status(422), "529": status(529), "empty": status(200),
		"no answers":   func(w http.ResponseWriter, _ gjson.Result) { fmt.Fprint(w, `{"answers":{}}`) },
		"out of range": func(w http.ResponseWriter, r gjson.Result) { answerAll(w, r, -0.5) },
		"null":         func(w http.ResponseWriter, r gjson.Result) { answerAll(w, r, nil) },
		"text":         func(w http.ResponseWriter, r gjson.Result) { answerAll(w, r, "0.1") },
	} {
		plan, err := Choose(context.Background(), history("", 5, shell("./report", 0, prose("weather"))), jev(t, answer), settings)
		if err == nil || plan.Choices != nil {
			t.Errorf("%s: %+v, %v", name, plan, err)
		}
	}
}

func choose(t *testing.T, h History) []Choice {
	t.Helper()
	anySize := settings
	anySize.MinReductionRatio = new(0.0)
	plan, err := Choose(t.Context(), h, Local{}, anySize)
	if err != nil && !errors.Is(err, ErrTooSmall) {
		t.Fatal(err)
	}
	return plan.Choices
}

func TestAnOldVersionOfAFileIsSuperseded(t *testing.T) {
	var pairs []Pair
	for version := range 4 {
		pairs = append(pairs, shell("cat tax.go", 0, prose(fmt.Sprint("version ", version))))
	}
	pairs = append(pairs,
		shell("sed -n 1,200p rate.go", 0, prose("old rate")), patch("Update", "rate.go", "x"), shell("cat rate.go", 0, prose("new rate")),
		shell("sed -n 1,200p net.go", 0, prose("top")), shell("sed -n 201,400p net.go", 0, prose("bottom")))
	for i, choice := range choose(t, history("", 3, pairs...)) {
		if superseded := strings.Contains(choice.Reason, "read again"); superseded != (i < 3 || i == 4) || superseded && choice.Outcome == Keep {
			t.Errorf("pair %d: %+v", i, choice)
		}
	}
}

func TestOnlyTheSameLinesOfTheSameFileAreSuperseded(t *testing.T) {
	top := testkit.Source("top", 40)
	old := shell("sed -n 1,200p cart/mod.rs", 0, top)
	for _, c := range []struct {
		name       string
		later      []Pair
		superseded bool
	}{
		{"another range", []Pair{patch("Update", "cart/mod.rs", "x"), shell("sed -n '201,$p' cart/mod.rs", 0, prose("bottom"))}, false},
		{"a namesake read", []Pair{patch("Update", "tax/mod.rs", "x"), shell("cat tax/mod.rs", 0, prose("tax"))}, false},
		{"a namesake written", []Pair{patch("Add", "tax/mod.rs", "x")}, false},
		{"most of the range", []Pair{patch("Update", "cart/mod.rs", "x"), shell("sed -n 1,150p cart/mod.rs", 0, top[:len(top)*3/4])}, true},
		{"by its full path", []Pair{patch("Update", "/shop/cart/mod.rs", "x"), shell("cat ./cart/mod.rs", 0, prose("new"))}, true},
	} {
		choice := choose(t, history("", 3, append([]Pair{old}, c.later...)...))[0]
		if superseded := strings.Contains(choice.Reason, "read again") || strings.Contains(choice.Reason, "rewritten"); superseded != c.superseded {
			t.Errorf("%s: %+v", c.name, choice)
		}
	}
}

func TestOnlyOldBodiesAreCutAndAnEditsRecordStays(t *testing.T) {
	write := tool("Write", testkit.Object{"file_path": "/shop/tax.go", "content": prose("tax")}, "File created")
	failed := tool("Bash", testkit.Object{"command": "cat <<EOF | check\n" + prose("input") + "EOF"}, "Exit code 1")
	h := history("", 9, write, tool("Edit", testkit.Object{"old_string": prose("old"), "new_string": prose("new")}, "Updated"),
		tool("ExitPlanMode", testkit.Object{"plan": prose("plan")}, "Approved"), failed)
	h = history("", 0, append(h.Pairs, write)...)
	for _, h.CutsBodies = range []bool{false, true} {
		for i, choice := range choose(t, h) {
			if choice.CutsBodies != (h.CutsBodies && i < 2) || choice.Outcome == Replace {
				t.Errorf("%v, pair %d: %+v", h.CutsBodies, i, choice)
			}
		}
	}
	edit, _ := h.Pairs[1].WithBodyStubs(settings, func(string) (string, error) { return "/ctx/0123456789ab", nil })
	if gjson.Get(edit, "new_string").Str != prose("new") {
		t.Errorf("%.300s", edit)
	}
	var saved []string
	arguments, err := write.WithBodyStubs(settings, func(body string) (string, error) {
		saved = append(saved, body)
		return "/ctx/0123456789ab", nil
	})
	cut := gjson.Parse(arguments)
	if err != nil || !HasStub(arguments) || cut.Get("file_path").Str != "/shop/tax.go" || !slices.Equal(saved, []string{prose("tax")}) ||
		!strings.HasPrefix(cut.Get("content").Str, "[everest: pruned as stale; 200 lines in the original, /ctx/0123456789ab]\nthe tax is") {
		t.Errorf("%v: %s", err, arguments)
	}
}

func TestAWarmCacheIsRewrittenOnlyForALargeContextThatPays(t *testing.T) {
	var pairs []Pair
	for n := range 30 { // about 75,000 of OpenAI's tokens
		pairs = append(pairs, shell(fmt.Sprint("./report ", n), 0, prose(fmt.Sprint("weather ", n))))
	}
	prices := savings.NewPrices(nil)
	policy := Policy{Settings: settings, Scorer: Local{}, WritePremium: prices.WritePremium, ContextTokens: prices.ContextTokens}
	for _, c := range []struct {
		moment Moment
		want   bool
	}{
		{Moment{Model: "gpt-6.1-sol", Tokens: 110_000, Requests: 900}, false},
		{Moment{Model: "gpt-6.1-sol", Tokens: 125_000, Requests: 60}, true},
		{Moment{Model: "gpt-6.1-sol", Tokens: 125_000, Requests: 10}, false},
		{Moment{Model: "gpt-6.1-sol", Tokens: 170_000, Requests: 10}, true},
		{Moment{Model: "gpt-6.1-sol", Tokens: 90_000, CacheCold: true}, true},
		{Moment{Model: "claude-opus-5-6", Tokens: 160_000, Requests: 900}, false},
		{Moment{Model: "claude-opus-5-6", Tokens: 205_000, Requests: 60}, true},
		{Moment{Model: "claude-opus-5-6", Tokens: 367_000, InPlaceOfSummary: true}, true},
		{Moment{Model: "claude-opus-5-6", Tokens: 900_000, InPlaceOfSummary: true}, false},
	} {
		var gauge Gauge
		isDue := policy.IsDue(gauge, c.moment)
		_, pays, err := policy.Weigh(t.Context(), &gauge, history("", 5, pairs...), c.moment)
		if err != nil || (isDue && pays) != c.want {
			t.Errorf("%+v: due is %v, pays is %v: %v", c, isDue, pays, err)
		}
	}
}

func TestASmallPruningIsMadeOnlyOnAColdCacheAndOnlyIfTheUserAllows(t *testing.T) {
	h := history("", 90, shell("./report", 0, prose("weather")))
	h.OtherBytes = 40_000
	for _, c := range []struct {
		cold  bool
		least *float64
		want  error
	}{{true, nil, nil}, {false, nil, ErrTooSmall}, {true, new(0.25), ErrTooSmall}} {
		policy := Policy{Settings: settings, Scorer: Local{}}
		policy.Settings.MinReductionRatio = c.least
		if _, _, err := policy.Weigh(t.Context(), &Gauge{}, h, Moment{CacheCold: c.cold}); !errors.Is(err, c.want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestOnlyRealFailuresAndSideEffectsStay(t *testing.T) {
	choices := choose(t, history("", 60,
		shell("rg 'git push origin' docs", 0, prose("hit")), shell("cat a.go; rg nothing a.go", 1, prose("source")),
		shell("make check", 2, prose("first failure")), shell("make check", 2, prose("second failure")),
		patch("Update", "b.go", "x")))
	for i, choice := range choices[:4] {
		if kept := choice.Outcome == Keep; kept != (i == 3) {
			t.Errorf("pair %d: %+v", i, choice)
		}
	}
}

func TestEveryAgentsEditsAndFailuresStay(t *testing.T) {
	file, run := testkit.Object{"file_path": "cart.go"}, testkit.Object{"command": "./check"}
	for want, pairs := range map[string][]Pair{
		"side effect": {tool("replace", file, prose("edit")), tool("write_file", file, prose("draft")), tool("write", file, prose("copy"))},
		"never fixed": {
			tool("run_shell_command", run, "<untrusted_context>\nOutput: "+prose("fault")+"Exit Code: 3\n</untrusted_context>"),
			tool("run_shell_command", run, "<untrusted_context>\nOutput: "+prose("fault")+"Signal: 9\n</untrusted_context>"),
			tool("bash", run, prose("fault")+"\nCommand exited with code 3"),
		},
	} {
		for _, pair := range pairs {
			got := choose(t, history("", 60, pair, shell("./report", 0, prose("weather"))))[0]
			if got.Outcome != Keep || !strings.Contains(got.Reason, want) {
				t.Errorf("%s: %+v", pair.Call.Name, got)
			}
		}
	}
}
