package logfold

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"everestagi.com/everest/internal/engine/check"
)

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// fold gives a log with its gaps, each proved by the checker.
func fold(t failer, log string, polls bool) string {
	t.Helper()
	sheet := check.NewSheet(log, 1)
	var edits []check.Edit
	for _, gap := range Read(sheet.Lines(), polls, func() bool { return false }).Gaps(make([]bool, len(sheet.Lines())), 0) {
		edits = append(edits, gap)
	}
	if err := sheet.Apply(edits); err != nil {
		t.Fatalf("%v", err)
	}
	var folded strings.Builder
	for _, line := range sheet.Lines() {
		folded.WriteString(line.Text() + "\n")
	}
	return folded.String()
}

func repeat(count int, line func(n int) string) string {
	var text strings.Builder
	for n := range count {
		text.WriteString(line(n) + "\n")
	}
	return text.String()
}

func wantAll(t failer, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Fatalf("%q is missing from\n%.3000s", want, got)
		}
	}
}

func timeOfDay(seconds int) string {
	return fmt.Sprintf("%02d:%02d:%02d", seconds/3600%24, seconds/60%60, seconds%60)
}

// Each layout takes a time, a name and a figure.
var layouts = []string{
	"%s INFO heap of %s used=%dMB", "Jun 14 %s node7 worker[77]: job %s took %d ms", `time=2026-06-14T%sZ level=info host=%s msg="served" bytes=%d`,
	"[%s] Знімок %s збережено, розмір %d", `{"at":"%s","msg":"stored","by":"%s","queue":%d}`, "%s sample from %s: load 0.%04d",
	"%s card of %s charged €%d.50", "%s pause of %s took 0.2+%d.5+0.3 ms", "%s backend %s waited 7/%d/12", "%s first byte from %s at T+%dms",
}

var namings = []func(n int) string{
	func(n int) string { return fmt.Sprint("web-", n+10) },
	func(n int) string { return fmt.Sprintf("mx.%c%c.example", 'a'+n%26, 'a'+n/26) },
	func(n int) string { return fmt.Sprint("Gi1/0/", n) },
	func(n int) string { return fmt.Sprint("10.0.0.", n) },
	func(n int) string { return fmt.Sprint(n+10, "/0/1") },
	func(n int) string { return fmt.Sprint(n+1000, "/tcp") },
	func(n int) string { return fmt.Sprintf("%04d_users", n) },
	func(n int) string { return fmt.Sprint("02:42:10:11:00:", n+10) },
}

func TestAnExtremeARareNameAndAOneOffLineAreFound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		layout := rapid.SampledFrom(layouts).Draw(t, "layout")
		name := rapid.SampledFrom(namings).Draw(t, "naming")
		count, names := rapid.IntRange(400, 1500).Draw(t, "lines"), rapid.IntRange(1, 40).Draw(t, "names")
		places := rapid.SliceOfNDistinct(rapid.IntRange(1, count-2), 5, 5, rapid.ID).Draw(t, "places")
		noise := rapid.Uint32().Draw(t, "noise") | 1
		now := rapid.IntRange(0, 86399).Draw(t, "start")
		if strings.Contains(layout, "2026-") {
			now /= 2 // its date is fixed, so midnight would be a jump back of a day
		}
		var planted []string
		previous := ""
		log := repeat(count, func(n int) string {
			noise = noise*1664525 + 1013904223
			now += 1 + int(noise>>8%3)
			who, figure := name(int(noise>>12)%names), 1000+int(noise>>20%500)
			switch n {
			case places[0]:
				figure = 1500
			case places[1]:
				figure = 999
			case places[2]:
				who = name(77)
			case places[3]:
				now += 1260
				planted = append(planted, previous)
			}
			line := fmt.Sprintf(layout, timeOfDay(now), who, figure)
			if n == places[4] {
				line = timeOfDay(now) + " " + rapid.StringMatching(`[a-z]{3,9}( [a-z]{2,9}){1,6}`).Draw(t, "one-off")
			}
			for _, place := range places {
				if n == place {
					planted = append(planted, line+"\n")
				}
			}
			previous = line
			return line
		})
		// Two planted lines side by side would hide whether the silence's own neighbours are shown.
		if places[3]-1 == places[2] || places[3]-1 == places[4] {
			t.Skip()
		}
		got := fold(t, log, false)
		wantAll(t, got, planted...)
		for n := range names {
			if strings.Contains(log, name(n)) {
				wantAll(t, got, name(n))
			}
		}
		if len(got) > len(log)/2 {
			t.Fatalf("%d of %d bytes are left:\n%.3000s", len(got), len(log), got)
		}
	})
}

