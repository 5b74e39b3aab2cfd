package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"everestagi.com/everest/internal/replay"
	"everestagi.com/everest/internal/state/limits"
	"everestagi.com/everest/internal/state/receipt"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/text/brief"
)

func (a *app) savingsCommand() *cobra.Command {
	var details, asJSON, asCSV bool
	var scope scopeFlags
	command := &cobra.Command{
		Use:   "savings",
		Short: "Give the receipt for a run, or estimate what a span of time has saved",
		Args:  cobra.NoArgs,
		RunE: a.action(func(command *cobra.Command, _ []string) error {
			switch {
			case asCSV:
				return a.exportSavings(scope)
			case scope.isOneRun():
				return a.showReceipt(scope.run, details, asJSON)
			}
			return a.showTotals(command.Context(), scope, details, asJSON)
		}),
	}
	command.Flags().BoolVar(&details, "details", false, "add the token buckets, the kinds of output and the prices")
	command.Flags().BoolVar(&asCSV, "csv", false, "print a row for each day, agent, project and model; of all time, unless a flag narrows that")
	scope.register(command)
	jsonFlag(command, &asJSON)
	command.MarkFlagsMutuallyExclusive("csv", "json")
	command.MarkFlagsMutuallyExclusive("csv", "run")
	return command
}

func (a *app) exportSavings(scope scopeFlags) error {
	since, filter, err := scope.parse(a.env.Layout.Home)
	if err != nil {
		return err
	}
	var table strings.Builder
	if err := savings.Export(&table, a.env.Store, a.env.Prices(), since, filter); err != nil {
		return fmt.Errorf("%w; run: everest doctor", err)
	}
	return a.printData(table.String())
}

const noRunsYet = "No runs yet. Work with an agent for a while, then look here again.\n"

func (a *app) showReceipt(run string, details, asJSON bool) error {
	pick, err := a.pickRuns(run)
	if err != nil {
		return err
	}
	r, err := receipt.Read(a.env.Store, a.env.Prices(), pick)
	switch {
	case err != nil:
		return fmt.Errorf("%w; run: everest doctor", err)
	case asJSON:
		return a.printJSON(struct {
			receipt.Receipt
			Limits []limits.Window `json:"limits"`
		}{r, a.env.Limits()})
	case r.Run == nil:
		a.printf(noRunsYet)
		return nil
	}
	a.printf("%s\n\n  %s\n\n", a.paint(bold, a.describeRun(*r.Run)), a.paintSaving(r.Totals, "Everest "+r.Sentence()))
	for _, row := range r.Rows() {
		a.printField(row.Name, row.Lines...)
	}
	a.printNotes(r.Notes())
	if details {
		a.printGroups("KIND OF OUTPUT", r.Kinds)
		a.printDetails(r.Report)
	}
	return nil
}

func (a *app) paintSaving(totals savings.Summary, text string) string {
	if totals.TokensSaved() < 0 {
		return a.paint(yellow, text)
	}
	return a.paint(green, text)
}

func (a *app) printNotes(notes []string) {
	a.printf("\n")
	for _, note := range notes {
		a.printf("  %s\n", a.paint(faint, note))
	}
}

func (a *app) showTotals(ctx context.Context, scope scopeFlags, details, asJSON bool) error {
	since, filter, err := scope.parse(a.env.Layout.Home)
	if err != nil {
		return err
	}
	report, err := savings.SinceOf(a.env.Store, a.env.Prices(), since, filter)
	var before replay.Before
	if err == nil && scope == (scopeFlags{all: true}) {
		before, err = replay.ReadBefore(ctx, a.env, nil)
	}
	switch words := a.describeScope(report.Since, report.Filter); {
	case err != nil:
		return fmt.Errorf("%w; run: everest doctor", err)
	case asJSON:
		return a.printJSON(struct {
			savings.Report
			Limits []limits.Window `json:"limits"`
			Before replay.Before   `json:"before_everest,omitzero"`
		}{report, a.env.Limits(), before})
	case report.Totals.IsEmpty() && words != "":
		a.printf("No requests%s.\n", words)
	case report.Totals.IsEmpty():
		a.printf(noRunsYet)
	default:
		a.printTotals(report, "All runs"+words, details)
	}
	if sentence := before.Sentence(a.env.Config.Level); sentence != "" {
		a.printf("\n%s\n", strings.Replace(sentence, ". ", ".\n", 1))
	}
	return nil
}

func (a *app) printTotals(report savings.Report, title string, details bool) {
	totals := report.Totals
	a.printf("%s\n\n", a.paint(bold, title))
	for _, figure := range totals.Figures() {
		line := fmt.Sprintf("On %s, Everest %s, over %s", figure.Base, figure.Claim, brief.Counted(figure.Requests, "request"))
		a.printf("  %s\n", a.paintSaving(totals, line))
	}
	if len(totals.Figures()) == 0 {
		a.printf("  Everest %s\n", totals.Headline())
	}
	a.printf("\n")
	if keys := totals.OnKeys; keys.Requests > 0 {
		a.printField("bill", savings.Dollars(keys.CostUSD)+", not "+savings.Dollars(keys.CostUSD+keys.SavedUSD))
	}
	if report.Subscription {
		a.printField("limits", a.describeLimits(a.env.Limits())...)
	}
	results := brief.Number(totals.Shortened) + " shortened"
	if totals.Responses > 0 {
		a.printField("tokens", brief.Number(totals.TokensUsed())+", not "+brief.Number(totals.TokensUsed()+totals.TokensSaved()))
		results += fmt.Sprintf(", %s fetched again, in %s", brief.Number(totals.Retrievals), brief.Counted(totals.Responses, "request"))
	}
	a.printField("results", results)
	a.printNotes(append(report.Notes(), "Below, dollars are at list prices. No estimate shows how the model acted; to test that: everest trial"))
	a.printGroups("DAY", report.Days)
	a.printGroups("AGENT", report.Agents)
	a.printGroups("PROJECT", report.Projects)
	if len(report.Levers) > 1 {
		a.printGroups("LEVER", report.Levers)
	}
	a.printGroups("KIND OF OUTPUT", report.Kinds)
	if details {
		a.printDetails(report)
	}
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
		rows = append(rows, []string{brief.OneLine(name, 120), brief.Number(cmp.Or(g.Shortened, g.Retrievals)),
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
