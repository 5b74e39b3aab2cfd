package service

import (
	"context"
	"strings"

	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/compress"
	"everestagi.com/everest/internal/engine/unwrap"
	"everestagi.com/everest/internal/request/prune"
	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/request/wire"
)

// A Compaction is a plan for pruning a transcript or a request body.
type Compaction struct {
	History prune.History
	Plan    prune.Plan

	document       *transcript.Document
	calls, results []int // each pair's items
}

// PlanCompaction scores a document's current history. With prune.ErrTooSmall it still gives the plan.
func (e *Env) PlanCompaction(ctx context.Context, document *transcript.Document) (*Compaction, error) {
	c, items := &Compaction{document: document}, document.Current()
	callAt, answers := map[string]int{}, map[string]int{}
	var calls []command.Call
	var texts []string
	for i, item := range items {
		text := strings.Join(item.Texts, "\n")
		switch at, called := callAt[item.Call.ID]; {
		case item.Kind == wire.ToolCall:
			callAt[item.Call.ID] = i
		case item.Kind == wire.ToolResult && called:
			c.calls, c.results = append(c.calls, at), append(c.results, i)
			calls, texts = append(calls, items[at].Call), append(texts, text)
			answers[item.Call.ID]++
		case item.Kind == wire.UserText:
			c.History.Goal = text
			fallthrough
		default:
			c.History.OtherBytes += len(text)
		}
	}
	c.History.Pairs = rewrite.Pair(calls, texts)
	for n := range c.History.Pairs {
		p, result := &c.History.Pairs[n], c.results[n]
		p.IsError, p.MessagesAfter, p.Pruned = items[result].IsError, len(items)-1-result, prune.IsStub(p.Result)
		p.MayDrop = answers[p.Call.ID] == 1 && document.MayDrop(c.calls[n], result)
		if c.calls[n] == 0 {
			p.MessagesAfter = -1 // the first message is pinned too
		}
		// Text that has been through Everest does not say exactly what it points at.
		if strings.Contains(p.Result, "same as in ") && len(compress.NamedOriginals(p.Result)) > 0 {
			for earlier := range n {
				if strings.Contains(p.Result, compress.Label(c.History.Pairs[earlier].Action.Script())) {
					p.PointsAt = append(p.PointsAt, earlier)
				}
			}
		}
	}
	var err error
	c.Plan, err = prune.Choose(ctx, c.History, e.Scorer(), e.Config.History)
	return c, err
}

// PrunedCopy carries a plan out on a copy. The originals of the results that it cuts go into the store.
func (e *Env) PrunedCopy(c *Compaction) ([]byte, error) {
	replaced, dropped := map[int][]string{}, []int{}
	for n, choice := range c.Plan.Choices {
		pair, item := c.History.Pairs[n], c.document.Current()[c.results[n]]
		switch choice.Outcome {
		case prune.Drop:
			dropped = append(dropped, c.calls[n], c.results[n])
		case prune.Replace:
			id, original := rewrite.KeyOf(item.Call.ID, item.Texts).ID(), compress.Original(unwrap.Result(pair.Action, item.Texts))
			if err := e.Store.SaveOriginal(id, original); err != nil {
				return nil, err
			}
			replaced[c.results[n]] = prune.StubParts(pair.Stub(original, e.Store.OriginalPath(id), e.Config.History.TruncateHeadChars), len(item.Texts))
		}
	}
	return c.document.Copy(replaced, dropped)
}
