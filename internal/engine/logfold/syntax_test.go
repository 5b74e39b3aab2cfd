package logfold

import (
	"strings"
	"testing"
)

func TestEachFormIsTheFirstToFitItsExample(t *testing.T) {
	for want, form := range syntax {
		if got, found := formOf(strings.TrimSpace(form.example)); !found || got != want {
			t.Errorf("%q is taken for %q", form.example, syntax[got].example)
		}
	}
}

func TestLinesThatOnlyResembleAPass(t *testing.T) {
	for _, line := range []string{"288 PASSED, 12 FAILED", "✓ 3 suites, 1 FAILED", "ok 4 - later # SKIP", "test_total NOT PASSED", "okay then"} {
		if index, found := formOf(line); found && syntax[index].meaning == routine {
			t.Errorf("%q is taken for routine", line)
		}
	}
}

func TestReportsFailure(t *testing.T) {
	for output, want := range map[string]bool{
		"--- FAIL: TestTotal (0.00s)": true, "error: no such file": true, "3 failed, 9 passed": true,
		"9 passed, 0 failed": false, "test shows_an_error ... ok": false, "the error page was built": false,
	} {
		if got := ReportsFailure(output); got != want {
			t.Errorf("%q: got %v", output, got)
		}
	}
}
