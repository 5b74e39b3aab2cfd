package cli

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/text/brief"
)

func (a *app) savingsCommand() *cobra.Command {
	var details, all, asJSON bool
	var since string
	command := &cobra.Command{
		Use:   "savings",
		Short: "Estimate what the latest run, or a span of time, has saved",
		Args:  cobra.NoArgs,
		RunE: a.action(func(*cobra.Command, []string) error {
			from, err := parseSince(since, time.Now())
			if err != nil {
				return err
			}
			var report savings.Report
			if all || since != "" {
				report, err = savings.Since(a.env.Store, a.env.Prices(), from)
			} else {
				report, err = savings.Latest(a.env.Store, a.env.Prices())
			}
			switch {
			case err != nil:
				return fmt.Errorf("%w; run: everest doctor", err)
			case asJSON:
				return a.printJSON(report)
			case report.Totals.Responses == 0 && since != "":
				a.printf("No requests since %s.\n", shortTime(from))
			case report.Totals.Responses == 0:
				a.printf("No runs yet. Work with codex for a while, then look here again.\n")
			default:
				a.printSavings(report, details)
			}
			return nil
		}),
	}
	command.Flags().BoolVar(&details, "details", false, "add the token buckets, the kinds of output and the prices")
	command.Flags().BoolVar(&all, "all", false, "totals of every run, by day, project and kind of output")
	command.Flags().StringVar(&since, "since", "", "like --all, from `WHEN` on: 12h, 7d, 4w or 2026-12-01")
	jsonFlag(command, &asJSON)
	return command
}

var days = regexp.MustCompile(`^(\d{1,4})([dw])$`)

func parseSince(text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if match := days.FindStringSubmatch(text); match != nil {
		count, _ := strconv.Atoi(match[1])
		if match[2] == "w" {
			count *= 7
		}
		return now.AddDate(0, 0, -count), nil
	}
	if span, err := time.ParseDuration(text); err == nil && span > 0 {
		return now.Add(-span), nil
	}
	if date, err := time.ParseInLocation(time.DateOnly, text, now.Location()); err == nil {
		return date, nil
	}
	return time.Time{}, usagef("--since takes a span such as 12h, 7d or 4w, or a date such as 2026-12-01, not %q", text)
}

func (a *app) printSavings(report savings.Report, details bool) {
	a.printCard(report)
	if report.Run == nil {
		a.printGroups("DAY", report.Days)
		a.printGroups("PROJECT", report.Projects)
	}
	if report.Run == nil || details {
		a.printGroups("KIND OF OUTPUT", report.Kinds)
	}
	if details {
		a.printDetails(report)
	}
}

func (a *app) printCard(report savings.Report) {
	totals, title := report.Totals, "All runs"
	if run := report.Run; run != nil {
		title = fmt.Sprintf("Latest run: %s, %s", run.Agent, shortTime(run.Started))
		if run.Project != "" {
			title += ", in " + a.env.Layout.Display(run.Project)
		}
	} else if report.Since != nil {
		title = "Since " + shortTime(*report.Since)
	}
	colour := green
	if totals.TokensSaved() < 0 {
		colour = yellow
	}
	a.printf("%s\n\n  %s\n\n", a.paint(bold, title), a.paint(colour, "Everest "+totals.Headline()))
	if totals.CostUSD != nil {
		a.printf("  bill     %s, not %s\n", savings.Dollars(*totals.CostUSD), savings.Dollars(*totals.CostUSD+*totals.SavedUSD))
	}
	a.printf("  tokens   %s, not %s\n", brief.Number(totals.TokensUsed()), brief.Number(totals.TokensUsed()+totals.TokensSaved()))
	a.printf("  results  %s shortened, %s fetched again, in %s\n\n", brief.Number(totals.Shortened), brief.Number(totals.Retrievals),
		brief.Counted(totals.Responses, "request"))

	notes := []string{"This is an estimate, net of originals fetched again."}
	if totals.CostUSD != nil && report.Subscription {
		notes = append(notes, "A subscription is not billed by the token: dollars are list-price equivalents.")
	}
	if len(report.UnknownModels) > 0 {
		notes = append(notes, fmt.Sprintf("No price is known for %s, which counts in tokens only; see [prices] in the settings.",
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
	for _, note := range notes {
		a.printf("  %s\n", a.paint(faint, note))
	}
}

func (a *app) printGroups(title string, groups []savings.Summary) {
	if len(groups) == 0 {
		return
	}
	rows := [][]string{{title, "RESULTS", "TOKENS SAVED", "DOLLARS", "OF THE BILL"}}
	for _, g := range groups {
		dollars, share := "-", "-"
		if g.BillPercent != nil {
			dollars, share = savings.Dollars(*g.SavedUSD), fmt.Sprintf("%.1f%%", *g.BillPercent)
		}
		name := a.env.Layout.Display(cmp.Or(g.Name, "(not known)"))
		rows = append(rows, []string{brief.OneLine(name, 60), brief.Number(cmp.Or(g.Shortened, g.Retrievals)),
			brief.Number(g.TokensSaved()), dollars, share})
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
	a.printf("\nUsed tokens are the server's figures. Saved ones are o200k counts: priced as new input on a\n"+
		"result's first request, and as cached after that. List prices are those of %s.\n", report.PricesAsOf)
	if report.Subscription {
		a.printf("A subscription pays nothing for cache writes.\n")
	}
}
