package desktop

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/host/version"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/limits"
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
	// Parallel responses arrive out of order, so a limit's use can seem to dip. Only a fall below this counts as one.
	relievedPercent = 80
)

// A Notice is a popup. It holds figures and causes, never an output or a command.
type Notice struct{ Title, Body string }

// told records the notices that were shown, so that a restart does not show them again.
type told struct {
	Saving    time.Time `json:"saving,omitzero"`
	Milestone int64     `json:"milestone,omitempty"`
	Installed string    `json:"installed,omitempty"`
	Available string    `json:"available,omitempty"`
	// NearlyUsed names the limits that are past the warning level, and were told.
	NearlyUsed []string `json:"nearly_used,omitempty"`
	// NoPanel is set once the user knows that no panel shows the icon.
	NoPanel bool `json:"no_panel,omitempty"`
}

type notifier struct {
	file string
	told told

	started     time.Time
	ended       map[string]bool // ended runs that were already considered for a notice
	problems    map[string]time.Time
	lastProblem time.Time
	lacksPanel  atomic.Bool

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
	for _, notice := range []*Notice{n.problem(state, now), n.limit(state, now), n.panel(), n.update(env, state), n.saving(env, state, runs, now)} {
		if notice != nil && env.Config.Desktop.Notifications {
			notices = append(notices, *notice)
		}
	}
	if !reflect.DeepEqual(n.told, before) {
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

// limit warns once as a limit passes limits.NearlyUsedPercent, and again only after its use has fallen.
func (n *notifier) limit(state State, now time.Time) *Notice {
	var nearlyUsed, news []string
	for _, window := range state.Limits {
		name := strings.TrimSpace(string(window.Plan) + " " + window.Key + " " + window.Account)
		wasTold := slices.Contains(n.told.NearlyUsed, name)
		switch {
		case wasTold && window.UsedPercent >= relievedPercent:
			nearlyUsed = append(nearlyUsed, name)
		case window.UsedPercent >= limits.NearlyUsedPercent:
			nearlyUsed = append(nearlyUsed, name)
			news = append(news, window.Owner()+": "+window.Describe(now)+".")
		}
	}
	n.told.NearlyUsed = nearlyUsed
	if len(news) == 0 {
		return nil
	}
	return &Notice{"Your plan's limit is nearly used up", strings.Join(news, "\n")}
}

func (n *notifier) panel() *Notice {
	if !n.lacksPanel.Load() || n.told.NoPanel {
		return nil
	}
	n.told.NoPanel = true
	return &Notice{"Everest is running", "This desktop shows no tray icons. Open Everest from the applications menu to see its menu."}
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
	return &Notice{brief.Number(reached) + " tokens saved", body}
}
