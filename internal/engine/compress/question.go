package compress

import (
	"slices"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/logfold"
)

// proposeUnasked answers a "# compress:" question: what bears on it stays, with what it is nested in.
func proposeUnasked(p *page, proposal *proposal) {
	if p.Script.Question == "" || len(p.focus().asked) == 0 {
		return
	}
	lines := p.lines()
	relevant := make([]bool, len(lines))
	for i := range lines {
		relevant[i] = p.focus().holds(&lines[i]) || containsAny(lines[i].Text(), p.focus().asked)
	}
	kind, role := KindOther, check.Plain
	var goes []bool
	var names []string
	if slices.ContainsFunc(lines, func(line check.Line) bool { return line.Role == check.Source }) {
		kind, role = KindRead, check.Source
		goes, names = outline(lines, relevant, p.Script.Only(command.Read))
	} else {
		goes = awayFromRelevant(lines, relevant)
	}
	const minLines = 3
	for span := range runs(len(lines), func(i int) bool { return goes[i] && !relevant[i] && lines[i].Role == role && !lines[i].MustKeep() }) {
		gap := check.Unasked{Span: span, Question: p.Script.Question, Terms: p.focus().asked}
		if names != nil {
			gap.Declared = slices.Compact(slices.DeleteFunc(slices.Clone(names[span.From:span.To]), func(name string) bool { return name == "" }))
		}
		if span.To-span.From >= minLines {
			proposal.add(gap, "narrowed to the question", kind)
		}
	}
}

// awayFromRelevant marks the lines that are not near a relevant one, nor above it in a tree, nor a failure.
func awayFromRelevant(lines []check.Line, relevant []bool) []bool {
	// Fewer lines are quickly read.
	const many, around = 80, 2
	goes := make([]bool, len(lines))
	if len(lines) < many {
		return goes
	}
	for i := 1; i < len(lines)-around; i++ {
		goes[i] = !logfold.MentionsFailure(lines[i].Text())
	}
	var parents []int
	for i := range lines {
		if isBlank(lines[i].Text()) {
			continue
		}
		depth := treeDepth(lines[i].Text())
		for len(parents) > 0 && treeDepth(lines[parents[len(parents)-1]].Text()) >= depth {
			parents = parents[:len(parents)-1]
		}
		if relevant[i] {
			clear(goes[max(0, i-around):min(len(lines), i+around+1)])
			for _, parent := range parents {
				goes[parent] = false
			}
		}
		parents = append(parents, i)
	}
	return goes
}

// treeDepth is a line's indentation, which a drawn tree makes of box characters.
func treeDepth(text string) (depth int) {
	for _, r := range text {
		if r != ' ' && r != '\t' && r != '\u00a0' && r != '|' && (r < '─' || r > '╿') {
			break
		}
		depth++
	}
	return depth
}
