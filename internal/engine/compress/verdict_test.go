package compress

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"everestagi.com/everest/internal/text/tokens"
)

func TestWhatProvesALog(t *testing.T) {
	rows := lines(600, "locked account u#N owes 7 euros")
	for _, c := range []struct{ cmd, output, want string }{
		{"./ci", lines(9, "2026-03-02T10:00:00.0000001Z step #N"), "a log, by a CI service's stamps"},
		{"./ci", "travis_fold:start:a\n" + rows + "travis_fold:end:a\n", "a log, by a CI service's stamps"},
		{"tail -n 600 app.log", rows, "a log, since the command prints a log file"},
		{"kubectl -n shop logs web", rows, "a log, since the command prints a log file"},
		{"while true; do ./state; sleep 5; done", rows, "a log, since the command polls"},
		{"./run", rows + rows + rows + "error: gave up\n", "a log, since it reports a failure"},
		{"./run", lines(9, "--- PASS: Test#N (0.00s)"), "a log, as far as it has a known"},
		{"./run", lines(9, "✓ step #N") + "9 passed\n", "a log, as far as it has a known"},
		{"./run", lines(9, "t.py::test_#N PASSED"), "a log, as far as it has a known"},
		{"./run", "> Task :test\n" + lines(9, "Cart > case #N PASSED"), "a log, as far as it has a known"},
		{"./run", "1..9\n" + lines(9, "ok #N adds up"), "a log, as far as it has a known"},

		{"./run", lines(9, "✓ table #N") + "9 tables, 0 errors\n", "an answer, since nothing proves it a log"},
		{"./run", lines(9, "backup #N PASSED"), "an answer, since nothing proves it a log"},
		{"./run", lines(9, "host #N ... ok"), "an answer, since nothing proves it a log"},
		{"./run", lines(9, "ok #N bytes"), "an answer, since nothing proves it a log"},
		{"./run", lines(9, "Setting up tenant #N (7 GB) ..."), "an answer, since nothing proves it a log"},
		{"./run", lines(9, "✓ step #N"), "an answer, since nothing proves it a log"},
		{"./run", rows + "error: gave up\n", "an answer, since nothing proves it a log"},
		{"./run", rows + rows + rows, "an answer, since nothing proves it a log"},
		{"./build-and-test logs", rows, "an answer, since nothing proves it a log"},
		{"until curl -s localhost; do sleep 1; done; ./report", rows, "an answer, since nothing proves it a log"},
		{"journalctl -u shop --grep locked", rows, "an answer, since the command chose its lines"},
		{"docker logs --since 10:05 --until 10:13 web", rows, "an answer, since the command chose its lines"},
		{"grep locked app.log", rows, "an answer, since the command chose its lines"},
		{"cat plan.log", "[dry run]\n" + rows, "an answer, since it is a dry run"},
	} {
		if got := Shorten(input(c.cmd, c.output)).Verdict; !strings.HasPrefix(got, c.want) {
			t.Errorf("%s with %.40q: %s", c.cmd, c.output, got)
		}
	}
}

func TestAReportBesideATestRunKeepsItsRows(t *testing.T) {
	passes := lines(400, "test cart::case_#N ... ok")
	report := lines(300, "u#N owes #N")
	got := sent(t, input("make ci", passes+report+passes))
	wantAll(t, got, report, `like "… ... ok…"`)
}

func TestAMeterOrAWarningAmidAReportSpeaksOnlyForItself(t *testing.T) {
	for name, aside := range map[string]string{
		"a meter":   "\r 10%|# | 1/9\r 20%|## | 2/9\r 30%|### | 3/9\n",
		"a bar":     "[=====>          ] 1/9\n",
		"a warning": "export.py:41: DeprecationWarning: utcnow is deprecated\n",
	} {
		var output strings.Builder
		for batch := range 30 {
			output.WriteString(aside + linesFrom(batch*20, 20, "customer #N owes #N euros"))
		}
		if got := sent(t, input("./export", output.String())); strings.Count(got, " owes ") < 600 {
			t.Errorf("%s: rows are missing from\n%.900s", name, got)
		}
	}
}

