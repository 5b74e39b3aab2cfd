package replay

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/request/conversation"
	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/text/jsonspan"
	"everestagi.com/everest/internal/text/tokens"
)

// Prices are in uncached input tokens.
const (
	readPrice, writePrice, outputPrice = 0.1, 1.25, 5
	// Transcripts leave out the agent's instructions and tools.
	preambleTokens = 10_000
	// What the model writes to fetch an original.
	fetchTokens = 100
)

// defaultCacheLife is how long a provider is taken to keep an unused prompt, unless the agent's format knows better.
const defaultCacheLife = 30 * time.Minute

// A thread is one history from its start to a compaction, ready to be sent.
type thread struct {
	id, model string
	cacheLife time.Duration
	items     []transcript.Item
	tokens    []int
	evidence  [][]evidence
	// requests are the indexes of the model's answers; each was sent all that comes before it.
	requests []int
}

func newThread(t transcript.Transcript, items []transcript.Item, id string) *thread {
	th := &thread{id: id, model: t.Model, cacheLife: cmp.Or(t.Format.CacheLife, defaultCacheLife)}
	// A quick result is logged while the model is still writing its next call, but is sent only after that.
	var held []transcript.Item
	open := map[string]bool{}
	for _, item := range items {
		switch item.Kind {
		case wire.ToolCall:
			open[item.Call.ID] = true
		case wire.ToolResult:
			delete(open, item.Call.ID)
		}
		if fromModel(item) {
			th.items = append(th.items, item)
			continue
		}
		held = append(held, item)
		if len(open) == 0 || item.Kind == wire.UserText {
			th.items = append(th.items, held...)
			held = nil
			clear(open)
		}
	}
	for i, item := range th.items {
		th.tokens = append(th.tokens, tokens.Count(contentOf(item)))
		if i > 0 && fromModel(item) && !fromModel(th.items[i-1]) {
			th.requests = append(th.requests, i)
		}
	}
	th.evidence = findEvidence(th.items)
	return th
}

func fromModel(item transcript.Item) bool {
	return item.Kind == wire.ModelText || item.Kind == wire.ToolCall
}

// encode writes an item for the Responses API, in which every agent's history is replayed.
func encode(item transcript.Item) []byte {
	id := jsonspan.Quote(item.Call.ID)
	texts := make([]string, len(item.Texts))
	for i, text := range item.Texts {
		texts[i] = `{"text":` + string(jsonspan.Quote(text)) + `}`
	}
	parts := strings.Join(texts, ",")
	switch item.Kind {
	case wire.ToolCall:
		return fmt.Appendf(nil, `{"type":"function_call","call_id":%s,"name":%s,"arguments":%s}`,
			id, jsonspan.Quote(item.Call.Name), jsonspan.Quote(item.Call.Arguments))
	case wire.ToolResult:
		return fmt.Appendf(nil, `{"type":"function_call_output","call_id":%s,"output":[%s]}`, id, parts)
	case wire.UserText:
		return fmt.Appendf(nil, `{"role":"user","content":[%s]}`, parts)
	}
	return []byte(`{"role":"assistant"}`)
}

// A sentItem is an item as it last went upstream.
type sentItem struct {
	size   int // of its texts in the request; it shows a change without decoding them
	text   string
	tokens int
	bare   *string // normalised, once needed
	kind   string  // of output; only a result has one
}

func (s *sentItem) holds(text string) bool {
	if s.bare == nil {
		s.bare = new(normalise(s.text))
	}
	return strings.Contains(*s.bare, text)
}

// inSight looks first where the evidence came from, and then in every other result.
func inSight(sent []sentItem, e evidence) bool {
	if e.source < len(sent) && sent[e.source].holds(e.text) {
		return true
	}
	for i := range slices.Backward(sent) {
		if sent[i].holds(e.text) {
			return true
		}
	}
	return false
}

// A pass sends threads through one rewriter, on the transcripts' own clock.
type pass struct {
	rewriter *rewrite.Rewriter
	clock    *clock
	totals   *Totals
	// afterRequest, if set, sees what each request held.
	afterRequest func(th *thread, sent []sentItem)
}

