package status

import (
	"fmt"
	"slices"
	"strings"

	"everestagi.com/everest/installer"
	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/doctor"
	"everestagi.com/everest/internal/service"
)

// An Agent is how one coding agent stands with Everest.
type Agent struct {
	Name  string `json:"name"`
	Title string `json:"title"`
	// Found is set if it is on this machine, Wrapped if the shell starts it through Everest, and SwitchedOff if its outputs are left alone.
	Found       bool `json:"found"`
	Wrapped     bool `json:"wrapped"`
	SwitchedOff bool `json:"switched_off"`
	// Obstacle is why it starts without Everest although it was set up: an alias, a rule of its own, or broken settings.
	Obstacle string `json:"obstacle,omitempty"`
	// Hooked is set if Everest's hooks are at work in its own settings, however it is started.
	Hooked bool `json:"hooked"`
	// Editors names those in which its extension goes through Everest.
	Editors []string `json:"editors,omitempty"`
	// Projects has the folder of each launch that is running, as it is displayed.
	Projects []string `json:"running_in,omitempty"`
}

// GoesThroughEverest reports whether the agent is set up in any way, even if its switch is off.
func (a Agent) GoesThroughEverest() bool { return a.Wrapped || a.needsNoShell() }

func (a Agent) needsNoShell() bool { return a.Hooked || len(a.Editors) > 0 }

// IsCovered reports whether the agent is set up, with its switch on and nothing in the way.
func (a Agent) IsCovered() bool { return a.GoesThroughEverest() && !a.SwitchedOff && a.Obstacle == "" }

// IsHindered reports whether the user wants it covered, and yet it is not.
func (a Agent) IsHindered() bool { return a.Obstacle != "" && !a.SwitchedOff }

// IsLeftOut reports whether it is on this machine, and the user has neither set it up nor switched it off.
func (a Agent) IsLeftOut() bool { return a.Found && !a.GoesThroughEverest() && !a.SwitchedOff }

func (a Agent) isReached() bool {
	return a.IsCovered() && (a.Found || a.needsNoShell()) || len(a.Projects) > 0 && !a.SwitchedOff
}

func (s *Status) readAgents(env *service.Env, wiring installer.Status) {
	for _, each := range agents.All() {
		agent := Agent{
			Name: each.Name(), Title: each.Title, Found: each.IsOnPath(), Wrapped: s.Installed && slices.Contains(wiring.Agents, each.Name()),
			SwitchedOff: slices.Contains(env.Config.Exclude.Agents, each.Name()),
		}
		agent.takePlaces(slices.DeleteFunc(slices.Clone(s.Coverage), func(place doctor.Place) bool { return place.Agent != agent.Name }))
		for _, run := range s.Running {
			if run.Agent == agent.Name {
				agent.Projects = append(agent.Projects, env.Layout.Display(run.Project))
			}
		}
		s.Agents = append(s.Agents, agent)
	}
}

func (a *Agent) takePlaces(places []doctor.Place) {
	for _, place := range places {
		if place.WiredIn != "" {
			a.Editors = append(a.Editors, place.WiredIn)
		}
		a.Hooked = a.Hooked || place.Covered && place.Way == doctor.Hooks
	}
	if a.GoesThroughEverest() && len(places) > 0 && !slices.ContainsFunc(places, func(place doctor.Place) bool { return place.Covered }) {
		a.Obstacle = places[0].Detail
	}
}

// StandingOf says in a few words how an agent stands.
func (s Status) StandingOf(a Agent) string {
	switch running := len(a.Projects); {
	case a.SwitchedOff:
		return "off"
	case a.Obstacle != "":
		return "starts without Everest"
	case !s.On && a.IsCovered():
		return "sent unchanged for now"
	case running == 1 && a.Projects[0] != "":
		return "running in " + a.Projects[0]
	case running > 0:
		return fmt.Sprintf("%d running", running)
	case a.Found && a.Wrapped:
		return "ready"
	case len(a.Editors) > 0:
		return "ready in " + strings.Join(a.Editors, " and ")
	case a.Hooked:
		return "ready, through its hooks"
	case !a.Found:
		return "not found on this machine"
	}
	return "starts without Everest"
}

// PresentAgents gives those that are on this machine, set up in some other way, or running.
func (s Status) PresentAgents() []Agent {
	return slices.DeleteFunc(slices.Clone(s.Agents), func(a Agent) bool { return !a.Found && !a.needsNoShell() && len(a.Projects) == 0 })
}