// The checker works out the extremes by itself, so any column that the two read differently is refused here.
func TestAnyColumnsFoldIsProved(t *testing.T) {
	pieces := []string{
		"#", "#", "#", "9e3779b#", "0x#", "web", "v#", ".", ",", ":", "/", "-", "+", "e-", "e+", "m", "h", "s", "T", "€", "_", " ",
		"2026-03-11", "10:0#", "1e+300/1e-300", strings.Repeat("9", 400),
	}
	rapid.Check(t, func(t *rapid.T) {
		layouts := rapid.SliceOfN(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 9), 1, 3).Draw(t, "layouts")
		spread, noise := rapid.Uint32Range(1, 3000).Draw(t, "spread"), rapid.Uint32().Draw(t, "noise")
		log := repeat(rapid.IntRange(6, 300).Draw(t, "lines"), func(n int) string {
			line := "seen " + strings.Join(layouts[n%len(layouts)], "") + " again"
			for strings.Contains(line, "#") {
				noise = noise*1664525 + 1013904223
				line = strings.Replace(line, "#", fmt.Sprint(noise>>8%spread), 1)
			}
			return line
		})
		fold(t, log, false)
	})
}

func TestEachStateListsItsOwnSubjects(t *testing.T) {
	got := fold(t, repeat(960, func(n int) string {
		state := "found"
		if n%24 >= 12 {
			state = "lost"
		}
		return fmt.Sprintf("%s link %d carrier %s", timeOfDay(n), n%24, state)
	}), false)
	wantAll(t, got, "link {13 ×40, 14 ×40, 15 ×40, 16 ×40, 17 ×40, 18 ×40, 19 ×40, 20 ×40, 21 ×40, 22 ×39, 23 ×38, 12 ×38} carrier lost")
}

func TestAHostIsListedWhateverItsPort(t *testing.T) {
	got := fold(t, repeat(900, func(n int) string {
		return fmt.Sprintf("%s peer 10.0.0.%d:%d reset the link", timeOfDay(n), n%12+1, 30000+n*7919%20000)
	}), false)
	for host := range 12 {
		wantAll(t, got, fmt.Sprintf("10.0.0.%d ×", host+1))
	}
}

func TestEveryOddJumpIsInSight(t *testing.T) {
	past := func(n, place, amount int) int { return amount * min(1, n/place) }
	for name, line := range map[string]func(n int) string{
		"two silences": func(n int) string { return timeOfDay(n+past(n, 200, 1200)+past(n, 600, 300)) + " heartbeat" },
		"two restarts": func(n int) string { return fmt.Sprintf("uptime is %ds", n-past(n, 200, 200)-past(n, 600, 400)) },
		"a number that is missed, and one that comes twice": func(n int) string {
			return fmt.Sprint("applied event ", n+past(n, 200, 1)-past(n, 600, 1))
		},
	} {
		got := fold(t, repeat(900, line), false)
		wantAll(t, got, line(199)+"\n"+line(200)+"\n", line(599)+"\n"+line(600)+"\n")
		if strings.Count(got, "\n") > 20 {
			t.Errorf("%s: too little is folded:\n%s", name, got)
		}
	}
}

func TestAFigureThatGoesByNameIsShownForEachName(t *testing.T) {
	host := func(n int) string { return fmt.Sprintf("db-%c", 'a'+n%12) }
	isOdd := func(n int) bool { return n%4 == 3 } // three hosts of the twelve
	for name, c := range map[string]struct {
		figure func(n int) int
		opens  string
	}{
		"some always fail":   {func(n int) int { return n % 4 / 3 }, "1"},
		"some fail at times": {func(n int) int { return 1 - n%4/3*(n/12%2) }, "0"},
		"some are slow":      {func(n int) int { return n%4/3*9000 + 100 + n*37%400 }, "9"},
	} {
		got := fold(t, repeat(900, func(n int) string { return fmt.Sprintf("%s probe of %s gave %d", timeOfDay(n), host(n), c.figure(n)) }), false)
		for n := range 12 {
			if isOdd(n) && !strings.Contains(got, "probe of "+host(n)+" gave "+c.opens) {
				t.Errorf("%s: %s is not shown with its figure:\n%s", name, host(n), got)
			}
		}
	}
}

