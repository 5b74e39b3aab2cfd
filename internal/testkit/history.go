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
						Tokens: tokens.Usage{Uncached: int64(size * pace / 10), Cached: int64(size * pace)},
					})
				}
				add(store.LineUsage, 9, 600_000)
				for rank, kind := range []string{"test", "search", "read", "json", "log"} {
					add(kind, random.Int64N(2), 30_000/float64(1+rank))
				}
			}
		}
	}
	return batch
}
