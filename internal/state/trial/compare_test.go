package trial

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"everestagi.com/everest/internal/state/store"
)

// An effect multiplies what happens with Everest.
type effect struct{ cost, polls, failedEdits float64 }

var noEffect = effect{1, 1, 1}

// conversation makes one up. A few are many times as long as most, and each has rates of its own.
func conversation(random *rand.Rand, heldOutPercent int, e effect) Tally {
	around := func(mean, spread float64) float64 {
		return mean * math.Exp(spread*random.NormFloat64()-spread*spread/2)
	}
	some := func(of int64, chance float64) (count int64) {
		for range of {
			if random.Float64() < chance {
				count++
			}
		}
		return count
	}
	model := random.IntN(2)
	tally := Tally{HeldOut: random.IntN(100) < heldOutPercent, Stratum: strconv.Itoa(model), Requests: 1 + int64(around(80, 1.1))}
	if tally.HeldOut {
		e = noEffect
	}
	edits, commands := some(tally.Requests, around(0.2, 0.4)), some(tally.Requests, 0.6)
	tally.Dollars = e.cost * float64(tally.Requests) * around([]float64{0.03, 0.09}[model], 0.35)
	tally.Deeds = store.Deeds{
		store.UserTurn: 1 + some(tally.Requests, around(0.06, 0.5)), store.Poll: some(tally.Requests, e.polls*around(0.2, 0.6)),
		store.Edit: edits, store.FailedEdit: some(edits, e.failedEdits*around(0.03, 0.6)),
		store.Command: commands, store.Repeat: some(commands, around(0.04, 0.6)), store.OriginalRead: some(tally.Requests, 0.002),
	}
	return tally
}

func TestADifferenceThatIsNotThereIsSeldomClaimedHoweverOftenOneLooks(t *testing.T) {
	const histories, conversations = 150, 250
	for _, percent := range []int{50, 10} {
		random, claims := rand.New(rand.NewPCG(1, 2)), map[string]int{}
		for range histories {
			var tallies []Tally
			claimed := map[string]bool{}
			for range conversations {
				tallies = append(tallies, conversation(random, percent, noEffect))
				for _, finding := range Compare(tallies, percent) {
					if finding.Verdict.ClaimsDifference() && !claimed[finding.Name] {
						claimed[finding.Name] = true
						claims[finding.Name]++
					}
				}
			}
		}
		t.Logf("with %d%% held out, of %d histories: %v", percent, histories, claims)
		for name, count := range claims {
			if count > histories*5/100 {
				t.Errorf("%s, with %d%% held out: %d false claims in %d histories", name, percent, count, histories)
			}
		}
	}
}

// With -v, this gives the figures in docs/figures.md.
func TestATrueDifferenceIsFound(t *testing.T) {
	const histories, step = 50, 5
	for _, c := range []struct {
		effect
		name    string
		verdict Verdict
		most    int
	}{
		{effect{1, 1, 3}, "failed_edits", Higher, 500}, {effect{1, 0.5, 1}, "polls", Lower, 1000},
		{effect{0.85, 1, 1}, "cost_per_request", Lower, 3000},
	} {
		random := rand.New(rand.NewPCG(3, 4))
		place := slices.IndexFunc(measures, func(m measure) bool { return m.name == c.name })
		var took []int
		for range histories {
			var tallies []Tally
			verdict := TooEarly
			for len(tallies) < c.most && !verdict.ClaimsDifference() {
				for range step {
					tallies = append(tallies, conversation(random, UsualPercent, c.effect))
				}
				verdict = Compare(tallies, UsualPercent)[place].Verdict
			}
			if verdict != c.verdict {
				t.Errorf("%s is %q after %d conversations", c.name, verdict, len(tallies))
			}
			took = append(took, len(tallies))
		}
		slices.Sort(took)
		t.Logf("%s: found after %d conversations in the median, and %d in nine histories of ten", c.name, took[histories/2], took[histories*9/10])
	}
}

func TestTheIntervalHoldsTheTrueDifference(t *testing.T) {
	const histories, truth = 200, -0.15 * (0.03 + 0.09) / 2
	random, missed := rand.New(rand.NewPCG(5, 6)), 0
	for range histories {
		var tallies []Tally
		for range 400 {
			tallies = append(tallies, conversation(random, 30, effect{0.85, 1, 1}))
		}
		if f := Compare(tallies, 30)[0]; *f.Low > truth || *f.High < truth {
			missed++
		}
	}
	if missed > histories*5/100 {
		t.Errorf("it missed in %d of %d histories", missed, histories)
	}
}

func TestAFewConversationsAreTooEarlyWhateverTheyShow(t *testing.T) {
	var tallies []Tally
	for n := range 8 {
		tallies = append(tallies, Tally{HeldOut: n%2 == 0, Requests: 10, Dollars: float64(100 - 99*(n%2))})
	}
	for _, finding := range Compare(tallies, UsualPercent) {
		if finding.Verdict != TooEarly || finding.LotsNeeded <= len(tallies) {
			t.Errorf("%+v", finding)
		}
	}
}

func TestOnlyLikeIsComparedWithLike(t *testing.T) {
	var tallies []Tally
	for n := range 400 {
		// By bad luck, most of the dear model's conversations had Everest.
		tallies = append(tallies, Tally{HeldOut: n%4 == 0, Stratum: "dear", Requests: 10, Dollars: 1})
		tallies = append(tallies, Tally{HeldOut: n%4 != 0, Stratum: "cheap", Requests: 10, Dollars: 0.1})
	}
	if f := Compare(tallies, UsualPercent)[0]; f.Verdict != Alike || *f.With < 2**f.Without {
		t.Errorf("%+v", f)
	}
}

func TestACheckCountsAConversationOnceHoweverItGrows(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	var steps []Step
	for n := range 900 {
		steps = append(steps, Step{time.Unix(random.Int64N(1e6), 0), strconv.Itoa(n % 60), conversation(random, UsualPercent, noEffect)})
	}
	check := RunCheck(steps, 200, UsualPercent, random)
	if check.Conversations != 60 || check.Looks != 300 || len(check.Measures) != len(measures) {
		t.Fatalf("%+v", check)
	}
	for _, m := range check.Measures {
		if m.FalsePercent > 7 {
			t.Errorf("%+v", m)
		}
	}
}
