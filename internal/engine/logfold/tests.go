package logfold

import (
	"strings"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/syntax"
)

// This file is for the lines that a tool's own syntax marks as routine. They are only counted, but for those that tell something.

// addRoutine puts a line in the shape of its form.
func (l *Log) addRoutine(known syntax.Line, row int) {
	s := l.routines[known]
	if s == nil {
		s = &shape{known: known, routine: true, named: true, folds: true}
		l.routines[known] = s
		l.shapes = append(l.shapes, s)
	}
	s.rows = append(s.rows, int32(row))
	l.rows[row].shape = s
}

// addExamples makes one shape of RSpec's groups and passing examples.
func (l *Log) addExamples() {
	s := &shape{routine: true, named: true, folds: true}
	for _, row := range syntax.RSpecList(len(l.lines), func(i int) string { return l.lines[i].Text() }) {
		if isOurs(&l.lines[row]) && !check.IsMarkedExample(l.lines[row].Text()) && strings.TrimSpace(l.lines[row].Text()) != "" {
			s.rows = append(s.rows, int32(row))
		}
	}
	if len(s.rows) > 0 {
		l.register(s)
	}
}

// chooseFromPasses keeps the few that end with a remark, such as "(retried twice)", and shows the slowest, and any that are far slower than the rest.
func (l *Log) chooseFromPasses(s *shape) {
	const slow = 1.0 // seconds
	seconds := make([]float64, len(s.rows))
	var remarked []int32
	slowest := 0
	for n, row := range s.rows {
		seconds[n] = s.known.Seconds(l.textOf(row))
		if seconds[n] > seconds[slowest] {
			slowest = n
		}
		if syntax.EndsWithRemark(l.textOf(row)) {
			remarked = append(remarked, row)
		}
	}
	if len(remarked)*rareRow <= len(s.rows) {
		for _, row := range remarked[:min(len(remarked), maxMinority)] {
			l.keepInContext(int(row))
		}
	}
	l.rows[s.rows[slowest]].shown = true
	_, usual := usualRange(len(seconds), func(n int) float64 { return seconds[n] })
	for n, left := 0, maxMinority; n < len(seconds) && left > 0; n++ {
		if seconds[n] > max(usual, slow) {
			l.rows[s.rows[n]].shown = true
			left--
		}
	}
}

// showUnfinishedTests shows the start of the few tests that have no verdict. One of them has hung or crashed.
func (l *Log) showUnfinishedTests() {
	finished := 0
	unfinished := map[string]int{}
	finish := func(name string) {
		if _, isRunning := unfinished[name]; isRunning {
			delete(unfinished, name)
			finished++
		}
	}
	for i, r := range l.rows {
		switch {
		case r.known.Is(syntax.Started):
			unfinished[r.known.TestName(l.textOf(int32(i)))] = i
		case len(unfinished) == 0:
		case r.known.Is(syntax.Passed) || r.known.Is(syntax.Failed):
			finish(r.known.TestName(l.textOf(int32(i))))
		case r.known.Form == nil: // such as "--- SKIP: TestTotal"
			for word := range strings.FieldsSeq(l.lines[i].Text()) {
				finish(word)
			}
		}
	}
	// Some runners name a test one way as it starts, and another way as it ends.
	if len(unfinished) <= maxMinority && len(unfinished)*rareRow <= finished {
		for _, row := range unfinished {
			l.rows[row].shown = true
		}
	}
}

// showVerdicts shows, for each line in sight that a test may have printed, how that test started and ended.
// What a passing test has logged would otherwise read as a failure.
func (l *Log) showVerdicts(folds []bool) {
	started := -1 // the line that has named the test that is running
	awaitsNext := false
	awaited := map[string]bool{} // tests that run side by side end in any order
	for i := range l.rows {
		switch r := &l.rows[i]; {
		case r.known.Is(syntax.Started):
			started = i
		case r.known.Is(syntax.Passed) || r.known.Is(syntax.Failed):
			name := ""
			if len(awaited) > 0 {
				name = r.known.TestName(l.textOf(int32(i)))
			}
			folds[i] = folds[i] && !awaitsNext && !awaited[name]
			delete(awaited, name)
			started, awaitsNext = -1, false
		case r.known.Form != nil || folds[i] || strings.TrimSpace(l.lines[i].Text()) == "":
		case started >= 0:
			folds[started] = false
			awaited[l.rows[started].known.TestName(l.textOf(int32(started)))] = true
			awaitsNext = true
		default:
			awaitsNext = true
		}
	}
}
