package desktop

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/host/version"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/brief"
	"everestagi.com/everest/updater"
)

const (
	noticeEvery = 10 * time.Minute
	// A problem that comes and goes is told once in this time.
	repeatProblemEvery = 24 * time.Hour
	worthTelling       = 5_000 // tokens
	firstMilestone     = 100_000
)

// A Notice is a popup. It holds figures and causes, never an output or a command.
type Notice struct{ Title, Body string }

// told records the notices that were shown, so that a restart does not show them again.
type told struct {
	Saving    time.Time `json:"saving,omitzero"`
	Milestone int64     `json:"milestone,omitempty"`
	Installed string    `json:"installed,omitempty"`
	Available string    `json:"available,omitempty"`
}

type notifier struct {
	file string
	told told

	started     time.Time
	ended       map[string]bool // ended runs that were already considered for a notice
	problems    map[string]time.Time
	lastProblem time.Time

	// The history before today is summed once a day.
	day         string
	beforeToday int64
}

func newNotifier(layout paths.Layout, now time.Time) *notifier {
	n := &notifier{file: filepath.Join(layout.State, "notices.json"), started: now, problems: map[string]time.Time{}}
	if data, err := os.ReadFile(n.file); err == nil {
		_ = json.Unmarshal(data, &n.told) // at worst something is told twice
	}
	return n
}

// due gives the popups to show now. What happens while they are off is never told.
func (n *notifier) due(env *service.Env, state State, runs []store.Run, now time.Time) (notices []Notice) {
	before := n.told
	for _, notice := range []*Notice{n.problem(state, now), n.update(env, state), n.saving(env, state, runs, now)} {
		if notice != nil && env.Config.Desktop.Notifications {
			notices = append(notices, *notice)
		}
	}
	if n.told != before {
		data, _ := json.Marshal(n.told)
		if err := safefile.WriteUnsynced(n.file, data, safefile.PrivateFile); err != nil {
			env.Log.Warn("a notification could not be recorded", "cause", err)
		}
	}
	return notices
}

func (n *notifier) problem(state State, now time.Time) *Notice {
	for _, problem := range state.Problems {
		if now.Sub(n.problems[problem.Title]) >= repeatProblemEvery && now.Sub(n.lastProblem) >= noticeEvery {
			n.problems[problem.Title], n.lastProblem = now, now
			return &Notice{problem.Title, Sentence(problem.Detail)}
		}
	}
	return nil
}

func (n *notifier) update(env *service.Env, state State) *Notice {
	switch installed := updater.ReadRecord(env.Layout).Installed; {
	case installed != n.told.Installed && (installed == state.Pending || installed == version.Number) && installed != "":
		n.told.Installed = installed
		return &Notice{"Everest " + installed + " was installed", "Agents use it from their next start."}
	case state.Available != "" && state.Available != n.told.Available:
		n.told.Available = state.Available
		return &Notice{"Everest " + state.Available + " is available", "This is version " + version.Number + "."}
	}
	return nil
}

// saving gives the notice of a milestone, or else of a run that has just ended. Too soon after
// the last such notice, a milestone is put off and a run gets none.
func (n *notifier) saving(env *service.Env, state State, runs []store.Run, now time.Time) (notice *Notice) {
	ended := n.newlyEnded(runs, now)
	if now.Sub(n.told.Saving).Abs() < noticeEvery {
		return nil
	}
	notice = n.milestone(env, state, now)
	for _, run := range ended {
		if report, err := savings.OfRun(env.Store, env.Prices(), run.ID); notice == nil && err == nil && isWorthTelling(report.Totals) {
			notice = &Notice{AgentTitle(run.Agent) + " finished", "Everest " + report.Sentence() + "."}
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
		end := run.Active.Add(lately)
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
		all, err := savings.Since(env.Store, env.Prices(), time.Time{})
		if err != nil {
			return nil
		}
		n.day, n.beforeToday = day, 0
		for _, past := range all.Days {
			if past.Name != day {
				n.beforeToday += past.TokensSaved()
			}
		}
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
	return &Notice{brief.Number(reached) + " tokens saved", body}
}

// AgentTitle gives the name that people know an agent by.
func AgentTitle(command string) string {
	if agent, ok := agents.Find(command); ok {
		return agent.Title
	}
	return "A client"
}
