package compress

import (
	"slices"
	"strings"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/notice"
)

// render joins the checked lines into the result's parts, under the notices that they need.
func (j *job) render() Result {
	result := Result{Parts: slices.Clone(j.Parts), Kind: KindOther, Methods: j.methods}
	if largest := j.largestOutput(); largest != nil {
		result.Kind = largest.kindOfOutput()
		result.Verdict = largest.verdict.reason
	}
	for _, p := range j.pages {
		result.Hides = result.Hides || p.sheet.Facts.Hides
		result.Gaps = append(result.Gaps, p.sheet.Facts.Missing...)
		result.Targets = append(result.Targets, p.sheet.Facts.Targets...)
	}
	slices.SortFunc(result.Gaps, func(a, b Range) int { return a.First - b.First })
	slices.Sort(result.Targets)
	result.Targets = slices.Compact(result.Targets)
	if len(j.methods) == 0 {
		return result
	}

	var text strings.Builder
	text.WriteString(j.notices(result.Hides))
	for i, p := range j.pages {
		p.writeTo(&text)
		isLast := i == len(j.pages)-1
		if isLast && result.Hides && j.ExitCode != nil {
			if !strings.HasSuffix(p.Text, "\n") {
				text.WriteByte('\n')
			}
			text.WriteString(notice.ExitCode(*j.ExitCode) + "\n")
		}
		if isLast || j.pages[i+1].Part != p.Part {
			result.Parts[p.Part] = text.String()
			text.Reset()
		}
	}
	return result
}

func (p *page) writeTo(text *strings.Builder) {
	lines := p.lines()
	text.Grow(sizeOf(lines))
	for i := range lines {
		text.WriteString(lines[i].Text())
		if i < len(lines)-1 || strings.HasSuffix(p.Text, "\n") {
			text.WriteByte('\n')
		}
	}
}

// notices gives the lines that stand at the top of the result, before even the agent's header.
func (j *job) notices(hides bool) (text string) {
	if hides {
		truncated := slices.ContainsFunc(j.pages, func(p *page) bool { return p.truncated })
		text = notice.Original(j.OriginalPath, truncated) + "\n"
	}
	var ranges []Range
	endIsUnclear := false
	for _, p := range j.pages {
		ranges = append(ranges, p.sheet.Facts.Numbered...)
		endIsUnclear = endIsUnclear || len(p.sheet.Facts.Numbered) > 0 && p.hasTextAfterNumbers()
	}
	switch {
	case endIsUnclear:
		text += notice.Numbering(ranges) + "\n"
	case len(ranges) > 0 && (hides || !j.marksAreExplained()):
		text += notice.Numbering(nil) + "\n"
	}
	return text
}

// marksAreExplained reports whether a recent result has said what the marks mean, and this one, a read tool's, opens with a mark.
func (j *job) marksAreExplained() bool {
	// Agents clear old results, so the explanation is given afresh now and then.
	const reach = 40
	first := j.pages[0]
	if first.Script.InShell || !first.lines()[0].IsMark() {
		return false
	}
	return slices.ContainsFunc(j.Earlier[max(0, len(j.Earlier)-reach):], func(sent Sent) bool {
		return !sent.Subject.Written && len(sent.Texts) > 0 && notice.ExplainsNumbering(sent.Texts[0])
	})
}

// hasTextAfterNumbers reports whether a line with no number follows one with a number, and so might seem to have the next.
func (p *page) hasTextAfterNumbers() bool {
	lines := p.lines()
	for i := 1; i < len(lines); i++ {
		if lines[i-1].Number() > 0 && lines[i].Number() == 0 && lines[i].Role != check.Note {
			return true
		}
	}
	return false
}

// largestOutput is nil for a result that is all wrapping.
func (j *job) largestOutput() (largest *page) {
	for _, p := range j.pages {
		if !p.Frame && (largest == nil || len(p.Text) > len(largest.Text)) {
			largest = p
		}
	}
	return largest
}
