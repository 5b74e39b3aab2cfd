package savings

import (
	"fmt"
	"math"

	"everestagi.com/everest/internal/text/brief"
)

// Dollars writes an amount as people do: $1,234.50, or under a cent, 0.4¢.
func Dollars(amount float64) string {
	cents := math.Abs(100 * amount)
	switch {
	case amount < 0:
		return "-" + Dollars(-amount)
	case cents > 0 && cents < 0.95:
		places := int(math.Ceil(-math.Log10(cents))) // up to the first digit that is not 0
		return fmt.Sprintf("%.*f¢", min(places, 3), cents)
	}
	whole := int64(math.Round(cents))
	return fmt.Sprintf("$%s.%02d", brief.Number(whole/100), whole%100)
}

// MoreWork says what the saving means to a subscriber, as in "about 19% more work from your limit". It is empty for anyone else.
func (s Summary) MoreWork() string {
	switch more := s.MoreWorkPercent; {
	case more == nil:
		return ""
	case *more <= -0.5:
		return fmt.Sprintf("about %.0f%% less work from your limit", -*more)
	case *more < 0.5:
		return "about the same work from your limit"
	default:
		return fmt.Sprintf("about %.0f%% more work from your limit", *more)
	}
}

// Headline gives the saving in a few words, and in the user's own terms. It can follow the word "Everest".
func (s Summary) Headline() string {
	if s.MoreWorkPercent != nil {
		return "gave " + s.MoreWork()
	}
	return s.Amount()
}

// Amount gives the saving in dollars, or else in tokens. A subscriber's dollars are not called a bill.
func (s Summary) Amount() string {
	whole := " of the bill"
	if s.MoreWorkPercent != nil {
		whole = " at list prices"
	}
	switch {
	case s.Responses == 0 && s.Hooks.BytesSaved < 0:
		return fmt.Sprintf("cost about %s more through hooks", brief.Counted(-s.Hooks.TokensSaved(), "token"))
	case s.Responses == 0 && s.Hooks.Results > 0:
		return fmt.Sprintf("saved about %s through hooks", brief.Counted(s.Hooks.TokensSaved(), "token"))
	case s.BillPercent == nil && s.TokensSaved() < 0:
		return fmt.Sprintf("cost %s more (%.1f%%)", brief.Counted(-s.TokensSaved(), "token"), -s.TokenPercent)
	case s.BillPercent == nil:
		return fmt.Sprintf("saved %s (%.1f%%)", brief.Counted(s.TokensSaved(), "token"), s.TokenPercent)
	case *s.SavedUSD < 0:
		return fmt.Sprintf("cost %s more (%.1f%%%s)", Dollars(-*s.SavedUSD), -*s.BillPercent, whole)
	}
	return fmt.Sprintf("saved %s (%.1f%%%s)", Dollars(*s.SavedUSD), *s.BillPercent, whole)
}

// Sentence gives a run's saving in one line.
func (r Report) Sentence() string {
	totals := r.Totals
	if totals.Unmetered == totals.Responses && totals.Hooks.Results == 0 {
		return "the server reported no usage, so there is no estimate of the saving"
	}
	if totals.Shortened == 0 && len(r.Levers) == 0 {
		return "nothing was shortened in this run"
	}
	results := brief.Counted(totals.Shortened, "new result")
	if totals.MoreWorkPercent != nil {
		return fmt.Sprintf("%s, an estimate; it %s on %s", totals.Headline(), totals.Amount(), results)
	}
	return fmt.Sprintf("%s on %s, an estimate", totals.Headline(), results)
}
