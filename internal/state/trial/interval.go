package trial

import "math"

// This file works out an interval that may be looked at any number of times.
//
// Take a difference off the figure of every lot that had Everest. If it is the true one, what remains of each lot, beyond the
// mean of its stratum, has nothing to do with its draw. The sum of those remainders over one group is then as in tosses of
// a coin, whatever their distribution. The interval holds each difference for which that sum is within a bound that such
// tosses are unlikely ever to cross: Robbins's normal mixture, on the scale of the remainders themselves.

// A sample is one lot's part in a measure: so much of something, in so many units.
type sample struct {
	amount, units float64
	stratum       int
	hadEverest    bool
}

// An estimate is of the amount for each unit with Everest, less that without it.
type estimate struct {
	difference float64
	// low and high are infinite until the lots are enough.
	low, high float64
	// spread is the standard error. It is 0 if the lots do not show it.
	spread float64
}

const (
	// errorRate is the chance that an interval ever misses.
	errorRate = 0.05
	// The bound is tightest at about ten times this many lots, and widens only slowly after that.
	tunedLots = 10
)

// bound is the square of how many standard errors a sum over so many lots may stray.
func bound(lots float64) float64 {
	return (1 + tunedLots/lots) * (math.Log(1+lots/tunedLots) - 2*math.Log(errorRate))
}

// tossVariance is Kearns and Saul's stand-in for the variance of one draw. Unlike the variance, it also bounds the tails of a lopsided one.
func tossVariance(heldOutPercent int) float64 {
	if heldOutPercent == 50 {
		return 0.25
	}
	share := float64(heldOutPercent) / 100
	return (1 - 2*share) / (2 * math.Log((1-share)/share))
}

func estimateOf(samples []sample, strata, heldOutPercent int) estimate {
	totals := make([]struct{ amount, units, unitsWithEverest float64 }, strata)
	for _, s := range samples {
		totals[s.stratum].amount += s.amount
		totals[s.stratum].units += s.units
		if s.hadEverest {
			totals[s.stratum].unitsWithEverest += s.units
		}
	}
	// A lot's remainder is excess - difference*weight. These are the sums that the bound needs of them.
	var excessWith, weightWith, excesses, products, weights float64
	for _, s := range samples {
		total := totals[s.stratum]
		if total.units == 0 {
			continue
		}
		excess := s.amount - s.units*total.amount/total.units
		weight := -s.units * total.unitsWithEverest / total.units
		if s.hadEverest {
			weight += s.units
			excessWith += excess
			weightWith += weight
		}
		excesses += excess * excess
		products += excess * weight
		weights += weight * weight
	}
	e := estimate{low: math.Inf(-1), high: math.Inf(1)}
	const rounding = 1e-9
	if weightWith < rounding { // no stratum has both groups
		return e
	}
	e.difference = excessWith / weightWith
	variance := tossVariance(heldOutPercent)
	remainders := excesses - 2*e.difference*products + e.difference*e.difference*weights
	e.spread = math.Sqrt(variance*max(0, remainders)) / weightWith

	// A difference d is within the bound if a*d*d - 2*b*d + c <= 0.
	room := variance * bound(float64(len(samples)))
	a := weightWith*weightWith - room*weights
	b := excessWith*weightWith - room*products
	c := excessWith*excessWith - room*excesses
	if a > 0 {
		reach := math.Sqrt(max(0, b*b-a*c))
		e.low, e.high = (b-reach)/a, (b+reach)/a
	}
	return e
}

// lotsToNarrow gives about how many lots make an interval reach no further than some distance, if one lot's figure has some spread.
func lotsToNarrow(reach, spreadOfOne float64) float64 {
	lots, ratio := float64(tunedLots), spreadOfOne/reach
	for range 5 { // the bound hardly changes with the lots, so this settles at once
		lots = max(tunedLots, bound(lots)*ratio*ratio)
	}
	return lots
}
