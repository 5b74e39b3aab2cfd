package compress

import (
	"fmt"
	"slices"
	"strings"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/text/brief"
)

const (
	longLine   = 500 // a longer search hit is minified code or data
	opaqueRun  = 200 // bytes of base64 or the like, which no model can read
	clipMargin = 100 // kept on each side of a match
)

// clipLines makes gaps inside lines: in a long hit, away from its matches; in
// minified files and a fetched page's scripts; and in long encoded strings.
func (p *page) clipLines() {
	generated := p.Script.Only(command.Data) && slices.ContainsFunc(p.Script.Files(command.Data), command.IsGenerated)
	var words []string
	for i := range p.rows {
		r := &p.rows[i]
		if len(r.text) <= opaqueRun || r.role == roleSource || r.role == roleDiff || r.role == roleGap {
			continue
		}
		hidden := opaqueSpans(r.text)
		if isMinified := len(r.text) > longLine && !isProse(r.text); isMinified && (r.role == roleHit || generated && r.role == rolePlain) {
			if words == nil {
				words = append(patternWords(p.Script), p.focus().terms...)
			}
			if spans, matched := awayFrom(r.text, int(r.fileLength)+clipMargin, words); matched || generated {
				hidden = spans
			}
		}
		if len(hidden) > 0 {
			r.text, r.clipped = withGaps(r.text, hidden), true
			p.used("long lines clipped")
		}
	}
}

func isProse(text string) bool {
	sample := text[len(text)/2 : min(len(text), len(text)/2+400)]
	symbols := 0
	for i := range len(sample) {
		if strings.IndexByte(`{}()[];=<>"\`, sample[i]) >= 0 {
			symbols++
		}
	}
	return symbols*20 < len(sample) && (strings.Count(sample, " ")*12 > len(sample) || !isASCII(sample))
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= 0x80 })
}

// awayFrom gives the stretches of a line, after its head, that are far from every match.
func awayFrom(text string, head int, words []string) (spans [][2]int, matched bool) {
	const maxMatches = 12
	var matches [][2]int
	searched := lowerASCII(text[head-clipMargin:])
	for _, word := range words {
		for _, at := range occurrences(searched, word, maxMatches) {
			matches = append(matches, [2]int{head - clipMargin + at, head - clipMargin + at + len(word)})
		}
	}
	slices.SortFunc(matches, func(a, b [2]int) int { return a[0] - b[0] })
	from := head
	for _, match := range append(matches, [2]int{len(text) + clipMargin/2, len(text)}) {
		if to := match[0] - clipMargin; to-from > clipMargin {
			spans = append(spans, [2]int{from, to})
		}
		from = max(from, match[1]+clipMargin)
	}
	return spans, len(matches) > 0
}

// opaqueSpans finds long runs of encoded bytes. The start of each stays.
func opaqueSpans(text string) (spans [][2]int) {
	const shown = 24
	for start := 0; start < len(text); start++ {
		end, changes := start, 0
		for ; end < len(text) && (isLetter(text[end]) || isDigit(text[end]) || strings.IndexByte("+/=_-%", text[end]) >= 0); end++ {
			if end > start && byteClass[text[end]] != byteClass[text[end-1]] {
				changes++
			}
		}
		// Words and paths keep to one class of character for longer.
		if end-start >= opaqueRun && changes*5 > 2*(end-start) {
			spans = append(spans, [2]int{start + shown, end})
		}
		start = end
	}
	return spans
}

func withGaps(text string, spans [][2]int) string {
	var clipped strings.Builder
	from := 0
	for _, span := range spans {
		start, end := brief.RuneStart(text, span[0]), brief.RuneStart(text, span[1])
		fmt.Fprintf(&clipped, "%s[…%d bytes…]", text[from:start], end-start)
		from = end
	}
	return clipped.String() + text[from:]
}
