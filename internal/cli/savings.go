package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"everestagi.com/everest/internal/state/limits"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/text/brief"
)

func (a *app) savingsCommand() *cobra.Command {
	var details, asJSON bool
	var scope scopeFlags
	command := &cobra.Command{
		Use:   "savings",
		Short: "Estimate what the latest run, or a span of time, has saved",
		Args:  cobra.NoArgs,
		RunE: a.action(func(*cobra.Command, []string) error {
			report, err := a.readSavings(scope)
			switch {
			case err != nil:
				return err
			case asJSON:
				return a.printJSON(struct {
					savings.Report
					Limits []limits.Window `json:"limits"`
				}{report, a.env.Limits()})
			case report.Totals.IsEmpty() && a.describeScope(report.Since, report.Filter) != "":
				a.printf("No requests%s.\n", a.describeScope(report.Since, report.Filter))
			case report.Totals.IsEmpty():
				a.printf("No runs yet. Work with an agent for a while, then look here again.\n")
			default:
				a.printSavings(report, details)
			}
			return nil
		}),
	}
	command.Flags().BoolVar(&details, "details", false, "add the token buckets, the kinds of output and the prices")
	scope.register(command)
	jsonFlag(command, &asJSON)
	return command
}

func (a *app) readSavings(scope scopeFlags) (report savings.Report, err error) {
	since, filter, err := scope.parse(a.env.Layout.Home)
	if err != nil {
		return report, err
	}
	if scope.isLatestRun() {
		report, err = savings.Latest(a.env.Store, a.env.Prices())
	} else {
		report, err = savings.SinceOf(a.env.Store, a.env.Prices(), since, filter)
	}
	if err != nil {
		return report, fmt.Errorf("%w; run: everest doctor", err)
	}
	return report, nil
}

func (a *app) printSavings(report savings.Report, details bool) {
	a.printCard(report)
	if report.Run == nil {
		a.printGroups("DAY", report.Days)
		a.printGroups("AGENT", report.Agents)
		a.printGroups("PROJECT", report.Projects)
	}
	if len(report.Levers) > 1 {
		a.printGroups("LEVER", report.Levers)
	}
	if report.Run == nil || details {
		a.printGroups("KIND OF OUTPUT", report.Kinds)
	}
	if details {
		a.printDetails(report)
	}
}

func (a *app) printCard(report savings.Report) {
	totals := report.Totals
	title := "All runs" + a.describeScope(report.Since, report.Filter)
	if report.Run != nil {
		title = a.describeRun(*report.Run)
	}
	colour := green
	if totals.TokensSaved() < 0 {
		colour = yellow
	}
	a.printf("%s\n\n  %s, an estimate\n\n", a.paint(bold, title), a.paint(colour, "Everest "+totals.Headline()))
	if report.Subscription {
		a.printField("limits", a.describeLimits(a.env.Limits())...)
	}
	if totals.CostUSD != nil {
		with, without := savings.Dollars(*totals.CostUSD), savings.Dollars(*totals.CostUSD+*totals.SavedUSD)
		if report.Subscription {
			a.printField("worth", with+" at list prices, not "+without)
		} else {
			a.printField("bill", with+", not "+without)
		}
	}
	results := brief.Number(totals.Shortened) + " shortened"
	if totals.Responses > 0 {
		a.printField("tokens", brief.Number(totals.TokensUsed())+", not "+brief.Number(totals.TokensUsed()+totals.TokensSaved()))
		results += fmt.Sprintf(", %s fetched again, in %s", brief.Number(totals.Retrievals), brief.Counted(totals.Responses, "request"))
	}
	a.printField("results", results)
	if hooks := totals.Hooks; hooks.Results > 0 {
		a.printField("hooks", fmt.Sprintf("%s of those, by about %s", brief.Number(hooks.Results), brief.Counted(hooks.TokensSaved(), "token")))
	}
	a.printf("\n")
	for _, note := range savingsNotes(report) {
		a.printf("  %s\n", a.paint(faint, note))
	}
}

