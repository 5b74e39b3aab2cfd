package compress

import (
	"slices"
	"strings"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/notice"
	"everestagi.com/everest/internal/text/jsonspan"
)

const (
	minTableRows = 3
	// The model should not have to look further up than this for a value's key.
	maxTableRows = 100
	// Nor count further along a row.
	maxTableColumns = 12
	// A table is harder to read than its objects, so it must save this many bytes.
	minTableGain = 160
)

// A record is a line with one object on it, which has no padding.
type record struct {
	keys, values []string // as JSON writes them
}

// tabulateJSON gives the keys of an array's objects once, and so a value that all have. It takes all of them or none, so that they read alike.
func tabulateJSON(p *page) (edits []check.Edit) {
	// Between gaps, the odd records may be all that is left, and what they share must not pass for usual.
	if p.sheet.Facts.Hides && p.verdict.isLog() {
		return nil
	}
	lines := p.lines()
	isJSON := func(i int) bool {
		return i >= 0 && i < len(lines) && isOpen(&lines[i], check.JSON) && !lines[i].IsTruncated()
	}
	isRecord := func(i int) bool {
		return isJSON(i) && strings.HasPrefix(lines[i].Text(), `{"`) && strings.HasSuffix(strings.TrimSuffix(lines[i].Text(), ","), "}")
	}
	endsWithComma := func(i int) bool { return isJSON(i) && strings.HasSuffix(lines[i].Text(), ",") }
	for span := range runs(len(lines), isRecord) {
		hasSiblings := endsWithComma(span.From-1) || endsWithComma(span.To-1) && isJSON(span.To)
		if span.To-span.From >= minTableRows && !hasSiblings {
			edits = append(edits, tablesOf(lines, span)...)
		}
	}
	return edits
}

// tablesOf gives one table, with its heading repeated now and then, or nil if that does not pay.
func tablesOf(lines []check.Line, span check.Span) (tables []check.Edit) {
	records := make([]record, span.To-span.From)
	for n := range records {
		records[n] = splitRecord(lines[span.From+n].Text())
	}
	keys := slices.MaxFunc(records, func(a, b record) int { return len(a.keys) - len(b.keys) }).keys
	if len(slices.Compact(slices.Sorted(slices.Values(keys)))) < len(keys) { // a key that comes twice could not be told in a row
		return nil
	}
	for n := range records {
		if !records[n].spreadOver(keys) {
			return nil
		}
	}
	columns := make([]notice.Column, len(keys))
	holes := 0
	for at, key := range keys {
		columns[at] = notice.Column{Key: key, Usual: usualValue(records, at)}
		if isHole(columns[at].Usual) {
			holes++
		}
	}
	if holes == 0 || holes > maxTableColumns {
		return nil
	}
	gain := sizeOf(lines[span.From:span.To])
	from := span.From
	for chunk := range slices.Chunk(records, maxTableRows) {
		table := check.Table{Span: check.Span{From: from, To: from + len(chunk)}, Columns: columns}
		for _, r := range chunk {
			table.Rows = append(table.Rows, r.row(columns))
		}
		tables = append(tables, table)
		gain -= sizeOfTexts(table.Rows) + len(notice.Table(len(chunk), columns))
		from = table.To
	}
	if gain < minTableGain {
		return nil
	}
	return tables
}

func isHole(usual string) bool { return usual == notice.Hole || usual == notice.QuotedHole }

// usualValue gives the value that all but a few records have for a key, or else a hole.
func usualValue(records []record, at int) string {
	const oneIn = 15
	// Of three records, at least two are likely to be usual.
	usual := records[0].values[at]
	if middle := records[len(records)/2].values[at]; middle == records[len(records)-1].values[at] {
		usual = middle
	}
	odd := 0
	arePlain := true
	for _, r := range records {
		if r.values[at] != usual {
			odd++
		}
		arePlain = arePlain && isPlainString(r.values[at])
	}
	switch {
	case odd*oneIn <= len(records) && !isHole(usual):
		return usual
	case arePlain:
		return notice.QuotedHole
	}
	return notice.Hole
}

// isPlainString reports whether a value is a string whose ends would be clear without its quotes.
func isPlainString(value string) bool {
	if len(value) <= len(`""`) || value[0] != '"' {
		return false
	}
	text := value[1 : len(value)-1]
	return !strings.ContainsAny(text, `,"\{}[]`) && strings.TrimSpace(text) == text
}

func (r record) row(columns []notice.Column) string {
	var filled, odd []string
	for at, column := range columns {
		switch value := r.values[at]; {
		case column.Usual == notice.Hole:
			filled = append(filled, value)
		case column.Usual == notice.QuotedHole:
			filled = append(filled, value[1:len(value)-1])
		case value != column.Usual:
			odd = append(odd, column.Key+":"+value)
		}
	}
	if len(odd) == 0 {
		return strings.Join(filled, ",")
	}
	return strings.Join(filled, ",") + notice.But + strings.Join(odd, ",") + "}"
}

// spreadOver gives a record a value for each of some keys. It fails unless it has most of them, in their order, and no other.
func (r *record) spreadOver(keys []string) bool {
	if len(r.keys)*2 <= len(keys) {
		return false
	}
	had := 0
	for at, key := range keys {
		if had < len(r.keys) && r.keys[had] == key {
			had++
		} else {
			r.values = slices.Insert(r.values, at, notice.Absent)
		}
	}
	return had == len(r.keys)
}

// splitRecord gives a record with no keys for a line that is none.
func splitRecord(text string) record {
	bare := strings.TrimSuffix(text, ",")
	var found record
	done := len("{")
	tight := true
	scanner := jsonspan.NewScanner([]byte(bare))
	scanner.Object(func([]byte) {
		value := scanner.Value()
		if value.Start <= done || value.End >= len(bare) {
			tight = false
			return
		}
		key := bare[done : value.Start-len(":")]
		tight = tight && strings.HasPrefix(key, `"`) && strings.HasSuffix(key, `"`) && (bare[value.End] == ',' || bare[value.End] == '}')
		found.keys = append(found.keys, key)
		found.values = append(found.values, bare[value.Start:value.End])
		done = value.End + len(",")
	})
	if scanner.Finish() != nil || !tight || done != len(bare) {
		return record{}
	}
	return found
}
