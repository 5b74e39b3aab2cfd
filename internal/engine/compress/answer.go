package compress

import (
	"errors"
	"slices"
	"strings"
	"unicode"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/text/brief"
)

// An Answer is a model's judgement of one section: a summary, ranges to omit,
// or with neither, that it should stay as it is.
type Answer struct {
	Summary string
	Omit    []Omission
}

// An Omission counts lines from the start of its section.
type Omission struct {
	Range
	Note string
}

// Unchanged reports whether the answer leaves its section whole.
func (a Answer) Unchanged() bool { return a.Summary == "" && len(a.Omit) == 0 }

// surveyed gives a section's lines with their roles.
func surveyed(section Section) []check.Line {
	j := &job{Input: Input{Lossless: true}, verdicts: map[int]verdict{}}
	j.pages = []*page{newPage(j, section, 1)}
	if err := j.run(survey); err != nil {
		return nil
	}
	return j.pages[0].lines()
}

// Judgeable reports whether a model may be asked about a section. A read is not
// sent to one unless the command carries a question.
func Judgeable(section Section) bool {
	const enough = 2048 // bytes
	if section.Frame || strings.Count(section.Text, "\n") > MaxLines {
		return false
	}
	if section.Script.Question != "" {
		return true
	}
	open := slices.DeleteFunc(surveyed(section), func(line check.Line) bool { return line.Role == check.Source })
	return sizeOf(open) >= min(len(section.Text)/2, enough)
}

// Check refuses an answer that cannot be trusted.
func (a Answer) Check(section Section) error {
	if a.Summary == "" {
		return a.checkRanges(strings.Split(section.Text, "\n"))
	}
	script := section.Script
	isExact := func(line check.Line) bool {
		return line.Role == check.Source || line.Role == check.Diff || line.Role == check.Hit
	}
	switch {
	case script.Has(command.Read) || script.Has(command.Search) || script.Has(command.Diff),
		slices.ContainsFunc(surveyed(section), isExact), holdsHits(section.Text):
		return errors.New("it summarises source, a diff or search hits")
	case len(a.Summary) >= len(section.Text):
		return errors.New("it is not shorter than the original")
	}
	return nil
}

func (a Answer) checkRanges(lines []string) error {
	hasText := func(lines []string) bool {
		return slices.ContainsFunc(lines, func(line string) bool { return strings.TrimSpace(line) != "" })
	}
	next, keepsText := 1, false
	for _, o := range a.Omit {
		switch {
		case o.First < 1 || o.Last < o.First || o.Last > len(lines):
			return errors.New("one of its ranges is outside the output")
		case o.First < next:
			return errors.New("its ranges overlap or are out of order")
		}
		keepsText = keepsText || hasText(lines[next-1:o.First-1])
		next = o.Last + 1
	}
	if !keepsText && !hasText(lines[next-1:]) {
		return errors.New("it omits everything")
	}
	return nil
}

// holdsHits recognises the hits of a search that the command did not show to be one.
func holdsHits(text string) bool {
	hits := 0
	for line := range strings.Lines(text) {
		if fileOfHit(line).numbered {
			hits++
		}
	}
	return hits*2 > strings.Count(text, "\n")
}

// proposeModelsChoice follows a checked answer. Reads, and whatever must be kept, survive it.
func proposeModelsChoice(p *page, proposal *proposal) {
	const maxRemark = 80
	lines := p.lines()
	mayGo := func(line *check.Line) bool {
		return !line.MustKeep() && line.Role != check.Note && (line.Role != check.Source || p.Script.Question != "")
	}
	if p.answer.Summary != "" {
		summary := disarm(p.answer.Summary)
		for span := range runs(len(lines), func(i int) bool { return mayGo(&lines[i]) && isSummarisable(lines[i].Role) }) {
			proposal.add(check.Chosen{Span: span, Summary: summary}, "summarised by the model", "")
			summary = "" // it stands once, before the first gap
		}
		return
	}
	next := 0
	for _, omission := range p.answer.Omit {
		for next < len(lines) && lines[next].Origin().First < p.firstLine-1+omission.First {
			next++
		}
		from := next
		for next < len(lines) && lines[next].Origin().Last <= p.firstLine-1+omission.Last {
			next++
		}
		remark := brief.OneLine(disarm(omission.Note), maxRemark)
		for run := range runs(next-from, func(i int) bool { return mayGo(&lines[from+i]) }) {
			span := check.Span{From: from + run.From, To: from + run.To}
			proposal.add(check.Chosen{Span: span, Remark: remark, Question: p.Script.Question}, "lines chosen by the model", "")
		}
	}
}

func isSummarisable(role check.Role) bool { return role == check.Plain || role == check.JSON }

// disarm keeps a model's words from driving a terminal, or passing for Everest's.
func disarm(text string) string {
	return strings.ReplaceAll(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, strings.TrimSpace(Plain(text))), "[everest:", "(everest:")
}
