package compress

import (
	"fmt"
	"strings"
	"testing"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/testkit"
)

func TestTerminalCodes(t *testing.T) {
	padding := lines(40, "\x1b[1;32mplain\x1b[0m #N")
	for text, want := range map[string]string{
		"\x1b[31mred\x1b(B\x1b[m a \x1b]8;;https://example.com\x1b\\link\x1b]8;;\a\n": "red a link\n",
		"cut short \x1b[3\n":          "cut short \x1b[3\n",
		"\x1b[1mไทย \xff 日本\x1b[0m\n": "ไทย \xff 日本\n",
	} {
		if got := strings.TrimPrefix(sent(t, input("cat tool.log", padding+text)), lines(40, "plain #N")); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestAMeterKeepsItsLastState(t *testing.T) {
	got := sent(t, input("./fetch", strings.ReplaceAll(lines(900, "fetched #N of 900"), "\n", "\r")+"\ndone\n"))
	wantAll(t, got, "fetched 900 of 900\ndone")
	wantAtMost(t, got, 400)
}

func TestWrappingLosesOnlyItsNoise(t *testing.T) {
	for header, want := range map[string]string{
		testkit.ExecHeader:                     testkit.TrimmedHeader,
		"Command: make\n" + testkit.ExecHeader: testkit.TrimmedHeader,
		"Chunk ID: 1\nWall time: 12.5 seconds\nProcess running with session ID 7\nOutput:\n": "" +
			"Wall time: 12.5 seconds\nProcess running with session ID 7\nOutput:\n",
		`{"chunk_id":"1f","wall_time_seconds":0.25,"session_id":7,"original_token_count":2,"output":"ok"}`: `{"session_id":7,"output":"ok"}`,
		`{"chunk_id":"1f","wall_time_seconds":10.2,"exit_code":0,"output":"ok","chunk_id":"data",}`: `` +
			`{"wall_time_seconds":10.2,"exit_code":0,"output":"ok","chunk_id":"data",}`,
	} {
		if got := sent(t, Input{Parts: []string{header}, Sections: []Section{{Text: header, Frame: true}}}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestNumberedReads(t *testing.T) {
	const legend = "[@N: the next line is line N]\n"
	want := legend + "@95\n" + linesFrom(95, 5, "\tstep(#N)") + "@100\n" + linesFrom(100, 10, "\tstep(#N)") +
		"@110\n" + linesFrom(110, 5, "\tstep(#N)")
	source := linesFrom(95, 20, "\tstep(#N)")
	for cmd, format := range map[string]string{
		"nl -ba a.go | sed -n 95,114p": "    #N\t", "cat -n a.go | tail -20": "    #N\t", "grep -n '' a.go": "#N:",
	} {
		if got := sent(t, input(cmd, withNumbers(source, 95, format))); got != want {
			t.Errorf("%s:\n%s", cmd, got)
		}
	}
	for _, format := range []string{"#N\t", "   #N→", "#N: "} {
		in := input("", withNumbers(source, 95, format))
		in.Sections[0].Script = command.ReadOf("a.go")
		if got := sent(t, in); got != want {
			t.Errorf("%q:\n%s", format, got)
		}
	}
	wantAll(t, sent(t, input("nl a.go; pwd", withNumbers(source, 95, "#N\t")+"/app\n")), "numbered are 95-114]")

	for cmd, text := range map[string]string{
		"cat own-numbers.txt": withNumbers(source, 1, "#N\t"),
		"nl marks.txt":        withNumbers(source+"@7\n", 1, "#N\t"),
		"nl -nrz zeros.txt":   withNumbers(source, 1, "000#N\t"),
	} {
		if got := sent(t, input(cmd, text)); got != text {
			t.Errorf("%s:\n%s", cmd, got)
		}
	}
}

func TestHits(t *testing.T) {
	const file = "src/shop/check-out/basket.go"
	var text, want strings.Builder
	want.WriteString(file + "\n")
	for n := range 20 {
		fmt.Fprintf(&text, "%s-%d-\tbefore: %c\n%[1]s:%[4]d:\ttotal(%[3]c)\n--\n", file, 10*n+1, 'a'+n, 10*n+2)
		fmt.Fprintf(&want, "%d-\tbefore: %c\n%d:\ttotal(%[2]c)\n--\n", 10*n+1, 'a'+n, 10*n+2)
	}
	const single = "other.go:7:total()\n"
	if got := sent(t, input("rg -n -B1 total", text.String()+single)); got != want.String()+single {
		t.Errorf("with context:\n%s", got)
	}
	// Lines that only look like hits, in a file that is read beside a search for something else.
	if got := sent(t, input("cat hits.txt; rg -n elsewhere", text.String())); got != text.String() {
		t.Errorf("a read was changed:\n%s", got)
	}
	for cmd, name := range map[string]string{"rg -n total": file, "git grep -n total origin/main": "origin/main:" + file} {
		hits := name + ":3:\t\ttotal(a)\n" + name + ":9:total(b)\n" + name + ":20:\ttotal(a)\n"
		if got := sent(t, input(cmd, hits)); got != name+"\n3:\t\ttotal(a)\n9:total(b)\n20:\ttotal(a)\n" {
			t.Errorf("%s:\n%s", cmd, got)
		}
	}
}

func TestSavingByForm(t *testing.T) {
	for name, c := range map[string]struct{ cmd, output, want string }{
		"a diff's header": {
			"git diff",
			"diff --git a/src/a.go b/src/a.go\nindex 1f2e3d4..5a6b7c8 100644\n--- a/src/a.go\n+++ b/src/a.go\n@@ -1 +1 @@\n--- a/src/a.go\n+x\n",
			"diff --git src/a.go\n@@ -1 +1 @@\n--- a/src/a.go\n+x\n",
		},
		"equal neighbours": {"./run", lines(40, "waiting for the lock") + "got it\n",
			"waiting for the lock\n[the line above, 40 times in all]\ngot it\n"},
		"a folder": {"find . -name '*.go'", lines(9, "./internal/shop/cart/f#N.go"), "[9 in ./internal/shop/cart/:]\n" + lines(9, "f#N.go")},
		"a constant column": {
			"ls -l", lines(90, "-rw-r--r-- 1 dev staff  #N f#N.txt"),
			"[the next 90 lines start with \"-rw-r--r-- 1 dev staff  \"]\n" + lines(90, "#N f#N.txt"),
		},
		"a figure's label and unit": {
			"./sizes", lines(99, "the size of the packed chunk is about #N kB out of the whole budget"),
			`[the next 99 lines start with "the size of the packed chunk is " and end with " out of the whole budget"]` + "\n" +
				lines(99, "about #N kB"),
		},
		"line ends that were added": {
			"git diff", "@@ -1,9 +1,9 @@\n" + lines(9, "-echo step #N") + lines(9, "+echo step #N\r"),
			"@@ -1,9 +1,9 @@\n[9 lines removed: the 9 added below, but ending in LF where those end in CRLF]\n" + lines(9, "+echo step #N\r"),
		},
		"line ends that were removed": {
			"diff a b", "1,9c1,9\n" + lines(9, "< echo step #N\r") + "---\n" + lines(9, "> echo step #N"),
			"1,9c1,9\n" + lines(9, "< echo step #N\r") + "---\n[9 lines added: the 9 removed above, but ending in LF where those end in CRLF]\n",
		},
		"equal stacks": {
			"go run .", lines(40, "goroutine #N [select]:\nmain.work(...)\n\tshop/main.go:4 +0x8b\n"),
			"goroutine 1 [select]:\nmain.work(...)\n\tshop/main.go:4 +0x8b\n\n" +
				"[the 4 lines above come 39 more times with one line changed; only that follows]\n" +
				linesFrom(2, 39, "goroutine #N [select]:") + "[end of the repeats]\n",
		},
		"like objects": {
			"jq -c . a.json", "[" + strings.ReplaceAll(lines(59, `{"id":#N,"zip":"00#N","paid":true},`), "\n", "") + `{"id":1e400,"zip":"x"}]` + "\n",
			"[\n" + `[60 objects, a row each, which fills in {"id":…,"zip":"…","paid":true}:]` + "\n" + lines(59, "#N,00#N") +
				`1e400,x but {"paid":absent}` + "\n]\n",
		},
	} {
		if got := sent(t, input(c.cmd, c.output)); got != c.want {
			t.Errorf("%s:\n%s", name, got)
		}
	}
}

func TestMarksAreExplainedOnce(t *testing.T) {
	read := func(file string, earlier ...Sent) string {
		text := withNumbers(testkit.Source(file, 10), 1, "#N\t")
		return sent(t, Input{Parts: []string{text}, Sections: []Section{{Text: text, Script: command.ReadOf(file)}}, Earlier: earlier})
	}
	first := Sent{Texts: []string{read("cart")}}
	wantAll(t, first.Texts[0], "[@N: the next line is line N]\n@1\n")
	if got := read("order", first); !strings.HasPrefix(got, "@1\n") {
		t.Errorf("explained twice:\n%.200s", got)
	}
	wantAll(t, read("order", append([]Sent{first}, make([]Sent, 40)...)...), "[@N: ")
}

func TestPassesFoldBehindATaskRunnersLabels(t *testing.T) {
	for _, label := range []string{"[test] [unit] ", "shop:test: ", "web-1  | "} {
		passes := writeOut("<<1-300|" + label + "ok #N - the #W (see #N) copes with an error\n>>")
		failure := label + "not ok 301 - the total adds up\n"
		got := sent(t, input("./all", passes+failure+passes))
		wantAll(t, got, failure)
		wantAtMost(t, got, 700)
	}
}

func TestAClipSparesTheAgentsMark(t *testing.T) {
	filler := strings.Repeat("a=f(b);", 1500)
	got := sent(t, input("rg -n renderCart", "apps/My Shop/app.js:1:"+filler+"…900 tokens truncated…"+filler+"function renderCart(e){"+filler+"\n"))
	wantAll(t, got, "apps/My Shop/app.js:1:", "bytes…]…900 tokens truncated…[…", "function renderCart(e){")
	wantAtMost(t, got, 900)
}

func TestAReadOfALogKeepsItsOwnNumbers(t *testing.T) {
	text := withNumbers(lines(600, "2026-03-02T10:00:00.0000001Z 10:00:00 INFO the cart was stored again"), 401, "#N\t")
	got := sent(t, Input{Parts: []string{text}, Sections: []Section{{Text: text, Script: command.ReadOf("ci.log")}}})
	wantAll(t, got, "401\t10:00:00 INFO the cart", "[file lines 402-998 left out: ")
}

func TestBlameGivesACommitOnce(t *testing.T) {
	const first, second = "b219cb3f (Ada 2026-05-01 12:40:12 -0500 ", "76a5fb3d (Bo  2026-02-21 14:01:38 -0500 "
	output := linesFrom(10, 9, first+"#N) \tcheck(#N)") + second + "19) }\n" + linesFrom(20, 3, first+"#N) ")
	got := sent(t, input("git blame cart.go", output))
	wantAll(t, got, `[the next 9 lines start with "`+first+`"]`+"\n10) \tcheck(10)\n", second+"19) }\n")
	if expand(t, got, nil) != output {
		t.Errorf("it expands to something else:\n%s", got)
	}
}

func TestJSONThatTheAgentCutBecomesATable(t *testing.T) {
	steps := strings.ReplaceAll(lines(40, `{"name":"step #N },{\"x","conclusion":"success"},`), "\n", "")
	output := `{"steps":[` + steps + `{"name":"st…161 tokens truncated…ccess"},` + steps + `{"name":"last","conclusion":"failure"}],"id":7}` + "\n"
	got := sent(t, input("gh run view 7 --json steps", output))
	wantAll(t, got, `fills in {"name":…,"conclusion":"success"}:]`, `{"name":"st…161 tokens truncated…ccess"},`, `"failure"`)
	if joined := strings.ReplaceAll(withCommas(expand(t, got, nil)), "\n", ""); joined+"\n" != output {
		t.Errorf("it expands to something else:\n%s", got)
	}
}

func TestABulkyLinkGoesWholeOrStaysWhole(t *testing.T) {
	address := "https://bot.test/fix?prompt=" + strings.Repeat("mend%20this%20", 900)
	wantAll(t, sent(t, input("gh pr view 12", `<a href="`+address+`">Fix it</a>`+"\n")), `<a href="[…12628 bytes…]">Fix it</a>`)
	wantAll(t, sent(t, input("./login", "open "+address+"\n")), address)
}

func TestBuildsAndBarsFoldAroundWhatIsNews(t *testing.T) {
	work := lines(150, "   Compiling crate-#N v1.#N.0\n    Checking quick-error#N v0.#N.1\nlint [=====>      ] #N/300")
	const news = "   Compiling shop v0.1.0 (/work/shop)\nlint [=====>      ] 150/300 stalled\n"
	got := sent(t, input("make lint", work+news+work))
	wantAll(t, got, news)
	wantAtMost(t, got, 900)
}

func TestALongNestedArrayIsOneTable(t *testing.T) {
	steps := strings.TrimSuffix(lines(12, `{"name":"the step numbered #N","started":"2026-03-11T09:00:#NZ","state":"done"},`), ",\n")
	job := `{"job":"build","steps":[` + strings.ReplaceAll(steps, "\n", "") + `]}`
	wantAll(t, sent(t, input("gh run view --json jobs", `{"jobs":[`+job+","+job+"]}\n")), `"steps":[`+"\n[12 objects, ")
}

func TestAMinorityOfObjectsStaysWholeBetweenGaps(t *testing.T) {
	const entry = `{"time":"10:00:00","level":"info","msg":"the order is in hand","id":#N,"state":"paid"}`
	stuck := linesFrom(5001, 10, strings.Replace(entry, "paid", "stuck", 1))
	wantAll(t, sent(t, input("cat shop.log", lines(900, entry)+stuck+linesFrom(901, 900, entry))), stuck)
}

func TestACodeThatStaysDoesNotCostTheOthers(t *testing.T) {
	const cursorShape = "\x1b[2 q"
	got := sent(t, input("cat edit.log", lines(20, "\x1b[1mline #N\x1b[0m"+cursorShape)))
	if want := lines(20, "line #N"+cursorShape); got != want {
		t.Errorf("got %q", got)
	}
}
