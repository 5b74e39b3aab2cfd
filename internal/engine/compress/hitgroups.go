package compress

import (
	"slices"

	"everestagi.com/everest/internal/engine/check"
)

// groupHits names a file once for each run of its hits, as ripgrep does on a terminal.
func groupHits(p *page) (edits []check.Edit) {
	lines := p.lines()
	for span := range runs(len(lines), func(i int) bool { return isOpen(&lines[i], check.Hit) }) {
		for from := span.From; from < span.To; {
			reform := p.groupAt(from, span.To)
			if sizeOfTexts(reform.After) < sizeOf(lines[from:reform.To]) {
				edits = append(edits, reform)
			}
			from = max(reform.To, from+1)
		}
	}
	return edits
}

// groupAt takes the lines, from one on, that a search printed for one file.
func (p *page) groupAt(from, limit int) check.Reform {
	lines := p.lines()
	file := p.fileOfGroup(from, limit)
	reform := check.Reform{Span: check.Span{From: from, To: from}, Rule: check.GroupHits, Shared: []string{file.name}, After: []string{file.name}}
	for ; reform.To < limit && file.name != ""; reform.To++ {
		text := lines[reform.To].Text()
		rest, belongs := file.cutName(text)
		if text == "--" && reform.To+1 < limit {
			rest = text
			_, belongs = file.cutName(lines[reform.To+1].Text())
		}
		if !belongs {
			break
		}
		reform.After = append(reform.After, rest)
	}
	// Numbered lines that follow must not seem to be this file's.
	next := lines[reform.To:min(reform.To+2, len(lines))]
	if slices.ContainsFunc(next, func(line check.Line) bool { return splitNumber(line.Text()).number > 0 }) {
		reform.After = append(reform.After, "")
	}
	return reform
}

// fileOfGroup looks past the lines of context, in which a file's name has no clear end, to the first hit.
func (p *page) fileOfGroup(from, limit int) hitFile {
	const maxContext = 500
	lines := p.lines()
	first := lines[from].Text()
	for i := from; i < min(limit, from+maxContext) && !isBareHit(first); i++ {
		file := p.fileOfHit(lines[i].Text())
		if file.name != "" && file.printed(first) {
			return file
		}
		if file.numbered || lines[i].Text() == "--" {
			break
		}
	}
	return hitFile{}
}

// cutName takes the file's name off one of its lines.
func (f hitFile) cutName(text string) (rest string, belongs bool) {
	switch {
	case !f.printed(text):
		return "", false
	case f.numbered:
		return text[len(f.name)+1:], true
	}
	// A hit with no number keeps its colon, which sets it off from a heading. One that seems to have a number starts a new group.
	return text[len(f.name):], !isBareHit(text[len(f.name)+1:])
}
