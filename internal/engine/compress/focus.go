package compress

import (
	"encoding/binary"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A focus is what the agent is known to be looking for in one section. Only
// terms that are rare there count: a common one tells no line from another.
type focus struct {
	terms []string       // in lower case
	lines map[int32]bool // the original's lines that hold one
	asked bool           // some of them come from a "# compress:" question
}

const (
	maxTerms = 24
	// How often a term may occur. The agent's own question is worth more lines.
	rareHint, rareAsked = 6, 60
)

var (
	termPattern = regexp.MustCompile(`[\pL\pN_][\pL\pN_./@-]*[\pL\pN_]`)
	stopWords   = setOf("the and for are was not but how why who what when where which does did has have had this that these those with " +
		"from into about there their then than will would should could can you your our its any all some only also just please need " +
		"make show tell give find file files line lines code output used uses using work works defined function method")
)

// Terms gives a text's words that might be searched for, names from code first.
func Terms(text string) []string {
	var names, words []string
	for _, term := range termPattern.FindAllString(text, 1000) {
		lower := strings.ToLower(term)
		isName := strings.ContainsAny(term, "_./@0123456789") || strings.ContainsFunc(term[1:], unicode.IsUpper)
		switch {
		case len(lower) < 3 || stopWords[lower] || slices.Contains(names, lower) || slices.Contains(words, lower):
		case isName:
			names = append(names, lower)
		case utf8.RuneCountInString(lower) > 3 || len(lower) > 5:
			words = append(words, lower)
		}
	}
	return append(names, words...)[:min(len(names)+len(words), maxTerms)]
}

func (p *page) focus() *focus {
	if p.focused != nil {
		return p.focused
	}
	p.focused = &focus{lines: map[int32]bool{}}
	asked, hints := Terms(p.Script.Question), slices.Concat(patternWords(p.Script), Terms(p.job.Goal))
	if len(asked)+len(hints) == 0 {
		return p.focused
	}
	var text string
	if isASCII(p.Script.Question + p.job.Goal + p.Script.Text) {
		text = lowerASCII(p.Text)
	} else {
		text = strings.ToLower(p.Text)
	}
	var offsets []int
	for n, term := range slices.Concat(asked, hints[:min(len(hints), 2*maxTerms)]) {
		limit := rareHint
		if n < len(asked) {
			limit = rareAsked
		}
		if found := occurrences(text, term, limit+1); len(found) > 0 && len(found) <= limit {
			p.focused.terms, offsets = append(p.focused.terms, term), append(offsets, found...)
			p.focused.asked = p.focused.asked || n < len(asked)
		}
	}
	slices.Sort(offsets)
	line, counted := p.firstLine, 0
	for _, offset := range offsets {
		line, counted = line+int32(strings.Count(text[counted:offset], "\n")), offset
		p.focused.lines[line] = true
	}
	return p.focused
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

func occurrences(text, term string, limit int) (offsets []int) {
	for from := 0; len(offsets) < limit; {
		at := strings.Index(text[from:], term)
		if at < 0 {
			break
		}
		offsets, from = append(offsets, from+at), from+at+len(term)
	}
	return offsets
}

// narrowToQuestion answers the agent's question when much is left: the lines that
// bear on it stay, with what they are nested under, and so do failures.
func (p *page) narrowToQuestion() {
	const muchLeft, around = 80, 2
	if p.Script.Question == "" || len(p.rows) < muchLeft || !p.focus().asked {
		return
	}
	keep, parents := make([]bool, len(p.rows)), parentsOf(p.rows, treeDepth)
	for i, r := range p.rows {
		if p.focus().lines[r.first] && r.role != roleGap {
			for n := max(0, i-around); n <= min(len(p.rows)-1, i+around); n++ {
				keep[n] = true
			}
			for parent := parents[i]; parent >= 0; parent = parents[parent] {
				keep[parent] = true
			}
		}
		keep[i] = keep[i] || r.pinned || r.role != rolePlain && r.role != roleGap || i == 0 || i >= len(p.rows)-closingRows || judge(r.text) >= verdictSummary
	}
	if p.omit(func(i int) bool { return !keep[i] }, func(int, int) string { return "no word of the question" }) {
		p.used("narrowed to the question")
	}
}

// treeDepth is a line's indentation, which a drawn tree makes of box characters.
func treeDepth(text string) (depth int) {
	for _, r := range text {
		if r != ' ' && r != '\t' && r != '\u00a0' && r != '|' && (r < '─' || r > '╿') {
			break
		}
		depth++
	}
	return depth
}

// parentsOf gives, for each row, the nearest row before it that is less deep, or -1.
func parentsOf(rows []row, depthOf func(string) int) []int32 {
	parents, depths := make([]int32, len(rows)), make([]int32, len(rows))
	last := int32(-1)
	for i, r := range rows {
		if parents[i] = -1; r.role == roleGap || isBlank(r.text) {
			continue
		}
		depths[i] = int32(depthOf(r.text))
		for last >= 0 && depths[last] >= depths[i] {
			last = parents[last]
		}
		parents[i], last = last, int32(i)
	}
	return parents
}
