package testkit

import (
	"fmt"
	"math/rand/v2"
	"time"

	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/tokens"
)

// History makes up the ledger of someone who works with an agent on most of the days
// up to now: six runs a day of an hour each, in the projects given.
func History(now time.Time, days int, projects ...string) (batch store.Batch) {
	random := rand.New(rand.NewPCG(1, 2))
	for back := range days {
		day := now.AddDate(0, 0, -back)
		pace := 0.3 + random.Float64()
		if weekday := day.Weekday(); back > 0 && (weekday == time.Saturday || weekday == time.Sunday) {
			pace /= 6
		}
		for n := range 6 {
			end := day.Add(-time.Duration(n) * time.Hour)
			run := store.Run{ID: fmt.Sprint(back, "-", n), Agent: "codex", PID: 1, Started: end.Add(-time.Hour), Active: end, Ended: &end}
			run.Project = projects[min(random.IntN(len(projects)), random.IntN(len(projects)))]
			batch.Runs = append(batch.Runs, run)
			for quarter := range 4 {
				add := func(line string, count int64, size float64) {
					batch.Entries = append(batch.Entries, store.Entry{
						Run: run.ID, At: end.Add(-time.Duration(quarter) * 15 * time.Minute), Model: "gpt-6.1-sol", Line: line, Count: count,
						Tokens: tokens.Usage{Uncached: int64(size*pace/1000) * 100, Cached: int64(size*pace/100) * 100},
					})
				}
				add(store.LineUsage, 9, 600_000)
				batch.Spending = append(batch.Spending, spendingOf(batch.Entries[len(batch.Entries)-1], now)...)
				for rank, kind := range []string{"test", "search", "read", "json", "log"} {
					add(kind, random.Int64N(2), 30_000/float64(1+rank))
				}
			}
		}
	}
	return batch
}

// madeUpSplit gives the percent of a request's input that goes on each thing.
var madeUpSplit = []struct {
	line, name string
	percent    int64
}{
	{"reads", "", 31}, {"logs", "", 19}, {"messages", "", 16}, {"searches", "", 11}, {"instructions", "", 9},
	{"tool_definitions", "", 5}, {"tool_definitions", "tickets", 4}, {"diffs", "", 3}, {"other_results", "", 2},
	{store.LineCommand, "pytest", 12}, {store.LineCommand, "rg", 9}, {store.LineCommand, "git diff", 3}, {store.LineCommand, "npm run", 2},
	{store.LineFile, "src/orders.py", 14}, {store.LineFile, "src/billing/invoice.py", 6},
}

// spendingOf splits some usage up. Commands and files are named only for the last 30 days, as in a history that has been swept.
func spendingOf(whole store.Entry, now time.Time) (rows []store.Spending) {
	for _, share := range madeUpSplit {
		row := store.Spending{Entry: whole, Name: share.name}
		row.Line = share.line
		row.Count = 0
		row.Tokens = tokens.Usage{Uncached: whole.Tokens.Uncached * share.percent / 100, Cached: whole.Tokens.Cached * share.percent / 100}
		if !row.IsSubject() || whole.At.After(now.AddDate(0, 0, -30)) {
			rows = append(rows, row)
		}
	}
	return rows
}

// OddRequests are four on a plan, whose saving is 43% of their use, and three of a model with no price. They are in the project /odd.
func OddRequests(now time.Time) store.Batch {
	entry := func(model, line string, count, size int64) store.Entry {
		return store.Entry{Run: "odd", At: now, Model: model, Subscription: model != "unheard-of",
			Line: line, Count: count, Tokens: tokens.Usage{Uncached: size}}
	}
	return store.Batch{
		Runs: []store.Run{{ID: "odd", Agent: "codex", Project: "/odd", PID: 1, Started: now, Active: now, Ended: &now}},
		Entries: []store.Entry{
			entry("gpt-6.1-sol", store.LineUsage, 4, 100_000), entry("gpt-6.1-sol", "test", 1, 43_000),
			entry("unheard-of", store.LineUsage, 3, 45_000), entry("unheard-of", "log", 1, 5000),
		},
	}
}
