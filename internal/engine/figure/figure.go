// Package figure tells the numbers and ids in a word of a log from its wording.
// The folder and the checker must agree on that, since a pattern's wildcard stands for these alone.
package figure

import (
	"iter"
	"strings"

	"everestagi.com/everest/internal/engine/notice"
)

// AppendForm appends a word with a wildcard for each number, id or progress bar in it: "web-…" for "web-17", and "…ms" for "1.5ms".
func AppendForm(form []byte, word string) []byte {
	if isBar(word) {
		return append(form, notice.Wildcard...)
	}
	done := 0
	for part := range varyingParts(word) {
		// The parts of "10.0.0.7" and "09:30" share a wildcard.
		continues := done > 0 && part.from == done+1 && strings.IndexByte(".,:-/", word[done]) >= 0
		if !continues {
			form = append(form, word[done:part.from]...)
			form = append(form, notice.Wildcard...)
		}
		done = part.to
	}
	return append(form, word[done:]...)
}

// A part is the bytes from:to of a word. It is an id, or else digits.
type part struct {
	from, to int
	isID     bool
}

func varyingParts(word string) iter.Seq[part] {
	return func(yield func(part) bool) {
		for at := 0; at < len(word); {
			length, isID := leadingRun(word[at:])
			end := at + length
			isNumberedWord := length > 1 && lengthOf(word[at:], isLetter) == length-1 // such as "v2" and "eth0"
			switch {
			case isID && !yield(part{from: at, to: end, isID: true}):
				return
			case isID || isNumberedWord:
				at = end
			}
			for at < end {
				digits := lengthOf(word[at:end], isDigit)
				if digits > 0 && !yield(part{from: at, to: at + digits}) {
					return
				}
				at += max(digits, 1)
			}
		}
	}
}

// leadingRun measures the UUID, the letters and digits, or else the one byte that a text starts with.
func leadingRun(text string) (length int, isAnID bool) {
	const uuidLength = 36
	hasDigit, hasLetter := false, false
	for ; length < len(text) && isAlphanumeric(text[length]); length++ {
		hasDigit = hasDigit || isDigit(text[length])
		hasLetter = hasLetter || !isDigit(text[length])
	}
	if length == 8 && len(text) >= uuidLength && text[8] == '-' && lengthOf(text[:uuidLength], isOfUUID) == uuidLength {
		return uuidLength, true
	}
	return max(length, 1), hasDigit && hasLetter && isID(text[:length])
}

// isID takes a run of letters and digits that a machine has made up: hexadecimal, or changing between the two again and again.
func isID(run string) bool {
	const minHex, minMixed, minChanges = 6, 8, 4
	digits := lengthOf(run, isDigit)
	if digits >= len(run)-1 { // a number, perhaps with a unit such as "B"
		return false
	}
	changes := 0
	for i := 1; i < len(run); i++ {
		if isDigit(run[i]) != isDigit(run[i-1]) {
			changes++
		}
	}
	hex, hasPrefix := strings.CutPrefix(run, "0x")
	isHex := lengthOf(hex, isHexDigit) == len(hex) && (hasPrefix || len(hex) >= minHex && changes > 0)
	return isHex || len(run) >= minMixed && changes >= minChanges
}

func isBar(word string) bool {
	const firstByteOfBlocks = 0xE2
	mayBe := word != "" && (word[0] == '=' || word[0] == '#' || word[0] == firstByteOfBlocks)
	return mayBe && strings.Trim(word, "=#>-█▉▊▋▌▍▎▏░▒▓━╸╺") == ""
}

func lengthOf(text string, belongs func(byte) bool) (length int) {
	for length < len(text) && belongs(text[length]) {
		length++
	}
	return length
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

func isAlphanumeric(c byte) bool { return isDigit(c) || isLetter(c) }

func isHexDigit(c byte) bool { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }

func isOfUUID(c byte) bool { return isHexDigit(c) || c == '-' }
