package compress

import (
	"slices"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/logfold"
	"everestagi.com/everest/internal/engine/notice"
)

// This file gathers the gaps that the passes propose, and makes them only if, together, they pay.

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
	// A note's tokens, but for the patterns or the places that it lists.
	noteTokens = 12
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

// requiredGainOf gives the tokens that a result's gaps must save.
func requiredGainOf(pages []*page) int {
	if slices.ContainsFunc(pages, func(p *page) bool { return p.answer != nil || p.Script.Question != "" }) {
		return minAskedGain
	}
	return minGain
}

// mayFold reports whether the result is large enough for any gap to pay.
func (p *page) mayFold() bool {
	bytes := 0
	for _, part := range p.job.Parts {
		bytes += len(part)
	}
	return !p.job.Lossless && bytes >= p.job.requiredGain*minBytesPerToken
}

func proposeGaps(p *page) {
	if !p.mayFold() {
		return
	}
	var diagnostics []diagnostic
	if p.answer == nil {
		diagnostics = markDiagnostics(p)
	}
	// Reading the log also marks what must be kept, for every gap that follows.
	log := logfold.Read(p.lines(), p.nature(), p.Script.Polls, p.job.expired)
	if log == nil {
		return
	}
	proposal := &proposal{taken: make([]bool, len(p.lines()))}
	if p.answer != nil {
		proposeModelsChoice(p, proposal)
	} else {
		proposeUnasked(p, proposal)
		proposeGeneratedDiffs(p, proposal)
		proposeWebPage(p, proposal)
		proposeDiagnostics(p, diagnostics, proposal)
		proposeAlike(p, log, proposal)
		proposeClips(p, proposal)
	}
	slices.SortFunc(proposal.gaps, func(a, b gap) int { return a.edit.Lines().From - b.edit.Lines().From })
	p.gaps = proposal.gaps
}

// proposeAlike folds the lines that only repeat the shape of others.
func proposeAlike(p *page, log *logfold.Log, proposal *proposal) {
	lines := p.lines()
	if !slices.ContainsFunc(lines, func(line check.Line) bool { return line.Role == check.Plain || line.Role == check.JSON }) {
		return
	}
	focus := p.focus()
	for i := range lines {
		if focus.holds(&lines[i]) {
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
	if margin == 0 && p.Script.InShell {
		for _, early := range log.EarlyPart(proposal.taken) {
			proposal.add(early, "the early part of a very long log cut", kind)
		}
	}
	for _, alike := range log.Gaps(proposal.taken, margin) {
		proposal.add(alike, "repeated lines left out", kind)
		// A clip must not change the line that stands as a gap's example.
		for _, pattern := range alike.Patterns {
			if pattern != nil {
				proposal.taken[pattern.Example] = true
			}
		}
	}
}

func weighGaps(j *job) {
	required := j.requiredGain
	gain := 0
	for _, p := range j.pages {
		for _, gap := range p.gaps {
			if gain < required {
				gain += gainOf(gap.edit, p.lines(), required-gain)
			}
		}
	}
	j.gapsPay = gain >= required
}

// gainOf estimates the tokens that a gap saves beyond what a reform would. It stops counting at enough.
func gainOf(edit check.Edit, lines []check.Line, enough int) int {
	gain := -noteTokens
	switch edit := edit.(type) {
	case check.Clip:
		gain = 0
		for _, stretch := range edit.Bytes {
			gain += roughTokens(lines[edit.From].Text()[stretch.From:stretch.To]) - noteTokens
		}
		return gain
	case check.Listed:
		gain -= roughTokens(notice.Diagnostics(edit.Diagnostics))
	case check.Alike:
		for _, pattern := range edit.Listed {
			gain -= roughTokens(pattern.Text)
		}
	case check.Chosen:
		gain -= roughTokens(edit.Summary)
	}
	for i := edit.Lines().From; i < edit.Lines().To && gain < enough; i++ {
		// Equal neighbours can be counted, which hides nothing.
		if i == 0 || lines[i].Text() != lines[i-1].Text() {
			gain += roughTokens(lines[i].Text()) + 1
		}
	}
	return gain
}

func makeGaps(p *page) (edits []check.Edit) {
	if !p.job.gapsPay {
		return nil
	}
	longest := 0
	for _, gap := range p.gaps {
		edits = append(edits, gap.edit)
		p.job.used(gap.method)
		if span := gap.edit.Lines(); span.To-span.From > longest && gap.kind != "" {
			longest = span.To - span.From
			p.kind = gap.kind
		}
	}
	return edits
}
