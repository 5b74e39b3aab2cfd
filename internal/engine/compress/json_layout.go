package compress

import (
	"slices"
	"strings"
)

// A longer string gets a row of its own, so that a pointer can stand for it when it comes again.
const longString = 200

// layOut writes a document without padding, with a row for each object of an array.
func layOut(rows []row, text []byte, cuts []cut) []row {
	var laid []row
	var line []byte
	at, first := 0, 0 // indexes in rows
	flush := func() {
		if len(line) > 0 {
			laid = append(laid, row{text: string(line), first: rows[first].first, last: rows[min(at, len(rows)-1)].last, role: roleJSON})
		}
		line = line[:0]
	}
	for i := 0; i < len(text); i++ {
		c := text[i]
		if len(line) == 0 {
			first = at
		}
		switch {
		case len(cuts) > 0 && i == cuts[0].Start:
			flush()
			from := at
			at += strings.Count(string(cuts[0].In(text)), "\n")
			laid = append(laid, gapRow(rows[from:at+1], roleGap, cuts[0].note))
			if i, cuts = cuts[0].End-1, cuts[1:]; text[i+1] == ',' {
				i++
			}
		case c == '\n':
			at++
		case c == '"':
			end := i + 1
			for ; text[end] != '"' && text[end] != '\n'; end++ {
				if text[end] == '\\' && text[end+1] != '\n' {
					end++
				}
			}
			if text[end] == '\n' {
				end--
			}
			if end-i > longString && len(line) > 0 && line[len(line)-1] == ':' {
				key := strings.LastIndexByte(string(line[:max(0, len(line)-2)]), '"')
				member := slices.Clone(line[max(0, key):])
				line = line[:max(0, key)]
				flush()
				line, first = append(append(line, member...), text[i:end+1]...), at
				if text[end+1] == ',' {
					line, end = append(line, ','), end+1
				}
				flush()
			} else {
				line = append(line, text[i:end+1]...)
			}
			i = end
		case c == '{' && len(line) > 80 && line[len(line)-1] == ',':
			flush()
			line, first = append(line, c), at
		case c != ' ' && c != '\t' && c != '\r':
			line = append(line, c)
		}
	}
	flush()
	return laid
}
