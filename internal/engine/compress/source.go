package compress

import (
	"strings"

	"everestagi.com/everest/internal/engine/command"
)

// protectReads marks every row that a read may have printed, whatever it looks like.
func (p *page) protectReads() {
	head, tail := p.Script.Extent(len(p.rows), command.Read)
	for i := range p.rows {
		if i < head || i >= len(p.rows)-tail {
			p.rows[i].role = roleSource
		}
	}
}

// protectSource marks the stretches that look like source, for commands that cannot be told.
func (p *page) protectSource() {
	if p.Script.PrintsNoSource() || len(p.stamps)*2 > len(p.rows) {
		return
	}
	const window, needed = 10, 6
	var recent [window]int // the indexes of the last rows that were not blank
	var looks uint16       // one bit for each of them
	seen, inWindow, done := 0, 0, 0
	for i := range p.rows {
		r := &p.rows[i]
		if r.role != rolePlain || isBlank(r.text) {
			continue
		}
		inWindow -= int(looks >> (window - 1) & 1)
		if looks <<= 1; looksLikeCode(r.text) {
			looks |= 1
			inWindow++
		}
		recent[seen%window] = i
		if seen++; inWindow < needed {
			continue
		}
		for done = max(done, recent[max(0, seen-window)%window]); done <= i; done++ {
			if p.rows[done].role == rolePlain {
				p.rows[done].role = roleSource
			}
		}
	}
}

var codeOpeners = []string{
	"//", "/*", "#include", "#define", "import ", "from ", "package ", "use ", "def ", "class ", "func ", "fn ", "pub ",
	"return ", "if ", "else", "for ", "while ", "case ", "let ", "const ", "var ", "export ", "assert ", "self.", "local ", "</",
}

func looksLikeCode(text string) bool {
	_, text = splitNumber(text)
	indented := indentOf(text) > 0
	if text = strings.TrimSpace(text); text == "" {
		return false
	}
	switch last := text[len(text)-1]; {
	case last == ';' || last == '{' || last == '(' || last == '[' || last == ',' && indented:
		return true
	case last == '}':
		return len(text) < 4 || strings.Contains(text, ") {") || strings.Contains(text, "; }")
	case last == '>' && text[0] == '<':
		return true
	}
	for _, opener := range codeOpeners {
		if text[0] == opener[0] && strings.HasPrefix(text, opener) {
			return true
		}
	}
	// An assignment or a call that starts the line.
	name := 0
	for name < len(text) && (isLetter(text[name]) || name > 0 && (isDigit(text[name]) || strings.IndexByte(`_.[]"'`, text[name]) >= 0)) {
		name++
	}
	rest := text[name:]
	return name > 0 && (strings.HasPrefix(rest, " = ") || strings.HasPrefix(rest, " := ") || indented && strings.HasPrefix(rest, "(") && strings.HasSuffix(rest, ")"))
}

// splitNumber takes off the line number that nl, cat -n, grep -n or a read tool puts first.
func splitNumber(text string) (number int, rest string) {
	digits := strings.TrimLeft(text[:min(len(text), 8)], " ")
	start := min(len(text), 8) - len(digits)
	end := start + leadingDigits(text[start:])
	if end == start || end-start > 7 {
		return 0, text
	}
	for _, c := range []byte(text[start:end]) {
		number = number*10 + int(c-'0')
	}
	for _, separator := range []string{"\t", ":", "-", "→"} {
		if rest, ok := strings.CutPrefix(text[end:], separator); ok {
			return number, rest
		}
	}
	return 0, text
}
