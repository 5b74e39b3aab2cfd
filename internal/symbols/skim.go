package symbols

import (
	"bytes"
	"slices"
)

// words is what a skim learns of a file. It may claim too much, which costs a parse, but never too little.
type words struct {
	mentioned []uint64 // a Bloom filter of every word
	declared  []uint32 // sorted hashes of the words that stand where a declared name could
}

const (
	hashStart = 14695981039346656037
	hashPrime = 1099511628211
	// One bit of filter for every two bytes of source gives about one false answer in two hundred.
	bytesPerFilterWord = 128
)

// A wordHash is FNV-1a.
type wordHash uint64

func hashOf(word string) wordHash {
	hash := wordHash(hashStart)
	for i := range len(word) {
		hash = (hash ^ wordHash(word[i])) * hashPrime
	}
	return hash
}

func (h wordHash) short() uint32 { return uint32(h ^ h>>32) }

// bits gives a place in a filter, and the three bits there that stand for the word.
func (h wordHash) bits(size int) (at int, mask uint64) {
	mixed := uint64(h^h>>29) * 0x9e3779b97f4a7c15
	return int((mixed >> 32) * uint64(size) >> 32), 1<<(mixed>>14&63) | 1<<(mixed>>20&63) | 1<<(mixed>>26&63)
}

func (w words) mayMention(h wordHash) bool {
	at, mask := h.bits(len(w.mentioned))
	return len(w.mentioned) > 0 && w.mentioned[at]&mask == mask
}

func (w words) mayDeclare(h wordHash) bool {
	_, found := slices.BinarySearch(w.declared, h.short())
	return found
}

var isWordByte = func() (table [256]bool) {
	for c := range table {
		table[c] = c >= 0x80 || c == '_' || c == '$' || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z'
	}
	return table
}()

func skim(source []byte, l *language) words {
	w := words{mentioned: make([]uint64, 8+len(source)/bytesPerFilterWord)}
	var keywords []wordHash
	for _, keyword := range l.keywords {
		keywords = append(keywords, hashOf(keyword))
	}
	var previous wordHash
	var goLines goLines
	for at, lineStart := 0, 0; at < len(source); {
		if c := source[at]; !isWordByte[c] {
			if at++; c == '\n' {
				lineStart = at
			}
			continue
		}
		start, hash := at, wordHash(hashStart)
		for ; at < len(source) && isWordByte[source[at]]; at++ {
			hash = (hash ^ wordHash(source[at])) * hashPrime
		}
		slot, mask := hash.bits(len(w.mentioned))
		w.mentioned[slot] |= mask
		declares := slices.Contains(keywords, previous)
		switch l.family {
		case golang:
			declares = goLines.mayDeclare(source, lineStart, start, at) || declares
		case python:
			declares = declares || start == lineStart
		case javascript, java, clang:
			declares = declares || mayDeclareInPlace(l.family, source[:start], source[at:])
		}
		if declares {
			w.declared = append(w.declared, hash.short())
		}
		previous = hash
	}
	slices.Sort(w.declared)
	w.declared = slices.Clone(slices.Compact(w.declared))
	return w
}

// goLines follows Go's top-level declarations, for the names that have no keyword before them.
type goLines struct {
	lineStart int // plus one, of the last line seen
	// inList is set in a declaration that may list names: anything but a function.
	inList, isFunc bool
}

func (g *goLines) mayDeclare(source []byte, lineStart, start, end int) bool {
	if g.lineStart != lineStart+1 {
		g.lineStart = lineStart + 1
		word := source[start:end]
		if g.isFunc = string(word) == "func"; g.isFunc && start == lineStart {
			// Only a function after a blank line or a comment: others may be in a string.
			g.inList = g.inList && bytes.Count(source[max(0, start-4096):start], []byte("`")) > 0
		} else if string(word) == "type" || start == lineStart && (string(word) == "var" || string(word) == "const") {
			g.inList = true
		}
		return g.inList
	}
	switch lastVisible(source[lineStart:start]) {
	case ')':
		return g.isFunc
	case ',', ';', '(', '{':
		return g.inList && !isDigit(source[start]) && !bytes.ContainsAny(source[max(lineStart, start-80):start], "=:\"")
	}
	return false
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

// mayDeclareInPlace is for the languages in which only punctuation tells a declaration.
func mayDeclareInPlace(f family, before, after []byte) bool {
	next := firstVisible(after)
	if lastVisible(before) == '.' && !bytes.HasSuffix(before, []byte("\t")) && !bytes.HasSuffix(before, []byte(" ")) {
		return f == javascript && next == '='
	}
	switch next {
	case '(', '=', ';', ',', '/':
		return true
	case '<', ':', '?', '!':
		return f == javascript
	case '[', '{', '}':
		return f != javascript
	case ')', '#', '_':
		return f == clang
	}
	return false
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' || c == '\n' || c == '\r' }

func firstVisible(text []byte) byte {
	for _, c := range text {
		if !isBlank(c) {
			return c
		}
	}
	return ';'
}

func lastVisible(text []byte) byte {
	for i := len(text) - 1; i >= 0; i-- {
		if !isBlank(text[i]) {
			return text[i]
		}
	}
	return 0
}
