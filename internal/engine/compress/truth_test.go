package compress

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/logfold"
	"everestagi.com/everest/internal/text/tokens"
)

func TestAnswersKeepEveryRow(t *testing.T) {
	for cmd, output := range map[string]string{
		"psql -t -c 'select id from orders'": linesFrom(1001, 900, "    #N"),
		"./ids":                              linesFrom(1001, 3000, "    #N"),
		"cat rates.csv":                      strings.ReplaceAll(lines(900, "zone#N,#N%"), "\n", "\r"),
		"diff old.conf new.conf":             lines(300, "#Nc#N\n< limit_#N = 1\n---\n> limit_#N = 2"),
		"diff -c old.conf new.conf":          "***************\n" + lines(600, "! limit number #N is now raised"),
		"terraform plan":                     lines(200, "  # aws_instance.web[#N] must be replaced\n-/+ resource \"aws_instance\" \"web\" {\n    }"),
		"ls -l":                              lines(500, "-rw-r--r-- 1 dev dev #N Dec 25 10:22 file_#N.txt"),
		"sqlite3 a.db 'select * from loads'": lines(900, "#N|#N0|loaded at the north dock"),
		"helm template .":                    lines(300, "- name: service number #N\n  note: the same words each time"),
		"sed -n 100,700p app.log":            lines(600, "10:00:00 INFO served item #N in time"),
		"rsync -avn --delete a/ b/":          lines(900, "deleting data/the_file_#N.bin"),
		"black --check .":                    lines(900, "would reformat src/module_#N.py"),
		"make print-targets":                 lines(900, "the target t#N is built by hand"),
		"node sums.js":                       lines(900, "customer c#N has spent #N euros so far"),
		"./files":                            lines(600, "-a----   2026/09/12   14:22   #N0 the yearly report_#N.xlsx"),
		"./uploads":                          lines(300, "14:22:07  4#N owned by staff a_#N.png\n09:10:55  7#N owned by staff b_#N.png"),
		"./firewall":                         lines(400, "-A INPUT -s 10.0.#N.1/32 -p tcp -m tcp --dport 4#N -j ACCEPT"),
		"./prices":                           lines(600, "the parcel 7#N weighs #N kilos and costs 1#N euros"),
		"make db-h":                          lines(600, "a#Nf -> b#Ne, add part_#N table"),
		"./janitor":                          lines(500, "10:00:00 INFO would delete the snapshot s#N"),
		"./aufraeumen":                       lines(500, "10:00:00 INFO entferne die Sicherung s#N") + "[DRY-RUN] nichts geändert\n",
		"./services":                         lines(500, "✔  shop-#N    europe    https://shop-#N.test"),
		"./tier":                             lines(900, "  ✓ the_feature_#N"),
		"npm run build:check":                "\n> shop@1.0.0 build:check\n> npm pack --dry-run\n\n" + lines(600, "npm notice 4.#NkB dist/part#N.js"),
		"awk 'NR>=5000 && NR<5600' app.log":  lines(600, "10:00:00 INFO served item #N in time"),
		"sed -n '/10:00/,/10:05/p' app.log":  lines(600, "10:00:00 INFO served item #N in time"),
		"tail -n +5000 app.log | head -600":  lines(600, "10:00:00 INFO served item #N in time"),
		"head -5600 app.log | tail -600":     lines(600, "10:00:00 INFO served item #N in time"),
		"python manage.py balances":          lines(600, "10:00:00 INFO customer c#N has the balance #N0"),
		"svn log":                            lines(300, "r#N | ada | 1 line\n\nmended the module m#N"),
		"./mvnw dependency:tree":             lines(500, "[INFO] +- org.shop:part-#N:jar:1.#N:compile"),
		"kustomize build prod":               lines(300, "---\nkind: Service\nmetadata:\n  name: shop-#N\nspec:\n  type: ClusterIP"),
		"kubectl get pods":                   lines(6000, "web-#N   1/1   Running   0   3d"),
		"node check-sums.js":                 lines(600, "locked account u#N owes #N euros"),
		"make test":                          lines(600, "Downloading package number #N from the cache"),
		"sleep 5; ./totals":                  lines(600, "10:00:00 INFO served item #N in time"),
		"docker logs web; ./totals":          lines(600, "10:00:00 INFO served item #N in time"),
		"./sync --dry-run":                   lines(2000, "10:00:00 ERROR entferne die Sicherung s#N"),
		"make test | grep cart":              lines(600, "test cart::case_#N ... ok"),
	} {
		t.Run(cmd, func(t *testing.T) {
			got := sent(t, input(cmd, output))
			if got != output && expand(t, got, nil) != output {
				t.Fatalf("%.1500s", got)
			}
		})
	}
}

