package compress

import (
	"iter"
	"strings"

	"everestagi.com/everest/internal/engine/check"
)

// This file has the small helpers for lines that the passes share.

func setRole(lines []check.Line, role check.Role) {
	for i := range lines {
		lines[i].Role = role
	}
}

// runs yields each longest run of indexes below count that belong.
func runs(count int, belongs func(i int) bool) iter.Seq[check.Span] {
	return func(yield func(check.Span) bool) {
		for from := 0; from < count; from++ {
			to := from
			for to < count && belongs(to) {
				to++
			}
			if to > from && !yield(check.Span{From: from, To: to}) {
				return
			}
			from = to
		}
	}
}

// rewriteLines proposes a rule that keeps the lines' count, for each run of lines that it changes.
func rewriteLines(lines []check.Line, rule check.Rule, change func(line *check.Line) string) (edits []check.Edit) {
	var after []string
	flush := func(to int) {
		if len(after) > 0 {
			edits = append(edits, check.Reform{Span: check.Span{From: to - len(after), To: to}, Rule: rule, After: after})
			after = after[len(after):]
		}
	}
	for i := range lines {
		if changed := change(&lines[i]); changed != lines[i].Text() {
			if after == nil {
				after = make([]string, 0, len(lines)-i)
			}
			after = append(after, changed)
		} else {
			flush(i)
		}
	}
	flush(len(lines))
	return edits
}

func oneLine(index int) check.Span { return check.Span{From: index, To: index + 1} }

func sizeOf(lines []check.Line) (bytes int) {
	for i := range lines {
		bytes += len(lines[i].Text()) + 1
	}
	return bytes
}

func sizeOfTexts(texts []string) (bytes int) {
	for _, text := range texts {
		bytes += len(text) + 1
	}
	return bytes
}

// isOpen reports whether a line has a role, and may still be reformed.
func isOpen(line *check.Line, role check.Role) bool { return line.Role == role && !line.Sealed() }

func isBlank(text string) bool { return indentOf(text) == len(text) }

func indentOf(text string) (indent int) {
	for indent < len(text) && (text[indent] == ' ' || text[indent] == '\t') {
		indent++
	}
	return indent
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

func leadingDigits(text string) (count int) {
	for count < len(text) && isDigit(text[count]) {
		count++
	}
	return count
}

// A numbered line is one that nl, cat -n, grep -n or a read tool has printed.
type numbered struct {
	number    int // 0 if the line has none
	separator string
	content   string
}

func splitNumber(text string) numbered {
	const maxDigits = 7
	start := 0
	for start < len(text) && start < maxDigits && text[start] == ' ' {
		start++
	}
	digits := leadingDigits(text[start:])
	if digits == 0 || digits > maxDigits || text[start] == '0' {
		return numbered{content: text}
	}
	number := 0
	for _, c := range []byte(text[start : start+digits]) {
		number = number*10 + int(c-'0')
	}
	for _, separator := range [...]string{"\t", ":", "-", "→"} {
		if content, found := strings.CutPrefix(text[start+digits:], separator); found {
			return numbered{number, separator, content}
		}
	}
	return numbered{content: text}
}

// isTelling reports whether a line is long enough to tell a text by.
func isTelling(text string) bool {
	const minBytes = 12
	return len(text) >= minBytes && len(strings.TrimSpace(text)) >= minBytes
}

// ContentLines yields the lines of a text that are long enough to tell it by, without their numbers.
func ContentLines(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line := range strings.SplitSeq(text, "\n") {
			if content := splitNumber(line).content; isTelling(content) && !yield(content) {
				return
			}
		}
	}
}
