package compress

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/engine/logfold"
	"everestagi.com/everest/internal/engine/syntax"
)

// A verdict says whether an output is an answer, which keeps every row, or a log, which may be folded.
type verdict struct {
	// reason is for "everest show".
	reason string
	// logs are the original's lines that are proved to be a log, in order. An answer has none.
	logs []Range
	ofCI bool
}

func (v verdict) isLog() bool { return len(v.logs) > 0 }

// covers reports whether a line is one of a log's.
func (v verdict) covers(line *check.Line) bool {
	at, _ := slices.BinarySearchFunc(v.logs, line.Origin().First, func(log Range, number int) int { return log.Last - number })
	return at < len(v.logs) && v.logs[at].First <= line.Origin().First
}

// markVerdict judges a section once, however often the passes run.
func markVerdict(p *page) {
	if _, isJudged := p.job.verdicts[p.firstLine]; !isJudged {
		p.job.verdicts[p.firstLine] = judge(p)
	}
	p.verdict = p.job.verdicts[p.firstLine]
}

// judge is the one place that tells a log from an answer. An output is an answer unless something proves it a log.
func judge(p *page) verdict {
	switch {
	case p.Script.Selects():
		return verdict{reason: "an answer, since the command chose its lines"}
	case isDryRun(p.Script.Text, p.Text):
		return verdict{reason: "an answer, since it is a dry run"}
	}
	whole := []Range{{First: p.firstLine, Last: math.MaxInt32}}
	isOverlong := len(p.Text) > check.AgentLimit || dialect.HasTruncationMark(p.Text)
	switch {
	case p.stamped || hasCIMarks(p):
		return verdict{reason: "a log, by a CI service's stamps", logs: whole, ofCI: true}
	case p.Script.PrintsOnlyLogs():
		return verdict{reason: "a log, since the command prints a log file", logs: whole}
	case p.Script.Rounds():
		return verdict{reason: "a log, since the command polls", logs: whole}
	case isOverlong && logfold.ReportsFailure(Plain(p.Text)):
		return verdict{reason: "a log, since it reports a failure in more than an agent lets through", logs: whole}
	}
	if stretches := knownStretches(p.lines()); len(stretches) > 0 {
		return verdict{reason: "a log, as far as it has a known runner's or builder's lines", logs: stretches}
	}
	return verdict{reason: "an answer, since nothing proves it a log"}
}

func hasCIMarks(p *page) bool {
	const minMarks = 2
	if !syntax.MayHoldCIMark(p.Text) {
		return false
	}
	marks := 0
	for lines, i := p.lines(), 0; i < len(lines) && marks < minMarks; i++ {
		if lines[i].Role == check.Plain && syntax.Of(strings.TrimSpace(Plain(lines[i].Text()))).Is(syntax.CIMark) {
			marks++
		}
	}
	return marks == minMarks
}

// knownStretches finds where a tool's own lines stand close together. What a command prints before or after them may be any report.
func knownStretches(lines []check.Line) (stretches []Range) {
	const minKnown, maxBetween = 6, 50 // lines
	// A list of ticks or of "ok" may be any script's checklist, unless a tool shows itself somewhere in the output.
	showsTool := sync.OnceValue(func() bool { return slices.ContainsFunc(lines, isSurelyATools) })
	listed := syntax.RSpecList(len(lines), func(i int) string { return Plain(lines[i].Text()) })
	var stretch Range
	var buffer strings.Builder
	count := 0
	flush := func() {
		if count >= minKnown {
			stretches = append(stretches, stretch)
		}
		count = 0
	}
	for i := range lines {
		if lines[i].Role != check.Plain {
			continue
		}
		plain := withoutCodes(lines[i].Text(), &buffer)
		text := strings.TrimSpace(plain)
		known := syntax.Of(text)
		proofs := meterStates(text)
		_, isListed := slices.BinarySearch(listed, i)
		if known.Form != nil && (!known.CouldBeAnyScripts(text) || showsTool()) || isListed || syntax.DrawsBar(text) || opensDiagnostic(plain) {
			proofs++
		}
		if proofs == 0 {
			continue
		}
		number := lines[i].Origin().First
		if count == 0 || number-stretch.Last > maxBetween {
			flush()
			stretch.First = number
		}
		stretch.Last = number
		count += proofs
	}
	flush()
	return stretches
}

func isSurelyATools(line check.Line) bool {
	text := strings.TrimSpace(Plain(line.Text()))
	if known := syntax.Of(text); known.Form != nil {
		return !known.CouldBeAnyScripts(text)
	}
	return logfold.CountsTests(text)
}

// meterStates counts how often a line writes over itself, if it shows progress. A record that merely ends with a CR does not.
func meterStates(text string) int {
	overwrites := strings.Count(text, "\r")
	if strings.IndexByte(text, erasure[0]) >= 0 {
		overwrites += strings.Count(text, erasure)
	}
	if overwrites < 2 || !strings.Contains(text, " ") || !strings.ContainsAny(text, "0123456789") {
		return 0
	}
	return overwrites
}

// A name such as "test_dry_run" or "cmd/dry-run" is no such word.
var dryRun = regexp.MustCompile(`(?i)(^|[\s(\[]|--)dry[- ]?run($|[\s)\]:,.!=])`)

// isDryRun reports whether a command, or the opening or the last line of its output, says that it only shows what it would do.
func isDryRun(command, text string) bool {
	const reach = 200 // bytes
	end := strings.TrimSpace(text[max(0, len(text)-reach):])
	said := command + "\n" + text[:min(len(text), reach)] + "\n" + end[strings.LastIndexByte(end, '\n')+1:]
	return strings.Contains(lowerASCII(said), "dry") && dryRun.MatchString(said)
}
