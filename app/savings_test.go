package app

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"fyne.io/fyne/v2"

	"everestagi.com/everest/app/internal/ui"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/testkit"
)

func TestSavingsFromEmptyToAComparison(t *testing.T) {
	h := start(t)
	h.item("Savings").Action()
	h.see("No savings in this time", "not set up yet")
	h.converse("read", "cat order.go", testkit.Source("total", 100))
	h.converse("log", "pytest", testkit.TestLog(300))
	h.see("Test logs", "in 2 requests")

	h.choose("Recent outputs")
	h.see("pytest", "308 lines; the ", "shaded were left out", "The agent can still read them")
	if strings.Contains(h.text(), "cat order.go") {
		t.Error("an unchanged output is listed by default")
	}
	h.press("Copy")
	if copied := h.toolkit.Clipboard().Content(); !strings.Contains(copied, testkit.TestLog(300)) {
		t.Errorf("copied %.200q", copied)
	}
	h.press("Never shorten this command")
	h.see("“pytest *” is sent unchanged from now on")
	if excluded := h.settings().Exclude.Commands; !slices.Equal(excluded, []string{"pytest *"}) {
		t.Errorf("%q are excluded", excluded)
	}
	h.tick("Also those sent unchanged")
	h.field("Search").SetText("ORDER cat")
	h.see("Sent unchanged: ", "keeps no copy")
	h.field("Search").SetText("nonsense")
	h.see("None of the last 2 outputs matches")
	must(t, os.RemoveAll(filepath.Join(h.Layout.State, "ctx")))
	h.field("Search").SetText("pytest")
	h.see("The original has expired")
}

func TestRecentOutputsStayInPlaceWhileAnAgentRuns(t *testing.T) {
	h := start(t)
	for n := range 20 {
		h.converse(fmt.Sprint("call", n), fmt.Sprintf("pytest part%02d", n), testkit.TestLog(200+n))
	}
	h.item("Recent outputs").Action()
	h.see("pytest part19")
	list := visible[*ui.List](h)[0]
	h.window().Canvas().Focus(list)
	h.key(fyne.KeyPageDown)
	h.key(fyne.KeyPageDown)
	h.see("217 lines")
	inView := func() []string { return regexp.MustCompile(`part\d+`).FindAllString(h.text(), -1) }
	before := inView()

	h.converse("late", "pytest part20", testkit.TestLog(300))
	h.until("the new output is listed", func() bool { return list.Length() == 21 })
	if after := inView(); !slices.Equal(before, after) || slices.Contains(before, "part19") || !strings.Contains(h.text(), "217 lines") {
		t.Errorf("the list showed %s, and now shows %s", before, after)
	}
}

func TestSavingsOverTheYears(t *testing.T) {
	h := start(t)
	all := h.fillHistory(400, "/work/api", "/play/api", "/c", "/d", "/e", "/f")
	h.item("Savings").Action()
	h.see("2 others", "api (work)", "api (play)", "Codex", "Tokens saved by day")
	chart := visible[*ui.Chart](h)[0]
	if len(chart.Bars) != 30 {
		t.Errorf("%d bars", len(chart.Bars))
	}
	h.choose("A year")
	h.see("Tokens saved by week")
	h.choose("All time")
	h.see("Tokens saved by month", savings.Dollars(*all.Totals.SavedUSD))
	var drawn int64
	for _, bar := range chart.Bars {
		drawn += bar.Value
	}
	if drawn != all.Totals.TokensSaved() {
		t.Errorf("the bars add up to %d of %d", drawn, all.Totals.TokensSaved())
	}
}
