// Package savings turns the ledger into reports. Every figure is an estimate:
// it sets what was sent against what the agent would have sent.
package savings

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/tokens"
)

// A Summary adds up a part of the ledger. Savings are net of retrievals, and may be negative.
type Summary struct {
	Name       string `json:"name,omitempty"`
	Responses  int64  `json:"responses"`
	Unmetered  int64  `json:"responses_without_usage"`
	Shortened  int64  `json:"results_shortened"`
	Retrievals int64  `json:"retrievals"`

	Used  tokens.Usage `json:"tokens_used"`
	Saved tokens.Usage `json:"tokens_saved"`
	// TokenPercent is the share of all tokens, input and output, that was saved.
	TokenPercent float64 `json:"token_percent"`

	// The dollars are at list prices, and stand for PricedUsed and PricedSaved. They are null if no model has a price.
	CostUSD     *float64     `json:"cost_usd"`
	SavedUSD    *float64     `json:"saved_usd"`
	BillPercent *float64     `json:"bill_percent"`
	PricedUsed  tokens.Usage `json:"priced_tokens_used"`
	PricedSaved tokens.Usage `json:"priced_tokens_saved"`
	// IsPartial is set if some tokens have no price. Unpriced counts their requests.
	IsPartial bool  `json:"partly_priced"`
	Unpriced  int64 `json:"unpriced_requests"`

	// OnKeys is the part that was billed by the token, and OnPlans the part that drew on a subscription's limits.
	OnKeys  Base `json:"on_keys"`
	OnPlans Base `json:"on_plans"`
	// MoreWorkPercent is how much further those limits went; null if no request was on one. No vendor gives
	// a limit in tokens, so this takes a limit to be drawn on as the list prices would be.
	MoreWorkPercent *float64 `json:"more_work_percent"`
	// Hooks is counted in Shortened, but in no figure of tokens or dollars.
	Hooks HookUse `json:"hooks"`
}

// A Base is the requests that were paid for in one way, with the figures that are of them alone.
// On a key, a request with no price is in no Base. On a plan, whose figure is only a ratio, it is taken at typical prices.
type Base struct {
	Requests int64   `json:"requests"`
	CostUSD  float64 `json:"cost_usd"`
	SavedUSD float64 `json:"saved_usd"`
}

// Percent is the saving's share of what the requests would have cost.
func (b Base) Percent() float64 {
	if b.CostUSD+b.SavedUSD <= 0 {
		return 0
	}
	return 100 * b.SavedUSD / (b.CostUSD + b.SavedUSD)
}

// HookUse is what hooks saved. They see no requests, so each result counts once, however often it was sent.
type HookUse struct {
	Results    int64 `json:"results"`
	BytesSaved int64 `json:"bytes_saved"`
}

// TokensSaved is a rough figure, from the bytes.
func (h HookUse) TokensSaved() int64 {
	const bytesPerToken = 4
	return h.BytesSaved / bytesPerToken
}

// IsEmpty reports whether Everest saw neither a request nor a hook's result.
func (s Summary) IsEmpty() bool { return s.Responses == 0 && s.Hooks == HookUse{} }

// TokensSaved sums the buckets of Saved.
func (s Summary) TokensSaved() int64 { return s.Saved.Input() + s.Saved.Output }

// TokensUsed sums the buckets of Used.
func (s Summary) TokensUsed() int64 { return s.Used.Input() + s.Used.Output }

// CompressorUse is what a model-backed engine took for itself.
type CompressorUse struct {
	Calls        int64 `json:"calls"`
	InputTokens  int64 `json:"input_tokens"`
	OutputTokens int64 `json:"output_tokens"`
	DelayMillis  int64 `json:"delay_ms"`
}

// SnippetUse is what the code_snippet tool saved against reading whole files.
type SnippetUse struct {
	Calls      int64 `json:"calls"`
	BytesSaved int64 `json:"bytes_saved"`
}

// A Report covers one run, or a span of time.
type Report struct {
	Estimate bool         `json:"estimate"`
	Run      *store.Run   `json:"run"`
	Since    *time.Time   `json:"since"`
	Filter   store.Filter `json:"filter,omitzero"`
	Totals   Summary      `json:"totals"`
	Agents   []Summary    `json:"by_agent"`
	Days     []Summary    `json:"by_day"`
	Projects []Summary    `json:"by_project"`
	Levers   []Summary    `json:"by_lever"`
	Kinds    []Summary    `json:"by_kind"`
	Models   []Summary    `json:"by_model"`
	// These two are no part of the totals.
	Compressor CompressorUse `json:"compressor"`
	Snippets   SnippetUse    `json:"code_snippets"`
	PricesAsOf string        `json:"prices_as_of"`
	// Subscription is set when some of the dollars are list-price equivalents.
	Subscription  bool             `json:"subscription"`
	Rates         map[string]Rates `json:"rates"`
	UnknownModels []string         `json:"unknown_models"`
}

