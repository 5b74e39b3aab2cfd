package replay

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/request/conversation"
	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/text/jsonspan"
	"everestagi.com/everest/internal/text/tokens"
)

// What the model writes to fetch an original.
const fetchTokens = 100

// A clock is the transcript's time. The rewriter also reads it from another goroutine.
type clock struct{ unix atomic.Int64 }

func (c *clock) set(t time.Time) { c.unix.Store(t.Unix()) }
func (c *clock) now() time.Time  { return time.Unix(c.unix.Load(), 0) }

// A pass sends one conversation's threads through one rewriter, on the transcript's own clock.
type pass struct {
	rewriter *rewrite.Rewriter
	clock    clock
	totals   Totals
	// afterRequest, if set, sees what each counted request held.
	afterRequest func(th *thread, sent []sentItem)
}

// fetches are the originals that the model has had to read in one thread. Every later request carries them.
type fetches struct {
	results      map[int]bool
	tokensByKind map[string]int
}

func (p *pass) run(ctx context.Context, th *thread) error {
	// A transcript does not list its tools. The agent is taken to be able to read an original.
	const opening = `{"model":%s,"prompt_cache_key":%s,"tools":[{"name":"read"}],"input":[{}`
	body := fmt.Appendf(nil, opening, jsonspan.Quote(th.model), jsonspan.Quote(th.id))
	if th.evidence == nil {
		th.evidence = findEvidence(th.items)
	}
	var sent []sentItem
	fetched := fetches{results: map[int]bool{}, tokensByKind: map[string]int{}}
	header := agents.Default().Header()
	for _, r := range th.requests {
		if err := ctx.Err(); err != nil {
			return err
		}
		for _, item := range th.items[len(sent):r.answer] {
			body = append(append(body, ','), encode(item)...)
		}
		p.clock.set(r.at)
		outcome := p.rewriter.Rewrite(ctx, wire.Responses{}, header, append(body, "]}"...))
		var unchanged int
		var err error
		sent, unchanged, err = p.readBack(th, sent, outcome.Body)
		if err != nil {
			return err
		}
		cachedItems := min(unchanged, r.cachedItems)
		size := r.otherTokens + sentTokens(sent)
		p.clock.set(th.items[r.answer].At)
		if outcome.Observer != nil {
			outcome.Observer.Event(completed(r, size, sent[:cachedItems]))
		}
		if !r.counts {
			continue
		}
		p.totals.charge(th, r, sent, cachedItems, fetched.tokensByKind)
		p.checkEvidence(th, r, sent, size, fetched)
		if p.afterRequest != nil {
			p.afterRequest(th, sent)
		}
	}
	return nil
}

// completed gives the event that ends a response, from whose usage the rewriter learns whether the cache was warm.
func completed(r request, size int, cached []sentItem) []byte {
	cachedTokens := 0
	if len(cached) > 0 {
		cachedTokens = r.otherTokens + sentTokens(cached)
	}
	const event = `{"type":"response.completed","response":{"id":"r","usage":{"input_tokens":%d,"input_tokens_details":{"cached_tokens":%d}}}}`
	return fmt.Appendf(nil, event, size, cachedTokens)
}

func sentTokens(sent []sentItem) (sum int) {
	for _, item := range sent {
		sum += item.tokens
	}
	return sum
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
	bare   *string // searchable, once needed
	kind   string  // of output; only a result has one
}

func (s *sentItem) holds(text string) bool {
	if s.bare == nil {
		s.bare = new(searchable(s.text))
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
func (p *pass) checkEvidence(th *thread, r request, sent []sentItem, size int, fetched fetches) {
	fetchedNow := false
	for _, e := range slices.Concat(th.evidence[r.answer:r.answerEnd]...) {
		kept := inSight(sent, e)
		kind := p.totals.kind(sent[e.source].kind)
		p.totals.Kept.add(e.kind, kept)
		kind.Kept.add(e.kind, kept)
		if kept || fetched.results[e.source] {
			continue
		}
		cost := float64(th.tokens[e.source]) * r.fresh
		if !fetchedNow {
			cost += float64(size)*r.cached + fetchTokens*r.output
			p.totals.Retrievals++
		}
		fetchedNow = true
		fetched.results[e.source] = true
		fetched.tokensByKind[kind.Name] += th.tokens[e.source]
		kind.fetching += cost
		p.totals.fetching += cost
	}
}
