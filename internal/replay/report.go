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
	// Subagents counts the sub-agents' transcripts, whose requests are in every figure.
	Subagents int `json:"subagents"`
	// AlreadyShortened counts the conversations that are left out, since they ran through Everest.
	AlreadyShortened int `json:"already_through_everest"`
	SkippedLines     int `json:"skipped_lines"`
	// Unreadable lists the files that could not be read to their end, with the cause.
	Unreadable []string `json:"unreadable"`
	// Totals are at the standard level.
	Totals
	// BillUSD is the recorded bill, at list prices. It leaves out the Unpriced requests, which lack usage or a price, and is null if that is all.
	BillUSD  *float64 `json:"bill_usd"`
	Unpriced int      `json:"unpriced_requests"`
	// BillWeight is the same, but at typical prices where usage or a price is missing.
	BillWeight float64 `json:"bill_weight"`
	// TodaysBillUSD is what the shares are of: the bill of today's agent, which polls less and compacts sooner.
	TodaysBillUSD *float64 `json:"todays_bill_usd"`
	Levels        Levels   `json:"by_level"`
	// Projects has the largest bill first.
	Projects []Project     `json:"by_project"`
	Pruning  PruningReport `json:"pruning"`
}

// A Project is the part of a Report that was in one repository, with its worktrees. Its shares are of its own bill.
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
	Retrievals int   `json:"retrievals"`
	Levers     Parts `json:"by_lever"`
	// PossiblePercent is in no total. It is what would be saved besides if the model took the hint on waiting.
	PossiblePercent float64 `json:"possible_percent"`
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
	On Saving `json:"with_pruning_on"`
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
	saving := LevelSaving{Level: level, Saving: t.Saving, Retrievals: t.Retrievals, Levers: t.levers, SavedUSD: t.dollars(t.priced.saved)}
	if t.bill() > 0 {
		saving.PossiblePercent = 100 * t.possible / t.bill()
	}
	return saving
}

// dollars gives an amount of the priced part, if there is one.
func (t *Totals) dollars(amount float64) *float64 {
	if t.priced.requests == 0 {
		return nil
	}
	return &amount
}

// summarise fills in the figures from each project's tally.
func (r *Report) summarise(projects map[string]*tally) {
	names := slices.Sorted(maps.Keys(projects))
	slices.SortStableFunc(names, func(a, b string) int {
		return cmp.Compare(projects[b].standard.recordedBill, projects[a].standard.recordedBill)
	})
	var all tally
	r.Projects = []Project{}
	for _, name := range names {
		project := projects[name]
		all.merge(*project)
		r.Projects = append(r.Projects, Project{
			Name: name, Conversations: project.conversations, Requests: project.standard.Requests,
			BillUSD: project.standard.dollars(project.standard.priced.recordedBill), Levels: project.levels(),
		})
	}
	r.Levels = all.levels()
	r.Totals = all.standard
	r.BillUSD = r.dollars(r.priced.recordedBill)
	r.Unpriced = r.Requests - r.priced.requests
	r.BillWeight = r.recordedBill
	r.TodaysBillUSD = r.dollars(r.priced.withEverest + r.priced.saved)
	r.Pruning = PruningReport{On: all.max.Saving, NetPercent: all.max.NetPercent - r.NetPercent, Prunings: all.max.prunings}
}
