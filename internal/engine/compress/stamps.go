package compress

import (
	"strings"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/figure"
)

// A stamped line has what a CI service puts first: perhaps a job and a step, and then a time.
type stamped struct {
	label string
	time  figure.Value
	// rest is the line without them. It keeps a line number that a search or a read has put first.
	rest string
}

// cutStamp finds a time such as "2026-07-14T14:33:49.6467574Z". Only CI services write seven
// decimal places; an application's own times may matter, and stay.
func cutStamp(text string) (line stamped, found bool) {
	const length, reach = len("2026-07-14T14:33:49.6467574Z"), 300
	head := text[:min(len(text), reach)]
	for end := 0; ; {
		z := strings.IndexByte(head[end:], 'Z')
		if z < 0 {
			return line, false
		}
		end += z + 1
		if end < length || !isStamp(head[end-length:end]) {
			continue
		}
		lead := strings.TrimSuffix(text[:end-length], "\ufeff")
		line.label = lead
		line.time = figure.Clock(text[end-length+len("2026-07-14T"):][:len("14:33:49")])
		if n := splitNumber(lead); n.number > 0 && lead[0] != ' ' && (n.separator == ":" || n.separator == "-" || n.separator == "\t") {
			line.label = n.content
		}
		line.rest = lead[:len(lead)-len(line.label)] + strings.TrimPrefix(text[end:], " ")
		return line, (line.label == "" || strings.HasSuffix(line.label, "\t")) && (end == len(text) || text[end] == ' ')
	}
}

func isStamp(text string) bool {
	for i, want := range []byte("0000-00-00T00:00:00.0000000Z") {
		if want == '0' && !isDigit(text[i]) || want != '0' && text[i] != want {
			return false
		}
	}
	return true
}

// dropStamps gives the label and the span of times once for each run of lines with one label and no long silence.
func dropStamps(p *page) (edits []check.Edit) {
	const minLines = 3
	lines := p.lines()
	_, inMiddle := cutStamp(lines[len(lines)/2].Text())
	if p.job.Lossless || !inMiddle && !strings.Contains(p.Text, "Z ##[") {
		return nil
	}
	for from := 0; from < len(lines); {
		var last stamped
		var after []string
		for i := from; i < len(lines) && lines[i].Role == check.Plain; i++ {
			line, found := cutStamp(lines[i].Text())
			if !found || i > from && (line.label != last.label || figure.Jump(last.time, line.time) > check.MaxSilence) {
				break
			}
			last = line
			after = append(after, line.rest)
		}
		if len(after) >= minLines {
			span := check.Span{From: from, To: from + len(after)}
			edits = append(edits, check.Reform{Span: span, Rule: check.DropStamps, After: after, Shared: []string{last.label}})
			p.stamped = true
		}
		from += max(1, len(after))
	}
	return edits
}
