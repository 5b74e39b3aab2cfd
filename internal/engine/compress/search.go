package compress

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"everestagi.com/everest/internal/engine/command"
)

// markHits finds the rows that a search printed, and notes how much of each is its file's name.
func (p *page) markHits() {
	if !p.Script.Has(command.Search) {
		return
	}
	words := patternWords(p.Script)
	for i, done := 0, 0; i < len(p.rows); i++ {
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
		for n := from; n < to; n++ {
			if p.rows[n].role = roleHit; p.rows[n].text != "--" {
				p.rows[n].fileLength = uint16(len(file))
			}
		}
		done, i = to, to-1
	}
}

func (r row) file() string { return r.text[:r.fileLength] }

// groupHits names a file once for each run of its hits, as ripgrep does on a terminal.
func (p *page) groupHits() {
	if !slices.ContainsFunc(p.rows, func(r row) bool { return r.fileLength > 0 }) {
		return
	}
	grouped := make([]row, 0, len(p.rows)+len(p.rows)/8)
	for from, to := 0, 0; from < len(p.rows); from = to {
		file := p.rows[from].file()
		inGroup := func(i int) bool { return file != "" && i < len(p.rows) && p.rows[i].file() == file }
		for to = from + 1; inGroup(to) || inGroup(to+1) && (p.rows[to].text == "--" || p.rows[to].role == roleGap); {
			to++
		}
		if to-from < 2 {
			grouped = append(grouped, p.rows[from])
			continue
		}
		p.used("hits grouped by file")
		grouped = append(grouped, row{text: file, first: p.rows[from].first, last: p.rows[from].first, role: roleHit})
		for _, r := range p.rows[from:to] {
			// A hit with no line number keeps its colon, which sets it off from a heading.
			if rest := r.text[r.fileLength:]; r.fileLength > 0 && belongsTo(file, true, r.text) {
				r.text = rest[1:]
			} else {
				r.text = rest
			}
			r.fileLength = 0
			grouped = append(grouped, r)
		}
		// Numbered lines that follow must not seem to be this file's.
		if slices.ContainsFunc(p.rows[to:min(to+2, len(p.rows))], isNumbered) {
			grouped = append(grouped, row{first: p.rows[to-1].last, last: p.rows[to-1].last, role: roleHit})
		}
	}
	p.rows = grouped
}

func isNumbered(r row) bool {
	number, _ := splitNumber(r.text)
	return number > 0
}

// hitFile gives the file that "file:12:text" or "file:text" names.
func hitFile(text string) (file string, numbered bool) {
	drive := 0
	if len(text) > 3 && isLetter(text[0]) && text[1:3] == `:\` {
		drive = 2
	}
	file, rest, found := strings.Cut(text[drive:min(len(text), 400)], ":")
	file = text[:drive+len(file)]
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

// foldAlikeHits lists by place the hits that repeat one line. Hits that differ in a name
// may each be needed, so those of one shape fold only for an agent that has asked a question.
func (p *page) foldAlikeHits() {
	const alike = 20
	if len(p.rows) < alike || !p.Script.Only(command.Search) {
		return
	}
	bodies := make([]row, len(p.rows))
	for i, r := range p.rows {
		if bodies[i].role = roleHit; r.fileLength > 0 && r.text[r.fileLength] == ':' {
			if number, body := splitNumber(r.text[r.fileLength+1:]); number > 0 {
				bodies[i] = row{text: body}
			}
		}
	}
	t := mine(bodies)
	drop, shown := make([]bool, len(p.rows)), map[string]int{}
	likeness := func(i int) string {
		// A shape with hardly a word in it says too little of its lines.
		if p.Script.Question != "" && t.all[t.ofRow[i]].words >= 2 {
			return t.all[t.ofRow[i]].sample
		}
		return bodies[i].text
	}
	for i, id := range t.ofRow {
		if id >= 0 && t.all[id].own >= alike {
			shown[likeness(i)]++
			drop[i] = shown[likeness(i)] > 3 && !t.hasOddValue(i) && !p.focus().lines[p.rows[i].first]
		}
	}
	// One gap stands for one line, so where they alternate they stay.
	for i, last := 0, ""; i < len(drop); i++ {
		if !drop[i] {
			last = ""
		} else if drop[i] = last == "" || likeness(i) == last; drop[i] {
			last = likeness(i)
		} else {
			last = ""
		}
	}
	if p.omit(func(i int) bool { return drop[i] }, func(from, to int) string {
		var places strings.Builder
		for i, file := from, ""; i < to; i++ {
			if r := p.rows[i]; r.file() != file {
				file = r.file()
				places.WriteString(" " + file + ":")
			} else {
				places.WriteString(",")
			}
			number := p.rows[i].text[len(file)+1:]
			places.WriteString(number[:leadingDigits(number)])
		}
		return fmt.Sprintf("%s like %q at%s", plural(to-from, "more hit"), clip(strings.TrimSpace(bodies[from].text), 72), places.String())
	}) {
		p.used("alike hits listed by place")
		p.found = KindSearch
	}
}
