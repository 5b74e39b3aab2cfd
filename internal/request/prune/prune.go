// Package prune chooses the stale tool results of a long conversation. For each
// call and its result, a scorer gives two probabilities: that the call is still
// needed, and that its result is. The user's and the model's messages never change.
package prune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"everestagi.com/everest/internal/state/config"
)

// A Score is a scorer's judgement of one pair.
type Score struct {
	Call   float64 `json:"call_score"`
	Result float64 `json:"result_score"`
	Reason string  `json:"reason"`
}

// A Scorer gives a Score for each pair of a history. A pair that is not open
// is kept whatever its score, so the scorer may skip it.
type Scorer interface {
	Score(ctx context.Context, history History, open []bool) ([]Score, error)
}

// An Outcome is what happens to a pair.
type Outcome string

// The outcomes.
const (
	Keep    Outcome = "kept"
	Replace Outcome = "cut"      // the result becomes a stub
	Drop    Outcome = "dropped"  // the call and its result both go
	Restore Outcome = "restored" // the result stays, and gets back the lines that it pointed at in one that goes
)

// A Choice is a pair's outcome, and why.
type Choice struct {
	Outcome Outcome `json:"outcome"`
	Score
	// CutsBodies is set if the long texts in the call become stubs.
	CutsBodies bool `json:"-"`
}

// A Plan has a Choice for each pair.
type Plan struct {
	Choices []Choice
	// Removed is the number of bytes that it takes out, and Reduction their share of the history.
	Removed   int
	Reduction float64
}

// LastStub gives the position of the newest result that becomes a stub, or -1.
func (plan *Plan) LastStub() int {
	for i, choice := range slices.Backward(plan.Choices) {
		if choice.Outcome == Replace {
			return i
		}
	}
	return -1
}

// ErrTooSmall comes with a plan that is not worth carrying out.
var ErrTooSmall = errors.New("too little would be removed")

// The least share of a history that a pruning must remove, unless the user has set one.
const (
	leastReduction = 0.25
	// Once the cache has gone a pruning costs nothing, but for the risk that a result is wanted again.
	leastColdReduction = 0.15
)

// Choose makes a plan. With any error, the caller must change nothing.
func Choose(ctx context.Context, history History, scorer Scorer, settings config.History) (Plan, error) {
	pins := history.pins(settings)
	resultPins := make([]string, len(pins))
	open := make([]bool, len(pins))
	for i, p := range history.Pairs {
		if pins[i] == "" {
			resultPins[i] = p.resultPin(settings)
		}
		open[i] = pins[i] == "" && resultPins[i] == ""
	}
	scores, err := scorer.Score(ctx, history, open)
	if err != nil {
		return Plan{}, err
	}
	plan := Plan{Choices: make([]Choice, len(history.Pairs))}
	// Newest first, since a result that stays holds on to those that it points at.
	for i, p := range slices.Backward(history.Pairs) {
		choice := Choice{Outcome: Keep, Score: scores[i]}
		if history.CutsBodies && pins[i] == "" && p.recency() < settings.KeepThreshold {
			saved := p.savedByBodyStubs(settings)
			choice.CutsBodies = saved > 0
			plan.Removed += saved
		}
		switch saved := p.savedByStub(settings); {
		case pins[i] != "" || resultPins[i] != "":
			choice.Score = Score{Call: 1, Result: 1, Reason: cmp.Or(pins[i], resultPins[i])}
		case choice.Result >= settings.KeepThreshold: // still needed
		case choice.Call < settings.KeepThreshold && p.MayDrop:
			choice.Outcome = Drop
			plan.Removed += len(p.Call.Arguments) + len(p.Result)
		case saved > 0:
			choice.Outcome = Replace
			plan.Removed += saved
		default:
			choice.Reason = "too short for a stub"
		}
		plan.Choices[i] = choice
		if choice.Outcome == Keep && p.Standalone == nil {
			for _, target := range p.PointsAt {
				pins[target] = "a later result refers to its lines"
			}
		}
	}
	plan.restore(history)
	if plan.Removed > 0 {
		plan.Removed += history.AsideBytes
	}
	plan.Reduction = float64(plan.Removed) / float64(max(1, history.Bytes()))
	least := *cmp.Or(settings.MinReductionRatio, new(leastReduction))
	if plan.Removed <= 0 || plan.Reduction < least {
		return plan, fmt.Errorf("%w: %.0f%%, where history.min_reduction_ratio asks for %.0f%%",
			ErrTooSmall, 100*plan.Reduction, 100*least)
	}
	return plan, nil
}

// restore marks the kept results that point at one which changes. It goes oldest first, since a restored result has changed too.
func (plan *Plan) restore(history History) {
	changes := func(target int) bool { return plan.Choices[target].Outcome != Keep }
	sizes := make([]int, len(history.Pairs)) // with the lines that each points at
	for i, p := range history.Pairs {
		sizes[i] = len(p.Result)
		if p.Standalone == nil {
			continue
		}
		for _, target := range p.PointsAt {
			sizes[i] = min(sizes[i]+sizes[target], *p.Standalone)
		}
		if plan.Choices[i].Outcome == Keep && slices.ContainsFunc(p.PointsAt, changes) {
			plan.Choices[i].Outcome = Restore
			plan.Removed -= sizes[i] - len(p.Result)
		}
	}
}

// pins gives, for each pair that no scorer may touch, the reason.
func (h History) pins(settings config.History) []string {
	pins := make([]string, len(h.Pairs))
	unfixed := h.unfixedFailures()
	for i, p := range h.Pairs {
		switch {
		case p.Exempt:
			pins[i] = "the settings keep it whole"
		case p.First:
			pins[i] = "the first message"
		case p.Unseen || p.MessagesAfter < settings.PreserveRecentMessages:
			pins[i] = "recent"
		case unfixed[i]:
			pins[i] = "a failure that was never fixed"
		}
	}
	return pins
}

// resultPin gives the reason, if there is one, why a result stays although the bodies in its call need not.
func (p Pair) resultPin(settings config.History) string {
	switch {
	case p.Pruned:
		return "a stub already"
	case !p.MayDrop && p.savedByStub(settings) == 0:
		return "too short for a stub"
	case p.hasSideEffects():
		return "the record of a side effect"
	case p.givesInstructions():
		return "it holds instructions, or the user's words"
	}
	return ""
}
