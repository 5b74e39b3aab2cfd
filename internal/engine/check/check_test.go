package check

import (
	"strings"
	"testing"

	"everestagi.com/everest/internal/engine/notice"
)

// Each edit comes twice: as a pass should propose it, and with one mistake.
func TestTheCheckerTellsRightFromWrong(t *testing.T) {
	one, two := Span{To: 1}, Span{To: 2}
	columns := []notice.Column{{Key: `"id"`, Usual: notice.Hole}, {Key: `"paid"`, Usual: "true"}}
	unused := []notice.Diagnostic{{File: "a.c", Place: "1:2", Message: "unused"}}
	long := strings.Repeat("a", 50)
	for name, c := range map[string]struct {
		text         string
		role         Role
		right, wrong Edit
	}{
		"a constant that one row lacks": {
			`{"id":1,"paid":true}` + "\n" + `{"id":2,"paid":false}`, JSON,
			Table{Span: two, Columns: columns, Rows: []string{"1", `2 but {"paid":false}`}},
			Table{Span: two, Columns: columns, Rows: []string{"1", "2"}},
		},
		"a break inside a value": {
			`[{"id":1},{"id":22}]`, JSON,
			Reform{Span: one, Rule: BreakJSON, After: []string{`[{"id":1},`, `{"id":22}]`}},
			Reform{Span: one, Rule: BreakJSON, After: []string{`[{"id":1},{"id":2`, `2}]`}},
		},
		"code in a commit's note": {
			"ab (Ada 1) if a\nab (Ada 2) if b", Source,
			Reform{Span: two, Rule: ShareBlame, Shared: []string{"ab (Ada "}, After: []string{"1) if a", "2) if b"}},
			Reform{Span: one, Rule: ShareBlame, Shared: []string{"ab (Ada 1) if "}, After: []string{"a"}},
		},
		"a file's name taken for its folder": {
			"The file /work/a.go has been updated", Wrapping,
			Reform{Span: one, Rule: DropFolder, Shared: []string{"/work/"}},
			Reform{Span: one, Rule: DropFolder, Shared: []string{"/work/a.go"}},
		},
		"a time that tells something": {
			"Wall time: 0.2 seconds\nWall time: 30.2 seconds", Wrapping,
			Reform{Span: one, Rule: DropNoise, Shared: []string{"Wall time: 0.2 seconds"}},
			Reform{Span: Span{From: 1, To: 2}, Rule: DropNoise, Shared: []string{"Wall time: 30.2 seconds"}},
		},
		"a mark with the wrong number": {
			"7\ta\n8\t\tb", Source,
			Reform{Span: two, Rule: Renumber, After: []string{"@7", "a", "\tb"}},
			Reform{Span: two, Rule: Renumber, After: []string{"@8", "a", "\tb"}},
		},
		"lost indentation in a read": {
			"7\ta\n8\t\tb", Source,
			Reform{Span: one, Rule: Renumber, After: []string{"@7", "a"}},
			Reform{Span: two, Rule: Renumber, After: []string{"@7", "a", "b"}},
		},
		"a hit without its indentation": {
			"a.go:1:x\na.go:5:\t\ty", Hit,
			Reform{Span: two, Rule: GroupHits, Shared: []string{"a.go"}, After: []string{"a.go", "1:x", "5:\t\ty"}},
			Reform{Span: two, Rule: GroupHits, Shared: []string{"a.go"}, After: []string{"a.go", "1:x", "5: y"}},
		},
		"a change of more than a line's end": {
			"-a\n+a\r\n-b\n+c\r", Diff, Reform{Span: two, Rule: PairLineEnds}, Reform{Span: Span{From: 2, To: 4}, Rule: PairLineEnds},
		},
		"a silence inside a span of times": {
			"2026-03-02T10:00:00.0000001Z a\n2026-03-02T10:21:00.0000001Z b", Plain,
			Reform{Span: one, Rule: DropStamps, Shared: []string{""}, After: []string{"a"}},
			Reform{Span: two, Rule: DropStamps, Shared: []string{""}, After: []string{"a", "b"}},
		},
		"a clip over the agent's mark": {
			long + "…9 tokens truncated…", Hit,
			Clip{Span: one, Bytes: []Span{{From: 1, To: len(long)}}},
			Clip{Span: one, Bytes: []Span{{From: 1, To: len(long) + len("…9 tokens")}}},
		},
		"a block with one more change": {
			"job 1\nboom\njob 2\nboom\njob 3\nbang", Plain,
			Blocks{Span: Span{To: 4}, Changing: []bool{true, false}},
			Blocks{Span: Span{To: 6}, Changing: []bool{true, false}},
		},
		"a block cut short": {
			"job 1\nboom\njob 2\nboom\njob 3", Plain,
			Blocks{Span: Span{To: 4}, Changing: []bool{true, false}},
			Blocks{Span: Span{To: 5}, Changing: []bool{true, false}},
		},
		"a message taken for a heading": {
			"a.c: In function 'f':\na.c:1:2: unused\na.c: error: cannot open:\na.c:1:2: unused", Diagnostic,
			Listed{Span: two, Diagnostics: unused},
			Listed{Span: Span{From: 2, To: 4}, Diagnostics: unused},
		},
		"a clip inside a URL": {
			long + " https://a.test/" + long, Plain,
			Clip{Span: one, Bytes: []Span{{From: 1, To: len(long)}}},
			Clip{Span: one, Bytes: []Span{{From: 1, To: 2 * len(long)}}},
		},
	} {
		apply := func(edit Edit) error {
			sheet := NewSheet(c.text, 1)
			for i := range sheet.Lines() {
				line := &sheet.Lines()[i]
				line.Role = c.role
				if strings.Contains(line.Text(), "truncated") {
					line.KeepTruncation()
				}
			}
			return sheet.Apply([]Edit{edit})
		}
		if err := apply(c.right); err != nil {
			t.Errorf("%s: the right edit was refused: %v", name, err)
		}
		if apply(c.wrong) == nil {
			t.Errorf("%s: it was let through", name)
		}
	}
}
