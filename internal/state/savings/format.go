package savings

import (
	"fmt"
	"math"

	"everestagi.com/everest/internal/text/brief"
)

// Dollars writes an amount, with more places when it is small.
func Dollars(amount float64) string {
	switch {
	case amount < 0:
		return "-" + Dollars(-amount)
	case amount > 0 && amount < 0.1:
		return fmt.Sprintf("$%.4f", amount)
	}
	return fmt.Sprintf("$%.2f", math.Abs(amount))
}

// Headline gives the saving in a few words.
func (s Summary) Headline() string {
	switch {
	case s.BillPercent == nil && s.TokensSaved() < 0:
		return fmt.Sprintf("cost %s more (%.1f%%)", brief.Counted(-s.TokensSaved(), "token"), -s.TokenPercent)
	case s.BillPercent == nil:
		return fmt.Sprintf("saved %s (%.1f%%)", brief.Counted(s.TokensSaved(), "token"), s.TokenPercent)
	case *s.SavedUSD < 0:
		return fmt.Sprintf("cost %s more (%.1f%% of the bill)", Dollars(-*s.SavedUSD), -*s.BillPercent)
	}
	return fmt.Sprintf("saved %s (%.1f%% of the bill)", Dollars(*s.SavedUSD), *s.BillPercent)
}

// Sentence gives a run's saving in one line.
func (r Report) Sentence() string {
	totals := r.Totals
	if totals.Unmetered == totals.Responses {
		return "the server reported no usage, so there is no estimate of the saving"
	}
	if totals.Shortened == 0 && totals.TokensSaved() == 0 {
		return "nothing was shortened in this run"
	}
	basis := "an estimate"
	if r.Subscription && totals.SavedUSD != nil {
		basis = "an estimate at list prices"
	}
	return fmt.Sprintf("%s on %s, %s", totals.Headline(), brief.Counted(totals.Shortened, "new result"), basis)
}
