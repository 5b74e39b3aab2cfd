package excerpt

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"everestagi.com/everest/internal/text/brief"
)

const (
	fragmentLines = 12
	fragmentBytes = 2000
	contextLines  = 2   // shown on each side of the best line
	shownBytes    = 240 // of one line
	maxTerms      = 32
)

// A Fragment is the unit that a search ranks: a few lines, or a piece of a very long one.
type Fragment struct {
	Line, Start int // its first line's number, and its first byte's offset
	Text        string
}

// Fragments divides a text.
func Fragments(text string) iter.Seq[Fragment] {
	return func(yield func(Fragment) bool) {
		for start, line := 0, 1; start < len(text); {
			piece := firstFragment(text[start:])
			if !yield(Fragment{line, start, piece}) {
				return
			}
			start += len(piece)
			line += strings.Count(piece, "\n")
		}
	}
}

func firstFragment(text string) string {
	window := text[:characterStart(text, fragmentBytes)]
	end, lines := 0, 0
	for line := range strings.Lines(window) {
		if lines == fragmentLines || !strings.HasSuffix(line, "\n") && len(window) < len(text) {
			break
		}
		end += len(line)
		lines++
	}
	if end == 0 {
		end = strings.LastIndexAny(window, " \t,;\"") + 1
	}
	if end == 0 {
		return window
	}
	return window[:end]
}

// characterStart moves an offset into the text, and back to the start of a character.
func characterStart(text string, at int) int {
	return brief.RuneStart(text, max(0, min(at, len(text))))
}

func isWordCharacter(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

var termPattern = regexp.MustCompile(`"[^"]*"|\S+`)

// Terms splits a query into its words and "quoted phrases", without the punctuation round them.
func Terms(query string) []string {
	var terms []string
	for _, term := range termPattern.FindAllString(strings.ReplaceAll(query, "\x00", " "), -1) {
		term = strings.TrimFunc(term, func(r rune) bool { return !isWordCharacter(r) })
		if term != "" && len(terms) < maxTerms && !slices.Contains(terms, term) {
			terms = append(terms, term)
		}
	}
	return terms
}

// WordParts lists the parts of those words that an index would not divide by itself: names in camel
// case, words that follow a colour code, and scripts that are written without spaces.
func WordParts(text string) string {
	var parts strings.Builder
	if strings.Contains(text, "\x1b[") {
		text = colourCode.ReplaceAllString(text, "")
		parts.WriteString(text + " ")
	}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !isWordCharacter(r) }) {
		start := 0
		previous := rune(0)
		for at, r := range word {
			if at > 0 && startsPart(previous, r, word[at+utf8.RuneLen(r):]) {
				parts.WriteString(word[start:at] + " ")
				start = at
			}
			previous = r
		}
		if start > 0 {
			parts.WriteString(word[start:] + " ")
		}
	}
	return parts.String()
}

var colourCode = regexp.MustCompile("\x1b\\[[0-9;]*[A-Za-z]")

func startsPart(previous, r rune, after string) bool {
	if unicode.IsUpper(r) {
		next, _ := utf8.DecodeRuneInString(after)
		return !unicode.IsUpper(previous) || unicode.IsLower(next)
	}
	return isUnspaced(r) || isUnspaced(previous)
}

func isUnspaced(r rune) bool {
	return r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

// Around finds the line with the most of the terms, and shows it between its neighbours as grep would.
func (f Fragment) Around(terms []string) (number int, shown string) {
	var patterns []*regexp.Regexp
	for _, term := range terms {
		words := strings.FieldsFunc(term, func(r rune) bool { return !isWordCharacter(r) })
		patterns = append(patterns, regexp.MustCompile(`(?i)`+strings.Join(words, `[^\pL\pN]*`)))
	}
	lines := strings.Split(strings.TrimSuffix(f.Text, "\n"), "\n")
	columns := make([]int, len(lines))
	best, bestScore := 0, 0
	for i, line := range lines {
		score := 0
		for _, pattern := range slices.Backward(patterns) {
			if match := pattern.FindStringIndex(line); match != nil {
				score += match[1] - match[0]
				columns[i] = match[0]
			}
		}
		if score > bestScore {
			best, bestScore = i, score
		}
	}
	var text strings.Builder
	for i := max(0, best-contextLines); i < min(len(lines), best+contextLines+1); i++ {
		separator := '-'
		if i == best {
			separator = ':'
		}
		fmt.Fprintf(&text, "%d%c%s\n", f.Line+i, separator, clip(strings.TrimRight(lines[i], "\r"), columns[i]))
	}
	return f.Line + best, text.String()
}

// clip keeps the part of a long line that is near a column.
func clip(line string, column int) string {
	start := characterStart(line, min(column-shownBytes/3, len(line)-shownBytes))
	end := characterStart(line, start+shownBytes)
	part := line[start:end]
	if start > 0 {
		part = "…" + part
	}
	if end < len(line) {
		part += "…"
	}
	return part
}
