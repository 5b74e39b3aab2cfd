package conversation

import (
	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/state/store"
)

// DeedsFrom counts what the agent did for the results from some position on. It goes by calls
// and by what the tools gave, and never by a decision, so it counts alike with and without Everest.
func (c *Conversation) DeedsFrom(first int) store.Deeds {
	deeds := store.Deeds{}
	for position := first; position < len(c.Results); position++ {
		result, action := c.Results[position], c.ActionAt(position)
		script := action.Script()
		switch {
		case action.IsPoll() || dialect.OnlyWaits(result.Call.Name):
			deeds[store.Poll]++
		case result.edits():
			deeds[store.Edit]++
			if result.reportsFailedEdit() {
				deeds[store.FailedEdit]++
			}
		case c.readsOriginal(result):
			deeds[store.OriginalRead]++
		case script.Polls:
			deeds[store.Poll]++
		case script.Text != "" && !action.Continues():
			deeds[store.Command]++
			if c.hasJustRun(script.Text, position) {
				deeds[store.Repeat]++
			}
		}
	}
	return deeds
}

// hasJustRun reports whether a command is among the last few before a position, with no edit since.
func (c *Conversation) hasJustRun(command string, position int) bool {
	const few = 20
	for earlier := position - 1; earlier >= max(0, position-few) && !c.Results[earlier].edits(); earlier-- {
		if c.ActionAt(earlier).Script().Text == command {
			return true
		}
	}
	return false
}
