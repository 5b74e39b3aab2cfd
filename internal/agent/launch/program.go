package launch

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/process"
)

// A script with an agent's name may be a wrapper that calls "everest run". One whose text shows that is passed
// over. Any other is started with a trail in its environment, by which a second Everest knows that it was called back.

// chooseProgram takes the path that the user gave, unless there is none or that would only call Everest again.
func chooseProgram(a *agent.Agent, given string, knownWrappers []string) (string, error) {
	if given == "" || slices.Contains(knownWrappers, given) || callsEverest(scriptOf(given)) {
		return findProgram(a, knownWrappers)
	}
	program, err := exec.LookPath(given)
	if failure, ok := errors.AsType[*exec.Error](err); ok {
		return "", fmt.Errorf("cannot start %s: %w", given, failure.Err)
	}
	return program, err
}

func findProgram(a *agent.Agent, knownWrappers []string) (string, error) {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if !filepath.IsAbs(dir) { // a project must not bring its own agent
			continue
		}
		program, err := exec.LookPath(filepath.Join(dir, a.Name()))
		if err == nil && !slices.Contains(knownWrappers, program) && !callsEverest(scriptOf(program)) {
			return program, nil
		}
	}
	return "", fmt.Errorf("%s is not on your PATH; install it with: %s", a.Name(), a.Install)
}

// scriptOf gives the start of a script's text, or "" for any other program.
func scriptOf(program string) string {
	file, err := os.Open(program)
	if err != nil {
		return ""
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 16<<10))
	if !strings.HasPrefix(string(start), "#!") {
		return ""
	}
	return string(start)
}

// As in: exec "$HOME/bin/everest" run codex "$@"
var everestCall = regexp.MustCompile(`(?m)^[^#\n]*\b` + paths.CLIName + `["']?[ \t]+run[ \t]`)

func callsEverest(script string) bool {
	return strings.Contains(script, paths.CLIName) && everestCall.MatchString(script)
}

const trailVariable = "EVEREST_STARTED"

// A trail says which scripts one launch has started, and how it started the last.
type trail struct {
	Scripts  []string `json:"scripts"`
	Launcher int      `json:"launcher"`
	ArgCount int      `json:"arg_count"`
	ArgsHash string   `json:"args_hash"`
	// Echoed is set if this launch was given all the arguments of the one that it descends from.
	Echoed bool `json:"echoed"`
}

// entryFor gives the variable with which to start a program, if it needs one.
func (t trail) entryFor(program string, args []string) (entries []string) {
	if scriptOf(program) == "" {
		return nil
	}
	next := trail{
		Scripts: append(slices.Clone(t.Scripts), program), Launcher: os.Getpid(),
		ArgCount: len(args), ArgsHash: hashOf(args...), Echoed: t.Echoed,
	}
	encoded, _ := json.Marshal(next)
	return []string{trailVariable + "=" + string(encoded)}
}

// trailTo gives the trail if the last script has passed its arguments straight back to Everest.
// An agent that starts another one, as a command of its own, has inherited a trail too.
func trailTo(args []string) (t trail, calledBack bool) {
	if json.Unmarshal([]byte(os.Getenv(trailVariable)), &t) != nil {
		return trail{}, false
	}
	grandparent, _ := process.Parent(os.Getppid())
	isNear := t.Launcher == os.Getppid() || t.Launcher == grandparent
	passedOn := args
	if t.ArgCount > 0 && len(args) > t.ArgCount { // a wrapper may put its own first
		passedOn = args[len(args)-t.ArgCount:]
	}
	if t.Launcher == os.Getpid() || isNear && hashOf(passedOn...) == t.ArgsHash {
		return t, true
	}
	// A wrapper may also add arguments at the end, or call Everest through further programs.
	// An agent could do that once by chance, so only the second time in a row counts.
	echoed := t.isWithin(args)
	if echoed && t.Echoed {
		return t, true
	}
	return trail{Echoed: echoed}, false
}

// isWithin reports whether some stretch of args is what the last script was started with.
func (t trail) isWithin(args []string) bool {
	for from := 0; t.ArgCount >= 0 && from+t.ArgCount <= len(args); from++ {
		if hashOf(args[from:from+t.ArgCount]...) == t.ArgsHash {
			return true
		}
	}
	return false
}

func hashOf(words ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(words, "\x00")))
	return hex.EncodeToString(sum[:8])
}
