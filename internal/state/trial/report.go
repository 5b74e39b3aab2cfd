package trial

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/brief"
)

// A Group adds up the lots that had Everest, or those that were held out.
type Group struct {
	Lots     int     `json:"conversations"`
	Requests int64   `json:"requests"`
	Dollars  float64 `json:"cost_usd"`
	// Unpriced counts the requests that are taken at typical prices.
	Unpriced int64       `json:"unpriced_requests"`
	Deeds    store.Deeds `json:"deeds"`
}

// A Report is how the latest trial stands.
type Report struct {
	// Trial is null if there has been none.
	Trial    *Trial    `json:"trial"`
	Running  bool      `json:"running"`
	With     Group     `json:"with_everest"`
	Without  Group     `json:"without_everest"`
	Findings []Finding `json:"measures"`
}

// ReadReport compares the lots that the store has.
func ReadReport(s *store.Store, prices savings.Prices, now time.Time) (report Report, err error) {
	report = Report{With: Group{Deeds: store.Deeds{}}, Without: Group{Deeds: store.Deeds{}}, Findings: []Finding{}}
	t := Read(s)
	if t.ID == "" {
		return report, nil
	}
	report.Trial, report.Running = &t, t.IsRunning()
	var counts []store.LotCount
	if s.Exists() {
		counts, err = s.CountsOfTrial(t.ID)
	}
	tallies := report.tally(counts, prices)
	report.Findings = Compare(tallies, t.HeldOutPercent)
	// A first morning's pace would not last through the night.
	lotsInADay := float64(len(tallies)) / max(1, t.Length(now).Hours()/24)
	for i, finding := range report.Findings {
		if finding.Verdict == TooEarly && lotsInADay > 0 {
			report.Findings[i].DaysLeft = new(int(math.Ceil(float64(finding.LotsNeeded-len(tallies)) / lotsInADay)))
		}
	}
	return report, err
}

// tally also fills in the two groups. It leaves out a lot for which no server reported usage.
func (r *Report) tally(counts []store.LotCount, prices savings.Prices) (tallies []Tally) {
	places := map[string]int{}
	for _, count := range counts {
		if _, isKnown := places[count.Lot]; !isKnown && count.Line == store.LineUsage {
			places[count.Lot] = len(tallies)
			tallies = append(tallies, Tally{HeldOut: count.HeldOut, Deeds: store.Deeds{}})
			r.groupOf(count.HeldOut).Lots++
		}
	}
	for _, count := range counts {
		place, isMetered := places[count.Lot]
		if !isMetered || count.Line == store.LineUnmetered {
			continue
		}
		tally, group := &tallies[place], r.groupOf(count.HeldOut)
		if deed := store.Deed(count.Line); count.Line != store.LineUsage {
			tally.Deeds[deed] += count.Count
			group.Deeds[deed] += count.Count
			if deed == store.UserTurn && tally.Stratum == "" {
				tally.Stratum = count.Agent + " " + count.Model
			}
			continue
		}
		cost, isPriced := prices.Weigh(count.Entry)
		tally.Requests += count.Count
		tally.Dollars += cost
		group.Requests += count.Count
		group.Dollars += cost
		if !isPriced {
			group.Unpriced += count.Count
		}
	}
	return tallies
}

func (r *Report) groupOf(heldOut bool) *Group {
	if heldOut {
		return &r.Without
	}
	return &r.With
}

// Headline says what the trial has found so far, or about how long it has left.
func (r Report) Headline() string {
	var found []string
	for _, f := range r.Findings {
		if f.Verdict.ClaimsDifference() {
			found = append(found, fmt.Sprintf("the %s (%s)", strings.ToLower(f.Title), f.Verdict))
		}
	}
	switch {
	case len(found) > 0:
		return "Everest makes a difference to " + strings.Join(found, ", and to ")
	case r.With.Lots+r.Without.Lots == 0:
		return "Too early: no conversation has been counted yet"
	case !slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Verdict == TooEarly }):
		return "No clear difference, in cost or in what the agents did"
	case r.Findings[0].Verdict == Alike:
		return "No clear difference in the cost of a request, and too early for some of the rest"
	case r.Running:
		return "Too early: " + r.Findings[0].timeLeft() + " to go, for the cost of a request"
	}
	return "It was stopped too early to tell"
}

func (f Finding) timeLeft() string {
	switch days := *f.DaysLeft; {
	case days > 365:
		return "over a year"
	case days > 70:
		return "about " + brief.Counted((days+15)/30, "month")
	case days > 13:
		return "about " + brief.Counted((days+3)/7, "week")
	default:
		return "about " + brief.Counted(days, "day")
	}
}

// Table gives the findings in words, below a row of headings.
func (r Report) Table() [][]string {
	rows := [][]string{{"Measure", "With", "Without", "Difference", "Could be from", "Verdict"}}
	for _, f := range r.Findings {
		interval, verdict := "-", string(f.Verdict)
		if f.Low != nil {
			interval = f.signed(f.Low) + " to " + f.signed(f.High)
		}
		if f.DaysLeft != nil && r.Running {
			verdict += ": " + f.timeLeft()
		}
		rows = append(rows, []string{f.Title, f.figure(f.With), f.figure(f.Without), f.signed(f.Difference), interval, verdict})
	}
	return rows
}

func (f Finding) figure(value *float64) string {
	switch {
	case value == nil:
		return "-"
	case f.IsMoney && f.Without != nil && *f.Without < 1: // whole cents would hide a request's difference
		return fmt.Sprintf("%.1f¢", 100**value)
	case f.IsMoney:
		return savings.Dollars(*value)
	}
	return fmt.Sprintf("%.1f", *value)
}

func (f Finding) signed(value *float64) string {
	if value != nil && *value > 0 {
		return "+" + f.figure(value)
	}
	return f.figure(value)
}

// Describe gives a group's size.
func (g Group) Describe() string {
	text := fmt.Sprintf("%s, %s, %s at list prices", brief.Counted(g.Lots, "conversation"), brief.Counted(g.Requests, "request"),
		savings.Dollars(g.Dollars))
	if g.Unpriced > 0 {
		text += fmt.Sprintf(" (%s of those requests at typical prices)", brief.Number(g.Unpriced))
	}
	return text
}

// Method explains a report's table.
const Method = "Each difference compares conversations of the same agent and model. " +
	"Its interval holds 19 times in 20, however often you look. Nothing here is an estimate of Everest's."

// Terms says what a trial does, and what it will cost.
func Terms(s *store.Store, prices savings.Prices, heldOutPercent int) []string {
	recent, _ := savings.Since(s, prices, time.Now().Add(-savings.Habit)) // without a history, the price is only a share
	month := recent.Totals
	price := fmt.Sprintf("It costs you %d%% of what Everest saves", heldOutPercent)
	if month.SavedUSD != nil && *month.SavedUSD > 0 {
		price += fmt.Sprintf(": about %s a month at list prices, by your last 30 days", savings.Dollars(*month.SavedUSD*float64(heldOutPercent)/100))
	}
	return []string{
		fmt.Sprintf("A random %d%% of your new conversations get nothing from Everest but counting.", heldOutPercent),
		price + ".",
		fmt.Sprintf("Costs vary so much that a verdict takes about %s, which is weeks of work.",
			brief.Counted(Compare(nil, heldOutPercent)[0].LotsNeeded, "conversation")),
		"Nothing is sent anywhere. Agents that are running now take part from their next start.",
	}
}
