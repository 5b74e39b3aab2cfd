package compress

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/logfold"
)

// This file finds the lines of a log that keep their codes, since those may be all that says what is wrong.

var (
	// A red word touches a green one, or is struck out.
	changedWords = regexp.MustCompile(`\x1b\[(?:\d+;)*[349]1m[^\x1b]*\w(?:\x1b\[\d*m)*\x1b\[(?:\d+;)*[349]2m\w|` +
		`\x1b\[(?:\d+;)*[349]2m[^\x1b]*\w(?:\x1b\[\d*m)*\x1b\[(?:\d+;)*[349]1m\w|\x1b\[(?:\d;)?9m`)
	colouredHunk = regexp.MustCompile(`^\x1b\[[\d;]*m@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@`)
	colouredSign = regexp.MustCompile(`^\x1b\[[\d;]*m[-+]`)
)

// markWordDiffs finds the lines in which colour alone tells a deleted word from an added one.
func markWordDiffs(p *page) {
	if !p.dropsCodes() || !strings.Contains(p.Text, escape) {
		return
	}
	lines := p.lines()
	endOfHunk := 0
	for i := range lines {
		text := lines[i].Text()
		hasRed, hasGreen := strings.Contains(text, "1m"), strings.Contains(text, "2m")
		if strings.Contains(text, "m@@ -") {
			if match := colouredHunk.FindStringSubmatch(text); match != nil {
				before, _ := strconv.Atoi(cmp.Or(match[1], "1"))
				after, _ := strconv.Atoi(cmp.Or(match[2], "1"))
				endOfHunk = i + 1 + before + after
			}
		}
		mayChangeWords := hasRed && hasGreen || strings.Contains(text, "[9m") || strings.Contains(text, ";9m")
		if i < endOfHunk && (hasRed || hasGreen) && !colouredSign.MatchString(text) || mayChangeWords && changedWords.MatchString(text) {
			lines[i].KeepCodes()
		}
	}
}

// How many lines apart twins may stand.
const twinReach = 3

// markTwins finds lines near each other that differ in a colour or a CR, and in little else.
func markTwins(p *page) {
	if !p.dropsCodes() || !strings.Contains(p.Text, escape) && !strings.Contains(p.Text, "\r") {
		return
	}
	lines := p.lines()
	marks := make([]uint32, len(lines))
	for i := range lines {
		marks[i] = hashOfCodes(lines[i].Text())
	}
	if slices.Min(marks) == slices.Max(marks) {
		return
	}
	counts := map[uint32]int{}
	for _, mark := range marks {
		counts[mark]++
	}
	for i := range lines {
		for other := max(0, i-twinReach); other < i; other++ {
			sameCodes := marks[i] == marks[other]
			// The rest of a run of like lines goes with its first one, if theirs is the rarer colour.
			continuesRun := sameCodes && other == i-1 && lines[other].KeepsCodes() && counts[marks[i]]*2 < len(lines)
			if (!sameCodes || continuesRun) && areTwins(&lines[i], &lines[other]) {
				lines[i].KeepCodes()
				lines[other].KeepCodes()
			}
		}
	}
}

// hashOfCodes tells apart lines that have other colours, or another number of CRs at their end.
func hashOfCodes(text string) uint32 {
	const prime = 16777619
	hash := uint32(len(text) - len(strings.TrimRight(text, "\r")))
	for {
		at := strings.IndexByte(text, escape[0])
		if at < 0 {
			return hash
		}
		length := max(1, codeLength(text[at:]))
		if code := text[at : at+length]; strings.HasSuffix(code, "m") {
			for i := range len(code) {
				hash = (hash ^ uint32(code[i])) * prime
			}
		}
		text = text[at+length:]
	}
}

// areTwins reports whether two lines have the same words, but for their numbers and one name or label.
// A word such as FAIL says by itself what its colour says.
func areTwins(a, b *check.Line) bool {
	const maxBytes = 400
	if a.Role != check.Plain || b.Role != check.Plain || len(a.Text()) > maxBytes || len(b.Text()) > maxBytes {
		return false
	}
	ours, theirs := wordsOf(a.Text()), wordsOf(b.Text())
	if len(ours) == 0 || len(ours) != len(theirs) {
		return false
	}
	differing, same := 0, 0
	for i, word := range ours {
		switch other := theirs[i]; {
		case word == other:
			same++
		case isDigit(word[0]) && isDigit(other[0]):
		case saysState(word) || saysState(other):
			return false
		default:
			differing++
		}
	}
	return differing <= 1 && same > 0
}

// wordsOf gives nil for a line that overwrites itself, which is a meter.
func wordsOf(text string) []string {
	text = strings.TrimRight(text, "\r")
	if strings.Contains(text, "\r") {
		return nil
	}
	return strings.Fields(withoutCodes(text, &strings.Builder{}))
}

func saysState(word string) bool {
	isCapitals := len(word) > 1 && strings.ToUpper(word) == word && strings.ToLower(word) != word && !strings.ContainsAny(word, "0123456789")
	return isCapitals || logfold.MentionsFailure(word)
}
