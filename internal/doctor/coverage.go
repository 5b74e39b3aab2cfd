package doctor

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"everestagi.com/everest/installer"
	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/agent/editors"
	"everestagi.com/everest/internal/agent/hooks"
	"everestagi.com/everest/internal/agent/launch"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/service"
)

// FollowsFrom reports whether an error is why the place is not covered.
func (p Place) FollowsFrom(err error) bool { return err != nil && p.cause == err.Error() }

// A Way is how an agent comes to be started.
type Way string

// The ways.
const (
	Terminal Way = "terminal" // its name is typed in a shell
	Hooks    Way = "hooks"    // any at all, with Everest's hooks in the agent's settings
	Editor   Way = "editor"   // by an editor's extension or adapter
)

// A Place is one way of running one agent, and whether that goes through Everest.
type Place struct {
	Agent string `json:"agent"`
	Way   Way    `json:"way"`
	// Title is for people, as in "Codex in a terminal".
	Title   string `json:"title"`
	Covered bool   `json:"covered"`
	Detail  string `json:"detail"`
	// Remedy says how to cover it, if anything can.
	Remedy string `json:"remedy,omitempty"`
	// WiredIn is the editor's title, if its settings start the agent through Everest.
	WiredIn string `json:"-"`
	// cause is as a Check's.
	cause string
}

// Coverage lists the places of each agent that is installed. It starts no program, other than for an agent.Probe.
func Coverage(env *service.Env) []Place {
	var wiring installer.Status
	if in, err := installer.New(); err == nil {
		wiring = in.Status()
	}
	places := []Place{}
	for _, a := range agents.All() {
		if a.IsOnPath() {
			places = append(places, terminalPlace(env, a, wiring))
		}
		if hooks.IsWired(env.Layout, a) {
			places = append(places, hooksPlace(env, a))
		}
	}
	for _, editor := range editors.Find(env.Layout) {
		for _, extension := range editor.Extensions {
			places = append(places, editorPlace(env, editor, extension))
		}
	}
	for i, place := range places {
		if place.Covered && slices.Contains(env.Config.Exclude.Agents, place.Agent) {
			places[i].Detail = "exclude.agents names it, so nothing is shortened"
			places[i].Remedy = "to undo that, run: everest config set --remove exclude.agents " + place.Agent
		}
	}
	return places
}

func editorPlace(env *service.Env, editor editors.Editor, extension editors.Extension) Place {
	place := Place{Agent: extension.Agent, Way: Editor, Title: extension.Title + " in " + editor.Title}
	if extension.Wired {
		place.WiredIn = editor.Title
	}
	a, _ := agents.Find(extension.Agent)
	remedy := "run: everest editors wire " + editor.Name
	if extension.ByPlugin && hooks.IsWired(env.Layout, a) {
		hooked := hooksPlace(env, a)
		place.Covered, place.Detail, place.Remedy = hooked.Covered, "its plugin is "+hooked.Detail, hooked.Remedy
		place.cause = hooked.cause
		return place
	}
	switch obstacle := launch.Check(a, env); {
	case extension.MissingProgram != "":
		place.Detail = "its extension calls " + env.Layout.Display(extension.MissingProgram) + ", which is gone"
		place.Remedy = remedy
	case extension.Wired && obstacle != nil:
		place.Detail = "it runs without Everest: " + obstacle.Error()
		place.cause = obstacle.Error()
	case extension.Wired && extension.Problem != "":
		place.Covered = true
		place.Detail = "its extension goes through Everest, but " + extension.Problem
		place.Remedy = "or run: everest editors unwire " + editor.Name
	case extension.Wired:
		place.Covered = true
		place.Detail = "its extension goes through Everest"
	case extension.Problem != "":
		place.Detail = extension.Problem
	default:
		place.Detail = "its extension starts it without Everest"
		place.Remedy = remedy
	}
	return place
}

