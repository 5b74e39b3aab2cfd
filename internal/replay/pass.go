package replay

import (
	"cmp"
	"context"
	"slices"

	"everestagi.com/everest/internal/request/conversation"
	"everestagi.com/everest/internal/request/ledger"
	"everestagi.com/everest/internal/request/prune"
	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/tokens"
)

// A study is what all the passes over one thread have in common.
type study struct {
	*thread
	options     *Options
	evidence    [][]evidence
	polls       []poll
	searchables map[string]string
	// longCachePays is asked only if some request had the five-minute cache.
	longCachePays func() bool
}

// A pass sends one thread through a rehearsal at one level, and has the ledger price each request.
type pass struct {
	*study
	rehearsal *rewrite.Rehearsal
	account   ledger.Account
	sight     sight
	// twins are the results at the standard level, by their items. That pass itself has none.
	twins  []*conversation.Result
	totals Totals
	// added counts the items that the rehearsal has, and calls has the item of each call among them.
	added int
	calls map[string]int
	// removed is how many tokens the last request had fewer than the recorded one.
	removed int64
}

// measure gives the totals at a level, and the results as they were sent.
func (s *study) measure(ctx context.Context, level config.Level, twins []*conversation.Result) (Totals, []*conversation.Result) {
	options := s.options.Rewrite
	options.Lossless = level == config.Lossless
	way := s.Format.Way
	mayPrune := way == rewrite.ByPlugin && s.options.Claude.Prune || way == rewrite.InRequests && !s.BoundThinking
	if level != config.Max || !mayPrune {
		options.Pruning = nil
	}
	p := pass{
		study: s, twins: twins, calls: map[string]int{},
		rehearsal: rewrite.NewRehearsal(options, rewrite.Origin{Agent: s.Format.Agent, Project: s.Project}, way),
		sight: sight{
			thread: s.thread, results: make([]*conversation.Result, len(s.items)),
			notes: map[int]*rewrite.Note{}, fetched: map[int]*conversation.Result{}, searchables: s.searchables,
		},
	}
	for n := 0; n < len(s.requests) && ctx.Err() == nil; n++ {
		p.send(ctx, n)
	}
	return p.totals, p.sight.results
}

func (p *pass) send(ctx context.Context, n int) {
	r := p.requests[n]
	for ; p.added < r.answer; p.added++ {
		p.add(p.added, n)
	}
	past := ledger.Past{IsOutdated: p.polls[n].isOutdated, IsSpared: p.polls[n].isSpared}
	life := r.bill.Cache.Life
	isClaudeCode := p.Format.Way == rewrite.ByPlugin && savings.IsClaude(r.bill.Model)
	if isClaudeCode && p.options.OnAPIKey {
		life = savings.ShortCacheLife
		past.CacheLife = life
	}
	// A sub-agent keeps the five-minute cache.
	hasOurLongCache := isClaudeCode && life == savings.ShortCacheLife && !p.IsSubagent && p.options.Claude.LongCache && p.longCachePays()
	if hasOurLongCache {
		life = savings.LongCacheLife
	}
	moment := prune.Moment{
		Model: cmp.Or(r.bill.Model, p.Model), Tokens: int(r.bill.Usage.Input() - p.removed), OpeningTokens: int(r.bill.Cache.OpeningTokens),
		Requests: n, CacheLife: life, CacheCold: !isClaudeCode && n > 0 && r.setup.Model != p.requests[n-1].setup.Model,
	}
	if !savings.IsClaude(moment.Model) {
		moment.CacheLife = 0 // only Claude's requests say
	}
	pruned := p.rehearsal.Prune(ctx, moment, r.bill.Cache.Pause)

	bill := r.bill
	bill.Levers = p.rehearsal.Levers()
	bill.Pruned = pruned
	bill.HasOurLongCache = hasOurLongCache
	p.rehearsal.Send()
	entries := p.account.Project(bill, past)
	isMade := entries[0].Count > 0
	if isMade {
		p.removed = bill.Usage.Input() - entries[0].Tokens.Input()
	}
	p.noteThinking(r)
	if !r.counts {
		return
	}
	p.totals.addRequest(r, pruned, p.options.Prices)
	p.totals.addEntries(append(entries, r.alongside...), p.options.Prices)
	if isMade && p.polls[n].followsEmptyOne {
		needless := entries[0]
		needless.Tokens = tokens.Usage{Cached: needless.Tokens.Cached, Output: needless.Tokens.Output}
		cost, _ := p.options.Prices.Weigh(needless)
		p.totals.possible += cost
	}
	p.fetchMissing(r, bill, past)
}

