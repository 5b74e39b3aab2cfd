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
	case isOverlong && logfold.ReportsOwnFailure(Plain(p.Text)):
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

// A proof is lines that tell of a tool's work, and how much they weigh.
type proof struct {
	Range
	weight int
}

// A log has proofs of this weight together.
const minWeight = 6

// knownStretches gives the lines that are a tool's. What a command prints before or after them may be any report.
// A runner's or builder's lines speak for those between them. A meter or a warning may stand amid any report, and speaks only for itself.
func knownStretches(lines []check.Line) []Range {
	const maxBetween = 50 // lines
	ofRunners, asides := findProofs(lines)
	stretches := slices.DeleteFunc(joined(ofRunners, maxBetween), func(stretch proof) bool { return stretch.weight < minWeight })
	if all := joined(asides, math.MaxInt32); len(all) > 0 && all[0].weight >= minWeight {
		stretches = append(stretches, asides...)
	}
	slices.SortFunc(stretches, func(a, b proof) int { return a.First - b.First })
	var ranges []Range
	for _, stretch := range joined(stretches, 1) {
		ranges = append(ranges, stretch.Range)
	}
	return ranges
}

// joined makes one of the proofs that stand close together. They must be in order.
func joined(proofs []proof, distance int) (stretches []proof) {
	for _, next := range proofs {
		if len(stretches) == 0 || next.First-stretches[len(stretches)-1].Last > distance {
			stretches = append(stretches, next)
			continue
		}
		last := &stretches[len(stretches)-1]
		last.Last = max(last.Last, next.Last)
		last.weight += next.weight
	}
	return stretches
}

func findProofs(lines []check.Line) (ofRunners, asides []proof) {
	// A list of ticks or of "ok" may be any script's checklist, unless a tool shows itself somewhere in the output.
	showsTool := sync.OnceValue(func() bool { return slices.ContainsFunc(lines, isSurelyATools) })
	listed := syntax.RSpecList(len(lines), func(i int) string { return Plain(lines[i].Text()) })
	var buffer strings.Builder
	for i := range lines {
		if lines[i].Role != check.Plain {
			continue
		}
		plain := withoutCodes(lines[i].Text(), &buffer)
		text := strings.TrimSpace(plain)
		known := syntax.Of(text)
		_, isListed := slices.BinarySearch(listed, i)
		place := lines[i].Origin()
		followsAside := len(asides) > 0 && asides[len(asides)-1].Last+1 == place.First
		switch states := meterStates(text); {
		case isListed || known.Form != nil && (!known.CouldBeAnyScripts(text) || showsTool()):
			ofRunners = append(ofRunners, proof{place, 1})
		case states > 0:
			asides = append(asides, proof{place, states})
		case syntax.DrawsBar(text) || opensDiagnostic(plain):
			asides = append(asides, proof{place, 1})
		case followsAside && (text == "" || quotesSource(plain)):
			asides[len(asides)-1].Last = place.Last
		}
	}
	return ofRunners, asides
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
