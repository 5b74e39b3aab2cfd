package logfold

import (
	"slices"

	"everestagi.com/everest/internal/engine/check"
)

// Gaps proposes a gap for each run of lines that only repeat a shape. It leaves alone the lines that another pass has taken, and keeps
// a margin of lines in sight at each end of a run. It takes all the lines that its notes speak of, so that no later pass changes one.
func (l *Log) Gaps(taken []bool, margin int) (gaps []check.Alike) {
	for _, s := range l.shapes {
		if !s.folds {
			continue
		}
		if rows := s.rowsLeft(taken); len(rows) > 0 {
			l.rows[rows[0]].shown = true
			l.showExtremes(s, rows)
		}
	}
	l.showHeadings() // again, for the lines that have been shown since
	l.dropShapesThatDoNotPay(l.runs(taken, margin))
	patterns := map[*shape]check.Pattern{}
	for _, run := range l.runs(taken, margin) {
		gap := check.Alike{Span: run, Patterns: make([]check.Pattern, run.To-run.From)}
		for i := run.From; i < run.To; i++ {
			s := l.rows[i].shape
			if s != nil && patterns[s] == nil {
				patterns[s] = l.take(s, taken)
			}
			gap.Patterns[i-run.From] = patterns[s]
			taken[i] = true
		}
		gaps = append(gaps, gap)
	}
	return gaps
}

// rowsLeft gives those that no other pass has taken.
func (s *shape) rowsLeft(taken []bool) []int32 {
	return slices.DeleteFunc(slices.Clone(s.rows), func(row int32) bool { return taken[row] })
}

// take gives a shape's pattern, and marks its rows as taken.
func (l *Log) take(s *shape, taken []bool) check.Pattern {
	rows := s.rowsLeft(taken)
	for _, row := range rows {
		taken[row] = true
	}
	switch {
	case !s.routine:
		return l.patternOf(s, rows)
	case s.known.Form == nil:
		return &check.Examples{}
	}
	return &check.Syntax{Text: s.known.Pattern(), Example: int(rows[0])}
}

func (l *Log) foldable(taken []bool) []bool {
	folds := make([]bool, len(l.rows))
	for i := range l.rows {
		s := l.rows[i].shape
		folds[i] = s != nil && s.folds && !l.rows[i].shown && !taken[i] && !l.lines[i].MustKeep()
	}
	l.showVerdicts(folds)
	return folds
}

// runs gives the runs of lines that may fold, and that are clearly longer than a note.
func (l *Log) runs(taken []bool, margin int) (runs []check.Span) {
	folds := l.foldable(taken)
	for from := 0; from < len(folds); from++ {
		if !folds[from] {
			continue
		}
		to := from + 1
		for next := to; next < len(folds) && (folds[next] || l.rows[next].blank && !taken[next]); next++ {
			if folds[next] {
				to = next + 1
			}
		}
		if run := (check.Span{From: from + margin, To: to - margin}); l.pays(run) {
			runs = append(runs, run)
		}
		from = to
	}
	return runs
}

func (l *Log) pays(run check.Span) bool {
	// Lines of a tool's own syntax, and a meter's, are worth a gap sooner, since nobody reads them.
	const minCost, minRoutineCost = 160, 70
	cost := 0
	routine := true
	for i := run.From; i < run.To && (cost < minCost || i < run.From+2); i++ {
		routine = routine && (l.rows[i].blank || l.rows[i].shape.routine || l.rows[i].shape.isMeter)
		cost += costOf(l.lines[i].Text())
	}
	return run.To-run.From > 1 && cost >= minCost || routine && cost >= minRoutineCost
}

// dropShapesThatDoNotPay leaves a shape whole if its own note would be about as long as the lines that it stands for.
func (l *Log) dropShapesThatDoNotPay(runs []check.Span) {
	const minLines = 4
	for _, run := range runs {
		for i := run.From; i < run.To; i++ {
			if s := l.rows[i].shape; s != nil {
				s.inGaps++
			}
		}
	}
	for _, s := range l.shapes {
		s.folds = s.folds && (s.routine || s.inGaps >= minLines)
	}
}

// costOf measures a line in bytes, with each digit twice, as digits make more tokens. A rule or padding makes few.
func costOf(text string) int {
	const longRun = 8 // equal bytes
	cost, run := 1, 0
	for i := range len(text) {
		run++
		if i > 0 && text[i] != text[i-1] {
			run = 1
		}
		switch {
		case isDigit(text[i]):
			cost += 2
		case run <= longRun:
			cost++
		}
	}
	return cost
}
