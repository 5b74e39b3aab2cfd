package compress

import (
	"strings"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/syntax"
)

// markReads marks every line that a read may have printed, whatever it looks like.
func markReads(p *page) {
	lines := p.lines()
	head, tail := p.Script.Extent(len(lines), command.Read)
	setRole(lines[:head], check.Source)
	setRole(lines[len(lines)-tail:], check.Source)
}

// markSource marks the stretches that look like source, for commands that cannot be told.
func markSource(p *page) {
	if p.Script.PrintsNoSource() || p.verdict.ofCI || p.stamped || p.isWebPage() {
		return
	}
	const window, needed = 10, 6
	var recent [window]int // the indexes of the last lines that were not blank
	var isCode [window]bool
	seen, inWindow, done := 0, 0, 0
	lines := p.lines()
	for i := range lines {
		if lines[i].Role != check.Plain || isBlank(lines[i].Text()) {
			continue
		}
		slot := seen % window
		seen++
		if isCode[slot] {
			inWindow--
		}
		recent[slot] = i
		// Bazel's targets start as a comment does.
		isCode[slot] = looksLikeCode(lines[i].Text()) && !syntax.Of(lines[i].Text()).IsRoutine()
		if isCode[slot] {
			inWindow++
		}
		if inWindow < needed {
			continue
		}
		for done = max(done, recent[max(0, seen-window)%window]); done <= i; done++ {
			if lines[done].Role == check.Plain {
				lines[done].Role = check.Source
			}
		}
	}
}

var codeOpeners = []string{
	"//", "/*", "#include", "#define", "import ", "from ", "package ", "use ", "def ", "class ", "func ", "fn ", "pub ",
	"return ", "if ", "else", "for ", "while ", "case ", "let ", "const ", "var ", "export ", "assert ", "self.", "local ", "</",
}

func looksLikeCode(text string) bool {
	text = splitNumber(text).content
	indented := indentOf(text) > 0
	text = strings.TrimSpace(text)
	if text == "" {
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
	assigns := strings.HasPrefix(rest, " = ") || strings.HasPrefix(rest, " := ")
	calls := indented && strings.HasPrefix(rest, "(") && strings.HasSuffix(rest, ")")
	return name > 0 && (assigns || calls)
}
