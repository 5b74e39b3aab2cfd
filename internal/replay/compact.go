package replay

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/compress"
	"everestagi.com/everest/internal/engine/notice"
	"everestagi.com/everest/internal/engine/unwrap"
	"everestagi.com/everest/internal/request/conversation"
	"everestagi.com/everest/internal/request/prune"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/service"
)

// A Compaction is a plan for pruning a transcript or a request body.
type Compaction struct {
	History prune.History
	Plan    prune.Plan

	// Obstacle, if there is one, says why the plan should not be carried out.
	Obstacle error

	document *transcript.Document
	places   []pairItems       // one for each pair
	written  [][]compress.Sent // what each pair's call wrote to files
}

// pairItems gives the indexes of a pair's two items in the document's current history.
type pairItems struct{ call, result int }

// PlanCompaction scores a document's current history.
func PlanCompaction(ctx context.Context, env *service.Env, document *transcript.Document) (*Compaction, error) {
	c := &Compaction{document: document}
	c.readHistory()
	var err error
	c.Plan, err = prune.Choose(ctx, c.History, env.Scorer(), env.Config.History)
	switch {
	case errors.Is(err, prune.ErrTooSmall):
		c.Obstacle = err
	case err != nil:
		return nil, err
	case document.BoundThinking:
		c.Obstacle = errors.New("its thinking is bound to its history, and pruning would void it")
	}
	return c, nil
}

// readHistory pairs each result with its call.
func (c *Compaction) readHistory() {
	items := c.document.Current()
	callAt := map[string]int{}
	resultsOf := map[string]int{}
	var calls []command.Call
	var texts []string
	var turns []int
	turn := 0
	for i, item := range items {
		text := strings.Join(item.Texts, "\n")
		if item.FromModel() && i > 0 && !items[i-1].FromModel() {
			turn++
		}
		switch at, called := callAt[item.Call.ID]; {
		case item.Kind == wire.ToolCall:
			callAt[item.Call.ID] = i
		case item.Kind == wire.ToolResult && called:
			c.places = append(c.places, pairItems{call: at, result: i})
			calls = append(calls, items[at].Call)
			texts = append(texts, text)
			turns = append(turns, turn)
			c.written = append(c.written, unwrap.Written(items[at].Call))
			resultsOf[item.Call.ID]++
		case item.Kind == wire.UserText && !item.IsNote:
			c.History.Goal = text
			c.History.OtherBytes += len(text)
		default:
			c.History.OtherBytes += len(text)
		}
	}
	c.History.Pairs = conversation.Pairs(calls, texts, turns)
	for n, at := range c.places {
		pair := &c.History.Pairs[n]
		pair.IsError = items[at.result].IsError
		pair.MessagesAfter = len(items) - 1 - at.result
		pair.Pruned = prune.IsStub(pair.Result)
		pair.MayDrop = resultsOf[pair.Call.ID] == 1 && c.document.MayDrop(at.call, at.result)
		pair.First = at.call == 0
		pair.Unseen = !slices.ContainsFunc(items[at.result:], transcript.Item.FromModel)
		pair.PointsAt = append(pair.PointsAt, c.pointedAt(n)...)
	}
}

// pointedAt gives the earlier pairs that a result's pointers may refer to. A pointer names
// only a file or a command, so every earlier result of that file or command counts, and every call that wrote to the file.
func (c *Compaction) pointedAt(n int) (pairs []int) {
	result := c.History.Pairs[n].Result
	// The first release's pointers could lead to any result.
	inFirstFormat := strings.Contains(result, "same as in ") && len(notice.NamedOriginals(result)) > 0
	if !inFirstFormat && !slices.ContainsFunc(strings.Split(result, "\n"), notice.IsPointer) {
		return nil
	}
	subject := c.History.Pairs[n].Action.Subject()
	mayBeMeant := func(written compress.Sent) bool {
		// A diff's command does not name its files, but a pointer to a patch does.
		isNamed := func(file string) bool { return strings.Contains(result, path.Base(file)) }
		return subject.Overlaps(written.Subject) || slices.ContainsFunc(written.Subject.Files, isNamed)
	}
	for earlier, pair := range c.History.Pairs[:n] {
		if inFirstFormat || subject.Overlaps(pair.Action.Subject()) || slices.ContainsFunc(c.written[earlier], mayBeMeant) {
			pairs = append(pairs, earlier)
		}
	}
	return pairs
}

// PrunedCopy carries the plan out on a copy. The original of each result that gets a stub goes into the store.
func (c *Compaction) PrunedCopy(env *service.Env) ([]byte, error) {
	replaced := map[int][]string{}
	var dropped []int
	for n, choice := range c.Plan.Choices {
		pair := c.History.Pairs[n]
		at := c.places[n]
		item := c.document.Current()[at.result]
		switch choice.Outcome {
		case prune.Drop:
			dropped = append(dropped, at.call, at.result)
		case prune.Replace:
			id := conversation.KeyOf(item.Call.ID, item.Texts).ID()
			original := compress.Original(unwrap.Result(pair.Action, item.Texts))
			if err := env.Store.SaveOriginal(id, original); err != nil {
				return nil, err
			}
			stub := pair.Stub(item.Texts, env.Store.OriginalPath(id), env.Config.History.TruncateHeadChars)
			replaced[at.result] = prune.StubParts(stub, len(item.Texts))
		}
	}
	return c.document.Copy(replaced, dropped)
}
