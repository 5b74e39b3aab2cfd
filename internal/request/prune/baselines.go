package prune

import (
	"context"
	"math/rand/v2"
	"slices"

	"everestagi.com/everest/internal/state/config"
)

// A Baseline is a scorer that reads nothing, to measure others against. It cuts
// open results in its order until it has removed Bytes.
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
	cut := make([]bool, len(order))
	for _, i := range order {
		if !open[i] {
			continue
		}
		before := b.removed(history, cut)
		cut[i] = true
		// A result that would overshoot by more than is missing is passed over.
		if after := b.removed(history, cut); after-b.Bytes > b.Bytes-before {
			cut[i] = false
		} else if scores[i].Result = 0; after >= b.Bytes {
			break
		}
	}
	return scores, nil
}

// removed counts as Choose does: a result that a pointer needs stays.
func (b Baseline) removed(history History, cut []bool) (bytes int) {
	needed := make([]bool, len(cut))
	for i, p := range slices.Backward(history.Pairs) {
		if cut[i] && !needed[i] {
			bytes += p.savedByCut(b.Settings)
			continue
		}
		for _, target := range p.PointsAt {
			needed[target] = true
		}
	}
	return bytes
}