func TestWhereANameComesAndGoesIsInSight(t *testing.T) {
	leader := func(n int) string { return fmt.Sprintf("%s the leader is db-%c", timeOfDay(n), 'a'+n/150) }
	got := fold(t, repeat(900, leader), false)
	for n := 150; n < 900; n += 150 {
		wantAll(t, got, leader(n-1)+"\n"+leader(n)+"\n")
	}
	evenly := func(n int) string { return fmt.Sprintf("%s probe of db-%c gave %d", timeOfDay(n), 'a'+n%12, n*37%401) }
	if got := fold(t, repeat(900, evenly), false); strings.Count(got, "\n") > 20 {
		t.Errorf("names that tell nothing apart are shown each:\n%s", got)
	}
}

func TestNoRegularJumpIsOdd(t *testing.T) {
	for name, line := range map[string]func(n int) string{
		"the ticks of a busy log": func(n int) string { return timeOfDay(n/100) + " served a request" },
		"a counter that wraps":    func(n int) string { return fmt.Sprint("wrote slot ", n%70) },
		"a step with a fraction":  func(n int) string { return fmt.Sprintf("%.1f heartbeat", 1790000000+float64(n)/10) },
	} {
		if got := fold(t, repeat(900, line), false); strings.Count(got, "\n") > 14 {
			t.Errorf("%s:\n%s", name, got)
		}
	}
}

func TestAnIDThatComesTooOftenOrTooSeldomIsInSight(t *testing.T) {
	id := func(n int) string { return fmt.Sprintf("%08x", uint32(n+1)*2654435761) }
	for name, c := range map[string]struct {
		line func(n int) string
		want string
	}{
		"never finished": {func(n int) string {
			if n%2 == 0 || n == 407 {
				return "job " + id(n/2+n%2*900) + " started"
			}
			return "job " + id(n/2-3) + " finished"
		}, "job " + id(200) + " started"},
		"charged twice": {func(n int) string {
			if n == 500 {
				n = 497
			}
			return "charged order " + id(n)
		}, "order " + id(497) + "\n"},
		"named by an error": {func(n int) string {
			if n == 500 {
				return "error: " + id(460) + " timed out"
			}
			return "request " + id(n) + " begins"
		}, "request " + id(460) + " begins"},
	} {
		if got := fold(t, repeat(900, c.line), false); !strings.Contains(got, c.want) || strings.Count(got, "\n") > 90 {
			t.Errorf("%s:\n%.3000s", name, got)
		}
	}
}

func TestEveryIDOfAMinorityIsGiven(t *testing.T) {
	got := fold(t, repeat(900, func(n int) string {
		if n%8 == 0 {
			return fmt.Sprintf("order %d was held", 70000+n*7)
		}
		return fmt.Sprintf("order %d was paid", 70000+n*7)
	}), false)
	for n := 0; n < 900; n += 8 {
		wantAll(t, got, fmt.Sprint(70000+n*7))
	}
}

func TestATestWithNoVerdictIsInSight(t *testing.T) {
	got := fold(t, repeat(900, func(n int) string {
		switch {
		case n == 200:
			return "=== RUN   TestHangs"
		case n%5 == 1:
			return fmt.Sprintf("=== RUN   TestA%[1]d\n--- SKIP: TestA%[1]d (0.00s)", n)
		}
		return fmt.Sprintf("=== RUN   TestA%[1]d\n--- PASS: TestA%[1]d (0.00s)", n+1000)
	})+"signal: killed\n", false)
	wantAll(t, got, "=== RUN   TestHangs\n", `like "--- PASS: …s)"`)
}

