package trial

import (
	"math"

	"everestagi.com/everest/internal/state/store"
)

// A Tally is all that has been counted of one lot.
type Tally struct {
	HeldOut bool
	// Stratum is the agent and the model that it began with, which no draw has a say in. Only like is compared with like.
	Stratum  string
	Requests int64
	// Dollars are at list prices, and at typical ones for a model that has none.
	Dollars float64
	store.Deeds
}

// A quantity reads one figure of a lot.
type quantity func(Tally) float64

func dollars(t Tally) float64 { return t.Dollars }

func requests(t Tally) float64 { return float64(t.Requests) }

func deeds(deed store.Deed) quantity { return func(t Tally) float64 { return float64(t.Deeds[deed]) } }

func hundredsOf(q quantity) quantity { return func(t Tally) float64 { return q(t) / 100 } }

// A measure is so much of one quantity for each unit of another.
type measure struct {
	name, title   string
	amount, units quantity
	isMoney       bool
	// matters is the least difference worth waiting for, as a share of the figure without Everest.
	matters float64
	// leastReach stands in for that where the figure is about 0.
	leastReach float64
	// usualSpread is how far a lot's figure lies from the mean, as a share of it, until a person's own lots show that.
	// These are about those of the recorded sessions in docs/figures.md.
	usualSpread float64
}

// The first is the one that says how long a trial has left.
var measures = []measure{
	{name: "cost_per_request", title: "Cost of a request", amount: dollars, units: requests, isMoney: true, matters: 0.15, usualSpread: 0.5},
	{
		name: "cost_per_turn", title: "Cost of a turn of yours", amount: dollars, units: deeds(store.UserTurn), isMoney: true,
		matters: 0.15, usualSpread: 1.3,
	},
	{name: "requests_per_turn", title: "Requests in a turn", amount: requests, units: deeds(store.UserTurn), matters: 0.15, usualSpread: 0.8},
	{
		name: "polls", title: "Polls in 100 requests", amount: deeds(store.Poll), units: hundredsOf(requests),
		matters: 0.5, leastReach: 1, usualSpread: 1,
	},
	{
		name: "failed_edits", title: "Failed edits in 100", amount: deeds(store.FailedEdit), units: hundredsOf(deeds(store.Edit)),
		matters: 0.5, leastReach: 1, usualSpread: 1.5,
	},
	{
		name: "commands_run_again", title: "Commands run again in 100", amount: deeds(store.Repeat), units: hundredsOf(deeds(store.Command)),
		matters: 0.5, leastReach: 1, usualSpread: 1.5,
	},
	{
		name: "originals_read", title: "Originals read in 100 requests", amount: deeds(store.OriginalRead), units: hundredsOf(requests),
		matters: 0.5, leastReach: 1, usualSpread: 1.5,
	},
}

// A Verdict is what the lots say of one measure.
type Verdict string

// The verdicts. The first two are of the figure with Everest.
const (
	Lower  Verdict = "lower"
	Higher Verdict = "higher"
	// Alike means that the interval holds 0, and is narrow enough to have shown a difference that matters.
	Alike    Verdict = "no clear difference"
	TooEarly Verdict = "too early"
)

// ClaimsDifference reports whether the interval lies to one side of 0.
func (v Verdict) ClaimsDifference() bool { return v == Lower || v == Higher }

// A Finding compares the two groups on one measure. A figure that the lots do not give yet is null.
type Finding struct {
	Name    string   `json:"name"`
	Title   string   `json:"title"`
	IsMoney bool     `json:"in_dollars"`
	With    *float64 `json:"with_everest"`
	Without *float64 `json:"without_everest"`
	// Difference compares like with like, so it need not be With less Without. Low and High are the ends of its interval.
	Difference *float64 `json:"difference"`
	Low        *float64 `json:"low"`
	High       *float64 `json:"high"`
	Verdict    Verdict  `json:"verdict"`
	// LotsNeeded is about how many there must be in all for a verdict. It is 0 once there is one.
	LotsNeeded int `json:"conversations_needed"`
	// DaysLeft is how long that takes at the pace so far.
	DaysLeft *int `json:"days_left"`
}

// Compare gives a finding for each measure.
func Compare(tallies []Tally, heldOutPercent int) []Finding {
	strata := map[string]int{}
	samples := make([]sample, len(tallies))
	for i, tally := range tallies {
		if _, isKnown := strata[tally.Stratum]; !isKnown {
			strata[tally.Stratum] = len(strata)
		}
		samples[i] = sample{stratum: strata[tally.Stratum], hadEverest: !tally.HeldOut}
	}
	findings := make([]Finding, len(measures))
	for n, m := range measures {
		for i, tally := range tallies {
			samples[i].amount, samples[i].units = m.amount(tally), m.units(tally)
		}
		findings[n] = m.judge(samples, estimateOf(samples, len(strata), heldOutPercent), heldOutPercent)
	}
	return findings
}

// Fewer lots than this show neither their own spread, nor that a rare thing never happens.
const tellingLots = 30

func (m measure) judge(samples []sample, e estimate, heldOutPercent int) Finding {
	f := Finding{Name: m.name, Title: m.title, IsMoney: m.isMoney, With: meanOf(samples, true), Without: meanOf(samples, false), Verdict: TooEarly}
	reach := m.leastReach
	if f.With != nil && f.Without != nil {
		reach = max(reach, m.matters**f.Without)
	}
	if !math.IsInf(e.low, 0) {
		f.Difference, f.Low, f.High = &e.difference, &e.low, &e.high
	}
	lots := float64(len(samples))
	// Where every lot is the same, what is left of a difference is only rounding.
	rounding := reach / 1e6
	switch {
	case e.high < -rounding:
		f.Verdict = Lower
	case e.low > rounding:
		f.Verdict = Higher
	case lots >= tellingLots && e.high-e.low <= 2*reach:
		f.Verdict = Alike
	case lots >= tellingLots && e.spread > 0 && reach > 0:
		f.LotsNeeded = roundedUp(lotsToNarrow(reach, e.spread*math.Sqrt(lots)), lots)
	default:
		share := float64(heldOutPercent) / 100
		spread := m.usualSpread * math.Sqrt(tossVariance(heldOutPercent)) / (share * (1 - share))
		f.LotsNeeded = roundedUp(lotsToNarrow(m.matters, spread), lots)
	}
	return f
}

// roundedUp gives a guess at a number of lots in tens, and some more than there are.
func roundedUp(guess, lots float64) int { return 10 * int(math.Ceil(max(guess, 1.2*lots)/10)) }

func meanOf(samples []sample, hadEverest bool) *float64 {
	var amount, units float64
	for _, s := range samples {
		if s.hadEverest == hadEverest {
			amount += s.amount
			units += s.units
		}
	}
	if units == 0 {
		return nil
	}
	return new(amount / units)
}
