package compress

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/text/brief"
)

// countRepeats gives equal neighbours once, with their count.
func countRepeats(p *page) (edits []check.Edit) {
	const minLines, minBytes, minEmpty = 3, 100, 200
	lines := p.lines()
	repeats := func(i int) bool {
		mayCount := isOpen(&lines[i], check.Plain) || isOpen(&lines[i], check.JSON)
		return i > 0 && mayCount && lines[i].Text() == lines[i-1].Text() && isOpen(&lines[i-1], lines[i].Role)
	}
	for span := range runs(len(lines), repeats) {
		span.From--
		count := span.To - span.From
		text := lines[span.From].Text()
		if text == "" && count >= minEmpty || !isBlank(text) && count >= minLines && (count-1)*len(text) >= minBytes {
			edits = append(edits, check.Reform{Span: span, Rule: check.CountRepeats})
		}
	}
	return edits
}

// shrinkRules shortens the long lines that tools draw. Short ones of ASCII are one token as they are.
func shrinkRules(p *page) []check.Edit {
	return rewriteLines(p.lines(), check.ShrinkRules, func(line *check.Line) string {
		if !isOpen(line, check.Plain) {
			return line.Text()
		}
		return withShortRules(line.Text())
	})
}

func withShortRules(text string) string {
	const minBytes, minASCII, kept = 36, 100, 4
	var short strings.Builder
	done := 0
	// Any long run of one character holds two bytes that are this far apart and equal, whatever the character's length.
	const stride = 12
	for at := 0; at+stride < len(text); at += stride {
		if text[at] != text[at+stride] {
			continue
		}
		start := brief.RuneStart(text, at)
		r, size := utf8.DecodeRuneInString(text[start:])
		if !drawsRules(r) {
			continue
		}
		character := text[start : start+size]
		end := start
		for strings.HasPrefix(text[end:], character) {
			end += size
		}
		for start > done && strings.HasSuffix(text[:start], character) {
			start -= size
		}
		isLong := end-start >= minASCII || size > 1 && end-start >= minBytes
		if isLong && start >= done && (done > 0 || !mayBeBar(text[:start], character, text[end:])) {
			short.WriteString(text[done : start+kept*size])
			done = end
		}
		at = max(at, end-stride)
	}
	if done == 0 {
		return text
	}
	return short.String() + text[done:]
}

// drawsRules is false for blocks, stars and emoji, which people count.
func drawsRules(r rune) bool {
	return strings.ContainsRune("-=_*–—―⎯", r) || '─' <= r && r <= '╿'
}

// mayBeBar tells a bar in a chart, whose length is its value, from a rule. A rule stands alone, or goes on after a heading.
func mayBeBar(before, character, after string) bool {
	const reach = 300
	before = before[max(0, len(before)-reach):]
	after = after[:min(len(after), reach)]
	framesHeading := strings.Contains(before, character+character) || strings.Contains(after, character+character)
	framesHeading = framesHeading || isBlank(before) && strings.HasSuffix(after, character)
	return !framesHeading && strings.ContainsFunc(before+after, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
}
