package replay

import (
	"hash/maphash"
	"strings"

	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/text/jsonspan"
)

// Evidence is text that the model wrote, having seen it in results or in its own calls, and nowhere else.
type evidenceKind uint8

const (
	quotedLine  evidenceKind = iota
	quotedBlock              // three lines in a row, with their indentation
	usedName
	evidenceKinds
)

type evidence struct {
	kind evidenceKind
	text string
	// source is the newest item that holds it.
	source int
	// isRepeat is set if an earlier call of the model's holds it too.
	isRepeat bool
}

// searchable gives the forms in which a text may hold evidence. Where the engine has taken
// the numbers off already, what looks like one is the line's own text.
func searchable(text string) string {
	text = unescaped(text)
	return text + "\x00" + withoutPrefixes(text)
}

func unescaped(text string) string {
	text = jsonspan.Unescape(jsonspan.Unescape(text))
	if !strings.HasPrefix(text, "@") && !strings.Contains(text, "\n@") {
		return text
	}
	var kept strings.Builder
	for line := range strings.Lines(text) {
		// A line such as "@120" gives the number of the line below it.
		if digits := skip(line, 1, isDigit); line[0] != '@' || digits == 1 || strings.TrimSpace(line[digits:]) != "" {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

// withoutPrefixes gives a text as it would stand in a file: without line numbers or a patch's signs.
func withoutPrefixes(text string) string {
	isPatch := strings.Contains(text, "*** Begin Patch")
	var bare strings.Builder
	bare.Grow(len(text))
	for line := range strings.Lines(text) {
		if isPatch && strings.IndexByte(" +-", line[0]) >= 0 {
			bare.WriteString(line[1:])
		} else {
			bare.WriteString(line[locatorLength(line):])
		}
	}
	return bare.String()
}

// locatorLength measures a start such as "  12\t", "12→" or "src/tax.go:12:". Patterns would take most of a replay's time here.
func locatorLength(line string) int {
	numberEnd := func(from int) int {
		end := skip(line, from, isDigit)
		for _, mark := range []string{"\t", ":", "-", "→"} {
			if end > from && strings.HasPrefix(line[end:], mark) {
				return end + len(mark)
			}
		}
		return 0
	}
	start := skip(line, 0, func(c byte) bool { return c == ' ' })
	pathEnd := skip(line, start, func(c byte) bool { return isWordByte(c) || c == '.' || c == '/' || c == '-' })
	for at := min(pathEnd, len(line)-1); at > start; at-- {
		if end := numberEnd(at + 1); end > 0 && (line[at] == ':' || line[at] == '-') {
			return end
		}
	}
	return numberEnd(start)
}

func skip(text string, at int, isWanted func(byte) bool) int {
	for at < len(text) && isWanted(text[at]) {
		at++
	}
	return at
}

func isDigit(c byte) bool    { return '0' <= c && c <= '9' }
func isLower(c byte) bool    { return 'a' <= c && c <= 'z' }
func isWordByte(c byte) bool { return isLower(c) || isDigit(c) || 'A' <= c && c <= 'Z' || c == '_' }

// eachQuote finds the lines and blocks that could be evidence in a text without prefixes.
func eachQuote(text string, found func(string, evidenceKind)) {
	const shortest = 20
	var starts [2]int // of the two lines before this one
	var at, number int
	var previous string
	for line := range strings.Lines(text) {
		quote := strings.TrimSpace(strings.TrimLeft(line, "+-"))
		if len(quote) >= shortest {
			found(quote, quotedLine)
		}
		number++
		if number > 2 && len(previous) >= shortest {
			found(strings.TrimSuffix(text[starts[0]:at+len(line)], "\n"), quotedBlock)
		}
		starts = [2]int{starts[1], at}
		at += len(line)
		previous = quote
	}
}

// eachName finds the words that look like names in code: with an underscore, a capital inside, or a file's ending.
func eachName(text string, found func(string, evidenceKind)) {
	const shortest, longestEnding = 6, 4
	for at := 0; at < len(text); at++ {
		if !isWordByte(text[at]) || isDigit(text[at]) {
			continue
		}
		start, isCode := at, text[at] == '_'
		for at++; at < len(text) && isWordByte(text[at]); at++ {
			isCode = isCode || !isLower(text[at]) && !isDigit(text[at])
		}
		if at < len(text) && text[at] == '.' {
			if end := skip(text, at+1, isLower); end > at+1 && end <= at+1+longestEnding && skip(text, end, isWordByte) == end {
				at, isCode = end, true
			}
		}
		if isCode && at-start >= shortest {
			found(text[start:at], usedName)
		}
	}
}

func contentOf(item transcript.Item) string {
	if item.Kind == wire.ToolCall {
		return item.Call.Arguments
	}
	return strings.Join(item.Texts, "\n")
}

var evidenceSeed = maphash.MakeSeed()

// findEvidence gives, for each of the model's items, the evidence that it uses.
func findEvidence(items []transcript.Item) [][]evidence {
	type holder struct {
		newest int32
		// A message is never pruned, so what it holds needs no other source.
		isInMessage, isInCall bool
	}
	found := make([][]evidence, len(items))
	holders := map[uint64]holder{}
	for i, item := range items {
		note := func(text string, kind evidenceKind) {
			hash := maphash.String(evidenceSeed, text)
			held, isKnown := holders[hash]
			if held.isInMessage || isKnown && int(held.newest) == i {
				return
			}
			if isKnown && item.FromModel() {
				found[i] = append(found[i], evidence{kind, text, int(held.newest), held.isInCall})
			}
			isCall := item.Kind == wire.ToolCall
			isMessage := !isCall && item.Kind != wire.ToolResult && !item.IsNote
			holders[hash] = holder{newest: int32(i), isInCall: held.isInCall || isCall, isInMessage: isMessage}
		}
		text := withoutPrefixes(unescaped(contentOf(item)))
		eachQuote(text, note)
		eachName(text, note)
	}
	return found
}

// A Share is how much of some evidence was still in sight when the model used it.
type Share struct {
	Used    int     `json:"used"`
	Kept    int     `json:"kept"`
	Percent float64 `json:"percent"`
}

func (s *Share) merge(other Share) {
	s.Used += other.Used
	s.Kept += other.Kept
	s.Percent = 100 * float64(s.Kept) / float64(max(1, s.Used))
}

// Kept is a Share for each kind of evidence.
type Kept struct {
	Quotes Share `json:"quotes"`
	Blocks Share `json:"blocks"`
	Names  Share `json:"names"`
}

func (k *Kept) add(kind evidenceKind, kept bool) {
	one := Share{Used: 1}
	if kept {
		one.Kept = 1
	}
	[evidenceKinds]*Share{&k.Quotes, &k.Blocks, &k.Names}[kind].merge(one)
}

func (k *Kept) merge(other Kept) {
	k.Quotes.merge(other.Quotes)
	k.Blocks.merge(other.Blocks)
	k.Names.merge(other.Names)
}
