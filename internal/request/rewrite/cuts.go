package rewrite

import (
	"slices"

	"everestagi.com/everest/internal/request/prune"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/jsonspan"
)

// A cut is a stub in the place of a step's result.
type cut struct {
	anchor  int // the position of the step that it depends on
	sent    []string
	sentKey store.Key
	quoted  [][]byte

	replaced []string
	saved    *int // tokens; the bookkeeper's
}

// restorePruning applies the pruning, if any, that is anchored at the newest step.
func (t *turn) restorePruning() {
	anchor := t.steps[len(t.steps)-1].key
	if pruning, ok := t.prunings.Load(anchor); ok {
		t.applyPruning(pruning.(store.Pruning))
		return
	}
	if t.anchors == nil && t.storeFailure == nil {
		var err error
		if t.anchors, err = t.Store.PruningAnchors(); err != nil {
			t.storeBroke(anchor, err)
		}
		t.anchors = append(t.anchors, store.Key{}) // not nil, so the store is asked once a turn
	}
	if !slices.Contains(t.anchors, anchor) {
		return
	}
	pruning, err := t.Store.Pruning(anchor)
	if err != nil {
		t.storeBroke(anchor, err)
		return
	}
	t.prunings.Store(anchor, pruning)
	t.used = append(t.used, anchor)
	t.applyPruning(pruning)
}

func (t *turn) applyPruning(pruning store.Pruning) {
	for _, s := range t.steps {
		stub, ok := pruning.Stubs[s.key]
		if !ok || s.cut != nil {
			continue
		}
		c := &cut{anchor: len(t.steps) - 1, sent: prune.StubParts(stub, len(s.sent)), replaced: s.sent}
		c.sentKey = store.KeyOf(s.call.ID, c.sent)
		for i, part := range c.sent {
			c.quoted = append(c.quoted, jsonspan.Quote(part+s.reminders[i]))
		}
		t.setCut(s, c)
	}
}

func (c *conversation) setCut(s *step, to *cut) {
	c.sent[s.visibleKey()]--
	s.cut, c.history = to, nil
	c.sent[s.visibleKey()]++
}

func (s *step) visible() []string {
	if s.cut != nil {
		return s.cut.sent
	}
	return s.sent
}

func (s *step) visibleKey() store.Key {
	if s.cut != nil {
		return s.cut.sentKey
	}
	return s.sentKey
}