func TestOnlyAToolsOwnLinesLoseTheirColours(t *testing.T) {
	const red, report = "\x1b[31m", "\x1b[31mrack north is warm\x1b[0m\n\x1b[32mthe south one too\x1b[0m\n"
	built := lines(20, "\x1b[1m\x1b[92m   Compiling\x1b[0m part#N v1.0.0")
	if got := sent(t, input("cargo run", built+report)); !strings.HasSuffix(got, report) || strings.Contains(got, "[92m") {
		t.Errorf("after a build:\n%q", got)
	}
	tested := lines(20, "\x1b[32mt.py::test_#N PASSED\x1b[0m") + red + "E   assert 1 == 2\x1b[0m\n" + red + "1 failed, 20 passed\x1b[0m\n"
	if got := sent(t, input("make ci", tested+report)); !strings.HasSuffix(got, "\nE   assert 1 == 2\n1 failed, 20 passed\n"+report) {
		t.Errorf("after a test run:\n%q", got)
	}
}

func TestADiffByWordsKeepsItsColours(t *testing.T) {
	diff := "\x1b[36m@@ -1,80 +1,80 @@\x1b[m\n" +
		lines(40, "rule #N does \x1b[31mnot\x1b[m hold for \x1b[31m30\x1b[m\x1b[32m90\x1b[m days\nand \x1b[31mnot\x1b[m abroad")
	for cmd, rest := range map[string]string{"git diff --color-words": "", "./changes": "", "./ci": lines(9, "test #N ... ok")} {
		wantAll(t, sent(t, input(cmd, diff+rest)), diff[strings.IndexByte(diff, '\n'):])
	}
}

func TestHitsInAnyFormKeepTheirIndentation(t *testing.T) {
	for cmd, format := range map[string]string{
		"./uses":                   "shop/rules.py:#N:        raise ValueError(#N)",
		"grep 'is late' notes.txt": "        the order that was placed as number x#N is late again",
	} {
		hits := lines(400, format)
		if got := sent(t, input(cmd, hits)); !strings.Contains(got, lines(1, format)) {
			t.Errorf("%s:\n%.300s", cmd, got)
		}
	}
}

func TestASilenceInACILogShows(t *testing.T) {
	got := sent(t, input("gh run view --log", lines(9, "2026-03-02T10:00:0#N.0000001Z step #N")+lines(9, "2026-03-02T10:21:0#N.0000001Z late #N")))
	wantAll(t, got, "10:00:01 to 10:00:09]", "step 9\n[lines below began with a time, 10:21:01 to 10:21:09]")
}

func TestAHigherLevelIsNeverLarger(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var text strings.Builder
		for range rapid.IntRange(1, 4).Draw(t, "parts") {
			family := rapid.SampledFrom(families).Draw(t, "family")
			for range rapid.IntRange(1, 6).Draw(t, "blocks") {
				text.WriteString(lines(rapid.IntRange(1, 200).Draw(t, "count"), family[0]) + lines(1, family[1]))
			}
		}
		cmd := rapid.SampledFrom([]string{"./run", "cat run.log", "watch ./run"}).Draw(t, "command")
		in := input(cmd, text.String())
		if rapid.Bool().Draw(t, "again") {
			in.Earlier = []Sent{{Subject: SubjectOf(in.Sections[0].Script), Texts: in.Parts}}
		}
		standard := sent(t, in)
		in.Lossless = true
		if lossless := sent(t, in); tokens.Count(standard) > tokens.Count(lossless) {
			t.Fatalf("%d tokens, and %d at lossless:\n%.2000s", tokens.Count(standard), tokens.Count(lossless), standard)
		}
	})
}

func TestAnArrayHasOneForm(t *testing.T) {
	for name, c := range map[string]struct {
		odd     string
		isTable bool
	}{
		"another value": {`{"id":0,"state":"failed","owner":"shop"}`, true},
		"a key less":    {`{"id":0,"state":"paid"}`, true},
		"other keys":    {`{"error":"gone"}`, false},
		"a long record": {`{"id":0,"state":"paid","owner":[` + strings.Repeat(`{"name":"one of the many owners"},`, 40) + `{"name":"last"}]}`, false},
	} {
		usual := strings.ReplaceAll(lines(120, `{"id":#N,"state":"paid","owner":"shop"},`), "\n", "")
		var printed bytes.Buffer
		_ = json.Indent(&printed, fmt.Appendf(nil, `[%s%s,%s]`, usual, c.odd, strings.TrimSuffix(usual, ",")), "", "  ")
		got := sent(t, input("gh api orders", printed.String()))
		hasObjects, hasRows := strings.Contains(got, "\n{\"id\":"), strings.Contains(got, `fills in {"id"`)
		if hasRows != c.isTable || hasObjects == c.isTable {
			t.Errorf("%s:\n%.600s", name, got)
		}
	}
}
