package replay

import (
	"cmp"
	"context"
	"fmt"

	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/request/conversation"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/state/trial"
)

// Steps counts each request that has recorded usage, as a trial would have. It fails only when ctx ends.
func Steps(ctx context.Context, options Options) (steps []trial.Step, skipped Skipped, err error) {
	r := newReplayer(options)
	err = r.eachTranscript(ctx, func(t transcript.Transcript) error {
		r.report.Conversations++
		name := cmp.Or(t.Parent, t.ID, fmt.Sprint(r.report.Conversations))
		for _, th := range r.threadsOf(&t) {
			steps = append(steps, r.stepsOf(th, name)...)
		}
		return ctx.Err()
	})
	return steps, Skipped{r.report.Unreadable, r.report.SkippedLines}, err
}

func (r *replayer) stepsOf(th *thread, name string) (steps []trial.Step) {
	history := conversation.New("")
	seen := 0
	for _, sent := range th.requests {
		firstNew := len(history.Results)
		for ; seen < sent.answer; seen++ {
			if item := th.items[seen]; item.Kind == wire.ToolResult {
				result := conversation.NewResult(item.Call, item.Texts)
				result.IsError = item.IsError
				history.Push(result)
			}
		}
		if !sent.counts || len(sent.replies) == 0 {
			continue
		}
		sent.takeReplies("")
		tally := trial.Tally{Stratum: th.Format.Agent + " " + sent.bill.Model, Requests: 1, Deeds: history.DeedsFrom(firstNew)}
		if !th.IsSubagent && th.followsUser(sent) {
			tally.Deeds[store.UserTurn]++
		}
		for _, entry := range append(sent.bill.UsageEntries(), sent.alongside...) {
			cost, _ := r.Prices.Weigh(entry)
			tally.Dollars += cost
		}
		steps = append(steps, trial.Step{At: sent.at, Conversation: name, Tally: tally})
	}
	return steps
}

// followsUser reports whether the last thing before a request, but for the agent's notes, is a message of the user's.
func (th *thread) followsUser(r request) bool {
	last := r.answer - 1
	for last > 0 && th.items[last].IsNote {
		last--
	}
	return th.items[last].Kind == wire.UserText
}
