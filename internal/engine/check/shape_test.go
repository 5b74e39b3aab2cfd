package check

import (
	"strings"
	"testing"
)

// shapeOf takes each line's second and third word for columns.
func shapeOf(sheet *Sheet, listsNames bool) *Shape {
	shape := &Shape{Columns: make([][]Cell, 2)}
	for row, line := range sheet.Lines() {
		words := strings.Fields(line.text)
		name := len(words[0]) + 1
		figure := name + len(words[1]) + 1
		shape.Rows = append(shape.Rows, int32(row))
		shape.Columns[0] = append(shape.Columns[0], Cell{From: uint16(name), To: uint16(figure - 1), Whole: listsNames})
		shape.Columns[1] = append(shape.Columns[1], Cell{From: uint16(figure), To: uint16(figure + len(words[2]))})
	}
	return shape
}

func hide(text string, listsNames bool, rows ...int) (string, error) {
	sheet := NewSheet(text, 1)
	shape := shapeOf(sheet, listsNames)
	var edits []Edit
	for _, row := range rows {
		edits = append(edits, Alike{Span: Span{From: row, To: row + 1}, Patterns: []Pattern{shape}})
	}
	if err := sheet.Apply(edits); err != nil {
		return "", err
	}
	var sent []string
	for _, line := range sheet.Lines() {
		sent = append(sent, line.text)
	}
	return strings.Join(sent, "\n"), nil
}

// The least is in row 2, the greatest in row 4, and the largest jump leads from row 6 to row 7.
const heap = "heap web-10 50MB\nheap web-11 40MB\nheap web-12 30MB\nheap web-11 60MB\nheap web-10 90MB\nheap db-14 85MB\n" +
	"heap web-10 84MB\nheap web-10 41MB\nheap web-11 42MB"

func TestAShapesNoteAccountsForEachColumn(t *testing.T) {
	for _, c := range []struct {
		listsNames bool
		rows       []int
		want       string
	}{
		{true, []int{1, 3, 5, 8}, `[#1, 4 lines in all gaps: "heap {web-11 ×3, db-14} …MB"]`},
		{false, []int{1, 3, 8}, `[#1, 3 lines in all gaps: "heap web-… …MB"]`},
	} {
		if got, err := hide(heap, c.listsNames, c.rows...); err != nil || !strings.Contains(got, c.want+"\n[2: 1 like #1]\n") {
			t.Errorf("%v:\n%s", err, got)
		}
	}
}

func TestEveryNumberUnderAWildcardShowsItsExtremes(t *testing.T) {
	if got, err := hide(heap, false, 5); err == nil {
		t.Errorf("the greatest number in a name that is not listed may go:\n%s", got)
	}
	const waits = "wait a 1/5/7\nwait a 1/5/7\nwait a 1/5/7\nwait a 1/900/7\nwait a 1/5/7\nwait a 1/5/7"
	if _, err := hide(waits, true, 1); err != nil {
		t.Error(err)
	}
	if got, err := hide(waits, true, 3); err == nil {
		t.Errorf("the greatest of a word's second numbers may go:\n%s", got)
	}
}

func TestAShapeIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		row  int
	}{
		"over its first line": {heap, 0}, "over the least": {heap, 2}, "over the greatest": {heap, 4},
		"over the start of the largest jump": {heap, 6}, "over its end": {heap, 7},
		"over other words":                   {strings.Replace(heap, "40MB", "40MB leaking", 1), 1},
		"with no fixed text":                 {"1 a 5\n1 b 5\n1 c 5\n1 d 5", 2},
		"over a long silence, past midnight": {"at a 23:59:58\nat a 00:00:01\nat a 00:21:00\nat a 00:21:02\nat a 00:21:03", 2},
	} {
		if got, err := hide(strings.ReplaceAll(c.text, "at ", "stored "), true, c.row); err == nil {
			t.Errorf("a gap %s was let through:\n%s", name, got)
		}
	}
}

func TestALineThatAnotherEditTakesIsNotInSight(t *testing.T) {
	sheet := NewSheet(heap, 1)
	err := sheet.Apply([]Edit{
		Alike{Span: Span{From: 1, To: 2}, Patterns: []Pattern{shapeOf(sheet, true)}},
		Chosen{Span: Span{From: 8, To: 9}},
	})
	if err == nil {
		t.Error("the note counts a line that is in no gap of its shape")
	}
}