func TestWhatIsNotFolded(t *testing.T) {
	word := func(n int) string { return fmt.Sprintf("%c%c%cing", 'a'+n%26, 'a'+n/26%26, 'a'+n*7%26) }
	for name, line := range map[string]func(n int) string{
		"text that never repeats": func(n int) string { return timeOfDay(n) + " kernel: " + word(n) + " " + word(n+300) },
		"rows with no fixed text": func(n int) string { return fmt.Sprint(n, " ", n*n) },
		"a table of figures":      func(n int) string { return fmt.Sprintf("depot north    %d    %d", n*7%90, n*13%70) },
	} {
		if log := repeat(300, line); fold(t, log, false) != log {
			t.Errorf("%s:\n%.800s", name, fold(t, log, false))
		}
	}
}

func TestWhatATestPrintedKeepsItsVerdict(t *testing.T) {
	passes := func(format string) string { return repeat(100, func(n int) string { return fmt.Sprintf(format, n) }) }
	goTests := passes("=== RUN   TestA%[1]d\n--- PASS: TestA%[1]d (0.00s)")
	subtests := passes("=== RUN   TestB/case_%d")
	verdicts := passes("    --- PASS: TestB/case_%d (0.00s)")
	const said = "    a_test.go:31: expected a refusal\n"
	for _, c := range []struct{ log, start, verdict string }{
		{goTests + "=== RUN   TestLoud\n" + said + "--- PASS: TestLoud (0.00s)\n" + goTests, "RUN   TestLoud", "PASS: TestLoud"},
		{subtests + "=== RUN   TestB/loud\n" + said + subtests + verdicts + "    --- PASS: TestB/loud (0.00s)\n" + verdicts,
			"RUN   TestB/loud", "PASS: TestB/loud"},
		{passes("t.py::test_%d PASSED") + "t.py::test_loud no such user\nPASSED\n" + passes("t.py::test_%d PASSED"), "test_loud", "user\nPASSED\n"},
	} {
		got := fold(t, c.log, false)
		wantAll(t, got, c.start, c.verdict)
		if len(got) > len(c.log)/5 {
			t.Errorf("too little is folded:\n%s", got)
		}
	}
}

func TestAPollEndsWithHowEachThingStands(t *testing.T) {
	round := func(n int) string {
		return repeat(8, func(job int) string { return fmt.Sprintf("check-%d\tpending\t%ds\thttps://ci.test/runs", job+10, n) })
	}
	wantAll(t, fold(t, repeat(40, round), true), round(39), " like #1")
}

func TestOnlyTheStepsThatPassedAreCutFromAShortFailure(t *testing.T) {
	talk := func(count int) string {
		return repeat(count, func(n int) string {
			return fmt.Sprintf("the %c%c%c is at hand and looks well", 'a'+n%26, 'a'+n/26%26, 'a'+n/676)
		})
	}
	log := "##[group]Run make deps\n" + talk(1200) + "##[group]Run make lint\n" + talk(600) +
		"##[error]Process completed with exit code 2.\n" + talk(20)
	lines := check.NewSheet(log, 1).Lines()
	gaps := Read(lines, false, func() bool { return false }).EarlyPart(make([]bool, len(lines)))
	if len(gaps) != 1 || gaps[0].Span != (check.Span{From: 0, To: 1201}) {
		t.Errorf("got %v", gaps)
	}
}

func TestReportsFailure(t *testing.T) {
	for output, want := range map[string]bool{
		"--- FAIL: TestTotal (0.00s)": true, "error: no such file": true, "3 failed, 9 passed": true,
		"9 passed, 0 failed": false, "test shows_an_error ... ok": false, "the error page was built": false,
		"10:00:07  ERROR  no such table, giving up": true,
	} {
		if ReportsFailure(output) != want || ReportsOwnFailure(output) != want {
			t.Errorf("%q: want %v", output, want)
		}
	}
}

func TestAFailureInATablesRowIsNotTheCommandsOwn(t *testing.T) {
	for _, row := range []string{"10:00 | export | FAILED | 431", "10:00,export,FAILED,431", "10:00  export  FAILED  431", `{"job": "FAILED"}`} {
		if !ReportsFailure(row) || ReportsOwnFailure(row) {
			t.Errorf("%q", row)
		}
	}
}
