package replay

import (
	"cmp"
	"slices"
)

// kindShort stands for the results that are under the threshold.
const kindShort = "short"

// A Saving is a share of what the whole input bill would have been without Everest.
type Saving struct {
	GrossPercent float64 `json:"gross_bill_saved_percent"`
	// NetPercent is less the extra requests for evidence that was out of sight.
	NetPercent float64 `json:"net_bill_saved_percent"`
	Kept       Kept    `json:"evidence_kept"`

	saved, fetching float64
}

// A KindSaving is the part of a Saving that one kind of output accounts for.
type KindSaving struct {
	Name string `json:"name"`
	Saving
}

// Totals add up a pass.
type Totals struct {
	Saving
	Requests   int           `json:"requests"`
	Retrievals int           `json:"retrievals"`
	Kinds      []*KindSaving `json:"by_kind"`

	bill float64 // without Everest
}

func (t *Totals) kind(name string) *KindSaving {
	at := slices.IndexFunc(t.Kinds, func(k *KindSaving) bool { return k.Name == name })
	if at < 0 {
		at = len(t.Kinds)
		t.Kinds = append(t.Kinds, &KindSaving{Name: name})
	}
	return t.Kinds[at]
}

// charge prices one request and gives its tokens. seen counts the items that would have been
// in the cache without Everest, and unchanged those that are in it with Everest.
func (t *Totals) charge(th *thread, sent []sentItem, seen, unchanged int, carried map[string]int) (size int) {
	price := func(cached bool) float64 {
		if cached {
			return readPrice
		}
		return writePrice
	}
	t.Requests++
	t.bill += preambleTokens * readPrice
	size = preambleTokens
	for i, s := range sent {
		without := float64(th.tokens[i]) * price(i < seen)
		saved := without - float64(s.tokens)*price(i < unchanged)
		t.bill += without
		t.saved += saved
		size += s.tokens
		if s.kind != "" {
			t.kind(s.kind).saved += saved
		}
	}
	for kind, tokens := range carried {
		cost := float64(tokens) * price(unchanged == seen && seen > 0)
		t.fetching += cost
		t.kind(kind).fetching += cost
	}
	return size
}

func (t *Totals) finish() {
	share := func(s *Saving) {
		s.GrossPercent = 100 * s.saved / max(t.bill, 1)
		s.NetPercent = 100 * (s.saved - s.fetching) / max(t.bill, 1)
	}
	share(&t.Saving)
	for _, kind := range t.Kinds {
		share(&kind.Saving)
	}
	slices.SortFunc(t.Kinds, func(a, b *KindSaving) int { return cmp.Or(cmp.Compare(b.saved, a.saved), cmp.Compare(a.Name, b.Name)) })
}
