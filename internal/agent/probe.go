package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"time"

	"golang.org/x/mod/semver"

	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/state/store"
)

// A Probe is a quick question to an agent's program that reaches no model, such as for its version.
type Probe struct {
	Program string
	Args    []string
	// HomeVariable is optional. It names the agent's own folder, for which it then gets an empty one.
	HomeVariable string
	// IsBadNews is optional. Such an answer is soon asked for again, since the user is likely to mend it.
	IsBadNews func(Answer) bool
}

// An Answer is what the program printed, and whether it ended well.
type Answer struct {
	Output    string `json:"output"`
	Succeeded bool   `json:"succeeded"`

	Stamp safefile.Stamp `json:"stamp"`
	Asked time.Time      `json:"asked"`
}

// Ask remembers the answer, to spare a launch the start of a second agent. It fails only if there is no such program.
func (p Probe) Ask(layout paths.Layout) (Answer, error) {
	program, err := exec.LookPath(p.Program)
	if err != nil {
		return Answer{}, err
	}
	file := filepath.Join(layout.State, "answers", store.KeyOf(program, p.Args).ID()+".json")
	known, stamp := safefile.ReadJSON[Answer](file), safefile.StampOf(program)
	// A version manager's script stays the same when the version changes.
	life := 24 * time.Hour
	if p.IsBadNews != nil && p.IsBadNews(known) {
		life = time.Minute
	}
	if known.Stamp == stamp && time.Since(known.Asked) < life {
		return known, nil
	}
	answer := p.run(program)
	answer.Stamp, answer.Asked = stamp, time.Now()
	if _, err := os.Stat(layout.State); err == nil { // a mere look at the status makes no folder
		record, _ := json.Marshal(answer)
		_ = safefile.WriteUnsynced(file, record, safefile.PrivateFile) // at worst it is asked again
	}
	return answer, nil
}

func (p Probe) run(program string) Answer {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	command := exec.CommandContext(ctx, program, p.Args...)
	command.WaitDelay = time.Second
	if p.HomeVariable != "" {
		empty, err := os.MkdirTemp("", "everest-probe")
		if err != nil {
			return Answer{}
		}
		defer os.RemoveAll(empty)
		command.Env = append(os.Environ(), p.HomeVariable+"="+empty)
	}
	const longest = 500
	output, err := command.Output()
	return Answer{Output: string(output[:min(len(output), longest)]), Succeeded: err == nil}
}

// A Requirement is the oldest version of an agent that Everest's plugin works with.
type Requirement struct {
	Title, Version string
	// Args make the agent print its version, which the first group of Line matches.
	Args []string
	Line *regexp.Regexp
	// Remedy is the command that updates it.
	Remedy string
}

// Check gives what a program says of its version, and an Obstacle if that is older. One that is missing, or does not say, passes.
func (r Requirement) Check(program string, layout paths.Layout) (Answer, error) {
	tooOld := func(answer Answer) (version string) {
		if match := r.Line.FindStringSubmatch(answer.Output); match != nil && semver.Compare("v"+match[1], "v"+r.Version) < 0 {
			return match[1]
		}
		return ""
	}
	answer, _ := Probe{Program: program, Args: r.Args, IsBadNews: func(answer Answer) bool { return tooOld(answer) != "" }}.Ask(layout)
	if version := tooOld(answer); version != "" {
		const reason = "%s %s is too old for Everest's plugin, which needs %s (run: %s)"
		return answer, Obstacle(fmt.Sprintf(reason, r.Title, version, r.Version, r.Remedy))
	}
	return answer, nil
}
