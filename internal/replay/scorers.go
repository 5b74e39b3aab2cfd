package replay

import (
	"context"
	"math"
	"slices"

	"everestagi.com/everest/internal/request/prune"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/config"
)

// LongConversation is the size, as the agent holds it, at which scorers are compared.
const LongConversation = 120_000

// The random scorer's loss is the mean of this many draws.
const randomDraws = 20

// A ScorerResult is what one scorer would have done to the long conversations.
type ScorerResult struct {
	Name             string  `json:"name"`
	ReductionPercent float64 `json:"reduction_percent"`
	// Lost counts the evidence that the model used later, and that pruning had taken out of sight.
	Lost        float64 `json:"evidence_lost"`
	LostPercent float64 `json:"evidence_lost_percent"`
}

// A Comparison prunes each long conversation once with each scorer.
type Comparison struct {
	Conversations int `json:"conversations"`
	// Evidence counts what was used later and was in sight only in earlier results.
	Evidence int            `json:"evidence_at_stake"`
	Scorers  []ScorerResult `json:"scorers"`

	bytes   int
	removed [scorerCount]float64
}

// The scorers' places in a Comparison.
const (
	ourScorer = iota
	dropEverything
	oldestFirst
	randomScorer
	scorerCount
)

func newComparison() Comparison {
	return Comparison{Scorers: []ScorerResult{{Name: "ours"}, {Name: "drop-everything"}, {Name: "oldest-first"}, {Name: "random"}}}
}

// compare prunes one history with every scorer. All must spare the same protected results,
// and oldest-first and random remove as many bytes as ours.
func (c *Comparison) compare(ctx context.Context, th *thread, sent []sentItem, history prune.History, settings config.History) {
	settings.MinReductionRatio = new(0.0)
	var results []int // the item of each pair
	for i := range sent {
		if th.items[i].Kind == wire.ToolResult {
			results = append(results, i)
		}
	}
	stakes := findStakes(th, sent, results)
	try := func(n int, scorer prune.Scorer, weight float64) prune.Plan {
		plan, _ := prune.Choose(ctx, history, scorer, settings) // these scorers cannot fail, and an empty plan counts too
		c.removed[n] += weight * float64(plan.Removed)
		for _, stake := range stakes {
			if !stake.survives(plan) {
				c.Scorers[n].Lost += weight
			}
		}
		return plan
	}
	ours := try(ourScorer, prune.Local{}, 1)
	try(dropEverything, prune.Baseline{Bytes: math.MaxInt, Settings: settings}, 1)
	if ours.Removed > 0 {
		try(oldestFirst, prune.Baseline{Bytes: ours.Removed, Settings: settings}, 1)
		for seed := range uint64(randomDraws) {
			try(randomScorer, prune.Baseline{Random: true, Seed: seed, Bytes: ours.Removed, Settings: settings}, 1.0/randomDraws)
		}
	}
	c.Conversations++
	c.Evidence += len(stakes)
	c.bytes += history.Bytes()
	for n := range c.Scorers {
		s := &c.Scorers[n]
		s.ReductionPercent = 100 * c.removed[n] / float64(c.bytes)
		s.LostPercent = 100 * s.Lost / float64(max(1, c.Evidence))
	}
}

// A stake is one piece of evidence that the model uses later, and that is in sight before the pruning.
type stake struct {
	// shownIn lists the pairs that show it, and restoredIn those that would, with the lines that they point at.
	shownIn, restoredIn []int
}

func (s stake) survives(plan prune.Plan) bool {
	isKept := func(pair int) bool { return plan.Choices[pair].Outcome == prune.Keep }
	isRestored := func(pair int) bool { return plan.Choices[pair].Outcome == prune.Restore }
	return slices.ContainsFunc(s.shownIn, isKept) || slices.ContainsFunc(s.restoredIn, isRestored)
}

// findStakes takes the item of each pair in results.
func findStakes(th *thread, sent []sentItem, results []int) (stakes []stake) {
	originals := make([]sentItem, len(results))
	for pair, item := range results {
		originals[pair].text = contentOf(th.items[item])
	}
	for _, e := range slices.Concat(th.evidence[len(sent):]...) {
		if e.source >= len(sent) {
			continue
		}
		var found stake
		for pair, item := range results {
			if sent[item].holds(e.text) {
				found.shownIn = append(found.shownIn, pair)
			}
			if originals[pair].holds(e.text) {
				found.restoredIn = append(found.restoredIn, pair)
			}
		}
		if len(found.shownIn) > 0 {
			stakes = append(stakes, found)
		}
	}
	return stakes
}
