package rewrite

import (
	"testing"

	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/testkit"
)

func TestWhatCountsAsARetrieval(t *testing.T) {
	for _, test := range []struct {
		first, then string
		counts      bool
	}{
		{"pytest", "everest show last", true},
		{"pytest", "cd x && timeout 5 ~/.local/bin/everest search parse", true},
		{"pytest", "rg parse ~/.local/state/everest/ctx", true},
		{"pytest", "git -C ~/src/everest show", false},
		{"pytest", "rg context_retrieve ~/src/everest/ctx.go", false},
		{"pytest -v", "pytest tests/test_dates.py", true},
		{"make check", "cd . && make check 2>&1 | grep test_parse", true},
		{"cat ci.log", "grep -n test_parse ./ci.log", true},
		{"cat ci.log", "sed -n 100,140p ci.log", true},
		{"cat ci.log", "grep -n test_parse other.log", false},
		{"head -n 400 ci.log", "sed -n 401,800p ci.log", false},
		{"pytest tests/unit", "pytest tests/slow", false},
		{"make check", "make lint | tail", false},
		{"pytest", "sed -i s/a/b/ dates.py && pytest tests/test_dates.py", false},
	} {
		c := newChat(t)
		wantShort(t, c.run(test.first, testkit.TestLog(300)))
		c.run(test.then, testkit.TestLog(100))
		if counted := c.retrievals() == 1; counted != test.counts {
			t.Errorf("%q after %q: counted is %v", test.then, test.first, counted)
		}
	}
}

func TestANarrowerCommandCountsOnlyRightAfterAGap(t *testing.T) {
	c := newChat(t)
	wantShort(t, c.run("pytest", testkit.TestLog(300)))
	c.run("git status", "clean")
	c.run("pytest tests/test_dates.py", testkit.TestLog(200))
	if counted := c.retrievals(); counted != 0 {
		t.Errorf("%d retrievals", counted)
	}
}

// retrievals ends the response to the last request, and gives the count that the savings report has.
func (c *chat) retrievals() int64 {
	c.complete("r", 10_000, 9000, 0)
	c.Flush()
	report, err := savings.Latest(c.Store(), savings.NewPrices(nil), store.Pick{})
	if err != nil {
		c.t.Fatal(err)
	}
	return report.Totals.Retrievals
}
