package check

import (
	"strings"

	"everestagi.com/everest/internal/engine/notice"
)

// MarkEvery is how many lines may follow a mark before the next one.
const MarkEvery = 10

// cutLineNumber takes off the number that nl, cat -n, grep -n or a read tool puts first.
func cutLineNumber(text string) (number int, content string, ok bool) {
	number, rest, ok := cutNumber(strings.TrimLeft(text, " "))
	if !ok || rest == "" { // an agent may trim the tab after its last, empty line
		return number, "", ok
	}
	for _, separator := range [...]string{"\t", "→", ":", "-"} {
		if content, found := strings.CutPrefix(rest, separator); found {
			return number, content, true
		}
	}
	return 0, "", false
}

// proveRenumber counts through After as a reader would, and compares each line and its number.
func proveRenumber(s *Sheet, before []Line, reform Reform) bool {
	// OpenCode writes "12: text". The space is its own if every line has it.
	spaced := true
	for i := 0; i < len(before) && spaced; i++ {
		_, rest, _ := cutNumber(before[i].text)
		spaced = strings.HasPrefix(rest, ": ")
	}
	next := 0 // the number that a reader would give the next line
	sinceMark := 0
	rest := before
	for _, text := range reform.After {
		if len(rest) == 0 {
			return false
		}
		if mark, isMark := notice.ParseLineMark(text); isMark {
			if next != 0 && mark != next {
				return false
			}
			next = mark
			sinceMark = 0
			s.emit(noteFor(rest[:1], text))
			continue
		}
		number, content, numbered := cutLineNumber(rest[0].text)
		if !numbered || number != next || sinceMark == MarkEvery || text != content && (!spaced || text != content[1:]) {
			return false
		}
		line := rest[0].with(text)
		line.number = int32(number)
		s.out = append(s.out, line)
		rest = rest[1:]
		next++
		sinceMark++
	}
	s.Facts.Numbered = append(s.Facts.Numbered, notice.Range{First: next - len(before), Last: next - 1})
	return len(rest) == 0
}

// proveGroupHits puts the file's name back before each line. A numbered one has the same separator on both sides of its number.
func proveGroupHits(s *Sheet, before []Line, reform Reform) bool {
	file := reform.Shared[0]
	// A blank line keeps the numbered lines that follow from passing for this file's.
	isClosed := len(reform.After) == len(before)+2 && reform.After[len(before)+1] == ""
	if len(reform.After) != len(before)+1 && !isClosed || reform.After[0] != file {
		return false
	}
	s.emit(Line{text: file, first: before[0].first, last: before[0].first, Role: Hit})
	for i := range before {
		text := reform.After[i+1]
		separator := ""
		if _, rest, numbered := cutNumber(text); numbered && rest != "" {
			separator = rest[:1]
		}
		if before[i].text != file+separator+text && (text != "--" || before[i].text != text) {
			return false
		}
		s.emit(before[i].with(text))
	}
	if isClosed {
		s.emit(noteFor(before[len(before)-1:], ""))
	}
	return true
}
