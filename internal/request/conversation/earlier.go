package conversation

import (
	"everestagi.com/everest/internal/engine/compress"
	"everestagi.com/everest/internal/engine/unwrap"
	"everestagi.com/everest/internal/state/store"
)

// The index has an entry for each call, and one for its result.
const entriesPerResult = 2

// Index gives the engine everything that the model can see before the next result.
func (c *Conversation) Index(next *Result) *compress.History {
	index := &compress.History{}
	for entry := index.Len(); entry <= entriesPerResult*len(c.Results); entry++ {
		position := entry / entriesPerResult
		result := next
		if position < len(c.Results) {
			result = c.Results[position]
		}
		if entry%entriesPerResult == 0 {
			index.Add(unwrap.Written(result.Call))
		} else {
			index.Add(compress.Label(c.ActionAt(position).Script()), result.Texts())
		}
	}
	return index
}

// KeysOf gives the keys of the results behind some entries of the index.
func (c *Conversation) KeysOf(entries []int) (keys []store.Key) {
	for _, entry := range entries {
		// The last entry is the new result's own call, without which it is never sent.
		if position := entry / entriesPerResult; position < len(c.Results) {
			keys = append(keys, c.Results[position].VisibleKey())
		}
	}
	return keys
}
