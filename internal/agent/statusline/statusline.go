// Package statusline makes the line that an agent shows below its prompt: this conversation's saving, and the plan's limits.
package statusline

import (
	"errors"
	"slices"
	"strings"
	"time"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/limits"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/trial"
)

// ErrBadInput is returned for an input that no agent would give.
var ErrBadInput = errors.New("the input is not the JSON that an agent gives its status line")

// Line reads an agent's input. A store that cannot be read costs only the saving.
func Line(env *service.Env, agents []*agent.Agent, input []byte, now time.Time) (string, error) {
	for _, a := range agents {
		if a.ReadStatus == nil {
			continue
		}
		if status, ok := a.ReadStatus(input, now); ok {
			keepNews(env, status.Limits, now)
			return Of(env, a.Name(), status, now), nil
		}
	}
	return "", ErrBadInput
}

// Of gives the line for a conversation of the agent with a name.
func Of(env *service.Env, name string, status agent.Status, now time.Time) string {
	fields := []string{"Everest " + saving(env, name, status, now)}
	for _, window := range status.Limits {
		if window.ResetsAt == nil || window.ResetsAt.After(now) {
			fields = append(fields, window.Describe(now))
		}
	}
	return strings.Join(fields, " | ")
}

func saving(env *service.Env, name string, status agent.Status, now time.Time) string {
	switch state := config.ReadSwitch(env.Layout, now); {
	case state.PausedUntil != nil:
		return "is paused until " + limits.Clock(*state.PausedUntil, now)
	case !state.On || slices.Contains(env.Config.Exclude.Agents, name):
		return "is off"
	case trial.HoldsOut(env.Store, status.Conversation):
		return "only counts, since the trial holds this conversation out"
	}
	totals, err := savings.OfConversation(env.Store, env.Prices(), status.Conversation)
	switch {
	case err != nil:
		return "cannot read its store; run: everest doctor"
	case totals.Shortened == 0:
		return "has shortened nothing yet"
	}
	return totals.Headline()
}

// keepNews records the limits for someone whose agent runs without Everest. An idle
// conversation repeats old figures, so only one that is ahead of the stored one is news.
func keepNews(env *service.Env, windows []limits.Window, now time.Time) {
	stored := limits.Read(env.Layout.State, now)
	news := slices.DeleteFunc(slices.Clone(windows), func(window limits.Window) bool {
		isOver := window.ResetsAt == nil || !window.ResetsAt.After(now)
		return isOver || slices.ContainsFunc(stored, func(known limits.Window) bool {
			isSame := known.Plan == window.Plan && known.Account == window.Account && known.Key == window.Key
			return isSame && known.UsedPercent >= window.UsedPercent
		})
	})
	if err := limits.Save(env.Layout.State, news); err != nil {
		env.Log.Warn("the plan's limits could not be recorded", "cause", err)
	}
}
