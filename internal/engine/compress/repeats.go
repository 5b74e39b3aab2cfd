package compress

import (
	"everestagi.com/everest/internal/engine/check"
)

// countRepeats gives equal neighbours once, with their count.
func countRepeats(p *page) (edits []check.Edit) {
	const minLines, minBytes, minEmpty = 3, 100, 200
	lines := p.lines()
	repeats := func(i int) bool {
		mayCount := isOpen(&lines[i], check.Plain) || isOpen(&lines[i], check.JSON)
		return i > 0 && mayCount && lines[i].Text() == lines[i-1].Text() && isOpen(&lines[i-1], lines[i].Role)
	}
	for span := range runs(len(lines), repeats) {
		span.From--
		count := span.To - span.From
		text := lines[span.From].Text()
		if text == "" && count >= minEmpty || !isBlank(text) && count >= minLines && (count-1)*len(text) >= minBytes {
			edits = append(edits, check.Reform{Span: span, Rule: check.CountRepeats})
		}
	}
	return edits
}