func savingsNotes(report savings.Report) []string {
	totals := report.Totals
	notes := []string{"The figures are net of what the agent had to fetch again."}
	if report.Subscription {
		notes = append(notes, "No vendor gives a limit in tokens, so this takes yours to be used up as list prices would add up.")
	}
	if totals.Hooks.Results > 0 {
		notes = append(notes, "A hook sees no requests: its results count once, and in no share or dollar figure.")
	}
	if len(report.UnknownModels) > 0 {
		notes = append(notes, fmt.Sprintf("No price is known for %s, so a total that includes it has no dollars; see [prices] in the settings.",
			strings.Join(report.UnknownModels, ", ")))
	}
	if s := report.Snippets; s.Calls > 0 {
		notes = append(notes, fmt.Sprintf("Apart from this, code_snippet saved %s against whole files, in %s.",
			brief.Counted(s.BytesSaved, "byte"), brief.Counted(s.Calls, "call")))
	}
	if totals.Unmetered > 0 {
		notes = append(notes, fmt.Sprintf("The server gave no usage for %s, which the figures leave out.",
			brief.Counted(totals.Unmetered, "request")))
	}
	return notes
}

func (a *app) printGroups(title string, groups []savings.Summary) {
	if len(groups) == 0 {
		return
	}
	rows := [][]string{{title, "RESULTS", "TOKENS SAVED", "DOLLARS", "SHARE"}}
	for _, g := range groups {
		dollars, share := "-", "-"
		if g.BillPercent != nil {
			dollars, share = savings.Dollars(*g.SavedUSD), fmt.Sprintf("%.1f%%", *g.BillPercent)
		}
		name := a.env.Layout.Display(cmp.Or(g.Name, "(not known)"))
		rows = append(rows, []string{brief.OneLine(name, 60), brief.Number(cmp.Or(g.Shortened, g.Retrievals)),
			brief.Number(g.TokensSaved() + g.Hooks.TokensSaved()), dollars, share})
	}
	a.printf("\n")
	a.printTable("lrrrr", rows)
}

func (a *app) printDetails(report savings.Report) {
	used, saved := report.Totals.Used, report.Totals.Saved
	a.printf("\n")
	a.printTable("lrr", [][]string{
		{"TOKENS", "USED", "SAVED"},
		{"uncached input", brief.Number(used.Uncached), brief.Number(saved.Uncached)},
		{"cached input", brief.Number(used.Cached), brief.Number(saved.Cached)},
		{"cache writes", brief.Number(used.CacheWrite), brief.Number(saved.CacheWrite)},
		{"output", brief.Number(used.Output), brief.Number(saved.Output)},
	})
	if len(report.Rates) > 0 {
		rows := [][]string{{"$ PER MILLION", "INPUT", "CACHED", "WRITE", "OUTPUT"}}
		for _, model := range slices.Sorted(maps.Keys(report.Rates)) {
			r := report.Rates[model]
			rows = append(rows, []string{model, fmt.Sprint(r.Input), fmt.Sprint(r.Cached), fmt.Sprint(r.CacheWrite), fmt.Sprint(r.Output)})
		}
		a.printf("\n")
		a.printTable("lrrrr", rows)
	}
	if c := report.Compressor; c.Calls > 0 {
		a.printf("\nThe compressor itself took %s input and %s output tokens in %s, and %.1f s (%d ms a call).\nIts cost is not subtracted.\n",
			brief.Number(c.InputTokens), brief.Number(c.OutputTokens), brief.Counted(c.Calls, "call"), float64(c.DelayMillis)/1000,
			c.DelayMillis/c.Calls)
	}
	a.printf("\nUsed tokens are the server's figures. Saved ones are counted with OpenAI's tokenizer, scaled for Claude,\n"+
		"and priced as the cache would have served them. List prices are those of %s.\n", report.PricesAsOf)
	if report.Subscription {
		a.printf("A ChatGPT plan pays nothing for cache writes.\n")
	}
}