// add gives the rehearsal an item, which a request with some number is the first to hold.
func (p *pass) add(index, request int) {
	switch item := p.items[index]; item.Kind {
	case wire.ToolCall:
		p.calls[item.Call.ID] = index
	case wire.ToolResult:
		past := rewrite.PastResult{
			Call: item.Call, Texts: item.Texts, Tokens: p.tokens[index], IsError: item.IsError, Turn: request,
			StaysWhole: p.Format.PluginShortens != nil && !p.Format.PluginShortens(item.Call.Name),
		}
		if p.twins != nil {
			past.Twin = p.twins[index]
		}
		result := p.rehearsal.Add(past)
		p.sight.results[index] = result
		if call, isKnown := p.calls[item.Call.ID]; isKnown {
			p.sight.results[call] = result
		}
	case wire.UserText:
		if item.IsNote {
			p.sight.notes[index] = p.rehearsal.AddNote(item.Texts[0])
			return
		}
		p.rehearsal.Hear(contentOf(item))
		fallthrough
	default:
		p.rehearsal.MessageBytes += len(contentOf(item))
	}
}

// noteThinking takes a reply's output beyond its text for thinking, as far as the next request has grown by it.
func (p *pass) noteThinking(r request) {
	scaled := func(count int64) int64 { return int64(float64(count) * savings.TokenScale(r.bill.Model)) }
	const wrappingOfACall = 40
	said := scaled(p.tokensOf(r.answer, r.answerEnd)) + wrappingOfACall*int64(r.answerEnd-r.answer)
	unexplained := r.bill.Usage.Input() + r.bill.Usage.Output - r.bill.Cache.OpeningTokens -
		scaled(p.tokensOf(p.requests[0].answer, r.answerEnd)) - p.rehearsal.PrunedThinking()
	p.rehearsal.ThinkingTokens = max(0, min(p.rehearsal.ThinkingTokens+max(0, r.bill.Usage.Output-said), unexplained))
}

// fetchMissing looks for evidence in the model's reply that Everest had hidden. The model would have had to
// read the original, so that costs one more request, and the original's tokens in every request from then on.
func (p *pass) fetchMissing(r request, bill ledger.Bill, past ledger.Past) {
	var missing []int
	for _, e := range slices.Concat(p.evidence[r.answer:r.answerEnd]...) {
		isKept := p.sight.has(e, r.answer)
		if !isKept && !slices.Contains(missing, e.source) {
			missing = append(missing, e.source)
		}
		if !isKept || !e.isRepeat {
			p.totals.addEvidence(e.kind, p.sight.kindOf(e.source), isKept)
		}
	}
	if len(missing) == 0 {
		return
	}
	for _, source := range missing {
		p.sight.fetched[source] = p.rehearsal.Fetch(contentOf(p.items[source]))
	}
	hasOurLongCache := bill.HasOurLongCache
	bill.Levers = p.rehearsal.Levers()
	bill.HasOurLongCache = hasOurLongCache
	p.rehearsal.Send()
	bill.Usage = &tokens.Usage{Cached: bill.Usage.Input(), Output: fetchTokens}
	bill.SideUsage = nil
	bill.Cache.Pause = 0
	p.totals.Retrievals++
	p.totals.addEntries(p.account.Project(bill, ledger.Past{CacheLife: past.CacheLife}), p.options.Prices)
}

// What the model writes to fetch an original.
const fetchTokens = 100

// kindShort stands for the results that are too short to be looked at.
const kindShort = "short"

// kindOf gives the line that has changed a result, or else its kind of output.
func (s *sight) kindOf(item int) string {
	result := s.results[item]
	switch {
	case result != nil && result.HoldsStub(), s.notes[item] != nil && !s.isUnchanged(item):
		return store.LinePruning
	case result == nil || result.Decision == nil:
		return kindShort
	}
	return cmp.Or(result.Decision.Kind, "other")
}