func TestMinoritiesStay(t *testing.T) {
	for name, c := range map[string]struct{ usual, rare string }{
		"a ratio":       {"10:00:00 INFO pod web-#N is 1/1 Running", "10:00:00 INFO pod web-#N is 0/1 Running"},
		"a status code": {"served /items/#N with status 200 in time", "served /items/#N with status 503 in time"},
		"a flag":        {"synced account #N to the ledger: audited=true", "synced account #N to the ledger: audited=false"},
		"another word":  {"Запись #N успешно загружена в базу", "Запись #N успешно отклонена в базу"},
		"another shape": {"Bestellung #N wurde heute gebucht", "Bestellung #N: Konto gesperrt (bitte prüfen)"},
		"no spaces":     {"订单#N已经顺利完成", "订单#N被银行拒绝"},
		"a missing key": {`{"time":"10:00:00","level":"info","msg":"order was paid","id":#N,"card":"visa"}`,
			`{"time":"10:00:00","level":"info","msg":"order was paid","id":#N}`},
		"a huge number":    {"the job numbered #N took 12 ms", "the job numbered #N took 9000000 ms"},
		"another unit":     {"the job numbered #N took 1.#Nms", "the job numbered #N took 1.#Ns"},
		"a larger unit":    {"the job numbered #N wrote #NK in all", "the job numbered #N wrote 2G in all"},
		"an uneven ratio":  {"batch 7#N copied #N/#N rows in all", "batch 7#N copied 3/#N rows in all"},
		"unequal counts":   {"batch b#N copied #N of #N rows", "batch b#N copied 12 of #N rows"},
		"a count":          {"suite #N has ended: 0 failed", "suite #N has ended: 2 failed"},
		"beside a pass":    {"test_case_#N PASSED", "batch #N: 288 PASSED, 12 FAILED"},
		"a remark":         {"✓ the case numbered #N works (3 ms)", "✓ the case numbered #N works (on the third try)"},
		"a slow test":      {"--- PASS: TestCase#N (0.01s)", "--- PASS: TestCase#N (31.07s)"},
		"a silent failure": {"test case_#N ... ok", "test case_#N ... hung up"},
	} {
		for _, count := range []int{1, 6, 50} {
			t.Run(fmt.Sprintf("%s/%d", name, count), func(t *testing.T) {
				var output strings.Builder
				var rare []string
				for n := range count {
					rare = append(rare, linesFrom(90000+n, 1, c.rare))
					output.WriteString(linesFrom(n*2000/count, 2000/count, c.usual) + rare[n])
				}
				output.WriteString(lines(20, c.usual))
				got := sent(t, input("cat build.log", output.String()))
				wantAll(t, got, rare...)
				wantAtMost(t, got, output.Len()/3)
			})
		}
	}
}

