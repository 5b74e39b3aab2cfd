// Package figure tells the numbers and ids in a word of a log from its wording.
// The folder and the checker must agree on that, since a pattern's wildcard stands for these alone.
package figure

import (
	"strconv"
	"strings"
	"time"

	"everestagi.com/everest/internal/engine/notice"
)

// AppendForm appends a word with a wildcard for each number, id or progress bar in it: "web-…" for "web-17", and "…ms" for "1.5ms".
func AppendForm(form []byte, word string) []byte {
	const uuidLength = 36
	if isBar(word) {
		return append(form, notice.Wildcard...)
	}
	afterWildcard := -1 // the length of form when it last ended with a wildcard
	addWildcard := func() {
		// The parts of "10.0.0.7" and "09:30" share one.
		if afterWildcard >= 0 && len(form) == afterWildcard+1 && strings.IndexByte(".,:-/", form[afterWildcard]) >= 0 {
			form = form[:afterWildcard]
			return
		}
		form = append(form, notice.Wildcard...)
		afterWildcard = len(form)
	}
	for word != "" {
		length := lengthOf(word, isAlphanumeric)
		switch {
		case length == 0:
			form = append(form, word[0])
			length = 1
		case length == 8 && len(word) >= uuidLength && word[8] == '-' && lengthOf(word[:uuidLength], isOfUUID) == uuidLength:
			addWildcard()
			length = uuidLength
		case isID(word[:length]):
			addWildcard()
		case length > 1 && lengthOf(word, isLetter) == length-1: // "v2" and "eth0" are words
			form = append(form, word[:length]...)
		default:
			for i := range length {
				if !isDigit(word[i]) {
					form = append(form, word[i])
				} else if i == 0 || !isDigit(word[i-1]) {
					addWildcard()
				}
			}
		}
		word = word[length:]
	}
	return form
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

// A Value is what a word measures. Values of one form can be compared.
type Value struct {
	Number float64
	// IsTime is set for a date or a time of day, whose Number is in seconds.
	IsTime bool
}

const day = 24 * 60 * 60

// Jump is how far a value lies from the one before it. A clock that passes midnight has not jumped back.
func Jump(before, after Value) float64 {
	jump := after.Number - before.Number
	if after.IsTime && jump < -day/2 && before.Number < day {
		jump += day
	}
	return max(jump, -jump)
}

// Read gives the value of a number with any unit, a ratio, a duration, a date or a time. A name, an id and a version have none.
func Read(word string) (value Value, ok bool) {
	bare := word
	if bare != "" && strings.IndexByte("-+~$#*", bare[0]) >= 0 {
		bare = bare[1:]
	}
	if bare == "" || !isDigit(bare[0]) {
		return value, false
	}
	if seconds, isTime := readTime(bare); isTime {
		return Value{Number: seconds, IsTime: true}, true
	}
	number, rest := cutNumber(bare)
	switch {
	case rest == "":
	case rest[0] == '/' && len(rest) > 1 && isDigit(rest[1]):
		if whole, after := cutNumber(rest[1:]); whole > 0 && after == "" {
			number /= whole
		}
	case rest[0] == 'h' || rest[0] == 'm' && len(rest) > 1 && isDigit(rest[1]):
		if duration, err := time.ParseDuration(bare); err == nil {
			number = duration.Seconds()
		}
	case rest[0] == '.' || isID(bare[:lengthOf(bare, isAlphanumeric)]):
		return value, false
	}
	if word[0] == '-' {
		number = -number
	}
	return Value{Number: number}, true
}

// cutNumber reads the decimal number that a text starts with, as in "1,024.5" and "3e-05".
func cutNumber(text string) (number float64, rest string) {
	at := 0
	for ; at < len(text) && (isDigit(text[at]) || text[at] == ',' && lengthOf(text[at+1:], isDigit) == 3); at++ {
		if text[at] != ',' {
			number = number*10 + float64(text[at]-'0')
		}
	}
	if at+1 < len(text) && text[at] == '.' && isDigit(text[at+1]) {
		scale := 1.0
		for at++; at < len(text) && isDigit(text[at]); at++ {
			scale /= 10
			number += scale * float64(text[at]-'0')
		}
	}
	if strings.HasPrefix(text[at:], "e-") || strings.HasPrefix(text[at:], "e+") {
		if exact, err := strconv.ParseFloat(text, 64); err == nil {
			return exact, ""
		}
	}
	return min(number, 1e300), text[at:]
}

// readTime takes "2026-03-11", "09:30", and any word that ends its digits with a time of day, such as "2026-03-11T09:30:00.5Z".
func readTime(word string) (seconds float64, ok bool) {
	if len(word) >= len(time.DateOnly) && (word[4] == '-' || word[4] == '/') && word[7] == word[4] {
		year, _ := cutNumber(word)
		month, _ := cutNumber(word[5:])
		dayOfMonth, _ := cutNumber(word[8:])
		seconds = float64(time.Date(int(year), time.Month(month), int(dayOfMonth), 0, 0, 0, 0, time.UTC).Unix())
		word, ok = strings.TrimPrefix(word[len(time.DateOnly):], "T"), true
	}
	colon := strings.IndexByte(word, ':')
	if colon < 0 {
		return seconds, ok
	}
	if strings.Contains(word[:colon], "/") { // a web server's "11/Mar/2026:09:30:00"
		word = word[colon+1:]
	}
	clock := 0.0
	for more := true; more; word, more = strings.CutPrefix(word, ":") {
		var part float64
		part, word = cutNumber(strings.Replace(word, ",", ".", 1))
		clock = clock*60 + part
	}
	return seconds + clock, true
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
