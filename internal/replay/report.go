package replay

import (
	"cmp"
	"maps"
	"slices"

	"everestagi.com/everest/internal/state/config"
)

// A Report covers every conversation that was replayed.
type Report struct {
	Conversations int `json:"conversations"`
	SkippedLines  int `json:"skipped_lines"`
	// Unreadable lists the files that could not be read to their end, with the cause.
	Unreadable []string `json:"unreadable"`
	// Totals are at the standard level.
	Totals
	// BillUSD is the bill without Everest, at list prices. It is null unless every request has recorded usage and a price.
	BillUSD *float64 `json:"bill_usd"`
	// BillWeight is what the shares are of: the same, but at typical prices where usage or a price is missing.
	BillWeight float64 `json:"bill_weight"`
	Levels     Levels  `json:"by_level"`
	// Projects has the largest bill first.
	Projects []Project     `json:"by_project"`
	Pruning  PruningReport `json:"pruning"`
	// LongCachePercent is what Claude's one-hour cache would have saved where the five-minute one was used. It may be
	// negative. It is no part of Levels: the launcher decides on that cache from the user's own history.
	LongCachePercent float64 `json:"long_cache_bill_saved_percent"`
}

// A Project is the part of a Report that was in one folder. Its shares are of its own bill.
type Project struct {
	Name          string   `json:"name"` // empty where a transcript does not say
	Conversations int      `json:"conversations"`
	Requests      int      `json:"requests"`
	BillUSD       *float64 `json:"bill_usd"`
	Levels        Levels   `json:"by_level"`
}

// A LevelSaving is what one level would have saved.
type LevelSaving struct {
	Level config.Level `json:"level"`
	Saving
	Retrievals int `json:"retrievals"`
	// SavedUSD is net, and null where the bill is.
	SavedUSD *float64 `json:"saved_usd"`
}

// Levels has a LevelSaving for each level, the mildest first.
type Levels []LevelSaving

// Of gives the saving at one level.
func (l Levels) Of(level config.Level) LevelSaving {
	for _, saving := range l {
		if saving.Level == level {
			return saving
		}
	}
	return LevelSaving{Level: level}
}

// A PruningReport says what the max level adds to the standard one.
type PruningReport struct {
	// NetPercent is net of the cache that it rewrote, and of the evidence that it lost.
	NetPercent float64 `json:"net_bill_saved_percent"`
	Prunings   int     `json:"prunings"`
	// On is the whole saving with pruning on.
	On         Saving     `json:"with_pruning_on"`
	Comparison Comparison `json:"scorers"`
}

// A tally adds up conversations at every level.
type tally struct {
	conversations           int
	lossless, standard, max Totals
}

func (t *tally) merge(other tally) {
	t.conversations += other.conversations
	t.lossless.merge(other.lossless)
	t.standard.merge(other.standard)
	t.max.merge(other.max)
}

// levels finishes the totals, and gives their savings.
func (t *tally) levels() Levels {
	return Levels{t.lossless.asLevel(config.Lossless), t.standard.asLevel(config.Standard), t.max.asLevel(config.Max)}
}

func (t *Totals) asLevel(level config.Level) LevelSaving {
	t.finish()
	return LevelSaving{Level: level, Saving: t.Saving, Retrievals: t.Retrievals, SavedUSD: t.dollars(t.saved - t.fetching)}
}

// dollars gives an amount if it is in real dollars.
func (t *Totals) dollars(amount float64) *float64 {
	if t.Requests == 0 || t.priced < t.Requests {
		return nil
	}
	return &amount
}

// summarise fills in the figures from each project's tally.
func (r *Report) summarise(projects map[string]*tally) {
	names := slices.Sorted(maps.Keys(projects))
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(projects[b].standard.bill, projects[a].standard.bill) })
	var all tally
	r.Projects = []Project{}
	for _, name := range names {
		project := projects[name]
		all.merge(*project)
		r.Projects = append(r.Projects, Project{
			Name: name, Conversations: project.conversations, Requests: project.standard.Requests,
			BillUSD: project.standard.dollars(project.standard.bill), Levels: project.levels(),
		})
	}
	r.Levels = all.levels()
	r.Totals = all.standard
	r.BillUSD = r.dollars(r.bill)
	r.BillWeight = r.bill
	r.Pruning.On = all.max.Saving
	r.Pruning.NetPercent = all.max.NetPercent - r.NetPercent
	if r.bill > 0 {
		r.LongCachePercent = 100 * r.longCacheGain / r.bill
	}
}
