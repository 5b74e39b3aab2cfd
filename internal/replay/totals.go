package replay

import (
	"cmp"
	"slices"
)

// kindShort stands for the results that are under the threshold.
const kindShort = "short"

// A Saving is a share of what the bill would have been without Everest.
type Saving struct {
	GrossPercent float64 `json:"gross_bill_saved_percent"`
	// NetPercent is less the extra requests for evidence that was out of sight.
	NetPercent float64 `json:"net_bill_saved_percent"`
	Kept       Kept    `json:"evidence_kept"`

	saved, fetching float64
}

func (s *Saving) merge(other Saving) {
	s.saved += other.saved
	s.fetching += other.fetching
	s.Kept.merge(other.Kept)
}

func (s *Saving) setShares(bill float64) {
	if bill > 0 {
		s.GrossPercent = 100 * s.saved / bill
		s.NetPercent = 100 * (s.saved - s.fetching) / bill
	}
}

// A KindSaving is the part of a Saving that one kind of output accounts for.
type KindSaving struct {
	Name string `json:"name"`
	Saving
}

// Totals add up a pass.
type Totals struct {
	Saving
	Requests int `json:"requests"`
	// Recorded counts the requests whose usage is in the transcript. For the others, only the input is estimated.
	Recorded   int           `json:"requests_with_usage"`
	Retrievals int           `json:"retrievals"`
	Kinds      []*KindSaving `json:"by_kind"`

	bill          float64 // without Everest
	priced        int     // the requests whose bill is known in dollars
	longCacheGain float64
}

func (t *Totals) kind(name string) *KindSaving {
	at := slices.IndexFunc(t.Kinds, func(k *KindSaving) bool { return k.Name == name })
	if at < 0 {
		at = len(t.Kinds)
		t.Kinds = append(t.Kinds, &KindSaving{Name: name})
	}
	return t.Kinds[at]
}

// charge counts one request. With Everest, the cache holds the first cachedItems of what was sent.
// carried has the tokens of the originals that the model has fetched, by kind of output.
func (t *Totals) charge(th *thread, r request, sent []sentItem, cachedItems int, carried map[string]int) {
	price := func(cached bool) float64 {
		if cached {
			return r.cached
		}
		return r.fresh
	}
	t.Requests++
	t.bill += r.bill
	t.longCacheGain += r.longCacheGain
	if r.recorded {
		t.Recorded++
	}
	if r.priced {
		t.priced++
	}
	for i, s := range sent {
		saved := float64(th.tokens[i])*price(i < r.cachedItems) - float64(s.tokens)*price(i < cachedItems)
		t.saved += saved
		if s.kind != "" {
			t.kind(s.kind).saved += saved
		}
	}
	for kind, tokens := range carried {
		cost := float64(tokens) * price(cachedItems == r.cachedItems && cachedItems > 0)
		t.fetching += cost
		t.kind(kind).fetching += cost
	}
}

func (t *Totals) merge(other Totals) {
	t.Saving.merge(other.Saving)
	t.Requests += other.Requests
	t.Recorded += other.Recorded
	t.Retrievals += other.Retrievals
	t.bill += other.bill
	t.priced += other.priced
	t.longCacheGain += other.longCacheGain
	for _, kind := range other.Kinds {
		t.kind(kind.Name).merge(kind.Saving)
	}
}

func (t *Totals) finish() {
	t.setShares(t.bill)
	for _, kind := range t.Kinds {
		kind.setShares(t.bill)
	}
	slices.SortFunc(t.Kinds, func(a, b *KindSaving) int { return cmp.Or(cmp.Compare(b.saved, a.saved), cmp.Compare(a.Name, b.Name)) })
}
