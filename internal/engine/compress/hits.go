package compress

import (
	"regexp"
	"strings"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/command"
)

// markHits finds the lines that a search printed.
func markHits(p *page) {
	if !p.Script.Has(command.Search) {
		return
	}
	words := patternWords(p.Script)
	lines := p.lines()
	for i, done := 0, 0; i < len(lines); i++ {
		text := lines[i].Text()
		file := p.fileOfHit(text)
		// Where a read may have printed the line, only the pattern shows it to be a hit.
		mayBeHit := lines[i].Role == check.Plain || lines[i].Role == check.Source && file.numbered && containsAny(text[len(file.name):], words)
		switch {
		case mayBeHit && file.name != "":
			span := file.around(lines, i, done)
			setRole(lines[span.From:span.To], check.Hit)
			done = span.To
			i = done - 1
		case lines[i].Role == check.Plain && isBareHit(text):
			lines[i].Role = check.Hit
		}
	}
}

// isBareHit recognises "12:text" and "12-text", which a search of one file prints.
func isBareHit(text string) bool {
	line := splitNumber(text)
	return line.number > 0 && text[0] != ' ' && (line.separator == ":" || line.separator == "-")
}

// A hitFile is the file that "file:12:text" or "file:text" names.
type hitFile struct {
	name     string
	numbered bool
}

// fileOfHit also knows "revision:file:12:text", which git grep prints.
func (p *page) fileOfHit(text string) hitFile {
	file := fileOfHit(text)
	if file.numbered || !strings.Contains(p.Script.Text, "git ") {
		return file
	}
	revision, rest, _ := strings.Cut(text[:min(len(text), maxFileBytes)], ":")
	if inner := fileOfHit(rest); inner.numbered && revision != "" && strings.Contains(p.Script.Text, " "+revision) {
		return hitFile{text[:len(revision)+1+len(inner.name)], true}
	}
	return file
}

const maxFileBytes = 400

var contextLine = regexp.MustCompile(`-\d+-`)

func fileOfHit(text string) hitFile {
	drive := 0
	if len(text) > 3 && isLetter(text[0]) && text[1:3] == `:\` {
		drive = 2
	}
	name, rest, found := strings.Cut(text[drive:min(len(text), maxFileBytes)], ":")
	name = text[:drive+len(name)]
	isURL := strings.HasPrefix(rest, "//") && !strings.Contains(name, ".")
	if !found || name == "" || isURL || strings.ContainsAny(name, "\t\"'(<=") {
		return hitFile{}
	}
	if splitNumber(text).number > 0 && !strings.Contains(name, "/") {
		return hitFile{}
	}
	digits := leadingDigits(rest)
	numbered := digits > 0 && rest[0] != '0' && strings.HasPrefix(rest[digits:], ":")
	// A path may have a space in it, but so may a sentence that ends with a place in a file.
	firstWord, _, spaced := strings.Cut(name, " ")
	if spaced && (!numbered || !strings.ContainsAny(firstWord, `/\`) || contextLine.MatchString(name)) {
		return hitFile{}
	}
	if !numbered && (!strings.ContainsAny(name, "/.") || contextLine.MatchString(name)) {
		return hitFile{}
	}
	return hitFile{name, numbered}
}

// printed reports whether a line is one of the file's hits, or a line of context beside one.
func (f hitFile) printed(text string) bool {
	const maxDigits = 7
	rest, named := strings.CutPrefix(text, f.name)
	if !named || rest == "" || rest[0] != ':' && (rest[0] != '-' || !f.numbered) {
		return false
	}
	digits := leadingDigits(rest[1:])
	return !f.numbered || digits > 0 && digits <= maxDigits && rest[1] != '0' && strings.HasPrefix(rest[1+digits:], rest[:1])
}

// around gives the file's lines on both sides of one of its hits, from floor on, with the separators between them.
func (f hitFile) around(lines []check.Line, hit, floor int) check.Span {
	prints := func(i int) bool { return i < len(lines) && lines[i].Role != check.Note && f.printed(lines[i].Text()) }
	span := oneLine(hit)
	for span.From > floor && prints(span.From-1) {
		span.From--
	}
	for prints(span.To) || prints(span.To+1) && lines[span.To].Text() == "--" {
		span.To++
	}
	return span
}