func TestAnOddRecordStaysWithItsName(t *testing.T) {
	const backup = "06:00:00 begin with shop-#N\n06:00:00 dumped #N0 rows\n06:00:00 all is committed"
	const replica = "*** row ***\n Channel_Name: shop-#N\n  Source_Host: 10.0.#N.1\n  Source_Port: 3306\n  SQL_Running: Yes"
	const bundle = "Identifier=shop-#N\nFormat=thin bundle\nAuthority=Shop Ltd\nTeam=7K2M9\n"
	for name, c := range map[string]struct{ command, usual, odd, oddLines string }{
		"joined keys":    {"cat replicas.log", replica, strings.Replace(replica, "Yes", "No", 1), "SQL_Running: No"},
		"a paragraph":    {"cat signatures.log", bundle, strings.Replace(bundle, "7K2M9", "3F8ZP", 1), "Team=3F8ZP"},
		"a missing step": {"cat backup.log", backup, strings.Replace(backup, "\n06:00:00 all is committed", "", 1), "90010 rows\n06:00:00 begin"},
	} {
		t.Run(name, func(t *testing.T) {
			output := lines(2000, c.usual) + linesFrom(9001, 1, c.odd) + linesFrom(2001, 1000, c.usual)
			got := sent(t, input(c.command, output))
			wantAll(t, got[max(0, len(got)-2000):], "shop-9001\n", c.oddLines)
			wantAtMost(t, got, len(output)/2)
		})
	}
}

func TestALargeMinorityIsCounted(t *testing.T) {
	output := lines(2000, "served /items/#N with status 200") + lines(130, "served /carts/#N with status 503") +
		lines(20, "served /items/#N with status 200")
	wantAll(t, sent(t, input("docker logs web", output)), "served /carts/50 with status 503\n",
		`79 lines in all gaps: "served {/carts/51, /carts/52,`)
}

func TestAKeptLineKeepsItsHeading(t *testing.T) {
	block := func(first, count int) string {
		return linesFrom(first, count, "=== conf/#N.json\n  checked the retry limit: ok\n  checked the time limit: ok")
	}
	output := block(1, 300) + "=== conf/odd.json\n  checked the retry limit: ok\n  checked the time limit: stale\n" + block(302, 300)
	got := sent(t, input("cat check.log", output))
	wantAll(t, got, "=== conf/odd.json\n", "time limit: stale")
	wantAtMost(t, got, 1500)
}

func TestWhatAKeywordOrAGroupCannotRemove(t *testing.T) {
	routine := lines(400, "Downloading package number #N from the cache")
	output := "##[group]Set up\n" + routine + "the lock file is from another branch\n" + routine + "##[endgroup]\n" +
		lines(300, "test_#N PASSED") + "test_301 PASSED…20772 tokens truncated…test_990 PASSED\n" + lines(300, "test_#N PASSED")
	got := sent(t, input("gh run view --log", output))
	wantAll(t, got, "the lock file is from another branch", "…20772 tokens truncated…", "which the agent had already cut")
	wantAtMost(t, got, 1500)
}

func TestHidingMustPay(t *testing.T) {
	small := lines(100, "test cart::case_#N ... ok")
	if got := sent(t, input("cargo test", small)); got != small {
		t.Errorf("a small saving hid lines:\n%s", got)
	}
	wantAtMost(t, sent(t, input("cargo test", lines(300, "test cart::case_#N ... ok"))), 400)
}

func TestAQuotedStackTraceStaysWhole(t *testing.T) {
	for _, frame := range []string{"=     ##N 0x93d#N in eval#N src/eval.c:#N", "==4711==    by 0x10#N: eval#N (eval.c:#N)"} {
		trace := lines(90, frame)
		output := "==4711==ERROR: heap-use-after-free\n" + trace + lines(3000, "test case_#N ... ok")
		wantAll(t, sent(t, input("make test", output)), trace)
	}
}

func TestWhatTheLastStepFoundStays(t *testing.T) {
	setUp := lines(200, "Fetching the package p#N") + "set up\n" + lines(200, "10:00:00 INFO unpacked part #N") + "ready\n"
	found := lines(70, "copied the file f#N to its place") + lines(30, "README.md: #N: MD034 a bare address is used")
	wantAll(t, sent(t, input("cat ci.log", setUp+found+"npm ERR! exit status 1\n")), linesFrom(2, 29, "README.md: #N: MD034 a bare address is used"))
}

func TestAGapNeverCostsMoreThanARule(t *testing.T) {
	rule := strings.Repeat("-", 79)
	output := lines(400, rule+"\nadds up\n"+rule+"\nt.cpp:#N: PASSED:\n  REQUIRE( sum() == #N );\n")
	if got := sent(t, input("./tests", output)); tokens.Count(got) > tokens.Count(output) {
		t.Errorf("%d tokens became %d:\n%.600s", tokens.Count(output), tokens.Count(got), got)
	}
}