func terminalPlace(env *service.Env, a *agent.Agent, wiring installer.Status) Place {
	place := Place{Agent: a.Name(), Way: Terminal, Title: a.Title + " in a terminal"}
	_, programErr := os.Stat(wiring.Program)
	early := aheadOfShims(env.Layout, a.Name())
	switch obstacle := launch.Check(a, env); {
	case !wiring.Wired() || !slices.Contains(wiring.Agents, a.Name()):
		place.Detail = "typing " + a.Name() + " starts it without Everest"
		place.Remedy = "run: " + installCommand(wiring, a)
		if !wiring.Wired() {
			place.cause = shellNotWired
		}
	case wiring.Program != "" && programErr != nil:
		place.Detail = "the shell calls " + wiring.Program + ", which is gone"
		place.cause = programGone
		place.Remedy = "run: everest install"
	case wiring.Conflict != nil && wiring.Conflict.Command == a.Name():
		place.Detail = "your own " + wiring.Conflict.Kind + " in " + env.Layout.Display(wiring.Conflict.File) + " comes first"
		place.cause = nameIsTaken
		place.Remedy = "remove it, or run: everest install --force"
	case obstacle != nil:
		place.Detail = "it runs without Everest: " + obstacle.Error()
		place.cause = obstacle.Error()
		if a.Hooks != nil && a.Plugin == nil && env.ConfigError == nil {
			place.Remedy = "run: everest hooks wire"
		}
	case !wiring.HasShims:
		place.Covered = true
		place.Detail = "typing " + a.Name() + " goes through Everest, but a script that starts it does not"
		place.Remedy = "run: everest install"
	case early != "":
		place.Covered = true
		place.Detail = "typing " + a.Name() + " goes through Everest, but a script finds " + env.Layout.Display(early) + " first"
		place.Remedy = "in the start-up file that adds that folder to the PATH, end with: source " + env.Layout.Display(wiring.Script)
	default:
		place.Covered = true
		place.Detail = "typing " + a.Name() + " goes through Everest"
	}
	if !place.Covered && hooks.IsWired(env.Layout, a) && hooksPlace(env, a).Covered {
		return Place{Agent: a.Name(), Way: Terminal, Title: place.Title, Covered: true, Detail: "its hooks cover it"}
	}
	return place
}

// startingPath is the PATH as the shell has it. Every command takes the shims off its own.
var startingPath = os.Getenv("PATH")

// aheadOfShims gives a program that hides its shim, or "". A PATH without the shims, such as the tray's, tells nothing.
func aheadOfShims(layout paths.Layout, command string) string {
	folders := filepath.SplitList(startingPath)
	shims := max(0, slices.IndexFunc(folders, layout.IsShims))
	for _, folder := range folders[:shims] {
		if program, err := exec.LookPath(filepath.Join(folder, command)); err == nil && filepath.IsAbs(folder) {
			return program
		}
	}
	return ""
}

// installCommand names the other agents too, since the list replaces the earlier one.
func installCommand(wiring installer.Status, a *agent.Agent) string {
	if !wiring.Wired() {
		return "everest install --agents " + strings.Join(agents.Found().Names(), ",")
	}
	return "everest install --agents " + strings.Join(append(slices.Clone(wiring.Agents), a.Name()), ",")
}

const switchHooksOn = "run: everest config set hooks.post_tool true"

// hooksPlace is for hooks that are wired.
func hooksPlace(env *service.Env, a *agent.Agent) Place {
	place := Place{Agent: a.Name(), Way: Hooks, Title: a.Title + "'s hooks", Detail: "wired in " + env.Layout.Display(hooks.File(env.Layout, a))}
	obstacle := env.ConfigError
	if obstacle == nil {
		obstacle = agent.ObstacleOf(a, env, true)
	}
	switch missing := hooks.MissingProgram(env.Layout, a); {
	case obstacle != nil:
		place.Detail += ", but " + obstacle.Error()
		place.cause = obstacle.Error()
	case missing != "":
		place.Detail += ", but " + env.Layout.Display(missing) + " is gone"
		place.Remedy = "run: everest hooks wire " + a.Name()
	case !env.Config.Hooks.PostTool:
		place.Detail += ", but switched off"
		place.Remedy = switchHooksOn
	default:
		place.Covered = true
	}
	return place
}
