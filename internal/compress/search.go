package compress

import (
	"regexp"
	"slices"
	"strings"

	"everestagi.com/everest/internal/command"
)

// groupHits names a file once for each run of its hits, as ripgrep does on a terminal.
func (p *page) groupHits() {
	if !p.Script.Has(command.Search) {
		return
	}
	words := patternWords(p.Script)
	grouped := make([]row, 0, len(p.rows)+len(p.rows)/8)
	done := 0
	for i := 0; i < len(p.rows); i++ {
		file, numbered := hitFile(p.rows[i].text)
		// Where a read may have printed the row, only the pattern shows it to be a hit.
		if role := p.rows[i].role; file == "" || role != rolePlain && (role != roleSource || !numbered || !containsAny(p.rows[i].text[len(file):], words)) {
			if number, _ := splitNumber(p.rows[i].text); number > 0 && role == rolePlain {
				p.rows[i].role = roleHit
			}
			continue
		}
		from, to := i, i+1
		for from > done && belongsTo(file, numbered, p.rows[from-1].text) {
			from--
		}
		for to < len(p.rows) && (belongsTo(file, numbered, p.rows[to].text) ||
			p.rows[to].text == "--" && to+1 < len(p.rows) && belongsTo(file, numbered, p.rows[to+1].text)) {
			to++
		}
		grouped = p.appendGroup(append(grouped, p.rows[done:from]...), file, numbered, from, to)
		done, i = to, to-1
	}
	p.rows = append(grouped, p.rows[done:]...)
}

func (p *page) appendGroup(rows []row, file string, numbered bool, from, to int) []row {
	group := p.rows[from:to]
	for i := range group {
		group[i].role = roleHit
	}
	if len(group) < 2 {
		return append(rows, group...)
	}
	p.used("hits grouped by file")
	rows = append(rows, row{text: file, first: group[0].first, last: group[0].first, role: roleHit})
	for _, r := range group {
		// A hit with no line number keeps its colon, which sets it off from a heading.
		if r.text = strings.TrimPrefix(r.text, file); numbered && r.text != "--" {
			r.text = r.text[1:]
		}
		rows = append(rows, r)
	}
	// Numbered lines that follow must not seem to be this file's.
	for _, next := range p.rows[to:min(to+2, len(p.rows))] {
		if number, _ := splitNumber(next.text); number > 0 {
			last := group[len(group)-1].last
			return append(rows, row{first: last, last: last, role: roleHit})
		}
	}
	return rows
}

// hitFile gives the file that "file:12:text" or "file:text" names.
func hitFile(text string) (file string, numbered bool) {
	file, rest, found := strings.Cut(text[:min(len(text), 400)], ":")
	if !found || file == "" || strings.ContainsAny(file, " \t\"'(<=") || strings.HasPrefix(rest, "//") && !strings.Contains(file, ".") {
		return "", false
	}
	if number, _ := splitNumber(text); number > 0 && !strings.Contains(file, "/") {
		return "", false
	}
	digits := leadingDigits(rest)
	numbered = digits > 0 && strings.HasPrefix(rest[digits:], ":")
	if !numbered && (!strings.ContainsAny(file, "/.") || contextLine.MatchString(file)) {
		return "", false
	}
	return file, numbered
}

var contextLine = regexp.MustCompile(`-\d+-`)

func belongsTo(file string, numbered bool, text string) bool {
	rest, ok := strings.CutPrefix(text, file)
	if !ok || rest == "" || rest[0] != ':' && (rest[0] != '-' || !numbered) {
		return false
	}
	digits := leadingDigits(rest[1:])
	return !numbered || digits > 0 && strings.HasPrefix(rest[1+digits:], rest[:1])
}

var (
	patternSyntax = regexp.MustCompile(`\\.|\[[^\]]*\]|\{[\d,]*\}|\(\?\w*:?`)
	patternWord   = regexp.MustCompile(`[\pL\pN_]{2,}`)
)

// patternWords gives the literal words in the command's patterns, in lower case.
func patternWords(script command.Script) []string {
	var words []string
	for _, step := range script.Steps {
		for _, pattern := range step.Patterns {
			words = append(words, patternWord.FindAllString(strings.ToLower(patternSyntax.ReplaceAllString(pattern, " ")), 64)...)
		}
	}
	slices.Sort(words)
	words = slices.Compact(words)
	return words[:min(len(words), 128)]
}

func containsAny(text string, lowerWords []string) bool {
	if len(lowerWords) == 0 {
		return false
	}
	text = strings.ToLower(text)
	return slices.ContainsFunc(lowerWords, func(word string) bool { return strings.Contains(text, word) })
}
