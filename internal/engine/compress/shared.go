package compress

import (
	"slices"
	"strings"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/logfold"
	"everestagi.com/everest/internal/engine/syntax"
)

// This file saves by form in the rows of an answer, which all stay.

// shareFolders names a folder once for each run of its files in a list of paths.
func shareFolders(p *page) (edits []check.Edit) {
	const minPaths, minSaved = 4, 100
	if !p.Script.Has(command.List) && !p.Script.Has(command.Search) {
		return nil
	}
	lines := p.lines()
	folderOf := func(i int) string {
		text := lines[i].Text()
		if !isOpen(&lines[i], check.Plain) || len(text) > maxFileBytes || strings.ContainsAny(text, " \t:") {
			return ""
		}
		return text[:strings.LastIndexByte(strings.TrimSuffix(text, "/"), '/')+1]
	}
	// Paths sorted by time change their folder at every line, but may still lie under one.
	runUnder := func(from int, folder string) (to int) {
		for to = from; to < min(len(lines), from+maxSharing) && strings.HasPrefix(folderOf(to), folder); {
			to++
		}
		return to
	}
	for from := 0; from < len(lines); {
		best := check.Reform{Span: oneLine(from), Rule: check.ShareFolder}
		bestSaved := minSaved - 1
		for folder := folderOf(from); folder != ""; folder = folder[:strings.LastIndexByte(folder[:len(folder)-1], '/')+1] {
			to := runUnder(from, folder)
			if saved := (to - from - 1) * len(folder); to-from >= minPaths && saved > bestSaved {
				best.To, best.Shared, bestSaved = to, []string{folder}, saved
			}
		}
		if best.Shared != nil {
			best.After = withoutEnds(lines[from:best.To], len(best.Shared[0]), 0)
			edits = append(edits, best)
		}
		from = best.To
	}
	return edits
}

func withoutEnds(lines []check.Line, start, end int) []string {
	after := make([]string, len(lines))
	for i := range lines {
		text := lines[i].Text()
		after[i] = text[start : len(text)-end]
	}
	return after
}

const (
	// This many neighbours must share their first or last columns.
	minSharing = 8
	// The model should not have to look further up than this for the rest of a row.
	maxSharing = 100
	// What they share must take so many tokens in each row. Nobody quotes a builder's steps, so there less is enough.
	minSharedTokens, minRoutineTokens = 4, 2
	// Rows are harder to read without their ends, so an answer's must save this many tokens together.
	minAnswerSaving = 400
)

// shareEnds gives once the first and last columns that many neighbouring rows have in common.
func shareEnds(p *page) (edits []check.Edit) {
	lines := p.lines()
	mayShare := func(i int) bool {
		text := lines[i].Text()
		if !isOpen(&lines[i], check.Plain) || lines[i].MustKeep() || isBlank(text) {
			return false
		}
		// A log's other lines are searched for and quoted whole. What a search has found may be copied into a patch.
		if p.verdict.covers(&lines[i]) {
			return isStep(text)
		}
		return !p.Script.Has(command.Search)
	}
	saved := 0
	for span := range runs(len(lines), mayShare) {
		for from := span.From; from+minSharing <= span.To; {
			minTokens := minSharedTokens
			if p.verdict.covers(&lines[from]) {
				minTokens = minRoutineTokens
			}
			reform, found := sharingRun(lines[:min(span.To, from+maxSharing)], from, minTokens)
			if !found {
				from++
				continue
			}
			edits = append(edits, reform)
			saved += (reform.To - from) * tokensOf(reform.Shared[0], reform.Shared[1])
			from = reform.To
		}
	}
	if saved < minAnswerSaving {
		return slices.DeleteFunc(edits, func(edit check.Edit) bool { return !p.verdict.covers(&lines[edit.Lines().From]) })
	}
	return edits
}

func tokensOf(start, end string) int {
	return roughTokens(strings.TrimSpace(start)) + roughTokens(strings.TrimSpace(end))
}

// isStep reports whether a line only tells of a builder's step. A test's line keeps its verdict.
func isStep(text string) bool {
	known := syntax.Of(strings.TrimSpace(text))
	return known.Is(syntax.Step) || known.Is(syntax.Heading)
}

// sharingRun finds the columns that the first few rows share, and takes all the further rows that have them too.
func sharingRun(lines []check.Line, from, minTokens int) (reform check.Reform, found bool) {
	first := lines[from].Text()
	start, end := first, first
	for i := from + 1; i < from+minSharing; i++ {
		start = commonPrefix(start, lines[i].Text())
		end = commonSuffix(end, lines[i].Text())
		if len(start)+len(end) < minTokens*minBytesPerToken {
			return reform, false
		}
	}
	start, end = wholeColumns(first, start, end)
	shared := tokensOf(start, end)
	if shared < minTokens || logfold.MentionsFailure(start+end) {
		return reform, false
	}
	to := from
	for ; to < len(lines); to++ {
		text := lines[to].Text()
		if len(text) <= len(start)+len(end) || !strings.HasPrefix(text, start) || !strings.HasSuffix(text, end) {
			break
		}
	}
	after := withoutEnds(lines[from:to], len(start), len(end))
	reform = check.Reform{Span: check.Span{From: from, To: to}, Rule: check.ShareEnds, After: after, Shared: []string{start, end}}
	return reform, to-from >= minSharing && (to-from)*shared >= minSharing*minSharedTokens
}

// wholeColumns narrows what a row shares, so that no name or number is torn apart, and a figure keeps the word before it and its unit.
func wholeColumns(row, start, end string) (string, string) {
	const blanks = " \t"
	withoutLastWord := func(text string) string { return text[:strings.LastIndexAny(text, blanks)+1] }
	withoutFirstWord := func(text string) string {
		return strings.TrimLeftFunc(text, func(r rune) bool { return !strings.ContainsRune(blanks, r) })
	}
	start, end = withoutLastWord(start), withoutFirstWord(end)
	if len(start)+len(end) >= len(row) {
		return "", ""
	}
	if len(start) > 1 && isDigit(row[len(start)]) && isLetter(start[len(start)-2]) {
		start = withoutLastWord(start[:len(start)-1])
	}
	if len(end) > 1 && isDigit(row[len(row)-len(end)-1]) && isLetter(end[1]) {
		end = withoutFirstWord(end[1:])
	}
	if isBlank(start) {
		start = ""
	}
	if isBlank(end) || strings.Contains(end, "\r") {
		end = ""
	}
	return start, end
}

func commonPrefix(a, b string) string {
	length := 0
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return a[:length]
}

func commonSuffix(a, b string) string {
	length := 0
	for length < min(len(a), len(b)) && a[len(a)-1-length] == b[len(b)-1-length] {
		length++
	}
	return a[len(a)-length:]
}
