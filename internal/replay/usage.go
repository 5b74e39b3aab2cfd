package replay

import (
	"context"
	"slices"

	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/request/conversation"
	"everestagi.com/everest/internal/request/wire"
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
		threads := r.threadsOf(t)
		for _, th := range threads {
			th.addUsage(sums)
		}
		r.report.Conversations += min(1, len(threads))
		return ctx.Err()
	})
	report = usage.Summarise(sums.Take(func(store.Spending) bool { return true }), options.Prices)
	report.FromTranscripts = true
	report.SetScope(options.Since, options.Filter)
	return report, Skipped{r.report.Unreadable, r.report.SkippedLines}, err
}

func (th *thread) addUsage(sums usage.Sums) {
	// A transcript holds neither the instructions nor the tools. They are what the first request had beyond its items.
	pieces := []usage.Piece{{Part: usage.Opening, Tokens: float64(th.requests[0].otherTokens), IsExact: true}}
	resultPieces := th.resultPieces()
	var messageTokens, seen int
	for _, r := range th.requests {
		old := len(pieces)
		for i := seen; i < r.answer; i++ {
			pieces = append(pieces, resultPieces[i]...)
			if th.items[i].Kind != wire.ToolResult {
				messageTokens += th.tokens[i]
			}
		}
		seen = r.answer
		if !r.counts {
			continue
		}
		response := usage.Response{Entry: r.charges[0], Pieces: slices.Clone(pieces), MessageTokens: float64(messageTokens), Pause: r.pause}
		for i := old; i < len(pieces); i++ {
			response.Pieces[i].IsNew = true
		}
		response.Project = th.project
		sums.Add(response)
		sums.AddWhole(r.charges[0])
		for _, charge := range r.charges[1:] {
			sums.AddServerWork(charge)
			sums.AddWhole(charge)
		}
	}
}

// resultPieces gives the pieces of each result, by its index among the items.
func (th *thread) resultPieces() map[int][]usage.Piece {
	pieces := map[int][]usage.Piece{}
	calls := map[string]command.Call{}
	history := conversation.New(th.id) // it knows which command a poll belongs to
	for i, item := range th.items {
		switch item.Kind {
		case wire.ToolCall:
			calls[item.Call.ID] = item.Call
		case wire.ToolResult:
			result := conversation.NewResult(calls[item.Call.ID], item.Texts)
			pieces[i] = usage.OfResult(history.ActionOf(result), th.tokens[i])
			history.Push(result)
		}
	}
	return pieces
}
