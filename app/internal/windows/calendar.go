package windows

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"everestagi.com/everest/app/internal/ui"
	"everestagi.com/everest/internal/state/savings"
)

const fewestDays = 7

// A period is the stretch of time that one bar stands for.
type period struct {
	name string
	// mostDays is the longest span that is drawn by it.
	mostDays int
	// start gives the first day of the period that holds a day.
	start                 func(day time.Time) time.Time
	labelForm, detailForm string
}

var periods = []period{
	{"day", 62, func(day time.Time) time.Time { return day }, "Jan 2", "Mon Jan 2"},
	{"week", 371, func(day time.Time) time.Time { return day.AddDate(0, 0, -(int(day.Weekday())+6)%7) }, "Jan 2", "the week of Jan 2, 2006"},
	{"month", math.MaxInt, func(day time.Time) time.Time { return day.AddDate(0, 0, 1-day.Day()) }, "Jan 2006", "January 2006"},
}

// plotOf gives a bar for every period from since to now, also those with no use. The zero time means the first day of use.
func plotOf(used []savings.Summary, since, now time.Time) (title, best string, bars []ui.Bar) {
	byDay := map[string]savings.Summary{}
	for _, day := range used {
		byDay[day.Name] = day
	}
	// Days are counted in UTC, since a change of the clocks can skip a local midnight.
	today, first := dayOf(now.Format(time.DateOnly)), dayOf(since.Format(time.DateOnly))
	if since.IsZero() {
		first = today.AddDate(0, 0, 1-fewestDays)
		if len(used) > 0 && dayOf(used[0].Name).Before(first) {
			first = dayOf(used[0].Name)
		}
	}
	days := int(today.Sub(first).Hours()/24) + 1
	by := periods[slices.IndexFunc(periods, func(p period) bool { return days <= p.mostDays })]

	for day := first; !day.After(today); {
		start := by.start(day)
		var tokens int64
		dollars, isPartial := 0.0, false
		for ; by.start(day).Equal(start); day = day.AddDate(0, 0, 1) {
			summary := byDay[day.Format(time.DateOnly)]
			tokens += summary.TokensSaved()
			if summary.SavedUSD != nil {
				dollars += *summary.SavedUSD
			}
			isPartial = isPartial || summary.IsPartial
		}
		description := fmt.Sprintf("%s: %s tokens", start.Format(by.detailForm), ui.Compact(tokens))
		switch {
		case !isPartial:
			description += ", " + savings.Dollars(dollars)
		case dollars != 0:
			description += ", and " + savings.Dollars(dollars) + " on those with a price"
		}
		bars = append(bars, ui.Bar{Value: tokens, Label: start.Format(by.labelForm), Description: description})
	}
	highest := slices.MaxFunc(bars, func(a, b ui.Bar) int { return cmp.Compare(a.Value, b.Value) })
	return "Tokens saved by " + by.name, "The best was " + highest.Description, bars
}

func dayOf(name string) time.Time {
	day, _ := time.Parse(time.DateOnly, name) // every name was written in this form
	return day
}
