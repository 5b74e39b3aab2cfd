package compress

import (
	"regexp"
	"strings"

	"everestagi.com/everest/internal/engine/check"
)

// "b219cb3f (Ada 2026-05-01 12:40:12 -0500  39) code": the group is all that comes before the line's number.
var blameLine = regexp.MustCompile(`^(\^?[0-9a-f]{7,40} [^()]*\([^()]* [-+]\d{4} ) *\d+\) `)

// shareBlame gives a commit, its author and its time once for each run of lines that git blame ascribes to it.
func shareBlame(p *page) (edits []check.Edit) {
	const minLines, reach = 2, 300
	if !strings.Contains(p.Script.Text, "blame") {
		return nil
	}
	lines := p.lines()
	commitOf := func(i int) string {
		text := lines[i].Text()
		match := blameLine.FindStringSubmatch(text[:min(len(text), reach)])
		if match == nil || !isOpen(&lines[i], check.Source) {
			return ""
		}
		return match[1]
	}
	for from, to := 0, 0; from < len(lines); from = to {
		commit := commitOf(from)
		to = from + 1
		for commit != "" && to < min(len(lines), from+maxSharing) && commitOf(to) == commit {
			to++
		}
		if to-from >= minLines {
			after := withoutEnds(lines[from:to], len(commit), 0)
			edits = append(edits, check.Reform{Span: check.Span{From: from, To: to}, Rule: check.ShareBlame, After: after, Shared: []string{commit}})
		}
	}
	return edits
}
