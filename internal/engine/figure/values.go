package figure

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// A Value is one number or time in a word.
type Value struct {
	Number float64
	// IsTime is set for a date or a time of day, whose Number is in seconds.
	IsTime bool
	isID   bool
}

// A Point is a value, and the row of a column that has it.
type Point struct {
	Value
	Row int
}

// A Series has the values that stand at one place in a column's words, such as each second number of "0.2/58.0/0.1".
type Series []Point

// SeriesOf gives every number that the forms of a column's words hide, but for the places that hold ids. An id may be all digits by chance.
func SeriesOf(rows int, word func(row int) string) (all []Series) {
	const reserved = 4 // series; one long word must not reserve a whole column for each of its numbers
	var values []Value
	for row := range rows {
		values = appendValues(values[:0], word(row))
		for place, value := range values {
			if place == len(all) {
				all = append(all, nil)
			}
			if all[place] == nil && place < reserved {
				all[place] = make(Series, 0, rows-row)
			}
			all[place] = append(all[place], Point{value, row})
		}
	}
	return slices.DeleteFunc(all, func(series Series) bool {
		return slices.ContainsFunc(series, func(point Point) bool { return point.isID })
	})
}

const (
	day     = 24 * 60 * 60
	largest = 1e300 // of any value, so that a jump is finite
)

// Jump is how far a value lies from the one before it. A clock that passes midnight has not jumped back.
func Jump(before, after Value) float64 {
	jump := after.Number - before.Number
	if after.IsTime && jump < -day/2 && before.Number < day {
		jump += day
	}
	return max(jump, -jump)
}

// IsMeasure reports whether a word opens with a number or a time, as against being a name, an id, an address or a version.
func IsMeasure(word string) bool {
	if word != "" && strings.IndexByte("-+~$#*", word[0]) >= 0 {
		word = word[1:]
	}
	if word == "" || !isDigit(word[0]) {
		return false
	}
	_, isAnID := leadingRun(word)
	_, rest := cutNumber(word)
	return !isAnID && !strings.HasPrefix(rest, ".")
}

// Clock reads a time of day, such as "14:33:49".
func Clock(text string) Value {
	seconds, _ := cutClock(text)
	return Value{Number: seconds, IsTime: true}
}

func appendValues(values []Value, word string) []Value {
	if isBar(word) {
		return append(values, Value{Number: filledLength(word)})
	}
	first := len(values)
	done := 0
	for part := range varyingParts(word) {
		if part.from < done {
			continue
		}
		if part.isID {
			values = append(values, valueOfID(word[part.from:part.to]))
			continue
		}
		value, rest := cutValue(word[part.from:])
		if word[:part.from] == "-" {
			value.Number = -value.Number
		}
		values = append(values, value)
		done = len(word) - len(rest)
		if !strings.ContainsFunc(rest, unicode.IsDigit) { // which spares a time the search for its parts
			break
		}
	}
	// "480/500" is fuller than "600/2000".
	if pair := values[first:]; len(pair) == 2 && pair[1].Number > 0 && strings.Count(word, "/") == 1 && IsMeasure(word) {
		values = append(values, Value{Number: max(-largest, min(pair[0].Number/pair[1].Number, largest))})
	}
	return values
}

// filledLength counts the marks like a bar's first, which leaves out its empty track.
func filledLength(bar string) float64 {
	mark, size := utf8.DecodeRuneInString(bar)
	return float64(len(bar)-len(strings.TrimLeft(bar, string(mark)))) / float64(size)
}

// valueOfID gives one only to the likes of "0x7fff", which may as well be a size.
func valueOfID(id string) Value {
	digits, hasPrefix := strings.CutPrefix(id, "0x")
	number, err := strconv.ParseUint(digits, 16, 64)
	return Value{Number: float64(number), isID: !hasPrefix || err != nil}
}

