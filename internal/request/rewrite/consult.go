package rewrite

import (
	"cmp"
	"context"
	"sync"

	"everestagi.com/everest/internal/engine/compress"
	"everestagi.com/everest/internal/engine/unwrap"
	"everestagi.com/everest/internal/request/conversation"
	"everestagi.com/everest/internal/request/remote"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/redact"
)

// A consultation is what the model-backed compressor said of one result.
type consultation struct {
	mu      sync.Mutex
	answers map[int]compress.Answer // by section
	// failure is why there are no answers. The built-in engine then takes the result.
	failure error
}

// compressor gives the model-backed compressor, or nil if it is not to be asked.
func (d *decider) compressor() *remote.Client {
	if d.options.Lossless || !d.readsFiles {
		return nil
	}
	return d.options.Compressor()
}

// consult asks about several results at once, under one deadline. decide then uses the answers.
func (d *decider) consult(ctx context.Context, client *remote.Client, results []*conversation.Result) {
	ctx, cancel := context.WithTimeout(ctx, client.Timeout)
	defer cancel()
	d.consulted = map[store.Key]*consultation{}
	var asking sync.WaitGroup
	for _, result := range results {
		s := d.examine(result)
		if _, exempt := d.exemptionFor(s); exempt {
			continue
		}
		consulted := &consultation{answers: map[int]compress.Answer{}}
		d.consulted[result.Key] = consulted
		for i, section := range s.sections {
			if !unwrap.Eligible(section.Text) || !compress.Judgeable(section) {
				continue
			}
			asking.Go(func() {
				answer, err := d.ask(ctx, client, section)
				consulted.mu.Lock()
				defer consulted.mu.Unlock()
				consulted.answers[i] = answer
				consulted.failure = cmp.Or(consulted.failure, err)
			})
		}
	}
	asking.Wait()
	for key, consulted := range d.consulted {
		if consulted.failure != nil {
			consulted.answers = nil
			d.options.Log.Warn("the built-in engine took a result", "id", key.ID(), "cause", consulted.failure)
		}
	}
}

// noteIn records whether the model-backed compressor was asked, and why it had no part in a decision if it failed.
func (c *consultation) noteIn(decision *store.Decision) {
	if c.failure != nil || len(c.answers) > 0 {
		decision.Consulted = decision.Created
	}
	if c.failure != nil {
		decision.CompressorFailure = c.failure.Error()
	}
}

func (d *decider) ask(ctx context.Context, client *remote.Client, section compress.Section) (answer compress.Answer, err error) {
	defer func() {
		if failure := recover(); failure != nil {
			err = redact.Panic(failure)
		}
	}()
	answer, cost, err := client.Ask(ctx, d.history.Goal, section)
	if cost.Delay > 0 && d.run != "" {
		d.backlog.Record(store.Entry{
			Run: d.run, At: d.options.Now(), Model: client.Model,
			Line: store.LineCompressor, Count: 1, Tokens: cost.Tokens, Millis: cost.Delay.Milliseconds(),
		})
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
