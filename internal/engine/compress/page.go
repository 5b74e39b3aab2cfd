package compress

import (
	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/command"
)

// A page is one section on its way through the passes.
type page struct {
	Section
	job       *job
	sheet     *check.Sheet
	firstLine int
	// answer is set if a model has judged the section.
	answer *Answer

	// What the passes have found:
	stamped   bool // a CI service has put times before its lines
	truncated bool // the agent has cut it
	kind      Kind // empty until a pass knows better than the roles do
	verdict   verdict
	focused   *focus
}

func newPage(j *job, section Section, firstLine int) *page {
	p := &page{Section: section, job: j, sheet: check.NewSheet(section.Text, firstLine), firstLine: firstLine}
	p.sheet.OfFile = !section.Script.InShell && section.Script.Only(command.Data)
	if section.Frame {
		setRole(p.lines(), check.Wrapping)
	}
	return p
}

func (p *page) lines() []check.Line { return p.sheet.Lines() }

// kindOfOutput is for reports, and for folding less of what the agent has asked for again.
func (p *page) kindOfOutput() Kind {
	if p.kind != "" {
		return p.kind
	}
	var bytes [check.Roles]int
	total := 0
	lines := p.lines()
	for i := range lines {
		bytes[lines[i].Role] += len(lines[i].Text())
		total += len(lines[i].Text())
	}
	switch half := total / 2; {
	case bytes[check.Hit] > half || p.Script.Only(command.Search):
		return KindSearch
	case bytes[check.Source] > half || p.Script.Has(command.Read):
		return KindRead
	case bytes[check.Diff] > half || p.Script.Only(command.Diff):
		return KindDiff
	case bytes[check.JSON] > half:
		return KindJSON
	case p.Script.Only(command.List):
		return KindListing
	}
	return KindOther
}
