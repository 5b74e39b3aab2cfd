package replay

import (
	"cmp"
	"slices"

	"everestagi.com/everest/internal/request/ledger"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
)

// A Saving is a share of what today's agent would have spent without Everest.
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

// A Part is what one lever, or one kind of output, accounts for.
type Part struct {
	Name string `json:"name"`
	Saving
}

// Parts have the largest saving first.
type Parts []*Part

func (parts *Parts) of(name string) *Part {
	at := slices.IndexFunc(*parts, func(part *Part) bool { return part.Name == name })
	if at < 0 {
		at = len(*parts)
		*parts = append(*parts, &Part{Name: name})
	}
	return (*parts)[at]
}

func (parts *Parts) merge(others Parts) {
	for _, other := range others {
		parts.of(other.Name).merge(other.Saving)
	}
}

func (parts *Parts) finish(bill float64) {
	*parts = append(Parts{}, *parts...)
	for _, part := range *parts {
		part.setShares(bill)
	}
	slices.SortFunc(*parts, func(a, b *Part) int {
		return cmp.Or(cmp.Compare(b.NetPercent, a.NetPercent), cmp.Compare(a.Name, b.Name))
	})
}

// Totals add up the passes at one level. All amounts are dollars, at typical prices for a model that has none.
type Totals struct {
	Saving
	Requests int `json:"requests"`
	// Recorded counts the requests whose usage is in the transcript. For the others, only the input is estimated.
	Recorded   int   `json:"requests_with_usage"`
	Retrievals int   `json:"retrievals"`
	Kinds      Parts `json:"by_kind"`

	levers       Parts
	recordedBill float64
	withEverest  float64
	// possible is what the model would save besides, if it took the hint on waiting.
	possible float64
	prunings int
	priced   pricedPart
}

// A pricedPart is the requests whose bill is known in dollars.
type pricedPart struct {
	requests                         int
	recordedBill, withEverest, saved float64
}

// bill is what today's agent would have spent without Everest.
func (t *Totals) bill() float64 { return t.withEverest + t.saved - t.fetching }

func (t *Totals) addRequest(r request, pruned ledger.Pruned, prices savings.Prices) {
	t.Requests++
	t.Recorded += min(1, len(r.replies))
	isPriced := true
	for _, entry := range append(r.bill.UsageEntries(), r.alongside...) {
		cost, priced := prices.Weigh(entry)
		t.recordedBill += cost
		if priced {
			t.priced.recordedBill += cost
		}
		isPriced = isPriced && priced
	}
	if isPriced {
		t.priced.requests++
	}
	if pruned != ledger.NotPruned {
		t.prunings++
	}
}

func (t *Totals) addEntries(entries []store.Entry, prices savings.Prices) {
	for _, entry := range entries {
		dollars, isPriced := prices.Weigh(entry)
		if isPriced && entry.Line == store.LineUsage {
			t.priced.withEverest += dollars
		} else if isPriced {
			t.priced.saved += dollars
		}
		one := Saving{saved: dollars}
		switch entry.Line {
		case store.LineUsage:
			t.withEverest += dollars
			continue
		case store.LineRetrieval:
			one = Saving{fetching: -dollars}
		}
		t.Saving.merge(one)
		lever := savings.LeverOf(entry.Line)
		t.levers.of(lever).merge(one)
		if lever == savings.Shortening {
			t.Kinds.of(entry.Line).merge(one)
		}
	}
}

func (t *Totals) addEvidence(kind evidenceKind, line string, isKept bool) {
	t.Kept.add(kind, isKept)
	t.levers.of(savings.LeverOf(line)).Kept.add(kind, isKept)
	if line != store.LinePruning {
		t.Kinds.of(line).Kept.add(kind, isKept)
	}
}

func (t *Totals) merge(other Totals) {
	t.Saving.merge(other.Saving)
	t.Requests += other.Requests
	t.Recorded += other.Recorded
	t.Retrievals += other.Retrievals
	t.Kinds.merge(other.Kinds)
	t.levers.merge(other.levers)
	t.recordedBill += other.recordedBill
	t.withEverest += other.withEverest
	t.possible += other.possible
	t.priced.requests += other.priced.requests
	t.priced.recordedBill += other.priced.recordedBill
	t.priced.withEverest += other.priced.withEverest
	t.priced.saved += other.priced.saved
	t.prunings += other.prunings
}

func (t *Totals) finish() {
	t.setShares(t.bill())
	t.Kinds.finish(t.bill())
	t.levers.finish(t.bill())
}