func TestRepeatedErrorsFold(t *testing.T) {
	got := sent(t, input("python poll.py", linesFrom(1000, 700, "10:00:00 ERROR request 7f#Nab failed: connection refused by upstream")))
	wantAll(t, got, "request 7f1000ab failed", `gaps: "10:00:00 ERROR request … failed: connection refused by upstream"`)
	wantAtMost(t, got, 600)

	traceback := "ERROR: test_case_#N (shop.Tests)\nTraceback (most recent call last):\n" +
		"  File \"shop/tests.py\", line 9, in setUp\n    connect(url)\n" +
		"  File \"shop/db.py\", line 4, in connect\n    raise Refused(url)\nConnectionRefusedError: the database is not running\n"
	output := lines(100, traceback)
	got = sent(t, input("python -m unittest", output))
	wantAll(t, got, "test_case_1 ", "test_case_57 ", "test_case_100 ", "the database is not running")
	wantAtMost(t, got, len(output)/3)
}

func TestInvisibleDifferencesStayVisible(t *testing.T) {
	padding := lines(400, "\x1b[1mtest\x1b[0m case_#N ... ok")
	for name, twins := range map[string]string{
		"a CR":             "expected: total\r\nreceived: total\n",
		"a CR in a line":   "the value was \"a\rb\"\n",
		"a colour":         "expected: \x1b[31mtotal\x1b[0m\nreceived: total\n",
		"a coloured state": "\x1b[32m●\x1b[0m cart\n\x1b[31m●\x1b[0m stock\n",
		"changed words":    "kept for \x1b[31m30\x1b[m\x1b[32m90\x1b[m days\n",
		"a diff of ends":   "1c1\n< set -e\r\n---\n> set -e\n",
	} {
		t.Run(name, func(t *testing.T) {
			got := sent(t, input("cargo test", padding+twins+padding))
			wantAll(t, got, twins)
			wantAtMost(t, got, 900)
		})
	}
}

func TestAClipNeverSplitsAURL(t *testing.T) {
	url := "https://files.test/" + strings.Repeat("aB3x", 200) + "?signed=1"
	got := sent(t, input("./upload", "stored at "+url+"\nbody "+strings.Repeat("aB3x", 4000)+"\n"))
	wantAll(t, got, url, "bytes…]")
}

func TestAGeneratedFileIsKnownByItsPathOrItsOpening(t *testing.T) {
	const banner = "+// Code generated by stringer. DO NOT EDIT.\n"
	body := lines(600, "+\tregister(#N, handlerFor(#N))")
	header := "diff --git a/gen.go b/gen.go\n"
	wantAtMost(t, sent(t, input("git diff", header+"@@ -0,0 +1,601 @@\n"+banner+body)), 300)
	wantAll(t, sent(t, input("git diff", header+"@@ -40,0 +41,601 @@\n"+banner+body)), body)
}

