package replay

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/usage"
	"everestagi.com/everest/internal/testkit"
)

type object = testkit.Object

var start = time.Date(2026, 3, 2, 10, 0, 0, 0, time.UTC)

// A rollout is written as Codex writes it: each response's usage in a record, in an event, and in that event again.
type rollout struct {
	strings.Builder
	now   time.Time
	turns int
}

func newRollout(project, model string) *rollout {
	r := &rollout{now: start}
	r.line("session_meta", object{"cwd": project})
	r.line("turn_context", object{"model": model})
	r.line("response_item", testkit.Message("user", "fix it"))
	return r
}

func (r *rollout) line(kind string, payload object) {
	r.WriteString(testkit.JSON(object{"timestamp": r.now, "type": kind, "payload": payload}) + "\n")
}

// turn is a response to 50,000 tokens, or at first to 20,000, with 1,000 of output, that runs a command.
func (r *rollout) turn(cached int, command, output string) {
	r.turns++
	id := fmt.Sprint("c", r.turns)
	input := 50_000
	if r.turns == 1 {
		input = 20_000
	}
	usage := object{"input_tokens": input, "cached_input_tokens": cached, "output_tokens": 1000}
	event := object{"type": "token_count", "info": object{"last_token_usage": usage, "total_token_usage": object{"output_tokens": r.turns}}}
	r.line("response_item", testkit.Exec(id, command))
	r.line("token_usage_record", object{"response_id": id, "usage": usage})
	r.line("response_item", testkit.Output(id, output))
	r.line("event_msg", event)
	r.line("event_msg", event)
}

func testRun(project, model string, lastCached int) string {
	r := newRollout(project, model)
	r.turn(0, "pytest", testkit.TestLog(300))
	r.turn(20_000, "true", "")
	r.now = r.now.Add(time.Minute)
	r.turn(lastCached, "true", "")
	return r.String()
}

func wantDollars(t *testing.T, got *float64, want float64) {
	t.Helper()
	if got == nil {
		t.Fatalf("no dollars, want %v", want)
	}
	// A notice names the scratch home, whose random name varies by a token or two.
	if math.Abs(*got-want) > want/200 {
		t.Errorf("got $%v, want $%v", *got, want)
	}
}

// gpt-6.1-sol costs 2 for input, 0.10 for cached input and 10 for output.
func TestTheShareIsOfTheRecordedBill(t *testing.T) {
	const first, second, third = 0.04 + 0.01, 0.06 + 0.002 + 0.01, 0.02 + 0.004 + 0.01
	text := testRun("/shop", "gpt-6.1-sol", 40_000)
	report := run(t, optionsFor(t, text))
	wantDollars(t, report.BillUSD, first+second+third)
	saved := report.Levels.Of(config.Standard).SavedUSD
	wantDollars(t, saved, report.NetPercent/100*(first+second+third))
	wantDollars(t, run(t, optionsFor(t, strings.ReplaceAll(text, "token_usage_record", "world_state"))).BillUSD, first+second+third)

	// The log is new once and cached once, unless the usage shows that the cache was lost.
	lost := run(t, optionsFor(t, testRun("/shop", "gpt-6.1-sol", 0)))
	wantDollars(t, lost.Levels.Of(config.Standard).SavedUSD, *saved*(2+2)/(2+0.1))

	options := optionsFor(t, text)
	options.Since = start.Add(time.Hour)
	if later := run(t, options); later.Conversations != 0 {
		t.Errorf("%+v", later)
	}
}

func TestSinceCountsLaterRequestsWithTheirEarlierResults(t *testing.T) {
	r := newRollout("/shop", "gpt-6.1-sol")
	r.turn(0, "pytest", testkit.TestLog(300))
	r.now = r.now.Add(time.Minute)
	r.turn(40_000, "true", "")
	r.turn(40_000, "true", "")
	options := optionsFor(t, r.String())
	options.Since = start.Add(time.Second)
	if report := run(t, options); report.Requests != 1 || report.NetPercent <= 0 {
		t.Errorf("%+v", report.Totals)
	}
}

func TestAForkCountsOnlyWhatItAdded(t *testing.T) {
	r := newRollout("/shop", "gpt-6.1-sol")
	r.turn(0, "pytest", testkit.TestLog(300))
	r.turn(40_000, "true", "")
	options := optionsFor(t, r.String())
	copied := optionsFor(t, r.String())
	r.turn(40_000, "ls", "")
	options.Files = slices.Concat(options.Files, copied.Files, optionsFor(t, r.String()).Files)
	report := run(t, options)
	if report.Requests != 3 || report.Conversations != 2 {
		t.Errorf("%d requests in %d conversations, want 3 in 2", report.Requests, report.Conversations)
	}
	wantDollars(t, report.BillUSD, *run(t, optionsFor(t, r.String())).BillUSD)
}

func TestAModelWithNoPriceIsCountedBesideTheDollars(t *testing.T) {
	options := optionsFor(t, testRun("/shop", "gpt-6.1-sol", 40_000))
	options.Files = append(options.Files, optionsFor(t, testRun("/other", "unheard-of", 40_000)).Files...)
	report := run(t, options)
	if report.BillUSD == nil || report.Unpriced != 3 || report.Recorded != 6 || len(report.Projects) != 2 {
		t.Fatalf("%+v", report)
	}
	for _, project := range report.Projects {
		if (project.BillUSD != nil) != (project.Name == "/shop") || project.Requests != 3 || project.Levels.Of(config.Standard).NetPercent <= 0 {
			t.Errorf("%+v", project)
		}
	}
}

func TestEachLevelSavesMore(t *testing.T) {
	r := newRollout("/shop", "gpt-6.1-sol")
	r.turn(0, "pytest", testkit.TestLog(300))
	for n := range 30 {
		r.turn(48_000, fmt.Sprint("cat day", n, ".py"), testkit.Source(fmt.Sprint("day", n, "x"), 60))
	}
	r.now = r.now.Add(2 * time.Hour)
	r.line("response_item", testkit.Message("user", "go on"))
	r.turn(0, "true", "")
	report := run(t, optionsFor(t, r.String()))
	if l := report.Levels; l[0].NetPercent >= l[1].NetPercent || l[1].NetPercent >= l[2].NetPercent || report.Pruning.Prunings != 1 {
		t.Errorf("%+v", l)
	}
}

func TestUsageAddsUpToTheReplaysBill(t *testing.T) {
	for name, text := range map[string]string{
		"recorded": testRun("/shop", "gpt-6.1-sol", 0), "unpriced": testRun("/shop", "unheard-of", 40_000),
		"estimated": corpusLine("claude", 900, "done"),
	} {
		options := optionsFor(t, text)
		report, _, err := Usage(t.Context(), options)
		replayed := run(t, options)
		if err != nil || int(report.Total.Count) != replayed.Requests || (report.Total.CostUSD == nil) != (replayed.BillUSD == nil) {
			t.Fatalf("%s: %v: %+v", name, err, report.Total)
		}
		wantDollars(t, &report.Weight, replayed.BillWeight)
		if report.Part(usage.Unsplit).Percent != 0 || report.Commands[0].Name != "pytest" {
			t.Errorf("%s: %+v", name, report)
		}
	}
}
