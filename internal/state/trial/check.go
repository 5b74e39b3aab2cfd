package trial

import (
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"everestagi.com/everest/internal/state/store"
)

// A Step is one request of a past conversation.
type Step struct {
	At time.Time
	// Conversation is its own, or that of the agent which started its sub-agent.
	Conversation string
	Tally
}

// A Check tests the test. It splits conversations that all went alike into two groups, so any difference that it claims is false.
type Check struct {
	Conversations int `json:"conversations"`
	Splits        int `json:"splits"`
	// Looks is how often each split was judged as its conversations went on. One claim makes the split count.
	Looks    int            `json:"looks"`
	Measures []CheckedCount `json:"measures"`
}

// A CheckedCount is what a Check found for one measure.
type CheckedCount struct {
	Name         string  `json:"name"`
	Title        string  `json:"title"`
	FalsePercent float64 `json:"false_claims_percent"`
	// LotsNeeded is the median over the splits. It is 0 if these conversations were enough for a verdict.
	LotsNeeded int `json:"conversations_needed"`
}

// Looking more often than this changes nothing but the time that a check takes.
const mostLooks = 400

// RunCheck draws its splits from random.
func RunCheck(steps []Step, splits, heldOutPercent int, random *rand.Rand) Check {
	looks := looksAt(steps)
	if len(looks) == 0 {
		return Check{Measures: []CheckedCount{}}
	}
	check := Check{Conversations: len(looks[len(looks)-1]), Splits: splits, Looks: len(looks)}
	claims, needed := make([]int, len(measures)), make([][]int, len(measures))
	heldOut := make([]bool, check.Conversations)
	for range splits {
		for i := range heldOut {
			heldOut[i] = random.IntN(100) < heldOutPercent
		}
		claimed, last := judgeAll(looks, heldOut, heldOutPercent)
		for n := range measures {
			needed[n] = append(needed[n], last[n].LotsNeeded)
			if claimed[n] {
				claims[n]++
			}
		}
	}
	for n, m := range measures {
		slices.Sort(needed[n])
		check.Measures = append(check.Measures, CheckedCount{m.name, m.title, 100 * float64(claims[n]) / float64(splits), needed[n][splits/2]})
	}
	return check
}

func judgeAll(looks [][]Tally, heldOut []bool, heldOutPercent int) (claimed []bool, last []Finding) {
	claimed = make([]bool, len(measures))
	for _, tallies := range looks {
		for i := range tallies {
			tallies[i].HeldOut = heldOut[i]
		}
		last = Compare(tallies, heldOutPercent)
		for n, finding := range last {
			claimed[n] = claimed[n] || finding.Verdict.ClaimsDifference()
		}
	}
	return claimed, last
}

// looksAt gives the tallies as they stood at evenly spread steps, and at the end. A conversation has the same place in each.
func looksAt(steps []Step) (looks [][]Tally) {
	steps = slices.Clone(steps)
	slices.SortStableFunc(steps, func(a, b Step) int { return a.At.Compare(b.At) })
	stride := 1 + len(steps)/mostLooks
	places := map[string]int{}
	var tallies []Tally
	for n, step := range steps {
		place, isKnown := places[step.Conversation]
		if !isKnown {
			place = len(tallies)
			places[step.Conversation] = place
			tallies = append(tallies, Tally{Stratum: step.Stratum, Deeds: store.Deeds{}})
		}
		tally := &tallies[place]
		tally.Requests += step.Requests
		tally.Dollars += step.Dollars
		tally.Deeds = maps.Clone(tally.Deeds) // earlier looks share it
		for deed, count := range step.Deeds {
			tally.Deeds[deed] += count
		}
		if (len(steps)-1-n)%stride == 0 {
			looks = append(looks, slices.Clone(tallies))
		}
	}
	return looks
}