// Latest reports on the last of the chosen runs. With none, the report is empty.
func Latest(s *store.Store, prices Prices, pick store.Pick) (Report, error) {
	runs, err := s.LatestRuns(pick, 1)
	if len(runs) == 0 {
		return Summarise(nil, prices), err
	}
	entries, err := s.EntriesOf(runs[0].ID)
	report := Summarise(entries, prices)
	report.Run = &runs[0]
	return report, err
}

// OfConversation gives the totals of one conversation, by its agent's id for it.
func OfConversation(s *store.Store, prices Prices, id string) (Summary, error) {
	if !s.Exists() {
		return Summary{}, nil
	}
	entries, err := s.EntriesOfConversation(id)
	return Summarise(entries, prices).Totals, err
}

// Since reports on everything from a time on; the zero time means all of it.
func Since(s *store.Store, prices Prices, since time.Time) (Report, error) {
	return SinceOf(s, prices, since, store.Filter{})
}

// SinceOf is Since for one agent or project.
func SinceOf(s *store.Store, prices Prices, since time.Time, filter store.Filter) (Report, error) {
	entries, err := chosenEntries(s, since, filter)
	report := Summarise(entries, prices)
	report.Filter = filter
	if !since.IsZero() {
		report.Since = &since
	}
	return report, err
}

func chosenEntries(s *store.Store, since time.Time, filter store.Filter) ([]store.Entry, error) {
	if !s.Exists() {
		return nil, nil
	}
	entries, err := s.EntriesSince(since)
	return slices.DeleteFunc(entries, func(e store.Entry) bool { return !filter.Chooses(e.Agent, e.Project) }), err
}

// Today reports on the day so far, in the local time zone.
func Today(s *store.Store, prices Prices) (Report, error) {
	year, month, day := time.Now().Date()
	return Since(s, prices, time.Date(year, month, day, 0, 0, 0, 0, time.Local))
}

// Summarise prices ledger entries.
func Summarise(entries []store.Entry, prices Prices) Report {
	report := Report{Estimate: true, PricesAsOf: prices.AsOf, Rates: map[string]Rates{}, UnknownModels: []string{}}
	days, agents, projects, levers, kinds, models := groups{}, groups{}, groups{}, groups{}, groups{}, groups{}
	for _, e := range entries {
		if report.addApart(e) {
			continue
		}
		summaries := []*Summary{&report.Totals, days.of(e.At.Format(time.DateOnly)), agents.of(e.Agent), projects.of(e.Project)}
		if e.Line == store.LineHook {
			for _, summary := range summaries {
				summary.addHook(e)
			}
			continue
		}
		rates, priced := report.ratesOf(e, prices)
		if !priced {
			rates = TypicalRates
		}
		report.Subscription = report.Subscription || e.Subscription
		summaries = append(summaries, models.of(e.PriceLabel()))
		if e.Line != store.LineUsage && e.Line != store.LineUnmetered {
			summaries = append(summaries, levers.of(LeverOf(e.Line)), kinds.of(e.Line))
		}
		for _, summary := range summaries {
			summary.add(e, rates.Cost(e.Tokens, e.Subscription), priced)
		}
	}
	report.Totals.setShares(report.Totals)
	report.Days, report.Projects, report.Models = days.sorted(nil), projects.sorted(nil), models.sorted(nil)
	report.Agents = agents.sorted(nil)
	report.Levers = levers.sorted(&report.Totals)
	report.Kinds = kinds.sorted(&report.Totals)
	slices.SortFunc(report.Days, func(a, b Summary) int { return cmp.Compare(a.Name, b.Name) })
	slices.Sort(report.UnknownModels)
	return report
}

// Shortening is the lever that every kind of output belongs to.
const Shortening = "shortening"

// LeverOf gives the lever that a line of savings belongs to.
func LeverOf(line string) string {
	switch line {
	case store.LineWaits, store.LineLongCache, store.LinePruning, store.LineRetrieval:
		return line
	}
	return Shortening
}

