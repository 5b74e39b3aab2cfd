package prune

import (
	"context"
	"math/rand/v2"
	"slices"

	"everestagi.com/everest/internal/state/config"
)

// A Baseline is a scorer that reads nothing, to measure others against. It gives up
// open results, in its order, until it has removed Bytes.
type Baseline struct {
	Random   bool // or else the oldest go first
	Seed     uint64
	Bytes    int
	Settings config.History
}

// Score implements Scorer.
func (b Baseline) Score(_ context.Context, history History, open []bool) ([]Score, error) {
	order := make([]int, len(history.Pairs))
	for i := range order {
		order[i] = i
	}
	if b.Random {
		order = rand.New(rand.NewPCG(b.Seed, 0)).Perm(len(order))
	}
	scores := slices.Repeat([]Score{{Call: 1, Result: 1}}, len(order))
	replaced := make([]bool, len(order))
	for _, i := range order {
		if !open[i] {
			continue
		}
		before := b.removed(history, replaced)
		replaced[i] = true
		after := b.removed(history, replaced)
		// Skip a result that would land further from the target than stopping here would.
		if after-b.Bytes > b.Bytes-before {
			replaced[i] = false
			continue
		}
		scores[i].Result = 0
		if after >= b.Bytes {
			break
		}
	}
	return scores, nil
}

// removed counts as Choose does: a result that a pointer needs either stays, or gives its lines back.
func (b Baseline) removed(history History, replaced []bool) (bytes int) {
	plan := Plan{Choices: slices.Repeat([]Choice{{Outcome: Keep}}, len(replaced))}
	needed := make([]bool, len(replaced))
	for i, p := range slices.Backward(history.Pairs) {
		if replaced[i] && !needed[i] {
			plan.Choices[i].Outcome = Replace
			plan.Removed += p.savedByStub(b.Settings)
			continue
		}
		for _, target := range p.PointsAt {
			needed[target] = needed[target] || p.Standalone == nil
		}
	}
	plan.restore(history)
	return plan.Removed
}
