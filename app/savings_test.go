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
	"everestagi.com/everest/internal/desktop"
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

func TestAnEmptyPageFollowsTheSwitch(t *testing.T) {
	h := startInstalled(t)
	h.item("Shorten tool output").Action()
	h.item("Everest is off")
	h.item("Savings").Action()
	h.see("Everest is off")
	h.press("Switch it on")
	h.see("Open a new terminal")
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

func TestWhereTheTokensGo(t *testing.T) {
	h := startInstalled(t)
	h.open(desktop.PageUsage)
	h.see("No requests in this time")

	h.write(".codex/sessions/rollout.jsonl", testkit.CodexRollout(4))
	h.choose("7 days")
	h.see("from your agents' newest transcripts", "Logs and commands' output", "pytest")

	h.fillHistory(3, "/work/api", "/play/api")
	h.see("Reads of files\n31.0%", "pytest\n12.0%", "orders.py in api (work)/src", "1 MCP server took 4.0%")
	if strings.Contains(h.text(), "transcripts") {
		t.Errorf("the history does not take the transcripts' place:\n%s", h.text())
	}
}

func TestAReportIsShownMaskedAndThenSaved(t *testing.T) {
	const secret = "made-up-0123456789abcdef"
	h := startInstalled(t)
	h.write("Downloads/other.txt", "")
	h.converse("log", "API_TOKEN="+secret+" pytest", testkit.TestLog(300))
	h.item("Recent outputs").Action()
	h.see("shaded were left out")
	h.press("Report")
	h.see("everest-report-")
	h.press("Copy")
	h.key(fyne.KeyReturn)
	h.see("Saved as ~/Downloads/everest-report-")
	saved := h.read(regexp.MustCompile(`Downloads/\S+`).FindString(h.text()))
	if saved != h.toolkit.Clipboard().Content() || strings.Contains(saved, secret) || !strings.Contains(saved, testkit.Failure) {
		t.Errorf("the report is:\n%.1000s", saved)
	}
}
