package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"everestagi.com/everest/internal/testkit"
)

func TestAnExclusionTakesHoldInARunningProxy(t *testing.T) {
	u := newCodexUser(t, apiKeyLogin)
	excluded := strings.ReplaceAll(testkit.TestLog(700), "test_parse", "test_print")
	u.write(filepath.Join(u.project, "tests"), excluded)
	u.write(filepath.Join(u.project, "check"), strings.ReplaceAll(testkit.TestLog(700), "test_parse", "test_check"))
	u.fake("pytest", `cat "$2"; exit 1`)
	u.fake("make", `cat "$1"; exit 1`)
	next := inTurn("pytest -v tests.out", "pytest -v tests", "make check")
	u.runs(func(results []string) string {
		if len(results) == 1 {
			if got := u.try(u.command(everest, "config", "set", "exclude.commands", "pytest *")); got.code != 0 {
				t.Errorf("%+v", got)
			}
		}
		return next(results)
	})
	u.everest("run", "codex", "exec", "-m", functionModel, "fix the tests")

	results := outputTexts(u.model.LastTurn(t))
	wantShortened(t, results[0]) // the model has seen it that way
	if !strings.HasSuffix(results[1], excluded) {
		t.Errorf("the excluded command was changed:\n%.500s", results[1])
	}
	if len(results[2]) > len(excluded)/3 || !strings.Contains(results[2], "test_check[350] FAILED") {
		t.Errorf("the other command was not shortened:\n%.500s", results[2])
	}
	wantContains(t, u.everest("show").stdout, "its command is excluded")
}
