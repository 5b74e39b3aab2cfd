package compress

import (
	"slices"
	"strings"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/text/jsonspan"
)

const (
	minTableRows = 5
	// The model should not have to look further up than this for a value's key.
	maxTableRows = 100
	// Nor count further along a row.
	maxTableColumns = 12
)

// tabulateJSON gives the keys of like objects once. One that must be kept stands out by keeping its own.
func tabulateJSON(p *page) (edits []check.Edit) {
	lines := p.lines()
	isRecord := func(i int) bool {
		return isOpen(&lines[i], check.JSON) && !lines[i].MustKeep() && strings.HasPrefix(lines[i].Text(), `{"`)
	}
	for span := range runs(len(lines), isRecord) {
		table := check.Reform{Span: check.Span{From: span.From}, Rule: check.TabulateJSON}
		flush := func(to int) {
			if len(table.After) >= minTableRows {
				table.To = to
				edits = append(edits, table)
			}
			table = check.Reform{Span: check.Span{From: to}, Rule: check.TabulateJSON}
		}
		for i := span.From; i < span.To && span.To-span.From >= minTableRows; i++ {
			keys, row := splitRecord(lines[i].Text())
			if !slices.Equal(keys, table.Shared) || len(table.After) == maxTableRows || keys == nil {
				flush(i)
			}
			table.Shared = keys
			table.After = append(table.After, row)
		}
		flush(span.To)
	}
	return edits
}

// splitRecord parts an object with no padding, perhaps followed by a comma, into its keys and a list of its values. The keys are nil if it is none.
func splitRecord(text string) (keys []string, row string) {
	bare := strings.TrimSuffix(text, ",")
	object := []byte(bare)
	var values []string
	done := len("{")
	tight := true
	scanner := jsonspan.NewScanner(object)
	scanner.Object(func([]byte) {
		value := scanner.Value()
		if value.Start <= done || value.End >= len(bare) {
			tight = false
			return
		}
		key := bare[done : value.Start-len(":")]
		tight = tight && strings.HasPrefix(key, `"`) && strings.HasSuffix(key, `"`) && (bare[value.End] == ',' || bare[value.End] == '}')
		keys = append(keys, key)
		values = append(values, bare[value.Start:value.End])
		done = value.End + len(",")
	})
	if scanner.Finish() != nil || !tight || done != len(bare) || len(keys) < 2 || len(keys) > maxTableColumns {
		return nil, ""
	}
	return keys, "[" + strings.Join(values, ",") + "]" + text[len(bare):]
}
