package compress

import (
	"hash/maphash"
	"iter"
	"strings"
)

// A History is the text that a model has been sent in one conversation, indexed
// by line. The zero History is empty. It is not safe for concurrent use.
type History struct {
	lines   []sentLine
	newest  map[uint64]int32 // by a line's hash
	entries []entry
}

type entry struct {
	label      string
	occurrence int // how many earlier entries have this label
}

type sentLine struct {
	text     string // without its line number
	number   int32
	entry    int32
	previous int32 // the last line before it with the same hash, or -1
}

// Shorter lines are too common to find a run by.
const minAnchor = 12

var lineSeed = maphash.MakeSeed()

// Add appends a result as it was sent. label tells the model which one is meant,
// such as "the output of `make`". Entries are numbered from 0.
func (h *History) Add(label string, parts []string) {
	h.begin(label)
	for _, part := range parts {
		for text := range strings.SplitSeq(strings.TrimSuffix(part, "\n"), "\n") {
			h.add(text)
		}
	}
}

// Len is the number of entries.
func (h *History) Len() int { return len(h.entries) }

func (h *History) begin(label string) {
	added := entry{label: label}
	for i := len(h.entries) - 1; i >= 0 && added.occurrence == 0; i-- {
		if h.entries[i].label == label {
			added.occurrence = h.entries[i].occurrence + 1
		}
	}
	h.entries = append(h.entries, added)
}

func (h *History) add(text string) {
	number, text := withoutNumbers(text)
	line := sentLine{text: text, number: int32(number), entry: int32(len(h.entries) - 1), previous: -1}
	if isAnchor(text) {
		if h.newest == nil {
			h.newest = map[uint64]int32{}
		}
		hash := maphash.String(lineSeed, text)
		if previous, ok := h.newest[hash]; ok {
			line.previous = previous
		}
		h.newest[hash] = int32(len(h.lines))
	}
	h.lines = append(h.lines, line)
}

func (h *History) find(text string) int32 {
	if at, ok := h.newest[maphash.String(lineSeed, text)]; ok {
		return at
	}
	return -1
}

func isAnchor(text string) bool {
	return len(text) >= minAnchor && len(strings.TrimSpace(text)) >= minAnchor
}

// withoutNumbers takes the line numbers off a line, be it the tool's or one of our gaps.
func withoutNumbers(text string) (number int, rest string) {
	if len(text) > 4 && text[0] == '[' && isDigit(text[1]) && text[len(text)-1] == ']' {
		if rest := strings.TrimLeft(text[1:], "0123456789-"); strings.HasPrefix(rest, ": ") && strings.Contains(rest, " like ") {
			return 0, rest
		}
	}
	return splitNumber(text)
}

// ContentLines yields the lines of a text that are long enough to tell it by, without their numbers.
func ContentLines(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line := range strings.SplitSeq(text, "\n") {
			if _, line = splitNumber(line); isAnchor(line) && !yield(line) {
				return
			}
		}
	}
}
