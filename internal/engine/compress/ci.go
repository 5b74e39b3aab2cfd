package compress

import (
	"fmt"
	"slices"
	"strings"
)

// A stamp is what a CI service puts before a line: perhaps a job and a step, and then a time.
type stamp struct {
	line         int32
	labels, time string
}

// stampAt finds a time such as "2026-07-14T14:33:49.6467574Z". Only CI services write seven
// decimal places; an application's own times may matter, and stay.
func stampAt(text string) (start, end int) {
	const length = len("2026-07-14T14:33:49.6467574Z")
	head := text[:min(len(text), 300)]
	for from := 0; ; {
		z := strings.IndexByte(head[from:], 'Z')
		if z < 0 {
			return -1, -1
		}
		from += z + 1
		if start := from - length; start >= 0 && head[start+10] == 'T' && head[start+19] == '.' && leadingDigits(head[start+20:]) == 7 && leadingDigits(head[start:]) == 4 {
			return start, min(from+1, len(text))
		}
	}
}

// takeStamps takes the stamps off, so that the lines can be read as the tools wrote them.
func (p *page) takeStamps() {
	if start, _ := stampAt(p.rows[len(p.rows)/2].text); p.job.Lossless || start < 0 && !strings.Contains(p.Text, "Z ##[") {
		return
	}
	for i := range p.rows {
		r := &p.rows[i]
		start, end := stampAt(r.text)
		if r.role != rolePlain || start < 0 || end < len(r.text) && r.text[end-1] != ' ' {
			continue
		}
		lead := strings.TrimSuffix(r.text[:start], "\ufeff")
		_, labels := splitNumber(lead) // a search through the log numbers its lines
		if labels == "" || strings.HasSuffix(labels, "\t") {
			p.stamps = append(p.stamps, stamp{r.first, labels, r.text[start+11 : start+19]})
			r.text = lead[:len(lead)-len(labels)] + stripEscapes(strings.ReplaceAll(r.text[end:], "^[[", "\x1b["))
		}
	}
}

// noteStamps says once, for each run of rows with the same labels, what was taken off them.
func (p *page) noteStamps() {
	if len(p.stamps) == 0 {
		return
	}
	p.used("CI stamps given once")
	noted := make([]row, 0, len(p.rows)+8)
	next := 0
	for _, r := range p.rows {
		for next < len(p.stamps) && p.stamps[next].line < r.first {
			next++
		}
		if next < len(p.stamps) && p.stamps[next].line == r.first && r.role != roleGap {
			first := p.stamps[next]
			for next < len(p.stamps) && p.stamps[next].labels == first.labels {
				next++
			}
			last, labels := p.stamps[next-1], ""
			if first.labels != "" {
				labels = fmt.Sprintf("%q and ", strings.Join(strings.Fields(first.labels), " "))
			}
			text := fmt.Sprintf("[lines %d-%d each began with %sa time, %s to %s:]", first.line, last.line, labels, first.time, last.time)
			noted = append(noted, row{text: text, first: r.first, last: r.first, clipped: true})
		}
		noted = append(noted, r)
	}
	p.rows = noted
}

// The marks with which GitHub, Azure, Travis, GitLab and TeamCity open and close a collapsed group.
var groupMarks = [][2]string{
	{"##[group]", "##[endgroup]"}, {"::group::", "::endgroup::"}, {"travis_fold:start:", "travis_fold:end:"},
	{"section_start:", "section_end:"}, {"##teamcity[blockOpened", "##teamcity[blockClosed"},
}

// routineSteps marks the rows of the steps that the log itself shows to be over and
// done with: groups that were closed, and steps that are said to have exited with 0.
// What comes just before an announced failure is not among them.
func routineSteps(text string, rows []row) []bool {
	if !strings.Contains(text, "The command ") && !slices.ContainsFunc(groupMarks, func(marks [2]string) bool { return strings.Contains(text, marks[1]) }) {
		return nil
	}
	var routine []bool
	var steps []Range
	open, stepStart := -1, 0
	for i, r := range rows {
		if r.role != rolePlain || len(r.text) < 9 {
			continue
		}
		for _, marks := range groupMarks {
			switch {
			case r.text[0] != marks[0][0]:
			case open < 0 && strings.HasPrefix(r.text, marks[0]):
				open = i
			case open >= 0 && strings.HasPrefix(r.text, marks[1]):
				steps, open, stepStart = append(steps, Range{open + 1, i}), -1, i+1
			}
		}
		switch text := strings.TrimSuffix(r.text, "."); {
		case open >= 0:
		case strings.HasPrefix(text, "The command ") && strings.HasSuffix(text, " exited with 0"):
			steps, stepStart = append(steps, Range{stepStart, i - 1}), i+1
		case strings.Contains(text, "exited with ") || strings.Contains(text, "exit code") || strings.HasPrefix(text, "##[error]") || strings.HasPrefix(text, "ERROR: Job failed"):
			// With no output of its own before it, the failure is that of the last group.
			for len(steps) > 0 && i-steps[len(steps)-1].Last < 6 && !strings.HasPrefix(rows[steps[len(steps)-1].Last+1].text, "The command ") {
				steps = steps[:len(steps)-1]
			}
			stepStart = i + 1
		}
	}
	for _, step := range steps {
		if routine == nil {
			routine = make([]bool, len(rows))
		}
		for i := step.First; i <= step.Last; i++ {
			routine[i] = true
		}
	}
	return routine
}

// isTimingMark recognises the lines by which a CI service times its steps. Its own viewer hides them.
func isTimingMark(text string) bool { return strings.HasPrefix(text, "travis_time:") }