func TestABrokenPassIsCaught(t *testing.T) {
	output := lines(400, "pod web-#N is 1/1 Running") + "pod web-x is 0/1 Running\nerror: boom\n" + linesFrom(1001, 3, "   #N")
	const odd = 400
	readsLog := marking(func(p *page) { logfold.Read(p.lines(), false, p.job.expired) })
	pattern := &check.Syntax{Text: "pod … is 1/1 Running"}
	for name, edit := range map[string]check.Edit{
		"a note that is untrue of a line": check.Alike{Span: check.Span{From: 1, To: odd + 1},
			Patterns: slices.Repeat([]check.Pattern{pattern}, odd)},
		"a gap over a failure":         check.Alike{Span: oneLine(odd + 1), Patterns: []check.Pattern{&check.Examples{}}},
		"a count of lines that differ": check.Reform{Span: check.Span{To: 10}, Rule: check.CountRepeats},
		"a word taken for a code":      check.Reform{Span: oneLine(0), Rule: check.StripCodes, After: []string{"pod web-1 is Running"}},
		"a start that is not shared":   check.Reform{Span: oneLine(0), Rule: check.ShareEnds, After: []string{"x"}, Shared: []string{"pod ", ""}},
		"a pointer to other text":      check.Pointer{Span: check.Span{From: 100, To: 120}, At: 10},
		"output taken for wrapping":    check.Reform{Span: oneLine(0), Rule: check.DropNoise, Shared: []string{"pod web-1"}},
		"numbers that run together": check.Reform{
			Span: check.Span{From: odd + 2, To: odd + 5}, Rule: check.CompactJSON, After: []string{"100110021003"},
		},
	} {
		broken := pass{onPage: func(p *page) []check.Edit {
			if reform, ok := edit.(check.Reform); ok && reform.Rule == check.CompactJSON {
				setRole(p.lines(), check.JSON)
			}
			return []check.Edit{edit}
		}}
		result := shortenWith(input("cat pods.log", output), []pass{readsLog, broken}, 1)
		if !errors.Is(result.Err, ErrRejected) || result.Parts != nil {
			t.Errorf("%s: got %v and %.200q", name, result.Err, result.Parts)
		}
	}
}

func TestBounds(t *testing.T) {
	for _, end := range []string{"\n", "\r"} {
		if result := Shorten(input("./run", strings.Repeat(end, MaxLines+1))); !errors.Is(result.Err, ErrTooManyLines) {
			t.Errorf("%q: %v", end, result.Err)
		}
	}
	late := input("cargo test", lines(900, "test case_#N ... ok"))
	late.Deadline = time.Now().Add(-time.Second)
	if result := Shorten(late); !errors.Is(result.Err, ErrDeadline) || result.Parts != nil {
		t.Errorf("after the deadline: %v", result.Err)
	}
}

func TestLosslessHidesNothing(t *testing.T) {
	in := input("cargo test", lines(900, "\x1b[32mtest\x1b[0m case_#N ... ok"))
	in.Lossless = true
	if got := sent(t, in); got != lines(900, "test case_#N ... ok") {
		t.Errorf("%.600s", got)
	}
}

func TestAKindThatWasFetchedIsFoldedLess(t *testing.T) {
	in := input("./check", lines(600, "ok #N - works"))
	usual := sent(t, in)
	in.Fetched = []Kind{KindJSON}
	if sent(t, in) != usual {
		t.Error("another kind changed the folding")
	}
	in.Fetched = []Kind{KindTest}
	if got := sent(t, in); strings.Contains(usual, "ok 12 ") || !strings.Contains(got, "ok 12 ") || strings.Contains(got, "ok 100 ") {
		t.Error(got)
	}
}

func TestABarKeepsItsLength(t *testing.T) {
	for _, character := range []string{"*", "=", "━", "█", "★", "🟩"} {
		bar := strings.Repeat(character, 120)
		chart := "north " + bar + "\n" + bar + " 120\nwest |" + bar + "| ok\nsouth:\n" + bar + "\neast:\n" + bar + character + "\n"
		for _, cmd := range []string{"./chart", "cat chart.log"} {
			if got := sent(t, input(cmd, chart)); got != chart {
				t.Errorf("%s", got)
			}
		}
	}
}

func TestAnErrorThatDiffersOnlyInItsLabelIsNoRepeat(t *testing.T) {
	mismatch := func(count int, found string) string {
		return lines(count, "error[E0308]: mismatched types\n  --> src/cart.rs:#N:5\n   |\n#N | fn total_#N() -> u32 {\n"+
			"#N |     let sum_#N = add(#N);\n#N |     log(sum_#N);\n#N |     sum_#N\n   |     ^^^^^ expected `u32`, found `"+found+"`\n")
	}
	got := sent(t, input("cargo build", mismatch(60, "f32")+mismatch(1, "&str")+mismatch(60, "f32")))
	wantAll(t, got, "expected `u32`, found `&str`", `"error[E0308]: mismatched types" at src/cart.rs:7:5,8:5`)
}
