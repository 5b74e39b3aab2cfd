package compress

import (
	"slices"
	"strings"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/text/brief"
)

const (
	longLine   = 500 // a longer search hit is minified code or data
	opaqueRun  = 200 // bytes of base64 or the like, which no model can read
	clipMargin = 100 // kept on each side of a match
)

// proposeClips makes gaps inside lines: in a long hit, away from its matches; in minified files; and in long encoded strings.
func proposeClips(p *page, proposal *proposal) {
	if slices.Contains(p.job.Fetched, p.kindOfOutput()) {
		return
	}
	generated := p.Script.Only(command.Data) && slices.ContainsFunc(p.Script.Files(command.Data), command.IsGenerated)
	lines := p.lines()
	var words []string
	for i := range lines {
		text, role := lines[i].Text(), lines[i].Role
		if len(text) <= opaqueRun || proposal.taken[i] || !lines[i].MayClip() || role != check.Plain && role != check.Hit && role != check.JSON {
			continue
		}
		stretches := bulkyLinks(text)
		if stretches == nil {
			stretches = opaqueStretches(text)
		}
		// What a search prints with no file's name is a hit too, or the end of one that the agent has cut.
		isHit := role == check.Hit || p.Script.Only(command.Search)
		if len(text) > longLine && (isHit || generated && role == check.Plain) && !isProse(text) {
			if words == nil {
				words = append(patternWords(p.Script), p.focus().terms...)
			}
			if far, matched := awayFromMatches(text, len(p.fileOfHit(text).name), words); matched || generated {
				stretches = far
			}
		}
		if lines[i].IsTruncated() {
			stretches = aroundTruncations(stretches, dialect.TruncationMarks(text))
		}
		proposal.clip(lines, i, stretches, "long lines clipped", "")
	}
}

// aroundTruncations takes the agent's marks of a truncation out of some stretches.
func aroundTruncations(stretches []check.Span, marks [][]int) (rest []check.Span) {
	for _, stretch := range stretches {
		for _, mark := range marks {
			if mark[0] < stretch.To && mark[1] > stretch.From {
				rest = append(rest, check.Span{From: stretch.From, To: max(stretch.From, mark[0])})
				stretch.From = min(stretch.To, mark[1])
			}
		}
		rest = append(rest, stretch)
	}
	return rest
}

// clip proposes gaps inside one line, each narrowed so that it splits no character and no URL.
func (p *proposal) clip(lines []check.Line, index int, stretches []check.Span, method string, kind Kind) {
	text := lines[index].Text()
	clip := check.Clip{Span: oneLine(index)}
	for _, stretch := range stretches {
		from := urlAround(text, brief.RuneStart(text, stretch.From)).To
		to := urlAround(text, brief.RuneStart(text, stretch.To)).From
		if to-from >= clipMargin {
			clip.Bytes = append(clip.Bytes, check.Span{From: from, To: to})
		}
	}
	if len(clip.Bytes) > 0 {
		p.add(clip, method, kind)
	}
}

// urlAround gives the word with a URL in which an offset lies, or else the empty span at the offset.
func urlAround(text string, at int) check.Span {
	const ends = " \t\"'<>`"
	start := strings.LastIndexAny(text[:at], ends) + 1
	betweenWords := start == at || at == len(text) || strings.IndexByte(ends, text[at]) >= 0
	if betweenWords || !strings.Contains(text[start:min(len(text), at+len("://"))], "://") {
		return check.Span{From: at, To: at}
	}
	length := strings.IndexAny(text[at:], ends)
	if length < 0 {
		length = len(text) - at
	}
	return check.Span{From: start, To: at + length}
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

// awayFromMatches gives the stretches of a line that are far from its start, its end and every match after its head.
func awayFromMatches(text string, head int, words []string) (stretches []check.Span, matched bool) {
	const maxMatches = 12
	var matches []check.Span
	searched := lowerASCII(text[head:])
	for _, word := range words {
		for _, at := range occurrences(searched, word, maxMatches) {
			matches = append(matches, check.Span{From: head + at, To: head + at + len(word)})
		}
	}
	slices.SortFunc(matches, func(a, b check.Span) int { return a.From - b.From })
	from := head + clipMargin
	for _, match := range append(matches, check.Span{From: len(text) + clipMargin/2}) {
		if to := match.From - clipMargin; to-from > clipMargin {
			stretches = append(stretches, check.Span{From: from, To: to})
		}
		from = max(from, match.To+clipMargin)
	}
	return stretches, len(matches) > 0
}

// bulkyLinks finds the links of HTML markup whose addresses carry a whole encoded text, as a bot's buttons do. Each goes whole.
func bulkyLinks(text string) (stretches []check.Span) {
	const opening, minBytes, minEscapes = `href="`, 600, 50
	for from := 0; ; {
		at := strings.Index(text[from:], opening)
		if at < 0 {
			return stretches
		}
		from += at + len(opening)
		address, _, closed := strings.Cut(text[from:], `"`)
		if closed && len(address) >= minBytes && strings.Count(address, "%20") >= minEscapes {
			stretches = append(stretches, check.Span{From: from, To: from + len(address)})
		}
		from += len(address)
	}
}

// opaqueStretches finds long runs of encoded bytes. The start of each stays.
func opaqueStretches(text string) (stretches []check.Span) {
	const shown, maxStretches = 24, 200
	sortOf := func(c byte) int {
		if isLetter(c) {
			return int(c & 0x20) // its case
		}
		return 1 + int(classOfByte[c])
	}
	for start := 0; start < len(text) && len(stretches) < maxStretches; start++ {
		end, changes := start, 0
		for ; end < len(text) && (isLetter(text[end]) || isDigit(text[end]) || strings.IndexByte("+/=_-%", text[end]) >= 0); end++ {
			if end > start && sortOf(text[end]) != sortOf(text[end-1]) {
				changes++
			}
		}
		// Words and paths keep to one sort of character for longer.
		if end-start >= opaqueRun && changes*5 > 2*(end-start) {
			stretches = append(stretches, check.Span{From: start + shown, To: end})
		}
		start = end
	}
	return stretches
}
