package syntax

import (
	"slices"
	"strings"
	"testing"
)

func TestEachFormIsTheFirstToFitItsExample(t *testing.T) {
	for i := range forms {
		if got := Of(strings.TrimSpace(forms[i].example)); got.Form != &forms[i] {
			t.Errorf("%q is taken for %+v", forms[i].example, got.Form)
		}
	}
}

func TestLinesThatOnlyResembleAPass(t *testing.T) {
	for _, line := range []string{
		"288 PASSED, 12 FAILED", "✓ 3 suites, 1 FAILED", "ok 4 - later # SKIP", "test_total NOT PASSED", "okay then",
		"> Task :shop:test FAILED", "✔  shop    europe    up", "[error] ok 4 - adds up", "test result: ok. 3 passed; 0 failed; 0 ignored; 0 measured",
	} {
		if Of(line).IsRoutine() {
			t.Errorf("%q is taken for routine", line)
		}
	}
}

func TestTheTimeOfAPass(t *testing.T) {
	for line, want := range map[string]float64{
		"--- PASS: TestTotal (12.50s)": 12.5, "✓ adds 3 items (250 ms)": 0.25, "PASS [  61.500s] shop takes_5s": 61.5, "✓ adds 3 items": 0,
		"Test Case '-[Cart testTotal]' passed (2.5 seconds).": 2.5, "t.py::test_total PASSED [ 51%]": 0,
	} {
		if got := Of(line).Seconds(line); got != want {
			t.Errorf("%q: got %v", line, got)
		}
	}
}

func TestRSpecsListCountsOnlyIfItMatchesTheSummary(t *testing.T) {
	const list = "\nCart\n  adds up\n  when empty\n    is free\n    fails (FAILED - 1)\n"
	const report = "\nFailures:\n\n  1) Cart fails\n\nFinished in 1 second\n3 examples, 1 failure"
	for output, want := range map[string][]int{
		list + report: {1, 2, 3, 4, 5}, list + "the seed is 7\n" + report: {1, 2, 3, 4, 5}, list + "    User Load (0.2ms)\n" + report: nil, list: nil,
	} {
		lines := strings.Split(output, "\n")
		if got := RSpecList(len(lines), func(i int) string { return lines[i] }); !slices.Equal(got, want) {
			t.Errorf("got %v for\n%s", got, output)
		}
	}
}
