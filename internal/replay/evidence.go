package replay

import (
	"iter"
	"regexp"
	"strings"

	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/text/jsonspan"
)

// Evidence is text that the model wrote, having seen it in tool results and nowhere else.
type evidenceKind uint8

const (
	quotedLine  evidenceKind = iota
	quotedBlock              // three lines in a row, with their indentation
	usedName
	evidenceKinds
)

type evidence struct {
	kind   evidenceKind
	text   string
	source int // the newest result that holds it
}

var (
	locator = regexp.MustCompile(`^ *(?:[\w./-]+[:-])?\d+(?:[\t:-]|→)`)
	// numberLine gives the number of the line below it, as in "@120".
	numberLine = regexp.MustCompile(`(?m)^@\d+\r?\n`)
	codeName   = regexp.MustCompile(`[A-Za-z_]\w*(?:\.[a-z]{1,4}\b)?`)
)

// normalise gives an item's text as it would stand in a file: unescaped, and
// without line numbers or a patch's signs.
func normalise(text string) string { return withoutPrefixes(unescaped(text)) }

// searchable gives the forms in which a result may hold evidence. Where the engine has taken
// the numbers off already, what looks like one is the line's own text.
func searchable(text string) string {
	text = unescaped(text)
	return text + "\x00" + withoutPrefixes(text)
}

func unescaped(text string) string {
	text = jsonspan.Unescape(jsonspan.Unescape(text))
	if !strings.Contains(text, "@") {
		return text
	}
	return numberLine.ReplaceAllString(text, "")
}

func withoutPrefixes(text string) string {
	isPatch := strings.Contains(text, "*** Begin Patch")
	var bare strings.Builder
	for line := range strings.Lines(text) {
		if isPatch && strings.IndexByte(" +-", line[0]) >= 0 {
			line = line[1:]
		} else if at := strings.IndexAny(line[:min(len(line), 200)], "\t:-→"); at > 0 {
			line = line[len(locator.FindString(line)):]
		}
		bare.WriteString(line)
	}
	return bare.String()
}

// pieces yields what could be evidence in a normalised text.
func pieces(text string) iter.Seq2[string, evidenceKind] {
	const shortest = 20
	return func(yield func(string, evidenceKind) bool) {
		var starts [2]int // of the two lines before this one
		var at, number int
		var previous string
		for line := range strings.Lines(text) {
			quote := strings.TrimSpace(strings.TrimLeft(line, "+-"))
			if len(quote) >= shortest && !yield(quote, quotedLine) {
				return
			}
			number++
			block := strings.TrimSuffix(text[starts[0]:at+len(line)], "\n")
			if number > 2 && len(previous) >= shortest && !yield(block, quotedBlock) {
				return
			}
			starts = [2]int{starts[1], at}
			at += len(line)
			previous = quote
		}
		for _, word := range codeName.FindAllString(text, -1) {
			looksLikeCode := strings.ContainsAny(word, "_.") || strings.ToLower(word[1:]) != word[1:]
			if len(word) >= 6 && looksLikeCode && !yield(word, usedName) {
				return
			}
		}
	}
}

func contentOf(item transcript.Item) string {
	return item.Call.Arguments + strings.Join(item.Texts, "\n")
}

// findEvidence gives, for each of the model's items, the evidence that it is the first to use.
func findEvidence(items []transcript.Item) [][]evidence {
	found := make([][]evidence, len(items))
	newestResult := map[string]int{}
	written := map[string]bool{} // by the user or the model, so that no result is needed for it
	for i, item := range items {
		for text, kind := range pieces(normalise(contentOf(item))) {
			if written[text] {
				continue
			}
			if item.Kind == wire.ToolResult {
				newestResult[text] = i
				continue
			}
			if source, seen := newestResult[text]; seen && item.Kind != wire.UserText {
				found[i] = append(found[i], evidence{kind, text, source})
			}
			written[text] = true
		}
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
