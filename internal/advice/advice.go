// Package advice turns advice into steps that can be seen beforehand, taken at once, and undone.
package advice

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/replay"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/state/usage"
	"everestagi.com/everest/internal/text/brief"
)

// A Step is some edits of one file. One with none is a habit, which only the user can change.
type Step struct {
	// Text has the figure.
	Text  string `json:"text"`
	File  string `json:"file"`
	Edits []Edit `json:"edits"`
	// TakesComments is for a file in JSON.
	TakesComments bool `json:"takes_comments,omitempty"`
	// Obstacle is why it cannot be taken, if it cannot.
	Obstacle string `json:"-"`

	// These are set once it has been taken.
	Taken    time.Time `json:"taken_at"`
	MadeFile bool      `json:"made_file,omitempty"`
}

// Steps gives those that are still to be taken, with the largest figure first.
func Steps(env *service.Env, report usage.Report, before replay.Before) (steps []Step) {
	all := report.Advice
	if better, exists := betterLevel(env.Config.Level, before); exists {
		all = append(slices.Clone(all), better)
		slices.SortStableFunc(all, func(a, b usage.Advice) int { return cmp.Compare(b.Percent, a.Percent) })
	}
	for _, each := range all {
		step := stepFor(env.Layout, each)
		if step.File == "" {
			steps = append(steps, Step{Text: step.Text})
			continue
		}
		if _, planned, err := step.plan(); err != nil {
			step.Obstacle = env.Layout.Display(err.Error())
			steps = append(steps, step)
		} else if len(planned.Edits) > 0 {
			steps = append(steps, planned)
		}
	}
	return steps
}

// A level that hides more must save at least this many points more.
const worthALevel = 1.0

func betterLevel(current config.Level, before replay.Before) (better usage.Advice, exists bool) {
	best := before.Levels.Of(current)
	for _, level := range before.Levels {
		if level.NetPercent >= best.NetPercent+worthALevel {
			best = level
		}
	}
	now := before.Levels.Of(current).NetPercent
	text := fmt.Sprintf("On your transcripts from before Everest, the level %s would have saved %.1f%%, and %s %.1f%%.",
		best.Level, best.NetPercent, current, now)
	return usage.Advice{Text: text, Percent: best.NetPercent - now, Level: best.Level}, best.Level != current
}

func stepFor(layout paths.Layout, advice usage.Advice) Step {
	step := Step{Text: advice.Text}
	if advice.Level != "" {
		step.File = layout.ConfigFile()
		step.Edits = []Edit{{Switch: dialect.Switch{Key: []string{"level"}, Value: string(advice.Level)}}}
	}
	agent, isKnown := agents.Find(advice.Agent)
	if !isKnown || agent.Files == nil {
		return step
	}
	files := agent.Files(layout.Home)
	if advice.Instruction != "" {
		step.File = files.Instructions
		step.Edits = []Edit{{Appended: "- " + advice.Instruction + "\n"}}
		return step
	}
	step.File, step.TakesComments = files.Settings, files.TakesComments
	for _, change := range advice.Changes {
		step.Edits = append(step.Edits, Edit{Switch: change})
	}
	return step
}

// NeverShorten gives the step that leaves a command alone, with what that gives up of some decisions' saving.
func NeverShorten(layout paths.Layout, command string, recent []*store.Decision) (step Step, exists bool) {
	pattern := config.CommandPattern(command)
	excluded := config.Exclude{Commands: []string{pattern}}
	var its, all int
	for _, decision := range recent {
		saved := decision.BytesBefore - decision.BytesAfter
		all += saved
		if saved > 0 && excluded.HasCommand(decision.Command) {
			its += saved
		}
	}
	return Step{
		Text: fmt.Sprintf("Never shortening “%s” gives up %d%% of what was saved on the last %s.", brief.OneLine(pattern, 40),
			min(100, 100*its/max(1, all)), brief.Counted(len(recent), "output")),
		File:  layout.ConfigFile(),
		Edits: []Edit{{Switch: dialect.Switch{Key: strings.Split(config.ExcludedCommands, "."), Value: pattern, Adds: true}}},
	}, pattern != ""
}

// Preview gives a line for each edit.
func (s Step) Preview() (lines []string) {
	for _, edit := range s.Edits {
		lines = append(lines, brief.Words(edit.describe(), 200))
	}
	return lines
}

// plan gives the file's next text, and the step with only the edits that change something, each with what it replaces.
func (s Step) plan() (text []byte, planned Step, err error) {
	text, err = os.ReadFile(s.File)
	planned = s
	planned.Edits = nil
	planned.MadeFile = errors.Is(err, os.ErrNotExist)
	if err != nil && !planned.MadeFile {
		return nil, planned, err
	}
	for _, edit := range s.Edits {
		next, err := s.editorFor(edit).apply(text, &edit)
		if err != nil {
			return nil, planned, fmt.Errorf("%s: %w", s.File, err)
		}
		if !bytes.Equal(next, text) {
			planned.Edits = append(planned.Edits, edit)
		}
		text = next
	}
	return text, planned, nil
}

func takenFile(layout paths.Layout) string { return filepath.Join(layout.State, "advice.json") }

// Taken gives the steps that can be undone, the oldest first.
func Taken(layout paths.Layout) []Step { return safefile.ReadJSON[[]Step](takenFile(layout)) }

// FindTaken gives the step that has made another's edits.
func FindTaken(layout paths.Layout, step Step) (taken Step, found bool) {
	all := Taken(layout)
	at := slices.IndexFunc(all, func(other Step) bool { return other.File == step.File && slices.Equal(other.Preview(), step.Preview()) })
	if at < 0 {
		return taken, false
	}
	return all[at], true
}

// Take makes a step's edits in the file as it is now, and gives the step to undo.
func Take(layout paths.Layout, step Step, now time.Time) (taken Step, err error) {
	unlock, err := config.Lock(layout.ConfigFile()) // it guards the record too
	if err != nil {
		return taken, err
	}
	defer unlock()
	text, taken, err := step.plan()
	if err != nil || len(taken.Edits) == 0 {
		return taken, err
	}
	taken.Taken = now
	earlier := Taken(layout)
	// The record comes first, so that no edit is ever without its undo.
	if err := safefile.WriteList(takenFile(layout), append(earlier, taken)); err != nil {
		return taken, err
	}
	if err := safefile.Edit(step.File, text, safefile.PrivateFile); err != nil {
		return taken, errors.Join(err, safefile.WriteList(takenFile(layout), earlier))
	}
	return taken, nil
}

// Undo takes back those of a step's edits that still stand. Whatever else has changed in the file stays.
func Undo(layout paths.Layout, step Step) error {
	unlock, err := config.Lock(layout.ConfigFile())
	if err != nil {
		return err
	}
	defer unlock()
	if err := step.revert(); err != nil && !errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%s: %w", step.File, err)
	}
	return safefile.WriteList(takenFile(layout), slices.DeleteFunc(Taken(layout), func(other Step) bool { return other.Taken.Equal(step.Taken) }))
}

func (s Step) revert() error {
	text, err := os.ReadFile(s.File)
	if err != nil {
		return err
	}
	for _, edit := range slices.Backward(s.Edits) {
		text, err = s.editorFor(edit).revert(text, edit)
		if err != nil {
			return err
		}
	}
	if rest := string(bytes.TrimSpace(text)); s.MadeFile && (rest == "" || rest == "{}") {
		return os.Remove(s.File)
	}
	return safefile.Edit(s.File, text, safefile.PrivateFile)
}
