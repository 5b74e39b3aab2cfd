package rewrite

import (
	"context"
	"slices"
	"strings"

	"everestagi.com/everest/internal/request/conversation"
	"everestagi.com/everest/internal/request/ledger"
	"everestagi.com/everest/internal/request/prune"
	"everestagi.com/everest/internal/state/store"
)

// This file has the steps of a pruning that are the same behind a proxy, behind a plugin and in a replay.

func (d *decider) mayPrune() bool {
	if d.options.Pruning == nil || len(d.history.Results) == 0 || !d.readsFiles || d.history.Lot.HeldOut {
		return false
	}
	return !d.isExcludedAgent() && !d.isInExcludedProject() && d.options.Enabled()
}

func (d *decider) historyToScore() prune.History {
	history := d.history.ForScorer()
	// An agent that keeps the short text lets a plugin change its calls too, but cannot give a pointer its lines back.
	history.CutsBodies = d.savesOriginals
	for i, pair := range history.Pairs {
		isProtected := slices.ContainsFunc(pair.Action.Tools, d.isProtected)
		history.Pairs[i].Exempt = isProtected || d.options.Exclude.HasCommand(pair.Action.Script().Text)
		if d.savesOriginals {
			history.Pairs[i].Standalone = nil
		}
	}
	return history
}

func (d *decider) weigh(ctx context.Context, history prune.History, moment prune.Moment) (plan prune.Plan, pays bool) {
	plan, pays, err := d.options.Pruning.Weigh(ctx, &d.history.Gauge, history, moment)
	if err != nil {
		d.options.Log.Info("the history was not pruned", "cause", err)
	}
	return plan, pays
}

// stubResults writes the originals of the results that a plan changes. textsAt gives a result's texts as the tool gave them.
func (d *decider) stubResults(plan prune.Plan, textsAt func(position int) []string) (store.Pruning, error) {
	pairs := d.history.ForScorer().Pairs
	pruning := store.Pruning{Anchor: d.history.Newest().Key, Stubs: map[store.Key]string{}, Restored: map[store.Key][]string{}}
	for position, choice := range plan.Choices {
		if choice.Outcome == prune.Keep {
			continue
		}
		result, texts := d.history.Results[position], textsAt(position)
		id := result.Key.ID()
		if err := d.shelf.Mend(id, original(result, d.history.ActionAt(position), texts)); err != nil {
			return store.Pruning{}, err
		}
		if choice.Outcome == prune.Restore {
			pruning.Restored[result.Key] = d.withoutPointers(position, texts)
			continue
		}
		texts, _ = conversation.SplitReminders(texts)
		stub := pairs[position].Stub(texts, d.shelf.Path(id), d.options.Pruning.Settings.TruncateHeadChars)
		// Stubs are stored as JSON, which would alter any bytes that are not UTF-8.
		pruning.Stubs[result.Key] = strings.ToValidUTF8(stub, "\ufffd")
	}
	return pruning, nil
}

// A cutCall is a call with stubs for its bodies, and the ids of their originals.
type cutCall struct {
	arguments string
	originals []string
}

// stubBodies writes the originals of the bodies that a plan cuts, and gives the calls by their results' positions.
func (d *decider) stubBodies(plan prune.Plan) (map[int]cutCall, error) {
	pairs := d.history.ForScorer().Pairs
	calls := map[int]cutCall{}
	for position, choice := range plan.Choices {
		if !choice.CutsBodies {
			continue
		}
		var ids []string
		arguments, err := pairs[position].WithBodyStubs(d.options.Pruning.Settings, func(body string) (string, error) {
			id := store.KeyOf("body:"+pairs[position].Call.ID, []string{body}).ID()
			ids = append(ids, id)
			return d.shelf.Path(id), d.shelf.Mend(id, body)
		})
		if err != nil {
			return nil, err
		}
		calls[position] = cutCall{arguments, ids}
	}
	return calls, nil
}

// stubNote gives a stub for a note of the agent's, and the id of its original. A short note stays, and has none.
func (d *decider) stubNote(note string) (text, id string, err error) {
	settings := d.options.Pruning.Settings
	if prune.SavedByStub(note, settings) == 0 || prune.IsStub(note) {
		return note, "", nil
	}
	id = store.KeyOf("note:"+d.history.ID, []string{note}).ID()
	return prune.StubOf(note, "", d.shelf.Path(id), settings.TruncateHeadChars), id, d.shelf.Mend(id, note)
}

// withoutPointers shortens a result again, as if nothing had come before it.
func (d *decider) withoutPointers(position int, texts []string) []string {
	history, result := d.history.Alone(position, texts)
	alone := *d
	alone.history = history
	alone.consulted = nil
	if decision := alone.decide(result); decision.Parts != nil {
		return decision.Parts
	}
	return result.Texts()
}

func notePruning(history *conversation.Conversation, moment prune.Moment) ledger.Pruned {
	history.Gauge.NotePruning()
	if moment.CacheCold {
		return ledger.PrunedCold
	}
	return ledger.PrunedWarm
}
