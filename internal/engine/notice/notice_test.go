package notice

import (
	"slices"
	"strings"
	"testing"
)

const somePath = "/home/a b/.local/state/everest/ctx/7f31a2c90b4e"

func TestANoticeNamesItsOriginal(t *testing.T) {
	for _, line := range []string{Original(somePath, false), Original(somePath, true), Reformatted(somePath)} {
		if got := NamedOriginals("Exit code 1\n" + line + "\nrest"); !slices.Equal(got, []string{"7f31a2c90b4e"}) {
			t.Errorf("%s names %q", line, got)
		}
	}
	for _, text := range []string{somePath + "]", Opening + "x]\n" + somePath + "]", Original(somePath+"0", false), Opening + "/ctx/7f"} {
		if got := NamedOriginals(text); got != nil {
			t.Errorf("%q names %q", text, got)
		}
	}
	if got := NamedOriginals(strings.Repeat(Original(somePath, false), 100)); len(got) != 8 {
		t.Errorf("a text full of notices names %d", len(got))
	}
}

func TestTrimTakesOnlyTheNoticesAtTheTop(t *testing.T) {
	rest := Pointer(Pointed{Lines: 12, Where: Above}) + "\n" + Numbering(nil) + "\n"
	sent := Original(somePath, false) + "\n" + Numbering([]Range{{1, 9}}) + "\n" + rest
	if got := Trim(sent); got != rest {
		t.Errorf("got %q", got)
	}
	if !ExplainsNumbering(sent) || ExplainsNumbering(rest) {
		t.Error("only a notice at the top explains the numbering")
	}
}

func TestALineMarkIsReadBack(t *testing.T) {
	if number, isMark := ParseLineMark(LineMark(120)); number != 120 || !isMark {
		t.Errorf("got %d, %t", number, isMark)
	}
	for _, line := range []string{"", "@", "@0", "@012", "@-1", "@+1", "@1 ", "@Override", "@@ -1 +1 @@", "@1234567890"} {
		if _, isMark := ParseLineMark(line); isMark {
			t.Errorf("%q is taken for a mark", line)
		}
	}
}

func TestAPointerSaysWhereItsLinesWere(t *testing.T) {
	for want, run := range map[string]Pointed{
		"[everest: 12 lines as shown above]":                 {Lines: 12, Where: Above},
		"[everest: lines 4-60 as last shown for a.go]":       {Numbers: Range{4, 60}, Before: Range{4, 60}, Where: ForFile("a.go")},
		"[everest: lines 4-60, last shown for a.go as 3-59]": {Numbers: Range{4, 60}, Before: Range{3, 59}, Where: ForFile("a.go")},
	} {
		if got := Pointer(run); got != want || !IsPointer(got) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if IsPointer(Original(somePath, false)) || IsPointer(PollHint) {
		t.Error("another notice is taken for a pointer")
	}
}

func TestAGapListsAllThatItStandsFor(t *testing.T) {
	racks := [][]Tally{{{"a", 60}, {"b", 1}}, {{"lost", 61}}}
	places := []Diagnostic{{"a.c", "1", "unused"}, {"a.c", "7", "shadowed"}, {"a.c", "9", "unused"}, {"b.c", "2", "unused"}}
	for want, got := range map[string]string{
		`[#1, 61 lines in all gaps: "rack {a ×60, b} is lost."]`: Shape(ShapeName(1), 61, []string{"rack \t", " is ", "."}, racks),
		`"unused" at a.c:1,9 b.c:2; "shadowed" at a.c:7`:         Diagnostics(places),
		"[3-9: 5 like #1, 2 like #2]":                            Gap(Range{3, 9}, Alike([]Tally{{"#1", 5}, {"#2", 2}})),
		"[3: blank]":                                             Gap(Range{3, 3}, Alike(nil)),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
