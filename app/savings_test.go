package app

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"fyne.io/fyne/v2"

	"everestagi.com/everest/app/internal/ui"
	"everestagi.com/everest/internal/desktop"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/testkit"
)

func TestSavingsFromEmptyToAComparison(t *testing.T) {
	h := start(t)
	h.item("Savings").Action()
	h.see("No savings in this time", "not set up yet")
	h.converse("read", "cat order.go", testkit.Source("total", 100))
	h.converse("log", "pytest", testkit.TestLog(300))
	h.see("Test logs", "over 2 requests")

	h.choose("Recent outputs")
	h.see("pytest", "308 lines; the ", "shaded were left out", "The agent can still read them")
	if strings.Contains(h.text(), "cat order.go") {
		t.Error("an unchanged output is listed by default")
	}
	h.press("Copy")
	if copied := h.toolkit.Clipboard().Content(); !strings.Contains(copied, testkit.TestLog(300)) {
		t.Errorf("copied %.200q", copied)
	}
	h.see("Never shortening “pytest *” gives up 100% of what was saved")
	h.press("Never shorten this command")
	if excluded := h.settings().Exclude.Commands; !slices.Equal(excluded, []string{"pytest *"}) {
		t.Errorf("%q are excluded", excluded)
	}
	h.press("Undo")
	if excluded := h.settings().Exclude.Commands; excluded != nil {
		t.Errorf("%q are still excluded", excluded)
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
	h.see("2 others", "Codex", "Tokens saved by day")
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
	h.see("Reads of files\n31.0%", "pytest\n12.0%", "orders.py in api (work)/src")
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
	h.field("What did the agent need").SetText("the slowest test")
	h.key(fyne.KeyReturn)
	h.see("Saved as ~/Downloads/everest-report-")
	h.press("Copy")
	saved := h.read(regexp.MustCompile(`Downloads/\S+`).FindString(h.text()))
	if saved != h.toolkit.Clipboard().Content() || strings.Contains(saved, secret) || !strings.Contains(saved, testkit.Failure) ||
		!strings.Contains(saved, "===\nthe slowest test\n") {
		t.Errorf("the report is:\n%.1000s", saved)
	}
}

func TestEachFigureKeepsItsBase(t *testing.T) {
	h := startInstalled(t)
	keys := h.fillHistory(365, "/work/api", "/play/api").Totals.OnKeys
	env := service.Open(h.Layout)
	defer env.Close()
	must(t, env.Store.Write(testkit.OddRequests(time.Now()), time.Now()))
	h.write(".codex/sessions/rollout.jsonl", testkit.CodexRollout(3))
	must(t, os.Chtimes(filepath.Join(h.Layout.Home, ".codex/sessions/rollout.jsonl"), time.Time{}, time.Now().AddDate(-2, 0, 0)))

	h.open(desktop.PageSavings)
	h.choose("All time")
	h.see("On API keys\n"+savings.Dollars(keys.SavedUSD)+"\n"+fmt.Sprintf("%.1f%% of a ", keys.Percent()),
		"On plans\n+43%\nwork from your limit\nover 4 requests", "over 3 requests", "the dollars leave out 3 requests", "Before you had it")
	h.until("the menu leads with the keys", func() bool { return strings.HasSuffix(h.item("Today").Label, "of the bill) on API keys") })

	h.choose("Today")
	visible[*ui.Select](h)[0].SetSelected("odd")
	h.until("one project is shown", func() bool { return !strings.Contains(h.text(), "On API keys") })
	h.see("On plans")
	h.press("Export")
	h.see("has a row for each day")
	if table := h.read(regexp.MustCompile(`everest-savings\S+`).FindString(h.text())); strings.Count(table, "\n") != 3 {
		t.Error(table)
	}
}

func TestAdviceIsTakenAndUndone(t *testing.T) {
	const settings = "[mcp_servers.tickets]\ncommand = \"tickets\"\n"
	h := startInstalled(t)
	h.write(".codex/config.toml", settings)
	h.write(".codex/AGENTS.md", "- Run `pytest` with its quiet flag, and on the narrowest target that will do.\n")
	h.fillHistory(3, "/a")
	h.item("Advice").Action()
	h.see("1 MCP server took 4.0%", "In ~/.codex/config.toml: mcp_servers.tickets.enabled becomes false", "a new last line: - Search `src/orders.py`")
	if strings.Contains(h.text(), "pytest") {
		t.Errorf("advice that has been followed is offered:\n%s", h.text())
	}
	h.press("Take it")
	h.press("Take it")
	if !strings.Contains(h.read(".codex/config.toml"), "enabled = false") || !strings.Contains(h.read(".codex/AGENTS.md"), "orders.py") {
		t.Error("it was not taken")
	}
	h.key(fyne.KeyEscape)

	h.item("Advice").Action()
	h.see("Taken on ")
	h.press("Undo")
	h.press("Undo")
	if h.read(".codex/config.toml") != settings || strings.Contains(h.read(".codex/AGENTS.md"), "orders.py") {
		t.Error("it was not undone")
	}
}

func TestATrialFromTheTray(t *testing.T) {
	h := startInstalled(t)
	h.fillHistory(3, "/a")
	h.item("Trial").Action()
	h.see("A random 50%", " a month at list prices", "Nothing is sent")
	h.press("Start a trial")
	h.see("Too early", "Failed edits in 100")
	h.item("Everest is on, and is running a trial")
	h.press("Stop the trial")
	h.see("A trial ran from")
	h.press("Go on with it")
	h.see("has been running")
}

func TestEachRunHasItsOwnReceipt(t *testing.T) {
	h := startInstalled(t)
	h.fillHistory(2, "/a")
	h.converse("log", "pytest", testkit.TestLog(300))
	h.item("Proxy last used")
	h.item("The last run's receipt").Action()
	h.see("with 1 output shortened", "pytest: ", "shortening: ", "0 of 1 command run again")
	h.Perform(desktop.Action{Verb: desktop.Open, Page: desktop.PageReceipt, Run: "1-3"})
	h.see("in 36 requests")
	if title := h.window().Title(); title != "Receipt for run 1-3" {
		t.Error(title)
	}
}
