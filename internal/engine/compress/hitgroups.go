package compress

import (
	"slices"
	"strconv"

	"everestagi.com/everest/internal/engine/check"
)

// groupHits names a file once for each run of its hits, as ripgrep does on a terminal.
func groupHits(p *page) (edits []check.Edit) {
	lines := p.lines()
	for span := range runs(len(lines), func(i int) bool { return isOpen(&lines[i], check.Hit) }) {
		for from := span.From; from < span.To; {
			group := p.groupAt(from, span.To)
			if reform := group.reform(lines); sizeOfTexts(reform.After) < sizeOf(lines[group.From:group.To]) {
				edits = append(edits, reform)
			}
			from = group.To
		}
	}
	return edits
}

func sizeOfTexts(texts []string) (bytes int) {
	for _, text := range texts {
		bytes += len(text) + 1
	}
	return bytes
}

// A hitGroup is one file's lines, in the order of their numbers.
type hitGroup struct {
	check.Span
	file hitFile
	hits []numbered // one for each line; a separator and a hit with no number have only their content
}

// groupAt takes the lines, from one on, that a search printed for one file. It takes at least that one.
func (p *page) groupAt(from, limit int) hitGroup {
	lines := p.lines()
	group := hitGroup{Span: check.Span{From: from, To: from}, file: p.fileOfGroup(from, limit)}
	last := 0
	for ; group.To < limit; group.To++ {
		hit, belongs := group.file.parse(lines[group.To].Text())
		if !belongs && group.To > from && group.To+1 < limit && lines[group.To].Text() == "--" {
			_, belongs = group.file.parse(lines[group.To+1].Text())
			hit = numbered{content: "--"}
		}
		if !belongs || hit.number > 0 && hit.number <= last {
			break
		}
		last = max(last, hit.number)
		group.hits = append(group.hits, hit)
	}
	if group.To == from {
		return hitGroup{Span: oneLine(from), hits: []numbered{{content: lines[from].Text()}}}
	}
	return group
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

// parse takes the file's name off one of its lines. With no name, it takes bare hits.
func (f hitFile) parse(text string) (hit numbered, belongs bool) {
	switch {
	case f.name == "":
		return splitNumber(text), isBareHit(text)
	case !f.printed(text):
		return hit, false
	case f.numbered:
		return splitNumber(text[len(f.name)+1:]), true
	}
	// A hit with no number keeps its colon, which sets it off from a heading. One that seems to have a number starts a new group.
	return numbered{content: text[len(f.name):]}, !isBareHit(text[len(f.name)+1:])
}

func (g hitGroup) reform(lines []check.Line) check.Reform {
	reform := check.Reform{Span: g.Span, Rule: check.GroupHits, Shared: []string{g.file.name}}
	body := g.body()
	switch {
	case g.file.name == "":
		reform.After = body
	case len(g.hits) == 1 && g.hits[0].separator == ":":
		reform.After = []string{g.file.name + ":" + body[0]}
	case len(g.hits) == 1:
		reform.After = []string{lines[g.From].Text()}
	default:
		reform.After = append([]string{g.file.name}, body...)
		// Numbered lines that follow must not seem to be this file's.
		next := lines[g.To:min(g.To+2, len(lines))]
		if slices.ContainsFunc(next, func(line check.Line) bool { return splitNumber(line.Text()).number > 0 }) {
			reform.After = append(reform.After, "")
		}
	}
	return reform
}

// body writes the hits. One with no neighbour in sight loses its indentation, and shares a line with its equals.
func (g hitGroup) body() []string {
	type line struct {
		numbers []byte
		rest    string
	}
	var lines []line
	lineOf := map[string]int{}
	for i, hit := range g.hits {
		if hit.number == 0 {
			lines = append(lines, line{rest: hit.content})
			continue
		}
		followsNeighbour := i > 0 && g.hits[i-1].number == hit.number-1 && hit.number > 1
		precedesNeighbour := i+1 < len(g.hits) && g.hits[i+1].number == hit.number+1
		if hit.separator != ":" || followsNeighbour || precedesNeighbour {
			lines = append(lines, line{strconv.AppendInt(nil, int64(hit.number), 10), hit.separator + hit.content})
			continue
		}
		rest := ":" + hit.content
		if indent := indentOf(hit.content); indent > 0 {
			rest = ": " + hit.content[indent:]
		}
		at, seen := lineOf[rest]
		if !seen {
			at = len(lines)
			lineOf[rest] = at
			lines = append(lines, line{rest: rest})
		} else {
			lines[at].numbers = append(lines[at].numbers, ',')
		}
		lines[at].numbers = strconv.AppendInt(lines[at].numbers, int64(hit.number), 10)
	}
	body := make([]string, len(lines))
	for i, line := range lines {
		body[i] = string(line.numbers) + line.rest
	}
	return body
}
