package compress

import (
	"strings"
	"testing"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/testkit"
)

var source = testkit.Source("price", 60)

func TestAPointerLeavesTheChangeInSight(t *testing.T) {
	edited := "// Package shop is new.\n" + strings.Replace(source, "* 15\n", "* 99\n", 1)
	got := sent(t, after(t, "nl -ba shop.go", withNumbers(source, 1, "#N\t"), "cat -n ./shop.go", withNumbers(edited, 1, "#N\t")))
	wantAll(t, got, "// Package shop is new.\n", "[everest: lines 4-60, last shown for shop.go as 3-59]\n@61\n", "* 99\n")
	wantAtMost(t, got, len(source)/4)
}

func TestWhereNoPointerIsMade(t *testing.T) {
	sizes := lines(120, "#N000\t./services/part-#N/data")
	for name, steps := range map[string][]string{
		"another file":            {"cat a.go", source, "cat b.go", source},
		"another command":         {"du -s a/*", sizes, "du -sk a/*", sizes},
		"other indentation":       {"cat a.go", source, "cat a.go", strings.ReplaceAll(source, "\t", "    ")},
		"a file's own repeats":    {"cat a.go", source + source},
		"fewer than 12 lines":     {"cat a.go", source, "head -14 a.go", strings.Join(strings.SplitAfter(source, "\n")[:14], "")},
		"numbers that were there": {"cat a.tsv.txt", withNumbers(source, 1, "#N\t"), "cat a.tsv.txt", source},
	} {
		if in := after(t, steps...); sent(t, in) != in.Parts[0] {
			t.Errorf("%s:\n%.600s", name, sent(t, in))
		}
	}
}

func TestAPointerHidesNoChangedNumber(t *testing.T) {
	before := lines(120, "#N000\t./services/part-#N/data")
	emptied := linesFrom(41, 20, "0\t./services/part-#N/data")
	now := lines(40, "#N000\t./services/part-#N/data") + emptied + linesFrom(61, 60, "#N000\t./services/part-#N/data")
	wantAll(t, sent(t, after(t, "du -s *", before, "du -s *", now)), emptied, "as last shown for this command]")
}

func TestAChangeThatWasUndoneIsShown(t *testing.T) {
	edited := strings.Replace(source, "* 15\n", "* 99\n", 1)
	wantAll(t, sent(t, after(t, "cat a.go", source, "cat a.go", edited, "cat a.go", source)), "* 15\n", "as last shown for a.go]")
}

func TestANumberedReadOfUnnumberedTextKeepsItsNumbers(t *testing.T) {
	got := sent(t, after(t, "cat a.go", source, "nl -ba a.go", withNumbers(source, 1, "#N\t")))
	wantAll(t, got, "[everest: lines 3-20 as last shown for a.go]\n@21\nfunc price5(")
}

func TestAGapInAReadHasTheFilesNumbersOrNone(t *testing.T) {
	const question = "# compress: where is price40 defined?\n"
	wantAll(t, sent(t, input(question+"nl -ba a.go | tail -240", withNumbers(source, 301, "#N\t"))),
		"[file lines 301-460 left out: no price40; has price0, ")
	wantAll(t, sent(t, input(question+"tail -240 a.go", source)), "[160 lines left out: no price40; ")
}

func TestAPointerReachesTheSameCommandWithOtherOptions(t *testing.T) {
	review := lines(40, "comment #N: please rename the variable")
	got := sent(t, after(t, "gh pr view 12 --comments", review, "sleep 5; gh pr view 12 -c --repo shop", review+"approved\n"))
	wantAll(t, got, "[everest: 36 lines as last shown in a call with `gh pr view 12`]", "approved")
	if got := sent(t, after(t, "gh pr view 12 --comments", review, "gh pr view 13 --comments", review)); got != review {
		t.Errorf("another pull request:\n%s", got)
	}
}

func TestADiffPointsOnlyAtThePatchToItsOwnFile(t *testing.T) {
	added := lines(40, "+\tregister(handler#N)")
	diffOf := func(file string) string {
		return "diff --git a/" + file + " b/" + file + "\n@@ -1,0 +1,40 @@\n" + added
	}
	in := input("git diff", diffOf("cart.go")+diffOf("order.go"))
	in.Earlier = []Sent{{Subject: check.Subject{Files: []string{"/work/shop/order.go"}, Written: true}, Texts: []string{added}}}
	wantAll(t, sent(t, in), "diff --git cart.go\n@@ -1,0 +1,40 @@\n"+added, "[everest: 36 lines as in your patch to order.go]")
}
