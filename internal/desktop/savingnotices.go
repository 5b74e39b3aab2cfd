package desktop

import (
	"fmt"
	"time"

	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/receipt"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/status"
	"everestagi.com/everest/internal/text/brief"
)

const (
	worthTelling   = 5_000 // tokens
	firstMilestone = 100_000
)

// saving gives the notice of a milestone, or else of a run that has just ended. Too soon after
// the last such notice, a milestone is put off and a run gets none.
func (n *notifier) saving(env *service.Env, state State, now time.Time) (notice *Notice) {
	if !env.Store.Exists() {
		return nil
	}
	// Far enough back to see a conversation that has just gone quiet. A store that cannot be read is a problem of its own.
	runs, _ := env.Store.RunsSince(now.Add(-status.Lately - noticeEvery))
	ended := n.newlyEnded(runs, now)
	if now.Sub(n.told.Saving).Abs() < noticeEvery {
		return nil
	}
	notice = n.milestone(env, state, now)
	for _, run := range ended {
		if notice != nil {
			break
		}
		r, err := receipt.ReadTotals(env.Store, env.Prices(), store.Pick{Run: run.ID})
		if err == nil && isWorthTelling(r.Totals) {
			offer := Line{Label: "Show the receipt", Action: Action{Verb: Open, Page: PageReceipt, Run: run.ID}}
			notice = &Notice{AgentTitle(run.Agent) + " finished", "Everest " + r.Sentence() + ".", offer}
		}
	}
	if notice != nil {
		n.told.Saving = now
	}
	return notice
}

func isWorthTelling(totals savings.Summary) bool {
	return totals.TokensSaved() >= worthTelling && (totals.SavedUSD == nil || *totals.SavedUSD > 0)
}

// newlyEnded counts a conversation through the standing proxy as ended once it has gone quiet.
func (n *notifier) newlyEnded(runs []store.Run, now time.Time) (fresh []store.Run) {
	ended := map[string]bool{}
	for _, run := range runs {
		end := run.Active.Add(status.Lately)
		if run.Ended != nil {
			end = *run.Ended
		} else if run.PID != 0 || end.After(now) {
			continue
		}
		ended[run.ID] = true
		if !n.ended[run.ID] && end.After(n.started) {
			fresh = append(fresh, run)
		}
	}
	n.ended = ended
	return fresh
}

func (n *notifier) milestone(env *service.Env, state State, now time.Time) *Notice {
	if state.Today.TokensSaved() <= 0 {
		return nil
	}
	if day := now.Format(time.DateOnly); day != n.day {
		year, month, date := now.Date()
		sums, err := env.Store.SumsByLine(time.Date(year, month, date, 0, 0, 0, 0, now.Location()))
		if err != nil {
			return nil
		}
		n.day = day
		n.beforeToday = savings.Summarise(sums, env.Prices()).Totals.TokensSaved()
	}
	var reached int64
	for next := int64(firstMilestone); next <= n.beforeToday+state.Today.TokensSaved(); next *= 10 {
		reached = next
	}
	if reached <= n.told.Milestone {
		return nil
	}
	n.told.Milestone = reached
	body := fmt.Sprintf("That is the estimate since you installed Everest. Today it %s.", state.Today.Headline())
	return &Notice{brief.Number(reached) + " tokens saved", body, opening(PageSavings, "Show the savings")}
}
