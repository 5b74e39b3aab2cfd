package logfold

import (
	"slices"
	"strings"
)

// This file is for failures that are reported at length, each under its name. The same traceback
// may come hundreds of times and fold, but the line that says whose it is stays every time.

// headsReports reports whether most of a shape's lines stand just above another line that tells of a failure.
func (l *Log) headsReports(s *shape) bool {
	const reach = 4 // lines that are not blank
	if s.routine || s.isMeter || l.isOfFrames(s) {
		return false
	}
	isAboveFailure := func(row int32) bool {
		for at, left := int(row)+1, reach; at < len(l.rows) && left > 0 && l.rows[at].shape != s; at++ {
			if l.rows[at].signals&(saysFailure|isFrame) != 0 {
				return true
			}
			if !l.rows[at].blank {
				left--
			}
		}
		return false
	}
	heads := 0
	for _, row := range s.rows {
		if isAboveFailure(row) {
			heads++
		}
	}
	return heads*2 > len(s.rows)
}

func (l *Log) isOfFrames(s *shape) bool { return l.rows[s.rows[0]].signals&isFrame != 0 }

// showClosingReport shows the shapes that come only at the end of a long log that has failed. They are
// what the last step found, such as a linter's complaints, whether or not they have a word for it.
func (l *Log) showClosingReport() {
	const reach, minLog = 100, 300 // lines
	start := len(l.rows) - reach
	if len(l.rows) < minLog || !slices.ContainsFunc(l.rows[start:], func(r row) bool { return r.signals&saysFailure != 0 }) {
		return
	}
	for _, s := range l.shapes {
		if s.routine || s.isMeter || int(s.rows[0]) < start || len(s.rows) > maxMinority {
			continue
		}
		for _, row := range s.rows {
			l.rows[row].shown = true
		}
	}
}

// nameIn hashes what could name a test or a job: a line's fields but for its numbers, times and ids.
func (l *Log) nameIn(row int32) (name uint64) {
	text := l.textOf(row)
	fields := l.fieldsOf(row)
	if _, stamped := stampOf(text, fields); stamped {
		return signatureOfWords(fields)
	}
	for _, f := range fields {
		isID := f.class&digits != 0 && strings.Trim(text[f.start:f.end], "0123456789abcdefABCDEF-.") == ""
		if !isID && !isTime(f, text) {
			name = (name ^ uint64(f.hash)) * skeletonPrime
		}
	}
	return name
}

// keepNames keeps the first line with each name.
func (l *Log) keepNames(s *shape) {
	seen := map[uint64]bool{}
	for _, row := range s.rows {
		if name := l.nameIn(row); !seen[name] && len(seen) < maxNamed {
			seen[name] = true
			l.keepInContext(int(row))
		}
	}
}
