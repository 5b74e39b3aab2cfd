// Package receipt tells of one run: what it cost, what Everest saved on it, and what the agent did.
package receipt

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"everestagi.com/everest/internal/state/outputs"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/brief"
)

// A Receipt tells of one run. Its Run is nil if there is none to tell of.
type Receipt struct {
	savings.Report
	Deeds      store.Deeds       `json:"deeds"`
	LimitRises []store.LimitRise `json:"limit_rises"`
	// Largest are the outputs that lost most, and ReadBack those with which the agent fetched what had been left out.
	Largest  []outputs.Output `json:"largest_outputs"`
	ReadBack []outputs.Output `json:"read_back"`
}

// How many outputs each list has.
const listed = 5

// ReadTotals gives as much of a receipt as its Sentence needs. A long run has thousands of outputs, and it reads none of them.
func ReadTotals(s *store.Store, prices savings.Prices, pick store.Pick) (r Receipt, err error) {
	r = Receipt{Deeds: store.Deeds{}, LimitRises: []store.LimitRise{}, Largest: []outputs.Output{}, ReadBack: []outputs.Output{}}
	r.Report, err = savings.Latest(s, prices, pick)
	if err != nil || r.Run == nil {
		return r, err
	}
	r.Deeds, err = s.DeedsOf(r.Run.ID)
	return r, err
}

// Read gives the receipt for the last of the chosen runs.
func Read(s *store.Store, prices savings.Prices, pick store.Pick) (Receipt, error) {
	r, err := ReadTotals(s, prices, pick)
	if err != nil || r.Run == nil {
		return r, err
	}
	rises, err := s.LimitRisesOf(r.Run.ID)
	if err != nil {
		return r, err
	}
	r.LimitRises = append(r.LimitRises, rises...)
	decisions, err := s.Recent(store.Pick{Run: r.Run.ID}, math.MaxInt32)
	fetches := slices.DeleteFunc(slices.Clone(decisions), func(d *store.Decision) bool { return d.Retrieves == "" })
	r.ReadBack = outputs.Describe(s, fetches[:min(len(fetches), listed)]...)
	shortened := slices.DeleteFunc(decisions, func(d *store.Decision) bool { return d.BytesAfter >= d.BytesBefore })
	slices.SortStableFunc(shortened, func(a, b *store.Decision) int {
		return cmp.Compare(a.BytesAfter-a.BytesBefore, b.BytesAfter-b.BytesBefore)
	})
	r.Largest = outputs.Describe(s, shortened[:min(len(shortened), listed)]...)
	return r, err
}

// IsHeldOut reports whether a trial kept Everest away from the whole run.
func (r Receipt) IsHeldOut() bool { return r.Deeds[store.HeldOutRequest] > 0 && len(r.Levers) == 0 }

// Sentence gives the saving in one line, which can follow the word "Everest".
func (r Receipt) Sentence() string {
	switch totals := r.Totals; {
	case r.IsHeldOut():
		return "only counted, since the trial held this run out"
	case len(totals.Figures()) == 0 && totals.Hooks.Results == 0:
		return totals.Headline()
	case totals.Shortened == 0 && len(r.Levers) == 0:
		return "shortened nothing in this run"
	default:
		return fmt.Sprintf("%s with %s shortened, an estimate", totals.Headline(), brief.Counted(totals.Shortened, "output"))
	}
}

// A Row is one fact, in one or more lines.
type Row struct {
	Name  string
	Lines []string
}

// Rows gives the facts in words. One with no lines is left out.
func (r Receipt) Rows() []Row {
	rows := []Row{
		{"cost", r.costLines()}, {"saved by", r.leverLines()}, {"limits", r.limitLines()},
		{"outputs", r.outputLines()}, {"fetched", r.fetchLines()}, {"agent", r.deedLines()},
	}
	return slices.DeleteFunc(rows, func(row Row) bool { return len(row.Lines) == 0 })
}

