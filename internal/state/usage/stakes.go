package usage

import (
	"cmp"
	"maps"
	"slices"

	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
)

// stakes are the parts of one agent's cost that its user could do something about. All are weights, as in a Report.
type stakes struct {
	requests             int64
	fastTier, longPrompt float64 // the surcharges alone
	suggestions          float64
	// These hold what offering each to the model cost, and how often it was used.
	servers, skills, tools items
	// highEffort has the output of each model, and broken the caches that were lost to each Change.
	highEffort, broken items
	// subjects are the commands and the files.
	subjects items
}

type stakesByAgent map[string]*stakes

func (all stakesByAgent) add(row store.Spending, prices savings.Prices) {
	if all[row.Agent] == nil {
		all[row.Agent] = &stakes{servers: items{}, skills: items{}, tools: items{}, highEffort: items{}, broken: items{}, subjects: items{}}
	}
	s := all[row.Agent]
	cost := costOf(row, prices)
	s.servers.noteServer(row, cost)
	switch row.Line {
	case store.LineUsage:
		s.requests += row.Count
		standardTier, shortPrompt := row.Entry, row.Entry
		standardTier.Priority = false
		shortPrompt.LongPrompt = false
		onStandardTier, _ := prices.Weigh(standardTier)
		withShortPrompt, _ := prices.Weigh(shortPrompt)
		s.fastTier += cost.weight - onStandardTier
		s.longPrompt += cost.weight - withShortPrompt
	case store.LineSuggestions:
		s.suggestions += cost.weight
	case store.LineCommand, store.LineFile:
		s.subjects.of(row.Name, "").add(row, cost)
	case store.LineSkill:
		s.skills.of(row.Name, "").add(row, cost)
	case store.LineTool:
		s.tools.of(row.Name, "").add(row, cost)
	case string(Broken):
		s.broken.of(row.Name, "").add(row, cost)
	case store.LineEffort:
		if slices.Contains([]string{"high", "xhigh", "max", "ultra"}, row.Name) {
			s.highEffort.of(row.Model, "").add(row, cost)
		}
	}
}

// total gives the names of the chosen items that cost something, the dearest first, and their cost together.
func (all items) total(isChosen func(*Item) bool) (names []string, weight float64) {
	dearestFirst := func(a, b *Item) int { return cmp.Or(cmp.Compare(b.weight, a.weight), cmp.Compare(a.Name, b.Name)) }
	for _, item := range slices.SortedFunc(maps.Values(all), dearestFirst) {
		if item.weight > 0 && isChosen(item) {
			names = append(names, item.Name)
			weight += item.weight
		}
	}
	return names, weight
}
