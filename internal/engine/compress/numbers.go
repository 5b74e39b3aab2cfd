package compress

import (
	"slices"
	"strings"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/notice"
)

// In a shorter read, the notice that explains the marks would cost what they save.
const minRenumbered = 14

// renumber takes the numbers off the lines of a read, and puts a mark before every tenth line.
func renumber(p *page) (edits []check.Edit) {
	if !p.Script.Numbers() || p.job.hasLineLikeMark() {
		return nil
	}
	lines := p.lines()
	renumbered := 0
	for from := 0; from < len(lines); {
		reform := p.numberedRun(from)
		count := reform.To - from
		// A mark for fewer lines would save nothing.
		if count >= 3 {
			edits = append(edits, reform)
			renumbered += count
		}
		from += max(1, count)
	}
	if renumbered < minRenumbered {
		return nil
	}
	return edits
}

// numberedRun takes the lines, from one on, whose numbers count up.
func (p *page) numberedRun(from int) check.Reform {
	lines := p.lines()
	reform := check.Reform{Span: check.Span{From: from, To: from}, Rule: check.Renumber}
	first := splitNumber(lines[from].Text())
	// After a colon may come a search's hit, and there the colon tells it from a line of context.
	if first.number == 0 || first.separator == "-" || first.separator == ":" && p.Script.Has(command.Search) {
		return reform
	}
	// OpenCode puts a space of its own after the colon. A shell's grep does not.
	spaced := first.separator == ":" && !p.Script.InShell
	isOfFile := func(line *check.Line) bool {
		return isOpen(line, check.Source) || p.sheet.OfFile && isOpen(line, check.Plain)
	}
	for i := from; i < len(lines) && isOfFile(&lines[i]) && !lines[i].IsTruncated(); i++ {
		// Append grows a long slice by a quarter at a time, which copies it too often.
		if len(reform.After) == cap(reform.After) {
			reform.After = slices.Grow(reform.After, min(3*len(reform.After), 2*(len(lines)-i)))
		}
		number := first.number + i - from
		line := splitNumber(lines[i].Text())
		if line.number != number || line.separator != first.separator || spaced && !strings.HasPrefix(line.content, " ") {
			break
		}
		if i == from || number%check.MarkEvery == 0 {
			reform.After = append(reform.After, notice.LineMark(number))
		}
		if spaced {
			line.content = line.content[1:]
		}
		reform.After = append(reform.After, line.content)
		reform.To++
	}
	return reform
}

// hasLineLikeMark reports whether the output itself has a line that could be taken for a mark, with or without a number before it.
func (p *page) hasLineLikeMark() bool {
	for rest := p.Text; ; {
		at := strings.IndexByte(rest, '@')
		if at < 0 {
			return false
		}
		startsLine := at == 0 || strings.IndexByte("\n\t: \x92", rest[at-1]) >= 0 // 0x92 ends "→"
		rest = rest[at+1:]
		digits := leadingDigits(rest)
		if startsLine && digits > 0 && (digits == len(rest) || rest[digits] == '\n' || rest[digits] == '\r') {
			return true
		}
	}
}
