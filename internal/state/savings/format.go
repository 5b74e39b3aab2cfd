package savings

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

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

// A Figure is the saving on one base.
type Figure struct {
	// Base names it, as in "API keys". Value is the figure alone, and Detail says what it is of.
	Base, Value, Detail string
	// Claim is the same in a few words, which can follow the word "Everest".
	Claim    string
	Requests int64
}

// Figures gives one for each way in which requests were paid, the one with the most requests first. None is ever worked out from another's.
func (s Summary) Figures() (figures []Figure) {
	if s.OnKeys.Requests > 0 {
		figures = append(figures, s.keyFigure())
	}
	if s.MoreWorkPercent != nil {
		figures = append(figures, s.planFigure())
	}
	if s.IsPartial {
		figures = append(figures, s.unpricedFigure())
	}
	slices.SortStableFunc(figures, func(a, b Figure) int { return cmp.Compare(b.Requests, a.Requests) })
	return figures
}

func (s Summary) keyFigure() Figure {
	keys := s.OnKeys
	figure := Figure{
		Base: "API keys", Value: Dollars(keys.SavedUSD), Requests: keys.Requests,
		Detail: fmt.Sprintf("%.1f%% of a %s bill", keys.Percent(), Dollars(keys.CostUSD+keys.SavedUSD)),
		Claim:  fmt.Sprintf("saved %s (%.1f%% of the bill)", Dollars(keys.SavedUSD), keys.Percent()),
	}
	if keys.SavedUSD < 0 {
		figure.Claim = fmt.Sprintf("cost %s more (%.1f%% of the bill)", Dollars(-keys.SavedUSD), -keys.Percent())
	}
	return figure
}

func (s Summary) planFigure() Figure {
	more := *s.MoreWorkPercent
	figure := Figure{
		Base: "plans", Value: fmt.Sprintf("%+.0f%%", more), Detail: "work from your limit", Requests: s.OnPlans.Requests,
		Claim: fmt.Sprintf("gave about %.0f%% more work from your limit", more),
	}
	if more <= -0.5 {
		figure.Claim = fmt.Sprintf("gave about %.0f%% less work from your limit", -more)
	} else if more < 0.5 {
		figure.Claim = "gave about the same work from your limit"
	}
	return figure
}

func (s Summary) unpricedFigure() Figure {
	used, saved := s.Used.Minus(s.PricedUsed), s.Saved.Minus(s.PricedSaved)
	count := saved.Input() + saved.Output
	percent := 100 * float64(count) / float64(max(1, count+used.Input()+used.Output))
	figure := Figure{
		Base: "models with no price", Value: brief.Number(count), Detail: fmt.Sprintf("tokens, or %.1f%%", percent), Requests: s.Unpriced,
		Claim: fmt.Sprintf("saved %s (%.1f%%)", brief.Counted(count, "token"), percent),
	}
	if count < 0 {
		figure.Claim = fmt.Sprintf("cost %s more (%.1f%%)", brief.Counted(-count, "token"), -percent)
	}
	return figure
}

// Headline gives the first figure's Claim, and names its base if there are others.
func (s Summary) Headline() string {
	switch figures := s.Figures(); {
	case len(figures) > 1:
		return figures[0].Claim + " on " + figures[0].Base
	case len(figures) == 1:
		return figures[0].Claim
	case s.Hooks.BytesSaved < 0:
		return fmt.Sprintf("cost about %s more through hooks", brief.Counted(-s.Hooks.TokensSaved(), "token"))
	case s.Hooks.Results > 0:
		return fmt.Sprintf("saved about %s through hooks", brief.Counted(s.Hooks.TokensSaved(), "token"))
	}
	return "has no estimate, as the server reports no usage"
}

// Notes say what the figures rest on, and what they leave out.
func (r Report) Notes() []string {
	totals := r.Totals
	notes := []string{"These are estimates, net of what the agent had to fetch again."}
	if r.Subscription {
		notes = append(notes, "A plan has no bill: its limit is taken to be used up as list prices would add up.")
	}
	if totals.Hooks.Results > 0 {
		notes = append(notes, fmt.Sprintf("Hooks saved about %s. They see no requests, so that is in no share or dollar figure.",
			brief.Counted(totals.Hooks.TokensSaved(), "token")))
	}
	if totals.IsPartial {
		notes = append(notes, fmt.Sprintf("No price is known for %s, so the dollars leave out %s; see [prices] in the settings.",
			brief.Words(strings.Join(r.UnknownModels, ", "), 80), brief.Counted(totals.Unpriced, "request")))
	}
	if s := r.Snippets; s.Calls > 0 {
		notes = append(notes, fmt.Sprintf("Apart from this, code_snippet saved %s against whole files, in %s.",
			brief.Counted(s.BytesSaved, "byte"), brief.Counted(s.Calls, "call")))
	}
	if totals.Unmetered > 0 {
		notes = append(notes, "The server gave no usage for "+brief.Counted(totals.Unmetered, "request")+", which the figures leave out.")
	}
	return notes
}