func (p *pass) run(ctx context.Context, th *thread) error {
	body := fmt.Appendf(nil, `{"model":%s,"prompt_cache_key":%s,"input":[{}`, jsonspan.Quote(th.model), jsonspan.Quote(th.id))
	var sent []sentItem
	var last time.Time
	fetched := map[int]bool{}   // the results whose originals the model has had to read
	carried := map[string]int{} // those originals' tokens, by kind of output; every later request holds them
	// The requests come from a known agent, which is taken to be able to read an original.
	header := agents.Default().Header()
	for n, end := range th.requests {
		if err := ctx.Err(); err != nil {
			return err
		}
		seen := len(sent)
		now := th.items[end].At
		for _, item := range th.items[seen:end] {
			body = append(append(body, ','), encode(item)...)
		}
		p.clock.set(th.items[end-1].At)
		outcome := p.rewriter.Rewrite(ctx, wire.Responses{}, header, append(body, "]}"...))
		out, observer := outcome.Body, outcome.Observer
		var unchanged int
		var err error
		sent, unchanged, err = p.readBack(th, sent, out)
		if err != nil {
			return err
		}
		if n > 0 && th.items[end-1].At.Sub(last) > th.cacheLife {
			// The cache has expired, with Everest or without.
			seen = 0
			unchanged = 0
		}
		size := p.totals.charge(th, sent, seen, unchanged, carried)
		last = now
		p.clock.set(now)
		observer.Event(fmt.Appendf(nil, `{"type":"response.completed","response":{"id":"r","usage":{"input_tokens":%d}}}`, size))
		p.checkEvidence(th, sent, size, fetched, carried)
		if p.afterRequest != nil {
			p.afterRequest(th, sent)
		}
	}
	return nil
}

// readBack notes what a request holds, and how many of its items are as in the last one.
func (p *pass) readBack(th *thread, sent []sentItem, body []byte) (now []sentItem, unchanged int, err error) {
	request, err := wire.Responses{}.Parse(http.Header{}, body)
	if err != nil {
		return nil, 0, err
	}
	unchanged = len(sent)
	for i, item := range request.Items {
		size := 0
		for _, span := range item.Texts {
			size += span.Len()
		}
		isNew := i == len(sent)
		if isNew {
			sent = append(sent, sentItem{tokens: th.tokens[i]})
		}
		if item.Kind != wire.ToolResult || !isNew && size == sent[i].size {
			continue
		}
		unchanged = min(unchanged, i)
		s := sentItem{size: size, text: strings.Join(item.Decode(body), "\n"), tokens: th.tokens[i], kind: sent[i].kind}
		if s.text != contentOf(th.items[i]) {
			s.tokens = tokens.Count(s.text)
		}
		if isNew {
			s.kind = p.kindOf(th.items[i])
		}
		sent[i] = s
	}
	return sent, unchanged, nil
}

func (p *pass) kindOf(item transcript.Item) string {
	decisions, _, _ := p.rewriter.Store().Decisions(conversation.KeyOf(item.Call.ID, item.Texts))
	if len(decisions) == 0 {
		return kindShort
	}
	return cmp.Or(decisions[0].Kind, "other")
}

// checkEvidence looks for evidence in the model's answer that Everest had hidden. The model would have had to read
// the original, so that costs one more request, and the original's tokens in every request from then on.
func (p *pass) checkEvidence(th *thread, sent []sentItem, size int, fetched map[int]bool, carried map[string]int) {
	fetchedNow := false
	for i := len(sent); i < len(th.items) && fromModel(th.items[i]); i++ {
		for _, e := range th.evidence[i] {
			kept := inSight(sent, e)
			kind := p.totals.kind(sent[e.source].kind)
			p.totals.Kept.add(e.kind, kept)
			kind.Kept.add(e.kind, kept)
			if kept || fetched[e.source] {
				continue
			}
			cost := float64(th.tokens[e.source]) * (writePrice - readPrice)
			if !fetchedNow {
				cost += float64(size)*readPrice + fetchTokens*outputPrice
				p.totals.Retrievals++
			}
			fetched[e.source] = true
			fetchedNow = true
			carried[kind.Name] += th.tokens[e.source]
			kind.fetching += cost
			p.totals.fetching += cost
		}
	}
}
