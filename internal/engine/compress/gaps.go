package compress

import (
	"slices"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/logfold"
)

// This file gathers the gaps that the passes propose.

const (
	// Lines are hidden only where that saves this many tokens of the result. Fetching the original once costs more than a smaller saving.
	// It is counted by roughTokens, which gives about 14 for every 15 of the tokenizer's.
	minGain = 1400
	// The agent's question, or the user's choice of a model, asks for less, so there less is enough.
	minAskedGain = 200
	// No text has fewer bytes than this for each token, bar the odd row of figures.
	minBytesPerToken = 2
	// Of a kind of output that the agent has had to fetch, this many lines stay at each end of a gap.
	wideMargin = 15
)

// A gap is a proposed edit that would hide something.
type gap struct {
	edit   check.Edit
	method string
	kind   Kind
}

// A proposal collects the gaps of one section.
type proposal struct {
	gaps []gap
	// taken marks the lines that they cover.
	taken []bool
}

// add takes a gap, unless an earlier one covers any of its lines.
func (p *proposal) add(edit check.Edit, method string, kind Kind) {
	taken := p.taken[edit.Lines().From:edit.Lines().To]
	if slices.Contains(taken, true) {
		return
	}
	for i := range taken {
		taken[i] = true
	}
	p.gaps = append(p.gaps, gap{edit, method, kind})
}

// requiredGain gives the tokens that a result's gaps must save, together.
func requiredGain(in Input) int {
	if len(in.Answers) > 0 || slices.ContainsFunc(in.Sections, func(section Section) bool { return section.Script.Question != "" }) {
		return minAskedGain
	}
	return minGain
}

func makeGaps(p *page) (edits []check.Edit) {
	if !p.job.mayHide {
		return nil
	}
	gaps := proposeGaps(p)
	slices.SortFunc(gaps, func(a, b gap) int { return a.edit.Lines().From - b.edit.Lines().From })
	longest := 0
	for _, gap := range gaps {
		edits = append(edits, gap.edit)
		p.job.used(gap.method)
		if span := gap.edit.Lines(); span.To-span.From > longest && gap.kind != "" {
			longest = span.To - span.From
			p.kind = gap.kind
		}
	}
	return edits
}

// isReadAsLog is also true where a model or a question may let lines go, since reading a log marks those that must be kept.
func (p *page) isReadAsLog() bool {
	return p.verdict.isLog() || p.answer != nil || p.Script.Question != ""
}

func proposeGaps(p *page) []gap {
	var diagnostics []diagnostic
	if p.answer == nil {
		diagnostics = markDiagnostics(p)
	}
	var log *logfold.Log
	if p.isReadAsLog() {
		log = logfold.Read(p.lines(), p.Script.Rounds(), p.job.expired)
		if log == nil {
			return nil
		}
	}
	proposal := &proposal{taken: make([]bool, len(p.lines()))}
	if p.answer != nil {
		proposeModelsChoice(p, proposal)
		return proposal.gaps
	}
	proposeUnasked(p, proposal)
	proposeGeneratedDiffs(p, proposal)
	proposeWebPage(p, proposal)
	proposeDiagnostics(p, diagnostics, proposal)
	if p.verdict.isLog() {
		proposeAlike(p, log, proposal)
	}
	proposeClips(p, proposal)
	return proposal.gaps
}

// proposeAlike folds the lines of a log that only repeat the shape of others.
func proposeAlike(p *page, log *logfold.Log, proposal *proposal) {
	lines := p.lines()
	for i := range lines {
		if p.focus().holds(&lines[i]) {
			log.Want(i)
		}
	}
	kind := KindLog
	switch {
	case log.IsTestRun():
		kind = KindTest
	case p.kindOfOutput() != KindOther:
		kind = p.kindOfOutput()
	}
	margin := 0
	if slices.Contains(p.job.Fetched, kind) {
		margin = wideMargin
	}
	// An agent's own reader cuts nothing out of the middle, so there the model has asked for every line.
	if margin == 0 && p.Script.InShell && p.verdict.ofCI {
		for _, early := range log.EarlyPart(proposal.taken) {
			proposal.add(early, "the early part of a very long CI log cut", kind)
		}
	}
	taken := make([]bool, len(lines))
	for i := range lines {
		taken[i] = proposal.taken[i] || !p.verdict.covers(&lines[i])
	}
	for _, alike := range log.Gaps(taken, margin) {
		proposal.add(alike, "repeated lines left out", kind)
	}
	for i := range lines {
		proposal.taken[i] = proposal.taken[i] || taken[i] && p.verdict.covers(&lines[i])
	}
}
