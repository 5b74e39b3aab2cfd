package compress

import (
	"strings"
)

// keepContext keeps what says what an unusual line is about: the line before it, the
// lines that it is nested under, its commit, and the lines around a changed one.
func (l *logFolder) keepContext(i int) {
	if i > 0 && l.verdictOf(i-1) != verdictPass && !isTimingMark(l.rows[i-1].text) && !l.isRoutine(i-1) {
		l.keep[i-1] = true
	}
	if text := strings.TrimLeft(l.rows[i].text, " "); strings.HasPrefix(text, "-  ") || strings.HasPrefix(text, "+  ") {
		for n := max(0, i-5); n < min(len(l.rows), i+4); n++ {
			l.keep[n] = true
		}
	}
	top := int32(i)
	for parent, depth := l.parents[i], 0; parent >= 0 && depth < 32; parent, depth = l.parents[parent], depth+1 {
		l.keep[parent], top = true, parent
	}
	if strings.HasPrefix(l.rows[top].text, "Date: ") && !l.keep[max(0, top-2)] {
		for n := int(top) - 1; n >= max(0, int(top)-4); n-- {
			if l.keep[n] = true; strings.HasPrefix(l.rows[n].text, "commit ") {
				break
			}
		}
	}
	// "ls -R" puts a folder's name at the start of its paragraph.
	if text := l.rows[i].text; len(text) > 10 && strings.Trim(text[:10], "-dlrwxst") == "" {
		for n := i; n >= max(0, i-1000) && l.rows[n].text != ""; n-- {
			l.keep[n] = l.keep[n] || strings.HasSuffix(l.rows[n].text, ":")
		}
	}
}

// keepBlock keeps the rows on both sides of a failure that are indented below it.
func (l *logFolder) keepBlock(failure int) {
	indent, pins := indentOf(l.rows[failure].text), l.verdictOf(failure) == verdictFailure
	l.rows[failure].pinned = l.rows[failure].pinned || pins
	for _, step := range []int{-1, 1} {
		for i, n := failure+step, 0; i >= 0 && i < len(l.rows) && n < failureBlock; i, n = i+step, n+1 {
			if l.verdictOf(i) == verdictPass {
				break
			}
			inside := isBlank(l.rows[i].text) || indentOf(l.rows[i].text) > indent || step > 0 && leadsToNativeFrame(l.rows[i:])
			if l.keep[i] = l.keep[i] || inside || step < 0 || n == 0 && l.verdictOf(i) != verdictFailure; !inside {
				break
			}
			l.rows[i].pinned = l.rows[i].pinned || pins
		}
	}
}