// cutValue reads the time, the duration or the number at the start of a text, which is a digit.
func cutValue(text string) (value Value, rest string) {
	if seconds, rest := cutTime(text); rest != text {
		return Value{Number: seconds, IsTime: true}, rest
	}
	number, rest := cutNumber(text)
	switch {
	case strings.HasPrefix(rest, "h") || startsWithDigitAfter(rest, 'm'):
		length := lengthOf(text, func(c byte) bool { return isAlphanumeric(c) || c == '.' })
		if duration, err := time.ParseDuration(text[:length]); err == nil {
			return Value{Number: duration.Seconds()}, text[length:]
		}
	case startsWithDigitAfter(rest, '.'):
		number, rest = cutDotted(text)
	}
	return Value{Number: number}, rest
}

// cutNumber reads a decimal number, as in "1,024.5" and "3e-05".
func cutNumber(text string) (number float64, rest string) {
	at := 0
	for ; at < len(text) && (isDigit(text[at]) || text[at] == ',' && lengthOf(text[at+1:], isDigit) == 3); at++ {
		if text[at] != ',' {
			number = number*10 + float64(text[at]-'0')
		}
	}
	if startsWithDigitAfter(text[at:], '.') {
		fraction, digits := readFraction(text[at+1:])
		number += fraction
		at += 1 + digits
	}
	if strings.HasPrefix(text[at:], "e-") || strings.HasPrefix(text[at:], "e+") {
		end := at + len("e-") + lengthOf(text[at+len("e-"):], isDigit)
		if exact, err := strconv.ParseFloat(text[:end], 64); err == nil {
			number, at = exact, end
		}
	}
	return min(number, largest), text[at:]
}

// cutDotted reads an address or a version, such as "10.0.0.7", as one number that sorts as its parts do.
func cutDotted(text string) (number float64, rest string) {
	const base = 1000
	for weight := 1.0; ; weight /= base {
		digits := lengthOf(text, isDigit)
		part, _ := cutNumber(text[:digits])
		number += weight * part
		if !startsWithDigitAfter(text[digits:], '.') {
			return number, text[digits:]
		}
		text = text[digits+1:]
	}
}

// cutTime reads "2026-03-11", "09:30" or "2026-03-11T09:30:00.5". With none of these, the rest is the whole text.
func cutTime(text string) (seconds float64, rest string) {
	const dateLength = len(time.DateOnly)
	isDate := len(text) >= dateLength && lengthOf(text, isDigit) == 4 && (text[4] == '-' || text[4] == '/') && text[7] == text[4] &&
		lengthOf(text[5:], isDigit) == 2 && lengthOf(text[8:], isDigit) == 2
	if isDate {
		year, _ := strconv.Atoi(text[:4])
		month, _ := strconv.Atoi(text[5:7])
		dayOfMonth, _ := strconv.Atoi(text[8:dateLength])
		seconds = float64(time.Date(year, time.Month(month), dayOfMonth, 0, 0, 0, 0, time.UTC).Unix())
		text = strings.TrimPrefix(text[dateLength:], "T")
	}
	clock, rest := cutClock(text)
	return seconds + clock, rest
}

// cutClock reads "9:30" or "09:30:00,186" as seconds. With neither, the rest is the whole text.
func cutClock(text string) (seconds float64, rest string) {
	const maxParts = 3
	at := lengthOf(text, isDigit)
	if at == 0 || at > 2 {
		return 0, text
	}
	seconds, _ = cutNumber(text[:at])
	parts := 1
	for ; parts < maxParts && strings.HasPrefix(text[at:], ":") && lengthOf(text[at+1:], isDigit) == 2; parts++ {
		part, _ := cutNumber(text[at+1 : at+len(":00")])
		seconds = seconds*60 + part
		at += len(":00")
	}
	if parts == 1 {
		return 0, text
	}
	if startsWithDigitAfter(text[at:], '.') || startsWithDigitAfter(text[at:], ',') {
		fraction, digits := readFraction(text[at+1:])
		seconds += fraction
		at += 1 + digits
	}
	return seconds, text[at:]
}

// readFraction reads the digits after a decimal mark.
func readFraction(text string) (fraction float64, digits int) {
	for scale := 0.1; digits < len(text) && isDigit(text[digits]); scale /= 10 {
		fraction += scale * float64(text[digits]-'0')
		digits++
	}
	return fraction, digits
}

func startsWithDigitAfter(text string, mark byte) bool {
	return len(text) > 1 && text[0] == mark && isDigit(text[1])
}
