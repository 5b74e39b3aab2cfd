package symbols

import (
	"bytes"
	"slices"
)

// words is what a skim learns of a file. It may claim too much, which costs a parse, but never too little.
type words struct {
	mentioned   []uint64 // a Bloom filter of every word
	declared    []uint32 // sorted hashes of the words that stand where a declared name could
	pieceStarts []int    // where the file can be divided between declarations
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

func newWords(sourceBytes int) words {
	return words{mentioned: make([]uint64, 8+sourceBytes/bytesPerFilterWord)}
}

// mention notes the word that starts at an offset, and gives its end.
func (w *words) mention(source []byte, at int) (end int, hash wordHash) {
	for hash = hashStart; at < len(source) && isWordByte[source[at]]; at++ {
		hash = (hash ^ wordHash(source[at])) * hashPrime
	}
	slot, mask := hash.bits(len(w.mentioned))
	w.mentioned[slot] |= mask
	return at, hash
}

func (w *words) declare(hash wordHash) { w.declared = append(w.declared, hash.short()) }

func (w words) sorted() words {
	slices.Sort(w.declared)
	w.declared = slices.Clone(slices.Compact(w.declared))
	return w
}

// skim learns a file's words without parsing it. Except in Go, it reads comments and strings
// as if they were code, since a wrong guess at where one ends would hide declarations.
func skim(source []byte, l *language) words {
	if l.family == golang {
		return skimGo(source)
	}
	w := newWords(len(source))
	var keywords []wordHash
	for _, keyword := range l.keywords {
		keywords = append(keywords, hashOf(keyword))
	}
	var previous wordHash
	for at := 0; at < len(source); {
		if !isWordByte[source[at]] {
			at++
			continue
		}
		end, hash := w.mention(source, at)
		if slices.Contains(keywords, previous) || mayDeclareInPlace(l.family, source[:at], source[end:]) {
			w.declare(hash)
		}
		at = end
		previous = hash
	}
	return w.sorted()
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

// mayDeclareInPlace finds the declarations that no keyword comes before, such as "int total(" in C, by the text on each side of a word.
func mayDeclareInPlace(f family, before, after []byte) bool {
	switch f {
	case rust:
		return false
	case python:
		return len(before) == 0 || before[len(before)-1] == '\n' || bytes.HasSuffix(before, []byte("; "))
	}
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