// addApart takes the entries that are no part of the totals, and reports whether this was one.
func (r *Report) addApart(e store.Entry) bool {
	switch e.Line {
	case store.LineCompressor:
		r.Compressor.Calls += e.Count
		r.Compressor.InputTokens += e.Tokens.Input()
		r.Compressor.OutputTokens += e.Tokens.Output
		r.Compressor.DelayMillis += e.Millis
	case store.LineSnippet:
		r.Snippets.Calls += e.Count
		r.Snippets.BytesSaved += e.Bytes
	case store.LineCacheChoice: // it is no saving
	default:
		return false
	}
	return true
}

// ratesOf looks an entry's rates up once, and lists them, or its model as unknown, in the report.
func (r *Report) ratesOf(e store.Entry, prices Prices) (rates Rates, priced bool) {
	label := e.PriceLabel()
	if known, ok := r.Rates[label]; ok || slices.Contains(r.UnknownModels, label) {
		return known, ok
	}
	rates, priced = prices.OfEntry(e)
	if priced {
		r.Rates[label] = rates
	} else {
		r.UnknownModels = append(r.UnknownModels, label)
	}
	return rates, priced
}

func (s *Summary) addHook(e store.Entry) {
	s.Shortened += e.Count
	s.Hooks.Results += e.Count
	s.Hooks.BytesSaved += e.Bytes
}

// add takes the dollars at typical rates if the entry is not priced.
func (s *Summary) add(e store.Entry, dollars float64, priced bool) {
	var part Base
	switch e.Line {
	case store.LineUnmetered:
		s.Responses += e.Count
		s.Unmetered += e.Count
		return
	case store.LineUsage:
		s.Responses += e.Count
		s.Used = s.Used.Plus(e.Tokens)
		part = Base{Requests: e.Count, CostUSD: dollars}
	case store.LineRetrieval:
		s.Retrievals += e.Count
		s.Saved = s.Saved.Plus(e.Tokens)
		part.SavedUSD = dollars
	default:
		s.Shortened += e.Count
		s.Saved = s.Saved.Plus(e.Tokens)
		part.SavedUSD = dollars
	}
	if e.Subscription {
		s.OnPlans.add(part)
	}
	if priced {
		s.addPriced(e, part)
	} else if e.Tokens != (tokens.Usage{}) {
		s.IsPartial = true
		s.Unpriced += part.Requests
	}
}

func (b *Base) add(part Base) {
	b.Requests += part.Requests
	b.CostUSD += part.CostUSD
	b.SavedUSD += part.SavedUSD
}

func (s *Summary) addPriced(e store.Entry, part Base) {
	if s.CostUSD == nil {
		s.CostUSD, s.SavedUSD = new(0.0), new(0.0)
	}
	*s.CostUSD += part.CostUSD
	*s.SavedUSD += part.SavedUSD
	if !e.Subscription {
		s.OnKeys.add(part)
	}
	if e.Line == store.LineUsage {
		s.PricedUsed = s.PricedUsed.Plus(e.Tokens)
	} else {
		s.PricedSaved = s.PricedSaved.Plus(e.Tokens)
	}
}

// setShares gives the saving as a share of what whole would have come to without Everest.
func (s *Summary) setShares(whole Summary) {
	if without := whole.TokensUsed() + whole.TokensSaved(); without > 0 {
		s.TokenPercent = 100 * float64(s.TokensSaved()) / float64(without)
	}
	if s.OnPlans.CostUSD > 0 {
		s.MoreWorkPercent = new(100 * s.OnPlans.SavedUSD / s.OnPlans.CostUSD)
	}
	if s.SavedUSD != nil && *whole.CostUSD+*whole.SavedUSD > 0 {
		s.BillPercent = new(100 * *s.SavedUSD / (*whole.CostUSD + *whole.SavedUSD))
	}
}

type groups map[string]*Summary

func (g groups) of(name string) *Summary {
	if g[name] == nil {
		g[name] = &Summary{Name: name}
	}
	return g[name]
}

// sorted puts the largest saving first. Shares are of whole, or else of each group's own use.
func (g groups) sorted(whole *Summary) []Summary {
	list := []Summary{}
	for _, name := range slices.Sorted(maps.Keys(g)) {
		g[name].setShares(*cmp.Or(whole, g[name]))
		list = append(list, *g[name])
	}
	slices.SortStableFunc(list, func(a, b Summary) int { return cmp.Compare(b.TokensSaved(), a.TokensSaved()) })
	return list
}
