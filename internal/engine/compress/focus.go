package compress

import (
	"encoding/binary"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/command"
)

// A focus is what the agent is known to be looking for in one section. Only
// terms that are rare there count: a common one tells no line from another.
type focus struct {
	terms []string // in lower case
	asked []string // those that come from a "# compress:" question
	// lines are the original's lines that hold one, in order.
	lines []int
}

const (
	maxTerms = 24
	// How often a term may occur. The agent's own question is worth more lines.
	rareHint, rareAsked = 6, 60
)

var (
	termPattern = regexp.MustCompile(`[\pL\pN_][\pL\pN_./@-]*[\pL\pN_]`)
	stopWords   = strings.Fields("the and for are was not but how why who what when where which does did has have had this that these those with " +
		"from into about there their then than will would should could can you your our its any all some only also just please need " +
		"make show tell give find file files line lines code output used uses using work works defined function method")
)

// termsOf gives a text's words that might be searched for, names from code first.
func termsOf(text string) []string {
	var names, words []string
	for _, term := range termPattern.FindAllString(text, 1000) {
		lower := strings.ToLower(term)
		isName := strings.ContainsAny(term, "_./@0123456789") || strings.ContainsFunc(term[1:], unicode.IsUpper)
		switch {
		case len(lower) < 3 || slices.Contains(stopWords, lower) || slices.Contains(names, lower) || slices.Contains(words, lower):
		case isName:
			names = append(names, lower)
		case utf8.RuneCountInString(lower) > 3 || len(lower) > 5:
			words = append(words, lower)
		}
	}
	return append(names, words...)[:min(len(names)+len(words), maxTerms)]
}

func (p *page) focus() *focus {
	if p.focused == nil {
		p.focused = p.findFocus()
	}
	return p.focused
}

func (p *page) findFocus() *focus {
	f := &focus{}
	asked := termsOf(p.Script.Question)
	hints := slices.Concat(patternWords(p.Script), termsOf(p.job.Goal))
	terms := slices.Concat(asked, hints[:min(len(hints), 2*maxTerms)])
	if len(terms) == 0 {
		return f
	}
	var text string
	if isASCII(strings.Join(terms, "")) {
		text = lowerASCII(p.Text)
	} else {
		text = strings.ToLower(p.Text)
	}
	var offsets []int
	for n, term := range terms {
		limit := rareHint
		if n < len(asked) {
			limit = rareAsked
		}
		found := occurrences(text, term, limit+1)
		if len(found) == 0 || len(found) > limit {
			continue
		}
		f.terms = append(f.terms, term)
		offsets = append(offsets, found...)
		if n < len(asked) {
			f.asked = append(f.asked, term)
		}
	}
	slices.Sort(offsets)
	line, counted := p.firstLine, 0
	for _, offset := range offsets {
		line += strings.Count(text[counted:offset], "\n")
		counted = offset
		f.lines = append(f.lines, line)
	}
	return f
}

// holds reports whether a line has one of the terms.
func (f *focus) holds(line *check.Line) bool {
	if len(f.lines) == 0 {
		return false
	}
	origin := line.Origin()
	at, _ := slices.BinarySearch(f.lines, origin.First)
	return at < len(f.lines) && f.lines[at] <= origin.Last && containsAny(line.Text(), f.terms)
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// lowerASCII keeps every offset, and works on eight bytes at a time.
func lowerASCII(text string) string {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	var lower strings.Builder
	lower.Grow(len(text))
	var chunk [4096]byte
	for text != "" {
		n := copy(chunk[:], text)
		for i := 0; i < n; i += 8 {
			word := binary.LittleEndian.Uint64(chunk[i:])
			low := word &^ highs
			capitals := (low + ones*(0x80-'A')) &^ (low + ones*(0x7f-'Z')) &^ word & highs
			binary.LittleEndian.PutUint64(chunk[i:], word|capitals>>2)
		}
		lower.Write(chunk[:n])
		text = text[n:]
	}
	return lower.String()
}

// occurrences finds a term by its end, from its rarest byte on. A search is fastest where its first byte seldom comes.
func occurrences(text, term string, limit int) (offsets []int) {
	skipped := rarestByte(term, text)
	for from := skipped; len(offsets) < limit && from <= len(text); {
		at := strings.Index(text[from:], term[skipped:])
		if at < 0 {
			break
		}
		start := from + at - skipped
		from += at + 1
		if strings.HasPrefix(text[start:], term) {
			offsets = append(offsets, start)
			from = start + len(term) + skipped
		}
	}
	return offsets
}

// rarestByte gives the index in a term of the byte that a sample of the text has least of.
func rarestByte(term, text string) (rarest int) {
	const sampleBytes, minText = 2048, 16 << 10
	if len(text) < minText {
		return 0
	}
	sample := text[len(text)/2:][:sampleBytes]
	fewest := len(sample) + 1
	for i := range len(term) {
		if count := strings.Count(sample, term[i:i+1]); count < fewest {
			rarest, fewest = i, count
		}
	}
	return rarest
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
