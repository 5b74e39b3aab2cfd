package savings

import (
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"everestagi.com/everest/internal/state/store"
)

// A row of an export is of one day, agent, project, model and way of paying.
type row [5]string

// Export writes the chosen runs from a time on as CSV. A model with no price has no dollars.
func Export(to io.Writer, s *store.Store, prices Prices, since time.Time, filter store.Filter) error {
	entries, err := chosenEntries(s, since, filter)
	if err != nil {
		return err
	}
	rows := map[row][]store.Entry{}
	for _, e := range entries {
		paidBy := "key"
		if e.Subscription {
			paidBy = "plan"
		}
		key := row{e.At.Format(time.DateOnly), e.Agent, e.Project, e.Model, paidBy}
		rows[key] = append(rows[key], e)
	}
	table := [][]string{{"day", "agent", "project", "model", "paid_by", "requests", "results_shortened", "retrievals",
		"tokens_used", "tokens_saved", "cost_usd", "saved_usd"}}
	for _, key := range slices.SortedFunc(maps.Keys(rows), func(a, b row) int { return slices.Compare(a[:], b[:]) }) {
		if sum := Summarise(rows[key], prices).Totals; sum.Responses > 0 {
			table = append(table, []string{
				key[0], asText(key[1]), asText(key[2]), asText(key[3]), key[4], fmt.Sprint(sum.Responses), fmt.Sprint(sum.Shortened),
				fmt.Sprint(sum.Retrievals), fmt.Sprint(sum.TokensUsed()), fmt.Sprint(sum.TokensSaved()),
				asAmount(sum.CostUSD), asAmount(sum.SavedUSD),
			})
		}
	}
	return csv.NewWriter(to).WriteAll(table)
}

// asText keeps a spreadsheet from taking a name for a formula.
func asText(name string) string {
	if strings.IndexAny(name, "=+-@\t\r") == 0 {
		return "'" + name
	}
	return name
}

func asAmount(dollars *float64) string {
	if dollars == nil {
		return ""
	}
	return fmt.Sprintf("%.6f", *dollars)
}