func (r Receipt) costLines() (lines []string) {
	totals := r.Totals
	if totals.Responses == totals.Unmetered {
		return nil
	}
	tokens := brief.Counted(totals.TokensUsed(), "token") + " in " + brief.Counted(totals.Responses, "request")
	if totals.CostUSD == nil {
		return []string{tokens}
	}
	cost := savings.Dollars(*totals.CostUSD)
	if r.Subscription {
		cost += " at list prices"
	}
	if *totals.SavedUSD != 0 {
		cost += ", not " + savings.Dollars(*totals.CostUSD+*totals.SavedUSD)
	}
	return []string{cost, tokens}
}

func (r Receipt) leverLines() (lines []string) {
	for _, lever := range r.Levers {
		amount := fmt.Sprintf("%s (%.1f%%)", brief.Counted(lever.TokensSaved(), "token"), lever.TokenPercent)
		if lever.BillPercent != nil {
			amount = fmt.Sprintf("%s (%.1f%%)", savings.Dollars(*lever.SavedUSD), *lever.BillPercent)
		}
		lines = append(lines, lever.Name+": "+amount)
	}
	return lines
}

func (r Receipt) limitLines() (lines []string) {
	for _, rise := range r.LimitRises {
		change := "still at"
		if points := int(math.Round(rise.Points)); points > 0 {
			change = "up " + brief.Counted(points, "point") + ", to"
		}
		lines = append(lines, fmt.Sprintf("%s: %s %.0f%%", rise.Name, change, math.Floor(rise.Percent)))
	}
	if len(lines) > 0 {
		lines = append(lines, "from the first response on, with whatever else drew on the plan")
	}
	return lines
}

func (r Receipt) outputLines() []string {
	lines := []string{brief.Number(r.Totals.Shortened) + " shortened"}
	for _, o := range r.Largest {
		lines = append(lines, fmt.Sprintf("%s  %s: %s to %s", o.ID, brief.OneLine(o.Command, 40), brief.Number(o.BytesBefore),
			brief.Counted(o.BytesAfter, "byte")))
	}
	return lines
}

func (r Receipt) fetchLines() []string {
	if r.Totals.Retrievals == 0 && len(r.ReadBack) == 0 {
		return []string{"nothing that had been left out"}
	}
	lines := []string{"what had been left out, " + brief.Counted(max(r.Totals.Retrievals, int64(len(r.ReadBack))), "time")}
	for _, o := range r.ReadBack {
		lines = append(lines, o.ID+"  "+brief.OneLine(o.Command, 60))
	}
	return lines
}

// deedLines show what no estimate can: whether the work went well.
func (r Receipt) deedLines() []string {
	if len(r.Deeds) == 0 {
		return nil
	}
	d := r.Deeds
	lines := []string{strings.Join([]string{
		brief.Counted(d[store.UserTurn], "turn"), brief.Counted(d[store.Poll], "poll"),
		fmt.Sprintf("%s of %s failed", brief.Number(d[store.FailedEdit]), brief.Counted(d[store.Edit], "edit")),
		fmt.Sprintf("%s of %s run again", brief.Number(d[store.Repeat]), brief.Counted(d[store.Command], "command")),
	}, "; ")}
	if heldOut := d[store.HeldOutRequest]; heldOut > 0 {
		lines = append(lines, brief.Counted(heldOut, "request")+" held out by the trial")
	}
	return lines
}

// FindRun gives the run whose id starts with some text.
func FindRun(s *store.Store, start string) (id string, err error) {
	ids, err := s.RunsStartingWith(strings.ToLower(strings.TrimSpace(start)))
	switch {
	case err != nil:
		return "", err
	case len(ids) == 0:
		return "", fmt.Errorf("no run has an id that starts with %q; list them with: everest runs", start)
	case len(ids) > 1 && ids[0] != start:
		return "", fmt.Errorf("more than one run's id starts with %q, such as %s; give more of it", start, strings.Join(ids, ", "))
	}
	return ids[0], nil
}
