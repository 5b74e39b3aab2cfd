package usage

import (
	"cmp"
	"slices"
	"time"

	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/brief"
	"everestagi.com/everest/internal/text/tokens"
)

// An Item is one thing that tokens went on. A result counts on every request that carried it, mostly as cached.
type Item struct {
	// Name is a Part, an MCP server, a command or a file.
	Name string `json:"name"`
	// Title is a Part in words for people.
	Title string `json:"title,omitempty"`
	// Project is the one that a file was read in.
	Project string `json:"project,omitempty"`
	// Count is of results; for Rewritten, of pauses; for a server, of its tools' results.
	Count  int64        `json:"count"`
	Tokens tokens.Usage `json:"tokens"`
	// Percent is its share of the cost, in which a cached token weighs little and one of output much.
	Percent float64 `json:"percent"`
	// CostUSD is at list prices. It leaves out the models that have none, and is null if that is all of the report's.
	CostUSD *float64 `json:"cost_usd"`

	// weight is in dollars, at typical prices for a model that has none.
	weight, dollars float64
}

// TokenCount sums the buckets of Tokens.
func (i Item) TokenCount() int64 { return i.Tokens.Input() + i.Tokens.Output }

// A Report covers one run, or a span of time. Each list has the dearest first, and is never nil.
type Report struct {
	Estimate bool `json:"estimate"`
	// FromTranscripts is set if it comes from the agents' own files, and not from what Everest relayed.
	FromTranscripts bool         `json:"from_transcripts"`
	Run             *store.Run   `json:"run"`
	Since           *time.Time   `json:"since"`
	Filter          store.Filter `json:"filter,omitzero"`
	Subscription    bool         `json:"subscription"`

	// Total counts requests.
	Total Item `json:"total"`
	// Guessed counts those of them for which a transcript recorded no usage, and so neither a model nor any output.
	Guessed int64 `json:"requests_with_guessed_usage"`
	// Unpriced counts those whose model has no price.
	Unpriced int64 `json:"unpriced_requests"`
	// Weight is the total that the shares are of: dollars, at typical prices for a model that has none.
	Weight float64 `json:"bill_weight"`
	// Parts add up to Total.
	Parts []Item `json:"parts"`
	// Servers have what each one's tools and instructions take.
	Servers  []Item   `json:"tool_definitions_by_server"`
	Commands []Item   `json:"commands"`
	Files    []Item   `json:"files"`
	Advice   []Advice `json:"advice"`
}

// Extent says how much the report covers.
func (r Report) Extent() string {
	text := brief.Counted(r.Total.TokenCount(), "token") + " in " + brief.Counted(r.Total.Count, "request")
	if r.Total.CostUSD == nil {
		return text
	}
	text += ", worth " + savings.Dollars(*r.Total.CostUSD) + " at list prices"
	if r.Unpriced > 0 {
		text += " without the " + brief.Counted(r.Unpriced, "request") + " with no price"
	}
	return text
}

// Part gives one of the parts, which is empty if no token went on it.
func (r Report) Part(part Part) Item {
	for _, item := range r.Parts {
		if item.Name == string(part) {
			return item
		}
	}
	return Item{Name: string(part), Title: titles[part]}
}

// Latest reports on the last of the chosen runs. With none, the report is empty.
func Latest(s *store.Store, prices savings.Prices, pick store.Pick) (Report, error) {
	runs, err := s.LatestRuns(pick, 1)
	if len(runs) == 0 {
		return Summarise(nil, prices), err
	}
	run := runs[0]
	rows, err := s.SpendingIn(store.Span{Run: run.ID, Since: run.Started})
	report := Summarise(rows, prices)
	report.Run = &run
	return report, err
}

// Since reports on the chosen runs from a time on; the zero time means all of it.
func Since(s *store.Store, prices savings.Prices, since time.Time, filter store.Filter) (report Report, err error) {
	var rows []store.Spending
	if s.Exists() {
		rows, err = s.SpendingIn(store.Span{Since: since, Filter: filter})
	}
	report = Summarise(rows, prices)
	report.SetScope(since, filter)
	return report, err
}

