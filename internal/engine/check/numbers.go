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

// A hit is one line of a search's output, without its file.
type hit struct {
	number    int
	separator byte // ':' for a match, '-' for a line of context
	text      string
}

// proveGroupHits reads every hit back out of After, and compares.
func proveGroupHits(s *Sheet, before []Line, reform Reform) bool {
	file := reform.Shared[0]
	after := reform.After
	switch {
	case len(after) == 0:
		return false
	case file != "" && after[0] == file:
		s.emit(Line{text: file, first: before[0].first, last: before[0].first, Role: Hit})
		after = after[1:]
	case file != "":
		return len(before) == 1 && len(after) == 1 && proveLoneHit(s, &before[0], file, after[0])
	}
	// A blank line keeps the numbered lines that follow from passing for this file's.
	closed := len(after) > 0 && after[len(after)-1] == ""
	if closed {
		after = after[:len(after)-1]
	}
	// pending holds the hits that an earlier line of After has listed.
	pending := map[int]hit{}
	for i := range before {
		text, inFile := strings.CutPrefix(before[i].text, file)
		was, numbered := parseHit(text, file != "")
		if !inFile || !numbered {
			// A separator, or a hit with no number, stays as it is.
			if len(after) == 0 || after[0] != text || !inFile && text != "--" {
				return false
			}
			s.emit(before[i].with(text))
			after = after[1:]
			continue
		}
		if _, listed := pending[was.number]; !listed {
			if len(after) == 0 || !listHits(after[0], pending) {
				return false
			}
			s.emit(before[i].with(after[0]))
			after = after[1:]
		}
		is := pending[was.number]
		delete(pending, was.number)
		if is != was && (is != dedented(was) || !standsAlone(before, i, file, was.number)) {
			return false
		}
	}
	if closed {
		s.emit(noteFor(before[len(before)-1:], ""))
	}
	return len(after) == 0 && len(pending) == 0
}

func proveLoneHit(s *Sheet, before *Line, file, after string) bool {
	was, wasHit := parseHit(strings.TrimPrefix(before.text, file), true)
	is, isHit := parseHit(strings.TrimPrefix(after, file), true)
	s.emit(before.with(after))
	return wasHit && isHit && strings.HasPrefix(before.text, file) && strings.HasPrefix(after, file) && is == dedented(was)
}

// parseHit reads "12:text" or "12-text". After a file's name, the separator also comes first.
func parseHit(text string, afterFile bool) (parsed hit, ok bool) {
	lead := ""
	if afterFile && text != "" {
		lead = text[:1]
		text = text[1:]
	}
	number, rest, ok := cutNumber(text)
	if !ok || rest == "" || rest[0] != ':' && rest[0] != '-' || !strings.HasPrefix(rest, lead) {
		return hit{}, false
	}
	return hit{number, rest[0], rest[1:]}, true
}

// listHits adds the hits of a line such as "3,7,12:text".
func listHits(line string, hits map[int]hit) bool {
	list := strings.TrimLeft(line, "0123456789,")
	if list == "" {
		return false
	}
	for digits := range strings.SplitSeq(line[:len(line)-len(list)], ",") {
		number, rest, ok := cutNumber(digits)
		if _, twice := hits[number]; !ok || rest != "" || twice {
			return false
		}
		hits[number] = hit{number, list[0], list[1:]}
	}
	return true
}

func dedented(h hit) hit {
	if bare := strings.TrimLeft(h.text, " \t"); bare != h.text && h.separator == ':' {
		h.text = " " + bare
	}
	return h
}

// standsAlone reports whether neither neighbour of a hit in its file is shown beside it.
func standsAlone(lines []Line, index int, file string, number int) bool {
	for _, side := range [...]int{-1, 1} {
		if at := index + side; at >= 0 && at < len(lines) {
			if neighbour, ok := parseHit(strings.TrimPrefix(lines[at].text, file), file != ""); ok && neighbour.number == number+side {
				return false
			}
		}
	}
	return true
}
