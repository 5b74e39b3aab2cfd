package replay

import (
	"context"
	"slices"

	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/request/conversation"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/state/usage"
)

// Skipped is what could not be read.
type Skipped struct {
	// Files could not be read to their end. Each comes with the cause.
	Files []string
	// Lines were damaged, or of no known format.
	Lines int
}

// Usage says where the tokens of the transcripts went, as they were recorded. Its total is the bill that Run starts from.
// It fails only when ctx ends.
func Usage(ctx context.Context, options Options) (report usage.Report, skipped Skipped, err error) {
	sums := usage.Sums{}
	r := newReplayer(options)
	err = r.eachTranscript(ctx, func(t transcript.Transcript) error {
		threads := r.threadsOf(&t)
		suggests := t.IsInteractive && t.Format.SuggestsPrompts != nil && t.Format.SuggestsPrompts(options.Home)
		for _, th := range threads {
			th.prepare("")
			th.addUsage(sums, suggests)
		}
		r.report.Conversations += min(conversationsIn(t), len(threads))
		return ctx.Err()
	})
	report = usage.Summarise(sums.Take(func(store.Spending) bool { return true }), options.Prices)
	report.FromTranscripts = true
	report.SetScope(options.Since, options.Filter)
	return report, Skipped{r.report.Unreadable, r.report.SkippedLines}, err
}

func (th *thread) addUsage(sums usage.Sums, suggestsPrompts bool) {
	pieces := th.opening()
	history := conversation.New("") // it knows which command a poll belongs to
	var messageTokens, seen int
	var last usage.Setup
	for _, r := range th.requests {
		old := len(pieces)
		for ; seen < r.answer; seen++ {
			item := th.items[seen]
			if item.Kind != wire.ToolResult {
				messageTokens += th.tokens[seen]
				continue
			}
			result := conversation.NewResult(item.Call, item.Texts)
			pieces = append(pieces, usage.OfResult(history.ActionOf(result), th.tokens[seen]))
			history.Push(result)
		}
		change := r.setup.ChangeFrom(last)
		last = r.setup
		if !r.counts {
			continue
		}
		entries := append(r.bill.UsageEntries(), r.alongside...)
		for i := range entries {
			entries[i].Agent, entries[i].Project = th.Format.Agent, th.Project
			sums.AddWhole(entries[i])
		}
		response := usage.Response{
			Entry: entries[0], Pieces: slices.Clone(pieces), MessageTokens: float64(messageTokens), Pause: r.bill.Cache.Pause,
			Effort: r.setup.Effort, Change: change, PromptsSuggestion: suggestsPrompts && th.items[r.answerEnd-1].Kind != wire.ToolCall,
		}
		for i := old; i < len(pieces); i++ {
			response.Pieces[i].IsNew = true
		}
		sums.Add(response)
		for _, entry := range entries[1:] {
			sums.AddServerWork(entry)
		}
	}
}

// opening is what the first request had beyond its items. Of the instructions and the tools, a transcript holds only some lists.
func (th *thread) opening() []usage.Piece {
	first := th.requests[0]
	scale := savings.TokenScale(first.bill.Model)
	rest := float64(first.bill.Usage.Input()) - scale*float64(th.tokensOf(0, first.answer))
	var pieces []usage.Piece
	for _, listed := range th.Listings {
		listed.Tokens = max(0, min(rest, scale*listed.Tokens))
		listed.IsExact = true
		rest -= listed.Tokens
		pieces = append(pieces, listed)
	}
	return append(pieces, usage.Piece{Part: usage.Opening, Tokens: max(0, rest), IsExact: true})
}
