package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"everestagi.com/everest/internal/testkit"
)

// Short enough that Claude Code does not truncate a failure's output itself.
const testsInLog = 200

// An agentUser has a real Claude Code or OpenCode whose every address leads to the model.
type agentUser struct {
	*user
	model    *testkit.Assistant
	internet *testkit.Internet
}

// newRealUser names its project as an agent does, without symlinks.
func newRealUser(t testing.TB) *user {
	u := newUser(t)
	project, err := filepath.EvalSymlinks(u.project)
	must(t, err)
	u.project = project
	return u
}

func newAgentUser(t testing.TB, agent string) *agentUser {
	u := &agentUser{user: newRealUser(t), model: testkit.NewAssistant(t)}
	u.internet = testkit.NewInternet(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { u.model.Config.Handler.ServeHTTP(w, r) }))
	u.env = append(u.env, u.internet.Variables...)
	u.link(need(t, agent, true))
	u.link(need(t, "rg", false))
	u.write("../tmp/.keep", "")
	u.env = append(u.env, "TMPDIR="+filepath.Join(u.home, "..", "tmp"), "SHELL=/bin/bash")
	u.write(filepath.Join(u.project, "tests.out"), testkit.TestLog(testsInLog))
	u.write(filepath.Join(u.project, "shop.go"), "package shop\n\n"+testkit.Source("price", 60))
	u.fake("pytest", `cat tests.out; exit "${STATUS:-1}"`)
	return u
}

// A move gives the model's next call, from the results so far.
type move func(results []string) testkit.Action

func calls(tool string, arguments testkit.Object) move {
	return func([]string) testkit.Action { return testkit.Action{Tool: tool, Arguments: arguments} }
}

// fetches calls a tool on the original of the first result. The value's %s stands for its path.
func fetches(tool, parameter, value string) move {
	return func(results []string) testkit.Action {
		return testkit.Action{Tool: tool, Arguments: testkit.Object{parameter: fmt.Sprintf(value, testkit.OriginalPath(results[0]))}}
	}
}

func (u *agentUser) plays(moves ...move) {
	u.model.Script(func(prompt testkit.Prompt) testkit.Action {
		if n := len(prompt.Results); n < len(moves) {
			return moves[n](prompt.Results)
		}
		return testkit.Action{}
	})
}

// results gives the results of the last turn, of which there must be so many.
func (u *agentUser) results(count int) []string {
	u.t.Helper()
	results := u.model.LastTurn(u.t).Results
	if len(results) != count {
		u.t.Fatalf("the model got %d results, not %d: %.300q", len(results), count, results)
	}
	return results
}

// wantStable checks that no result changed from one request to a later one.
func (u *agentUser) wantStable() {
	u.t.Helper()
	var first []string
	for n, prompt := range u.model.Prompts() {
		for i, result := range prompt.Results {
			if i == len(first) {
				first = append(first, result)
			} else if first[i] != result {
				u.t.Fatalf("request %d changed result %d from\n%.600s\nto\n%.600s", n, i, first[i], result)
			}
		}
	}
}

func wantShortenedOnce(t testing.TB, seen string) {
	t.Helper()
	wantContains(t, seen, testkit.Failure, "test_parse[100] FAILED", "1 failed, 199 passed")
	if whole := len(testkit.TestLog(testsInLog)); len(seen) >= whole/3 || strings.Count(seen, "[everest: ") != 1 {
		t.Errorf("of a log of %d bytes, the model got %d:\n%.1500s", whole, len(seen), seen)
	}
}

// A line that only the whole log has.
const routineLine = "test_parse[57] PASSED"
