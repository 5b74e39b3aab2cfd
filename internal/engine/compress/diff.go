package compress

import (
	"iter"
	"path"
	"regexp"
	"slices"
	"sort"
	"strings"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/dialect"
)

const gitHeader = "diff --git "

// "12,14c12" opens a change in the format that diff prints by default.
var plainHunk = regexp.MustCompile(`^\d+(,\d+)?[acd]\d+(,\d+)?\r?$`)

// markDiffs finds diffs by their structure, in the unified, the context and the plain format. No line of a patch is folded as a log's.
func markDiffs(p *page) {
	signs := "" // with which the lines of the diff that is being read start
	lines := p.lines()
	for i := range lines {
		text := lines[i].Text()
		switch {
		case text == "":
		case strings.HasPrefix(text, gitHeader) || strings.HasPrefix(text, "@@ -") || strings.HasPrefix(text, "@@@ -"):
			signs = ` +-\`
		case text == "***************":
			signs = ` +-!*\`
		case isDigit(text[0]) && len(text) < 32 && strings.ContainsAny(text, "acd") && plainHunk.MatchString(text):
			signs = `<>-\`
		case signs != "" && strings.IndexByte(signs, text[0]) < 0 && !isDiffHeader(text) && !dialect.HasTruncationMark(text):
			signs = ""
		}
		if signs != "" && lines[i].Role == check.Plain {
			lines[i].Role = check.Diff
		}
	}
}

var diffHeaders = []string{"index ", "new ", "old ", "deleted ", "rename ", "copy ", "similarity ", "Binary "}

func isDiffHeader(text string) bool {
	return slices.ContainsFunc(diffHeaders, func(start string) bool { return strings.HasPrefix(text, start) })
}

// fileDiffs yields the lines of each file's diff in git's format.
func fileDiffs(lines []check.Line) iter.Seq[check.Span] {
	opens := func(i int) bool { return lines[i].Role == check.Diff && strings.HasPrefix(lines[i].Text(), gitHeader) }
	return func(yield func(check.Span) bool) {
		for from := range lines {
			if !opens(from) {
				continue
			}
			to := from + 1
			for to < len(lines) && lines[to].Role == check.Diff && !opens(to) {
				to++
			}
			if !yield(check.Span{From: from, To: to}) {
				return
			}
		}
	}
}

// A diffedFile is one file's lines in a diff whose headers have been shortened.
type diffedFile struct {
	check.Span
	name string
}

func diffedFiles(lines []check.Line) (files []diffedFile) {
	for span := range fileDiffs(lines) {
		files = append(files, diffedFile{span, strings.TrimPrefix(lines[span.From].Text(), gitHeader)})
	}
	return files
}

// diffedFileAt gives the file that a line belongs to, if any.
func diffedFileAt(files []diffedFile, line int) diffedFile {
	at := sort.Search(len(files), func(i int) bool { return files[i].To > line })
	if at == len(files) || files[at].From > line {
		return diffedFile{}
	}
	return files[at]
}

// shortenDiffHeaders names a file once where git names it four times, and drops the hashes.
func shortenDiffHeaders(p *page) (edits []check.Edit) {
	lines := p.lines()
	for span := range fileDiffs(lines) {
		paths := strings.TrimPrefix(lines[span.From].Text(), gitHeader)
		file := strings.TrimPrefix(paths[:len(paths)/2], "a/")
		if paths != "a/"+file+" b/"+file {
			continue
		}
		reform := check.Reform{Span: oneLine(span.From), Rule: check.ShortenDiffHeader, After: []string{gitHeader + file}}
		for ; reform.To < span.To && !strings.HasPrefix(lines[reform.To].Text(), "@@"); reform.To++ {
			text := lines[reform.To].Text()
			bare := strings.TrimSuffix(text, "\t")
			if bare != "--- a/"+file && bare != "+++ b/"+file && !strings.HasPrefix(text, "index ") {
				reform.After = append(reform.After, text)
			}
		}
		edits = append(edits, reform)
	}
	return edits
}

// pairLineEnds gives the lines once where a change only adds or removes their CRs.
func pairLineEnds(p *page) (edits []check.Edit) {
	const minLines = 4
	lines := p.lines()
	startsWith := func(i int, signs string) bool {
		return i < len(lines) && isOpen(&lines[i], check.Diff) && len(lines[i].Text()) > 0 && strings.IndexByte(signs, lines[i].Text()[0]) >= 0
	}
	for removed := range runs(len(lines), func(i int) bool { return startsWith(i, "-<") && lines[i].Text() != "---" }) {
		count := removed.To - removed.From
		added, sign := removed.To, "+"
		if startsWith(removed.From, "<") && startsWith(added, "-") {
			added, sign = added+1, ">"
		}
		lostCR := strings.HasSuffix(lines[removed.From].Text(), "\r")
		paired := 0
		for ; paired < count && startsWith(added+paired, sign) && startsWith(removed.From+paired, lines[removed.From].Text()[:1]); paired++ {
			was, is := lines[removed.From+paired].Text()[1:], lines[added+paired].Text()[1:]
			if lostCR && (was != is+"\r" || strings.HasSuffix(is, "\r")) || !lostCR && was+"\r" != is {
				break
			}
		}
		if paired == count && count >= minLines && startsWith(removed.From, "<") == (sign == ">") {
			edits = append(edits, check.Reform{Span: check.Span{From: removed.From, To: added + count}, Rule: check.PairLineEnds})
		}
	}
	return edits
}

// proposeGeneratedDiffs leaves out the changes to lock files and the like, and counts them.
func proposeGeneratedDiffs(p *page, proposal *proposal) {
	const minLines, minBytes = 40, 4000 // a small change to a lock file is one to check
	const around = 2
	lines := p.lines()
	for span := range fileDiffs(lines) {
		diff := lines[span.From:span.To]
		file := diff[0].Text()[strings.LastIndexByte(diff[0].Text(), ' ')+1:]
		// An agent that names the file wants to see it.
		if len(diff) < minLines && sizeOf(diff) < minBytes || !isGenerated(file, diff) || strings.Contains(p.Script.Text, path.Base(file)) {
			continue
		}
		goes := func(i int) bool {
			near := diff[max(0, i-around):min(len(diff), i+around+1)]
			return i > 0 && !diff[i].MustKeep() && !slices.ContainsFunc(near, func(line check.Line) bool { return p.focus().holds(&line) })
		}
		for run := range runs(len(diff), goes) {
			if run.To-run.From > around {
				gap := check.Generated{Span: check.Span{From: span.From + run.From, To: span.From + run.To}, Header: span.From}
				proposal.add(gap, "generated files left out", KindDiff)
			}
		}
	}
}

// isGenerated goes by the file's path, or by its own first lines.
func isGenerated(file string, diff []check.Line) bool {
	const opening = 12
	atTop := false
	for i := range diff[:min(len(diff), opening)] {
		text := diff[i].Text()
		if strings.HasPrefix(text, "@@") {
			atTop = strings.Contains(text, " +1,")
		}
		if atTop && command.IsGeneratedBanner(text) {
			return true
		}
	}
	return command.IsGenerated(file)
}
