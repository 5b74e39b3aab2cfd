package compress

import "slices"

// A rewrite that saves fewer tokens than this is not worth sending.
const minSaving = 3

// savesTokens reports whether one rendering of a result is shorter than another by some tokens.
func savesTokens(after, before []string, tokens int) bool {
	// A byte saved is no token saved. But past this many for each, and this many in all, no count could say otherwise.
	const minBytes, plainBytesPerToken, plainGain = 8, 20, 2000
	if slices.Equal(after, before) {
		return false
	}
	saved := sizeOfTexts(before) - sizeOfTexts(after)
	if saved < minBytes || saved > max(plainGain, tokens*plainBytesPerToken) {
		return saved >= minBytes
	}
	saved = 0
	for i := range before {
		if before[i] != after[i] {
			saved += roughTokens(before[i]) - roughTokens(after[i])
		}
	}
	return saved >= tokens
}

// The classes of byte that roughTokens tells apart.
const (
	symbolByte = iota
	letterByte
	digitByte
	spaceByte
	foreignByte
)

var classOfByte = func() (table [256]uint8) {
	for c := range table {
		switch {
		case c >= 0x80:
			table[c] = foreignByte
		case isLetter(byte(c)):
			table[c] = letterByte
		case isDigit(byte(c)):
			table[c] = digitByte
		case c == ' ' || c == '\t' || c == '\n' || c == '\r':
			table[c] = spaceByte
		}
	}
	return table
}()

// roughTokens is a cheap stand-in for the tokenizer, which a request cannot wait for.
func roughTokens(text string) (tokens int) {
	bytesPerToken := [...]int{symbolByte: 4, letterByte: 8, digitByte: 3, spaceByte: 32, foreignByte: 5}
	for start, end := 0, 0; start < len(text); start = end {
		class := classOfByte[text[start]]
		end = start + 1
		for end < len(text) && classOfByte[text[end]] == class {
			end++
		}
		// One space or symbol joins the word after it.
		if end == start+1 && end < len(text) && (text[start] == ' ' || class == symbolByte) && classOfByte[text[end]] == letterByte {
			continue
		}
		perToken := bytesPerToken[class]
		// A rule, like a run of spaces, takes few tokens.
		if class == symbolByte && end-start > perToken && text[start+1] == text[start+2] && text[start+1] == text[end-2] {
			perToken = bytesPerToken[spaceByte]
		}
		tokens += 1 + (end-start-1)/perToken
	}
	return tokens
}
