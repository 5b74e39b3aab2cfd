package rewrite

import (
	"cmp"
	"slices"

	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/state/trial"
)

// findLot brings the conversation's lot up to date. The request must be one that the agent would send.
func (w *walk) findLot() {
	running := trial.Read(w.options.Store)
	w.history.Lot = store.Lot{}
	if !running.IsRunning() || w.request.Conversation == "" {
		return
	}
	lot, err := w.lotIn(running)
	if err != nil {
		w.options.Log.Warn("a request is left out of the trial", "cause", err)
		return
	}
	w.history.Lot = lot
}

// lotIn enrols a sub-agent in its parent's lot, and a conversation that is just beginning in one that it draws.
func (w *walk) lotIn(running trial.Trial) (store.Lot, error) {
	s, request := w.options.Store, w.request
	lot, err := s.LotOf(running.ID, request.Conversation)
	switch {
	case err != nil || lot.ID != "":
		return lot, err
	case request.Parent != "":
		lot, err = s.LotOf(running.ID, request.Parent)
	case w.begins():
		lot = *cmp.Or(w.options.LaunchLot, new(running.Draw(request.Conversation, request.Agent)))
	}
	if err != nil || lot.Trial != running.ID {
		return store.Lot{}, err
	}
	return lot, s.Enrol(request.Conversation, lot)
}

// begins reports whether the request is the first of a conversation that Everest would work on. One with
// a past, such as a fork, may hold what Everest has shortened, and so could not be held out.
func (w *walk) begins() bool {
	d := w.decider
	if !w.request.StartsTurn() || len(w.history.Results) > 0 || slices.ContainsFunc(w.request.Items, wire.Item.FromModel) {
		return false
	}
	seen, err := w.options.Store.LastSeen(w.request.Conversation) // after a summary, a history looks new
	return err == nil && seen.IsZero() && d.options.Enabled() && !d.isExcludedAgent() && !d.isInExcludedProject()
}

// deeds counts those that the request is the first to tell of.
func (w *walk) deeds() store.Deeds {
	deeds := w.history.DeedsFrom(w.firstNew)
	if w.request.StartsTurn() {
		deeds[store.UserTurn]++
	}
	if w.history.Lot.HeldOut {
		deeds[store.HeldOutRequest]++
	}
	return deeds
}
