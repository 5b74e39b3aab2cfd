package desktop

import (
	"encoding/json"
	"maps"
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
	"everestagi.com/everest/internal/status"
	"everestagi.com/everest/updater"
)

const (
	noticeEvery = 10 * time.Minute
	// A problem that comes and goes is told once in this time.
	repeatProblemEvery = 24 * time.Hour
	// Parallel responses arrive out of order, so a limit's use can seem to dip. Only a fall below this counts as one.
	relievedPercent = 80
)

// A Notice is a popup. It holds figures and causes, never an output or a command.
type Notice struct {
	Title, Body string
	// Offer is optional. A click on the popup takes its action.
	Offer Line `json:"-"`
}

// told records the notices that were shown, so that a restart does not show them again.
type told struct {
	Saving    time.Time `json:"saving,omitzero"`
	Milestone int64     `json:"milestone,omitempty"`
	Installed string    `json:"installed,omitempty"`
	Available string    `json:"available,omitempty"`
	// NearlyUsed names the limits that are past the warning level, and were told.
	NearlyUsed []string `json:"nearly_used,omitempty"`
	// Full has when each limit that was last seen full is to reset, by its title.
	Full map[string]time.Time `json:"full,omitempty"`
	// Agents are those that have been seen on this machine since Everest was set up. It is null until then.
	Agents []string `json:"agents"`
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
func (n *notifier) due(env *service.Env, state State, now time.Time) (notices []Notice) {
	before := n.told
	for _, notice := range []*Notice{
		n.problem(state, now), n.limit(state, now), n.reset(state, now), n.newAgent(state),
		n.panel(), n.update(env, state), n.saving(env, state, now),
	} {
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
			return &Notice{problem.Title, Sentence(problem.Detail), remedyFor(problem)}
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
			news = append(news, window.Tell(now)+".")
		}
	}
	n.told.NearlyUsed = nearlyUsed
	if len(news) == 0 {
		return nil
	}
	return &Notice{"Your plan's limit is nearly used up", strings.Join(news, "\n"), opening(PageAdvice, "See how to use less")}
}

// The last reading before a refusal may be a little short of 100%.
const fullPercent = 95

// reset tells of a full limit whose time has come, or whose use has fallen. After a night with the machine off, that is no news.
func (n *notifier) reset(state State, now time.Time) *Notice {
	const newsFor = 6 * time.Hour
	full := map[string]time.Time{}
	var news []string
	for title, at := range n.told.Full {
		hasFallen := slices.ContainsFunc(state.Limits, func(w limits.Window) bool { return titleOf(w) == title && w.UsedPercent < relievedPercent })
		switch {
		case !hasFallen && at.After(now):
			full[title] = at
		case now.Sub(at) < newsFor:
			news = append(news, "The "+title+" has reset.")
		}
	}
	for _, window := range state.Limits {
		if window.UsedPercent >= fullPercent && window.ResetsAt != nil {
			maps.DeleteFunc(full, func(title string, at time.Time) bool {
				return at.Equal(*window.ResetsAt) && strings.HasSuffix(title, window.Name())
			})
			full[titleOf(window)] = *window.ResetsAt
		}
	}
	if len(full)+len(n.told.Full) > 0 {
		n.told.Full = full
	}
	if len(news) == 0 {
		return nil
	}
	slices.Sort(news)
	return &Notice{Title: "You can go on working", Body: strings.Join(news, "\n")}
}

func titleOf(window limits.Window) string { return window.Owner() + " " + window.Name() }

// newAgent tells once of an agent that has come since Everest was set up. One that was there then was left out on purpose.
func (n *notifier) newAgent(state State) *Notice {
	if !state.Installed {
		return nil
	}
	isFirstLook := n.told.Agents == nil
	n.told.Agents = append([]string{}, n.told.Agents...)
	for _, agent := range state.Agents {
		if !agent.Found || slices.Contains(n.told.Agents, agent.Name) {
			continue
		}
		n.told.Agents = append(n.told.Agents, agent.Name)
		isProblem := slices.ContainsFunc(state.Problems, func(problem status.Problem) bool { return problem.Agent == agent.Name })
		if !isFirstLook && agent.IsLeftOut() && !isProblem {
			title := agent.Title + " starts without Everest"
			return &Notice{title, "It was installed after Everest was set up.", opening(PageAgents, "Choose agents")}
		}
	}
	return nil
}

func (n *notifier) panel() *Notice {
	if !n.lacksPanel.Load() || n.told.NoPanel {
		return nil
	}
	n.told.NoPanel = true
	return &Notice{Title: "Everest is running", Body: "This desktop shows no tray icons. Open Everest from the applications menu to see its menu."}
}

func (n *notifier) update(env *service.Env, state State) *Notice {
	switch installed := updater.ReadRecord(env.Layout).Installed; {
	case installed != n.told.Installed && (installed == state.Pending || installed == version.Number) && installed != "":
		n.told.Installed = installed
		return &Notice{Title: "Everest " + installed + " was installed", Body: "Agents use it from their next start."}
	case state.Available != "" && state.Available != n.told.Available:
		n.told.Available = state.Available
		return &Notice{"Everest " + state.Available + " is available", "This is version " + version.Number + ".", opening(PageUpdates, "Update")}
	}
	return nil
}
