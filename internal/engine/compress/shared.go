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
	if !p.Script.Has(command.List) {
		return nil
	}
	lines := p.lines()
	folderOf := func(i int) string {
		text := lines[i].Text()
		if !isOpen(&lines[i], check.Plain) || strings.ContainsAny(text, " \t:") {
			return ""
		}
		return text[:strings.LastIndexByte(strings.TrimSuffix(text, "/"), '/')+1]
	}
	for from, to := 0, 0; from < len(lines); from = to {
		folder := folderOf(from)
		to = from + 1
		for folder != "" && to < len(lines) && folderOf(to) == folder {
			to++
		}
		if count := to - from; count >= minPaths && (count-1)*len(folder) >= minSaved {
			after := withoutEnds(lines[from:to], len(folder), 0)
			edits = append(edits, check.Reform{Span: check.Span{From: from, To: to}, Rule: check.ShareFolder, After: after, Shared: []string{folder}})
		}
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
	if p.nature() != logfold.Answer {
		return nil
	}
	mayShare := func(i int) bool {
		return isOpen(&lines[i], check.Plain) && !lines[i].MustKeep() && !isBlank(lines[i].Text())
	}
	for span := range runs(len(lines), mayShare) {
		for from := span.From; from+minSharing <= span.To; {
			reform, found := sharingRun(lines[:min(span.To, from+maxSharing)], from)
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
func sharingRun(lines []check.Line, from int) (reform check.Reform, found bool) {
	start := lines[from].Text()
	end := start
	for i := from + 1; i < from+minSharing; i++ {
		start = commonPrefix(start, lines[i].Text())
		end = commonSuffix(end, lines[i].Text())
		if len(start)+len(end) < minSharedBytes {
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
	if len(strings.TrimSpace(start))+len(strings.TrimSpace(end)) < minSharedBytes || logfold.MentionsFailure(start+end) {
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
	return reform, to-from >= minSharing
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
