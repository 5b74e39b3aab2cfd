package compress

import (
	"slices"
	"strings"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/logfold"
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
	comma        string   // if one follows the object
}

// tabulateJSON gives the keys of like objects once, and so a value that all have. An odd object stands out by keeping its own.
func tabulateJSON(p *page) (edits []check.Edit) {
	lines := p.lines()
	isRecord := func(i int) bool {
		return isOpen(&lines[i], check.JSON) && !lines[i].IsTruncated() && strings.HasPrefix(lines[i].Text(), `{"`)
	}
	for span := range runs(len(lines), isRecord) {
		if span.To-span.From < minTableRows {
			continue
		}
		var records []record
		flush := func(to int) {
			first := to - len(records)
			odd := oddRecords(records, lines[first:to], p.sheet.Facts.Hides)
			for usual := range runs(len(records), func(n int) bool { return !odd[n] }) {
				rows := check.Span{From: first + usual.From, To: first + usual.To}
				if table, pays := tableOf(records[usual.From:usual.To], lines[rows.From:rows.To]); pays {
					table.Span = rows
					edits = append(edits, table)
				}
			}
			records = records[:0]
		}
		for i := span.From; i < span.To; i++ {
			next := splitRecord(lines[i].Text())
			if len(records) == maxTableRows || len(records) > 0 && !slices.Equal(next.keys, records[0].keys) {
				flush(i)
			}
			records = append(records, next)
		}
		flush(span.To)
	}
	return edits
}

// oddRecords marks those that differ in a column in which most agree, if they are few or must be kept. They stay objects, which stand out.
func oddRecords(records []record, lines []check.Line, hasGaps bool) []bool {
	const oneIn = 15
	odd := make([]bool, len(records))
	kept := 0
	for n := range records {
		if lines[n].MustKeep() {
			kept++
		}
	}
	// Between gaps, a minority's records may be all that is left, and so agree with each other.
	areMinority := hasGaps && kept*2 > len(records)
	for n := range records {
		odd[n] = lines[n].MustKeep() && (areMinority || logfold.MentionsFailure(lines[n].Text()))
	}
	for at := range records[0].keys {
		// Of three records, at least two are likely to be usual.
		usual := records[0].values[at]
		if middle := records[len(records)/2].values[at]; middle == records[len(records)-1].values[at] {
			usual = middle
		}
		var differing []int
		for n := 0; n < len(records) && len(differing)*2 <= len(records); n++ {
			if records[n].values[at] != usual {
				differing = append(differing, n)
			}
		}
		for _, n := range differing {
			odd[n] = odd[n] || len(differing)*oneIn <= len(records) || lines[n].MustKeep() && len(differing)*2 <= len(records)
		}
	}
	return odd
}

// tableOf takes records with the same keys, and the lines that they come from.
func tableOf(records []record, lines []check.Line) (table check.Table, pays bool) {
	if len(records) < minTableRows {
		return table, false
	}
	var varying []int
	noteBytes := 0
	for at, key := range records[0].keys {
		column := notice.Column{Key: key, Constant: records[0].values[at]}
		if slices.ContainsFunc(records, func(r record) bool { return r.values[at] != column.Constant }) {
			column.Constant = ""
			varying = append(varying, at)
		}
		table.Columns = append(table.Columns, column)
		noteBytes += len(column.Key) + len(column.Constant)
	}
	if len(varying) == 0 || len(varying) > maxTableColumns {
		return table, false
	}
	values := make([]string, len(varying))
	for _, r := range records {
		for n, at := range varying {
			values[n] = r.values[at]
		}
		table.Rows = append(table.Rows, "["+strings.Join(values, ",")+"]"+r.comma)
	}
	return table, sizeOf(lines)-sizeOfTexts(table.Rows)-noteBytes >= minTableGain
}

// splitRecord gives a record with no keys for a line that is none.
func splitRecord(text string) record {
	bare := strings.TrimSuffix(text, ",")
	found := record{comma: text[len(bare):]}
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
