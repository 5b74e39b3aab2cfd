package compress

import (
	"flag"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/testkit"
)

func init() { _ = flag.Set("rapid.seed", "2026") }

const originalPath = "/home/dev/.local/state/everest/ctx/0123456789ab"

func input(cmd, text string) Input {
	return Input{Parts: []string{text}, Sections: []Section{{Text: text, Script: command.Parse(cmd)}}, OriginalPath: originalPath, Earlier: &History{}}
}

func sent(in Input) string {
	if result := Shorten(in); result.Parts != nil {
		return result.Parts[0]
	}
	return in.Parts[0]
}

func lines(count int, format string) string {
	var text strings.Builder
	for n := range count {
		text.WriteString(strings.ReplaceAll(format, "#N", strconv.Itoa(n+1)) + "\n")
	}
	return text.String()
}

func TestTerminalCodes(t *testing.T) {
	padding := lines(40, "\x1b[1;32mplain\x1b[0m #N")
	for text, want := range map[string]string{
		"\x1b[31mred\x1b(B\x1b[m \x1b]8;;https://example.com\x1b\\link\x1b]8;;\a\r\n": "red link\n",
		" 10%\r 50%\r100% done\n":      "100% done\n",
		"first line\rsecond line\r\n":  "first line\nsecond line\n",
		"3/9 loss=nan\r4/9 loss=1.0\n": "3/9 loss=nan\n4/9 loss=1.0\n",
		"cut \x1b[3\n":                 "cut \x1b[3\n",
		"\x1b[1mไทย \xff 日本\x1b[0m\n":  "ไทย \xff 日本\n",
	} {
		in := input("./tool", padding+text)
		in.Lossless = true
		if got := strings.TrimPrefix(sent(in), lines(40, "plain #N")); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestHitsNameTheirFileOnce(t *testing.T) {
	const file = "src/shop/check-out/basket.go"
	var text, want strings.Builder
	want.WriteString(file + "\n")
	for n := range 20 {
		fmt.Fprintf(&text, "%s-%d-\tbefore: %c\n%[1]s:%[4]d:\ttotal(%[3]c)\n--\n", file, 10*n+1, 'a'+n, 10*n+2)
		fmt.Fprintf(&want, "%d-\tbefore: %c\n%d:\ttotal(%[2]c)\n--\n", 10*n+1, 'a'+n, 10*n+2)
	}
	const single = "other.go:7:total()\n"
	if got := sent(input("rg -n -B1 total", text.String()+single)); got != want.String()+single {
		t.Errorf("got\n%s", got)
	}
	// Lines that only look like hits, in a file that is read beside a search for something else.
	if got := sent(input("cat hits.txt; rg -n elsewhere", text.String())); got != text.String() {
		t.Errorf("a read was changed:\n%s", got)
	}
}

func TestPointers(t *testing.T) {
	source := testkit.Source("price", 30)
	in := input("nl -ba shop.go", "")
	in.Earlier.Add("read of shop.go", []string{source})
	edited := strings.Replace(source, "* 15\n", "* 99\n", 1)
	var numbered strings.Builder
	for n, line := range strings.Split(strings.TrimSuffix(edited, "\n"), "\n") {
		fmt.Fprintf(&numbered, "%6d\t%s\n", n+1, line)
	}
	in.Parts[0], in.Sections[0].Text = numbered.String(), numbered.String()
	got := sent(in)
	for _, want := range []string{"     1\tfunc price0", "same as in the earlier read of shop.go]", "    61\tfunc price15", "    62\t\treturn order.Total(\"price\") * 99"} {
		if !strings.Contains(got, want) || len(got) > numbered.Len()/2 {
			t.Errorf("%q is missing from\n%s", want, got)
		}
	}

	reindented := input("cat shop.go", strings.ReplaceAll(source, "\t", "    "))
	reindented.Earlier = in.Earlier
	if Shorten(reindented).Parts != nil {
		t.Error("a pointer stands for lines that differ in their indentation")
	}
	if Shorten(input("cat twice.go", source+source)).Parts != nil {
		t.Error("a file's own repeats were folded")
	}
}

func TestFoldingKeepsWhatStandsOut(t *testing.T) {
	routine := func(format string) (string, string) {
		all := strings.SplitAfter(lines(300, format), "\n")
		return strings.Join(all[:150], ""), strings.Join(all[150:], "")
	}
	for name, c := range map[string]struct{ format, odd string }{
		"a failure that says nothing": {"test case_#N ... ok", "test case_x ... hung up\n"},
		"a rare state":                {"GET /items/#N status=200 took 12ms", "GET /items/7 status=503 took 12ms\n"},
		"a huge number":               {"job #N took 1#Nms", "job 7 took 9000000ms\n"},
		"another language":            {"Запись #N загружена", "Запись 7 отклонена\n"},
		"no spaces":                   {"订单#N已完成", "订单7被拒绝\n"},
		"a block":                     {"--- PASS: TestItem#N (0.00s)", "    a_test.go:9: got 1\n    a_test.go:9: got 2\n--- FAIL: TestOdd (0.00s)\n"},
		"many failures of one shape":  {"ok #N - works", lines(30, "not ok #N - total is #N too high")},
		"a failure among zeros":       {"suite #N: 0 failed", "suite 7: 2 failed\n"},
	} {
		before, after := routine(c.format)
		if got := sent(input("./run", before+c.odd+after)); !strings.Contains(got, c.odd) || len(got) > len(c.odd)+len(before+after)/4 {
			t.Errorf("%s:\n%.900s", name, got)
		}
	}
}

var gapLine = regexp.MustCompile(`^\[(\d+)(?:-(\d+))?: .+\]$`)

// Guarantees 4 and 5: every line of the original is either there, exact and in
// order, or inside a gap whose numbers fetch it.
func TestKeptLinesAndGapsAddUpToTheOriginal(t *testing.T) {
	format := rapid.SampledFrom([]string{
		"ok #N - works", "INFO served /item/#N in #N ms", "    at frame#N (app.js:#N:1)", "", "error: no #N", "the same long line, again and again",
		"\tif x#N := f(); x#N {", "  Проверка #N прошла", "+added #N", "@@ -1,2 +1,#N @@", strings.Repeat("=", 90),
	})
	rapid.Check(t, func(t *rapid.T) {
		draw := func() (text string) {
			for range rapid.IntRange(1, 8).Draw(t, "blocks") {
				text += lines(rapid.IntRange(1, 60).Draw(t, "count"), format.Draw(t, "format"))
			}
			return text
		}
		in := input(rapid.SampledFrom([]string{"./run", "cat a.txt", "head -30 a.txt; make"}).Draw(t, "command"), draw())
		in.Earlier.Add("output", []string{draw()})
		result := Shorten(in)
		if result.Parts == nil {
			return
		}
		original, next, notices := strings.Split(in.Parts[0], "\n"), 1, 0
		for line := range strings.SplitSeq(result.Parts[0], "\n") {
			if match := gapLine.FindStringSubmatch(line); match != nil {
				if match[1] != strconv.Itoa(next) {
					t.Fatalf("%s stands where line %d is due", line, next)
				}
				last, _ := strconv.Atoi(match[2])
				next = max(next, last) + 1
			} else if strings.Contains(line, originalPath) {
				notices++
			} else if next++; line != original[next-2] {
				t.Fatalf("line %d is %q, not %q", next-1, line, original[next-2])
			}
		}
		if next != len(original)+1 || notices != 1 || len(result.Parts[0]) >= len(in.Parts[0]) {
			t.Fatalf("it ends before line %d of %d, with %d notices", next, len(original), notices)
		}
	})
}

func FuzzShorten(f *testing.F) {
	f.Add("pytest", "a/b.py::t[#N] \x1b[32mPASSED\x1b[0m\r", "E  boom")
	f.Add("rg -n x", "src/a.go:#N:é x", "--\nsrc/a.go-3-y")
	f.Add("git diff", "+日本#N", "diff --git a/go.sum b/go.sum\n@@ -1 +1 @@")
	f.Add("curl x", `{"id":#N,"s":"a"},`, "[")
	f.Fuzz(func(t *testing.T, cmd, format, odd string) {
		in := input(cmd, odd+"\n"+lines(40, format)+odd+lines(40, format))
		in.Earlier.Add("output", []string{lines(20, format)})
		got := sent(in)
		if len(got) > len(in.Parts[0]) || got == "" {
			t.Fatalf("%d bytes became %q", len(in.Parts[0]), got)
		}
		if utf8.ValidString(in.Parts[0]+cmd) && !utf8.ValidString(got) {
			t.Fatalf("a character was cut: %q", got)
		}
		if again := sent(in); again != got {
			t.Fatalf("two runs differ:\n%s\n%s", got, again)
		}
	})
}

func FuzzLowerASCII(f *testing.F) {
	f.Add("@AZ[`az{ É\xc1\xda" + strings.Repeat("Q", 4100))
	f.Fuzz(func(t *testing.T, text string) {
		want := []byte(text)
		for i, c := range want {
			if c >= 'A' && c <= 'Z' {
				want[i] += 'a' - 'A'
			}
		}
		if got := lowerASCII(text); got != string(want) {
			t.Fatalf("%q", got)
		}
	})
}
