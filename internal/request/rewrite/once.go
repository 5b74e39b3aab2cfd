package rewrite

import (
	"everestagi.com/everest/internal/state/store"
)

// decideOnce gives the decision that stands for a result, making one if it may.
func (t *turn) decideOnce(s *step, key store.Key, parts []string, isNew bool) *verdict {
	for _, v := range t.memo.get(key) {
		if t.holds(v.Decision) {
			return v
		}
	}
	// Another process may store the same result between the look-up and the write.
	for attempt := 0; ; attempt++ {
		stored, rendering := t.lookUp(key)
		for _, d := range stored {
			if t.holds(d) && (d.Parts == nil || len(d.Parts) == len(parts)) {
				return t.remember(d, parts)
			}
		}
		var d *store.Decision
		switch known := len(stored) > 0 || len(t.memo.get(key)) > 0; {
		case !isNew && !known:
			// The model has seen it whole. Remember that, in case the store was only out of reach.
			return t.remember(&store.Decision{Key: key, SentKey: key}, nil)
		case t.storeFailure != nil || attempt > 1:
			d = t.whole(s, key, parts, "the store could not be used")
			d.Failed = true
			return t.remember(d, parts)
		case rendering:
			d = t.whole(s, key, parts, reasonOurs)
		default:
			d = t.decide(s, key, parts)
		}
		d.Variant = len(stored)
		if won, err := t.Store.Decide(d); err != nil {
			t.storeBroke(key, err)
		} else if won {
			s.touched = t.Now()
			return t.remember(d, parts)
		}
	}
}

func (t *turn) lookUp(key store.Key) (stored []*store.Decision, rendering bool) {
	if t.storeFailure != nil {
		return nil, false
	}
	stored, rendering, err := t.Store.Decisions(key)
	if err != nil {
		t.storeBroke(key, err)
		return nil, false
	}
	return stored, rendering
}

func (t *turn) storeBroke(key store.Key, err error) {
	t.storeFailure = err
	t.Log.Warn("the store could not be used, so results go whole", "id", key.ID(), "cause", err)
}

func (t *turn) remember(d *store.Decision, parts []string) *verdict {
	v := &verdict{Decision: d}
	if !t.SkipCounts && d.TokensBefore == 0 && (d.Parts != nil || d.Retrieves != "") {
		v.original = parts
		t.books.count(v)
	}
	t.memo.add(v)
	return v
}
