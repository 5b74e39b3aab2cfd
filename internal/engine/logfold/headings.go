package logfold

import (
	"strings"
	"unicode"

	"everestagi.com/everest/internal/engine/syntax"
)

const (
	// How far back a heading is looked for, and the line that names a record.
	headingReach = 1000
	recordReach  = 12
)

// showHeadings shows what tells the model which thing a shown line is about: the lines that it is
// indented under, the last heading, the name of its record, and, for a line with no name in it, the last line that has one.
func (l *Log) showHeadings() {
	var parents []int
	heading, outerHeading, named, opening := -1, -1, -1, -1
	for i := range l.rows {
		r := &l.rows[i]
		if r.blank || !isOurs(&l.lines[i]) {
			continue
		}
		if i > 0 && l.rows[i-1].blank {
			opening = i
		}
		for depth := len(parents); len(parents) > 0 && l.rows[parents[len(parents)-1]].indent >= r.indent; {
			closed := parents[len(parents)-1]
			// A label such as "Traceback:" heads only the lines that are indented under it, if there are any.
			if closed == heading && len(parents) < depth && strings.HasSuffix(l.textOf(int32(closed)), ":") {
				heading = outerHeading
			}
			parents = parents[:len(parents)-1]
		}
		if r.needsHeading {
			for _, parent := range parents {
				l.showAbove(parent, i, headingReach)
			}
			l.showAbove(heading, i, headingReach)
			if r.shape == nil {
				l.showAbove(named, i, 1)
			} else if !r.shape.named {
				l.showAbove(named, i, recordReach)
			}
			l.showRecordOf(i, opening)
		}
		const maxDepth = 16 // keeps the work linear
		if len(parents) < maxDepth {
			parents = append(parents, i)
		}
		if r.known.Is(syntax.Heading) || !r.known.IsRoutine() && isHeading(l.textOf(int32(i))) {
			outerHeading = heading
			heading = i
		}
		if r.shape != nil && r.shape.named && !r.shape.routine {
			named = i
		}
	}
}

// showAbove shows a heading that is within reach of a line. If the line must be kept, so must the heading.
func (l *Log) showAbove(heading, line, reach int) {
	if heading < 0 || line-heading > reach {
		return
	}
	l.rows[heading].shown = true
	if l.lines[line].MustKeep() && !l.settled {
		l.lines[heading].Keep()
	}
}

var headingStarts = []string{"== ", "===", "==>", "--- ", "-- ", "# ", "## ", "##[group]", ">>> ", "*** ", "$ ", "> "}

func isHeading(text string) bool {
	last := text[len(text)-1]
	if last == ':' || text[0] == '[' && strings.IndexByte(text, ']') == len(text)-1 {
		return true
	}
	// A bare rule names nothing.
	if classOf[text[0]]&(letters|digits) != 0 || !strings.ContainsFunc(text, isTelling) {
		return false
	}
	for _, start := range headingStarts {
		if strings.HasPrefix(text, start) {
			return true
		}
	}
	return false
}

func isTelling(r rune) bool { return r > unicode.MaxASCII || unicode.IsLetter(r) || unicode.IsDigit(r) }
