package compress

import (
	"strings"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/logfold"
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
	// This many neighbours must share their first or last columns, and those must be this long together.
	minSharing     = 8
	minSharedBytes = 14
	// The model should not have to look further up than this for the rest of a row.
	maxSharing = 100
)

// shareEnds gives once the first and last columns that many neighbouring rows have in common.
func shareEnds(p *page) (edits []check.Edit) {
	lines := p.lines()
	isAnswer := p.nature() == logfold.Answer
	minBytes := minSharedBytes
	if !isAnswer {
		minBytes = len("Checking")
	}
	mayShare := func(i int) bool {
		// A log's lines are searched for and quoted whole, but for those that only name a package that is being built.
		text := lines[i].Text()
		return isOpen(&lines[i], check.Plain) && !lines[i].MustKeep() && !isBlank(text) && (isAnswer || logfold.TellsOfBuild(text))
	}
	for span := range runs(len(lines), mayShare) {
		for from := span.From; from+minSharing <= span.To; {
			reform, found := sharingRun(lines[:min(span.To, from+maxSharing)], from, minBytes)
			if !found {
				from++
				continue
			}
			edits = append(edits, reform)
			from = reform.To
		}
	}
	return edits
}

// sharingRun finds the columns that the first few rows share, and takes all the further rows that have them too.
func sharingRun(lines []check.Line, from, minBytes int) (reform check.Reform, found bool) {
	start := lines[from].Text()
	end := start
	for i := from + 1; i < from+minSharing; i++ {
		start = commonPrefix(start, lines[i].Text())
		end = commonSuffix(end, lines[i].Text())
		if len(start)+len(end) < minBytes {
			return reform, false
		}
	}
	// Only whole columns go, so that no name or number is torn apart.
	start = start[:strings.LastIndexAny(start, " \t")+1]
	end = end[len(end)-len(strings.TrimLeftFunc(end, func(r rune) bool { return r != ' ' && r != '\t' })):]
	if isBlank(start) {
		start = ""
	}
	if isBlank(end) || strings.Contains(end, "\r") {
		end = ""
	}
	sharedBytes := len(strings.TrimSpace(start)) + len(strings.TrimSpace(end))
	if sharedBytes < minBytes || logfold.MentionsFailure(start+end) {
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
	return reform, to-from >= minSharing && (to-from)*sharedBytes >= minSharing*minSharedBytes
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
