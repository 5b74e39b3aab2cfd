package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/testkit"
)

// These tests are the same for Pi, Gemini CLI and Copilot CLI.

// A driver knows how to work one of them.
type driver struct {
	name  string
	setUp func(*agentUser)
	// args run one turn with no prompt for permission, and resume goes on with the last conversation.
	args, resume string
	runs, reads  func(string) move
	// edits replaces one text of a file by another.
	edits func(file, old, replacement string) move
	// mayDiffer is as for wantSameBut.
	mayDiffer []string
}

var drivers = []driver{geminiDriver, copilotDriver, piDriver}

// needNewNode skips a test on a machine that had no way to get one.
func needNewNode(t testing.TB) string {
	node := need(t, "node", false)
	printed, _ := exec.Command(node, "--version").Output()
	var major, minor int
	if _, err := fmt.Sscanf(string(printed), "v%d.%d", &major, &minor); err != nil || major*100+minor < 2219 {
		t.Skipf("Node.js 22.19 is missing; this is %s", printed)
	}
	return node
}

func (d driver) newUser(t *testing.T) *agentUser {
	u := newAgentUser(t, d.name)
	d.setUp(u)
	return u
}

func forEachDriver(t *testing.T, test func(*testing.T, driver, *agentUser)) {
	for _, d := range drivers {
		t.Run(d.name, func(t *testing.T) {
			t.Parallel()
			test(t, d, d.newUser(t))
		})
	}
}

// starts gives a function that runs the agent for a turn, through Everest or not.
func (u *agentUser) starts(d driver, throughEverest bool) func(...string) outcome {
	return func(more ...string) outcome {
		u.t.Helper()
		args := append(append([]string{d.name}, strings.Fields(d.args)...), more...)
		if throughEverest {
			return u.everest(append([]string{"run"}, args...)...)
		}
		return u.succeed(u.command("env", args...))
	}
}

func readsOriginal(d driver) move {
	return func(results []string) testkit.Action { return d.reads(testkit.OriginalPath(results[0]))(results) }
}

func TestAnAgentFromAWiredShell(t *testing.T) {
	forEachDriver(t, func(t *testing.T, d driver, u *agentUser) {
		source := filepath.Join(u.project, "shop.go")
		copied := regexp.MustCompile(`func price7\(.*\n.*\n`)
		editsWhatItRead := func(results []string) testkit.Action {
			return d.edits(source, copied.FindString(results[1]), "func mended() int {\n\treturn 7\n")(results)
		}
		u.fake("check", "pytest") // Copilot CLI would compact the output of a command that it knows
		moves := []move{d.runs("check"), d.reads(source), editsWhatItRead, readsOriginal(d), d.runs("check again")}
		u.plays(moves[:4]...)
		wantContains(t, u.everest("install", "--shell", "bash").stderr, d.name)

		u.succeed(u.shell("bash", d.name+" "+d.args+" go"))

		results := u.results(4)
		wantShortenedOnce(t, results[0])
		wantContains(t, u.read(source), "func mended() int {\n\treturn 7\n}")
		wantContains(t, results[3], routineLine, testkit.Failure)
		report := gjson.Parse(u.everest("savings", "--json").stdout)
		want := fmt.Sprintf(`[%q,%q,1,1,%d]`, d.name, u.project, len(u.model.Prompts()))
		if got := report.Get("[run.agent,run.project,totals.results_shortened,totals.retrievals,totals.responses]").Raw; got != want ||
			report.Get("totals.cost_usd").Float() <= 0 || report.Get("totals.saved_usd").Float() == 0 {
			t.Errorf("savings has %s, not %s: %s", got, want, report.Get("@ugly"))
		}

		u.plays(moves...)
		u.succeed(u.shell("bash", "timeout 150 "+d.name+" "+d.resume+" "+d.args+" more")) // this finds the shim
		wantContains(t, u.results(5)[4], "[everest: ")
		u.wantStable()
		if runs := gjson.Get(u.everest("runs", "--json").stdout, "#.totals.results_shortened").Raw; runs != "[1,1]" {
			t.Errorf("the runs have shortened %s", runs)
		}

		u.everest("uninstall", "--purge")
		if _, err := os.Stat(testkit.OriginalPath(results[0])); err == nil {
			t.Error("a purge has left the original")
		}
	})
}

func TestEverestChangesNothingElseForTheOtherAgents(t *testing.T) {
	forEachDriver(t, func(_ *testing.T, d driver, u *agentUser) { u.wantOnlyResultsToDiffer(d) })
}

func (u *agentUser) wantOnlyResultsToDiffer(d driver) portrait {
	t := u.t.(*testing.T)
	u.fake("check", "pytest")
	u.plays(d.runs("check"))
	without := u.portray(u.starts(d, false), "go")
	wantContains(t, u.results(1)[0], routineLine)
	with := u.portray(u.starts(d, true), "go")
	wantShortenedOnce(t, u.results(1)[0])
	wantSameBut(t, with, without, d.mayDiffer...)

	// Of the two transcripts, a replay takes only the one that went without Everest.
	replay := gjson.Parse(u.everest("replay", "--json", "--agent", d.name).stdout)
	if replay.Get("conversations").Int() != 1 || replay.Get("already_through_everest").Int() != 1 {
		t.Errorf("replay: %.1500s", replay.Get("@ugly"))
	}
	return with
}

func TestATrialWithTheOtherAgents(t *testing.T) {
	forEachDriver(t, func(t *testing.T, d driver, u *agentUser) {
		u.fake("check", "pytest")
		conversations := 0
		wantATrial(t, u.user, func(throughEverest, resumes bool) portrait {
			moves, args := []move{d.runs("check")}, []string{"go"}
			if resumes {
				moves, args = append(moves, d.runs("check again")), append(args, strings.Fields(d.resume)...)
			} else {
				conversations++
			}
			if conversations > 2 && !resumes { // Gemini CLI's conversations are told apart by their first words
				args[0] = "begin"
			}
			u.plays(moves...)
			p := u.portray(u.starts(d, throughEverest), args...)
			for n, result := range u.results(len(moves)) {
				p[fmt.Sprint("result ", n)] = regexp.MustCompile(`PGID: \d+`).ReplaceAllString(result, "")
			}
			return p
		}, d.mayDiffer...)
	})
}

// wantPruning has an agent read more than its context may hold.
func (u *agentUser) wantPruning(d driver) {
	u.write(".config/everest/config.toml", "level = 'max'\n[history]\ncontext_tokens = 100000\ncompact_at_percent = 1\n")
	var moves []move
	for n := range 8 {
		file := filepath.Join(u.project, fmt.Sprint("part", n, ".go"))
		u.write(file, testkit.Source(fmt.Sprint("part", n, "x"), 100))
		read := d.reads(file)(nil)
		read.ReadsAll = true
		moves = append(moves, func([]string) testkit.Action { return read })
	}
	u.plays(moves...)
	u.starts(d, true)("go")
	results := u.results(len(moves))
	wantContains(u.t, results[0], "[everest: pruned as stale")
	wantContains(u.t, u.read(testkit.OriginalPath(results[0])), "func part0x99")
	wantContains(u.t, results[len(moves)-1], "func part7x99")
}
