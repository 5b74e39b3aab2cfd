package rewrite

import (
	"cmp"
	"context"
	"sync"

	"everestagi.com/everest/internal/engine/compress"
	"everestagi.com/everest/internal/engine/unwrap"
	"everestagi.com/everest/internal/request/remote"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/store"
)

// A consultation is what the model-backed compressor said of one result.
type consultation struct {
	answers map[int]compress.Answer // by section
	err     error
}

// A candidate is a new result that the compressor may be asked about.
type candidate struct {
	step  *step
	parts []string
}

func (t *turn) compressor() *remote.Client {
	if t.Compressor == nil || !t.request.ReadsFiles {
		return nil
	}
	return t.Compressor()
}

// consultOnNew asks about all the request's results from index on at once, under one deadline.
func (t *turn) consultOnNew(index, number int) {
	client := t.compressor()
	if client == nil {
		return
	}
	var candidates []candidate
	for i, item := range t.request.Items[index:] {
		if item.Kind != wire.ToolResult {
			continue
		}
		parts, _ := splitReminders(item.Decode(t.request.Body))
		if key := store.KeyOf(item.CallID, parts); anyEligible(parts) && len(t.memo.get(key)) == 0 {
			// Nothing leaves the machine for a result that could not be shortened anyway.
			if stored, rendering := t.lookUp(key); len(stored) == 0 && !rendering && t.storeFailure == nil {
				candidates = append(candidates, candidate{&step{call: t.callOf(index + i), turn: number}, parts})
			}
		}
	}
	t.consult(client, candidates)
}

func (t *turn) consult(client *remote.Client, candidates []candidate) {
	ctx, cancel := context.WithTimeout(t.ctx, client.Timeout)
	defer cancel()
	t.consulted = map[store.Key]*consultation{}
	var mu sync.Mutex
	var asking sync.WaitGroup
	defer asking.Wait()
	for _, c := range candidates {
		action := t.actionOf(c.step, len(t.steps))
		sections := unwrap.Result(action, c.parts)
		if t.reasonToPass(c.step, &store.Decision{}, action, sections) != "" {
			continue
		}
		result := &consultation{answers: map[int]compress.Answer{}}
		t.consulted[store.KeyOf(c.step.call.ID, c.parts)] = result
		for i, section := range sections {
			if !unwrap.Eligible(section.Text) || !compress.Judgeable(section) {
				continue
			}
			asking.Go(func() {
				answer, err := t.ask(ctx, client, section)
				mu.Lock()
				defer mu.Unlock()
				result.answers[i], result.err = answer, cmp.Or(result.err, err)
			})
		}
	}
}

func (t *turn) ask(ctx context.Context, client *remote.Client, section compress.Section) (answer compress.Answer, err error) {
	defer func() {
		if failure := recover(); failure != nil {
			err = panicError(failure)
		}
	}()
	answer, cost, err := client.Ask(ctx, t.goal, section)
	if cost.Delay > 0 && t.run != "" {
		t.books.record(store.Entry{Run: t.run, At: t.Now(), Model: client.Model, Line: store.LineCompressor, Count: 1, Tokens: cost.Tokens, Millis: cost.Delay.Milliseconds()})
	}
	return answer, err
}

// allUnchanged reports whether the model was asked, and would leave everything as it is.
func (c *consultation) allUnchanged() bool {
	for _, answer := range c.answers {
		if !answer.Unchanged() {
			return false
		}
	}
	return len(c.answers) > 0
}