// SetScope records what the report was asked to cover.
func (r *Report) SetScope(since time.Time, filter store.Filter) {
	r.Filter = filter
	if !since.IsZero() {
		r.Since = &since
	}
}

// How many commands and files a report lists.
const dearest = 10

// Summarise prices spending. The rows of store.LineUsage are the whole.
func Summarise(rows []store.Spending, prices savings.Prices) Report {
	report := Report{Estimate: true, Total: Item{Name: "total"}}
	parts, servers, commands, files := items{}, items{}, items{}, items{}
	stakes := stakesByAgent{}
	for _, row := range rows {
		cost := costOf(row, prices)
		stakes.add(row, prices)
		switch row.Line {
		case store.LineSkill, store.LineTool, store.LineEffort, store.LineSuggestions: // only the advice tells of these
		case store.LineUsage:
			report.Total.add(row, cost)
			if row.Model == "" && row.Tokens.Output == 0 {
				report.Guessed += row.Count
			}
			report.Subscription = report.Subscription || row.Subscription
			if !cost.isPriced {
				report.Unpriced += row.Count
			}
		case store.LineCommand:
			commands.of(row.Name, "").add(row, cost)
		case store.LineFile:
			files.of(row.Name, row.Project).add(row, cost)
		default:
			parts.of(row.Line, "").add(row, cost)
			servers.noteServer(row, cost)
		}
	}
	parts.addUnsplit(report.Total)
	report.Weight = report.Total.weight
	finish := func(item *Item) {
		if report.Weight > 0 {
			item.Percent = 100 * item.weight / report.Weight
		}
		if report.Total.Count > report.Unpriced {
			item.CostUSD = new(item.dollars)
		}
	}
	finish(&report.Total)
	report.Parts = parts.sorted(len(parts), finish)
	for i, part := range report.Parts {
		report.Parts[i].Title = cmp.Or(titles[Part(part.Name)], part.Name)
	}
	report.Servers = servers.sorted(len(servers), finish)
	report.Commands = commands.sorted(dearest, finish)
	report.Files = files.sorted(dearest, finish)
	report.Advice = advise(report, stakes)
	return report
}

// A cost is at typical prices unless it is priced.
type cost struct {
	weight   float64
	isPriced bool
}

func costOf(row store.Spending, prices savings.Prices) (c cost) {
	c.weight, c.isPriced = prices.Weigh(row.Entry)
	return c
}

func (i *Item) add(row store.Spending, cost cost) {
	i.Count += row.Count
	i.Tokens = i.Tokens.Plus(row.Tokens)
	i.weight += cost.weight
	if cost.isPriced {
		i.dollars += cost.weight
	}
}

type items map[itemKey]*Item

type itemKey struct{ name, project string }

func (all items) of(name, project string) *Item {
	key := itemKey{name, project}
	if all[key] == nil {
		all[key] = &Item{Name: name, Project: project}
	}
	return all[key]
}

// noteServer takes a server's cost from its definitions, and its count from its results.
func (all items) noteServer(row store.Spending, cost cost) {
	switch {
	case row.Name != "" && (row.Line == string(Tools) || row.Line == string(Instructions)):
		all.of(row.Name, "").add(row, cost)
	case row.Name != "" && row.Line == string(MCPResults):
		all.of(row.Name, "").Count += row.Count
	}
}

// addUnsplit adds what the whole has beyond the parts.
func (all items) addUnsplit(whole Item) {
	rest := Item{Name: string(Unsplit), Tokens: whole.Tokens, weight: whole.weight, dollars: whole.dollars}
	for _, part := range all {
		rest.Tokens = rest.Tokens.Minus(part.Tokens)
		rest.weight -= part.weight
		rest.dollars -= part.dollars
	}
	if rest.TokenCount() > 0 {
		all[itemKey{name: rest.Name}] = &rest
	}
}

func (all items) sorted(limit int, finish func(*Item)) []Item {
	list := []Item{}
	for _, item := range all {
		if item.TokenCount() > 0 {
			finish(item)
			list = append(list, *item)
		}
	}
	slices.SortFunc(list, func(a, b Item) int {
		return cmp.Or(cmp.Compare(b.weight, a.weight), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Project, b.Project))
	})
	return slices.Clone(list[:min(len(list), limit)])
}
