package logfold

import (
	"slices"
	"strings"
	"unicode/utf8"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/notice"
)

// This file makes shapes of the lines that a tool's own syntax marks as routine.

// routineShapes has two places for each form: one for its lines with no label, and one for those with.
type routineShapes []*shape

func (shapes *routineShapes) add(form int, labelled bool, row int) {
	if *shapes == nil {
		*shapes = make(routineShapes, 2*len(syntax))
	}
	place, lead := 2*form, ""
	if labelled {
		place, lead = place+1, notice.Wildcard+" "
	}
	s := (*shapes)[place]
	if s == nil {
		s = &shape{pattern: check.Pattern{Text: lead + syntax[form].pattern(), Example: row}, routine: true, named: true}
		s.builds = syntax[form].versioned
		s.folds = syntax[form].inAnswers
		(*shapes)[place] = s
	}
	s.rows = append(s.rows, int32(row))
}

func (l *Log) addRoutines(routines routineShapes) {
	sumsUp := slices.ContainsFunc(l.rows, func(r row) bool { return r.signals&isSummary != 0 })
	for _, s := range routines {
		if s == nil {
			continue
		}
		// An output of ticks that no runner sums up, and no poll repeats, may be any checklist.
		isChecklist := l.nature == Unknown && !l.polls && !sumsUp && len(s.rows)*2 > l.written() && isTicked(l.textOf(s.rows[0]))
		if !s.builds && !isChecklist {
			l.passes += len(s.rows)
		}
		if len(s.rows) >= minRepeats {
			s.folds = s.folds || l.nature != Answer && !isChecklist
			s.repeats = true
			l.register(s)
		}
	}
}

// isTicked goes by the first byte, since a line of a runner's syntax starts with no other symbol.
func isTicked(text string) bool { return text[0] >= utf8.RuneSelf }

// hasColumns reports whether padding parts the rest of a line, after its first word and before any time.
func hasColumns(text string) bool {
	_, rest, _ := strings.Cut(text, " ")
	rest = withoutTiming(strings.TrimLeft(rest, " "))
	return strings.Contains(rest, "  ") || strings.Contains(rest, "\t")
}
