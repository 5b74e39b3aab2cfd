package logfold

import (
	"strings"

	"everestagi.com/everest/internal/engine/figure"
	"everestagi.com/everest/internal/engine/notice"
)

// A line is split into fields, such as names and numbers, and the separators between them.
// Its skeleton is the separators alone. Lines with one skeleton can be compared column by column.

// A class says what sort of characters a field has. The bits add up.
type class uint8

const (
	letters class = 1 << iota
	digits
	joiners // such as _ - / and symbols
	clock   // a colon between digits, as in 10:22:57
	// unspaced is a script that puts no spaces between its words, such as Chinese or Thai.
	unspaced
	continuation // the later bytes of a character
)

type field struct {
	hash uint32
	// form is the hash without its numbers and ids.
	form       uint32
	start, end uint16
	class      class
}

const (
	// A longer line is compared with no other.
	maxLineBytes = 16 << 10
	maxFields    = 400

	hashSeed, hashPrime = 2166136261, 16777619 // FNV-1a
)

// classOf is 0 for a separator, and for the bytes whose meaning depends on their neighbours.
var classOf = func() (table [256]class) {
	for c := range table {
		switch {
		case 'a' <= c|0x20 && c|0x20 <= 'z', 0xC2 <= c && c < 0xE0:
			table[c] = letters
		case '0' <= c && c <= '9':
			table[c] = digits
		case 0x80 <= c && c < 0xC0:
			table[c] = continuation
		case c == 0xE2 || c >= 0xF0: // arrows, boxes, ticks and emoji
			table[c] = joiners
		}
	}
	for _, c := range `_-/\@+~%#*$&?` {
		table[c] = joiners
	}
	return table
}()

func startsUnspaced(c byte) bool { return 0xE0 <= c && c < 0xF0 && c != 0xE2 }

// A layout is what the lines of a group have in common.
type layout struct {
	skeleton uint64
	fields   int
}

// split appends the fields of a line that has been trimmed. They are aligned if a tab, a bar or several spaces part two of them.
func split(text string, fields []field) (_ []field, skeleton uint64, aligned bool) {
	skeleton = hashSeed
	for at := 0; at < len(text); {
		c := text[at]
		if c == ' ' || c == '\t' {
			start := at
			for at < len(text) && (text[at] == ' ' || text[at] == '\t') {
				at++
			}
			// The padding in "[  5%]" is no column.
			padsBracket := text[start-1] == '[' || text[start-1] == '('
			aligned = aligned || (at-start > 1 || c == '\t') && !padsBracket
			skeleton = (skeleton ^ ' ') * skeletonPrime
			continue
		}
		if classOf[c] == 0 && !startsUnspaced(c) && !joins(text, at, 0) {
			aligned = aligned || c == '|'
			skeleton = (skeleton ^ uint64(c)) * skeletonPrime
			at++
			continue
		}
		next := readField(text, at)
		fields = append(fields, next)
		skeleton = (skeleton ^ 0x100) * skeletonPrime
		at = int(next.end)
	}
	return fields, skeleton, aligned
}

const skeletonPrime = 1099511628211

func readField(text string, start int) field {
	hash := uint32(hashSeed)
	at := start
	if startsUnspaced(text[at]) {
		for at < len(text) && (startsUnspaced(text[at]) || classOf[text[at]] == continuation) {
			hash = (hash ^ uint32(text[at])) * hashPrime
			at++
		}
		return field{hash, hash, uint16(start), uint16(at), unspaced}
	}
	var seen class
	for ; at < len(text); at++ {
		c := text[at]
		next := classOf[c]
		if next == 0 {
			if c == ' ' || !joins(text, at, text[start]) {
				break
			}
			next = joiners
			if c == ':' {
				next = clock
			}
		}
		seen |= next
		hash = (hash ^ uint32(c)) * hashPrime
	}
	return field{hash, hash, uint16(start), uint16(at), seen &^ continuation}
}

// formOfID is that of a field that is nothing but a number, an id or a bar.
var formOfID = hashOf([]byte(notice.Wildcard))

func setForms(text string, fields []field) {
	var buffer [128]byte
	for i := range fields {
		switch f := &fields[i]; {
		case f.class == digits:
			f.form = formOfID
		case f.class&digits != 0 || f.class == joiners:
			f.form = hashOf(figure.AppendForm(buffer[:0], text[f.start:f.end]))
		}
	}
}

func hashOf(text []byte) uint32 {
	hash := uint32(hashSeed)
	for _, c := range text {
		hash = (hash ^ uint32(c)) * hashPrime
	}
	return hash
}

// joins reports whether a dot, a comma, a colon or an equals sign belongs to the field that starts with the byte first:
// "cart.go", "1,024", "10:22" and the bar "===>" are each one field, but "done." and "key=1" are not.
func joins(text string, at int, first byte) bool {
	last := at+1 == len(text)
	switch text[at] {
	case '.':
		return !last && classOf[text[at+1]] != 0
	case ',':
		return isDigit(first) && isDigit(text[at-1]) && len(text[at+1:])-len(strings.TrimLeft(text[at+1:], "0123456789")) == 3
	case ':':
		return !last && isDigit(first) && isDigit(text[at-1]) && isDigit(text[at+1]) && !endsWithDotted(text[:at])
	case '=':
		return first == '=' || !last && text[at+1] == '='
	case '>':
		return first == '='
	}
	return false
}

// endsWithDotted tells the host in "10.0.0.7:22" from the hour in "10:22".
func endsWithDotted(text string) bool {
	for text != "" && isDigit(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return strings.HasSuffix(text, ".")
}

// isTime recognises a date, a time of day or a duration. They differ from line to line, and are no state.
func isTime(f field, text string) bool {
	if f.class&digits == 0 || !isDigit(text[f.start]) {
		return false
	}
	value := text[f.start:f.end]
	isDate := len(value) >= len("2026-03-11") && (value[4] == '-' || value[4] == '/' || value[2] == '/')
	return f.class&clock != 0 || isDate || value[len(value)-1] == 's'
}

// splitLine is split for a line that is no part of a Log.
func splitLine(line string) (text string, fields []field) {
	text = strings.TrimSpace(line[:min(len(line), maxLineBytes)])
	fields, _, _ = split(text, nil)
	return text, fields
}

// stampOf finds the time of day with which a logger starts a line. A listing's times have no seconds.
func stampOf(text string, fields []field) (stamp field, found bool) {
	const reach = 6 // fields
	for _, f := range fields[:min(len(fields), reach)] {
		if f.class&clock != 0 && strings.Count(text[f.start:f.end], ":") > 1 {
			return f, true
		}
	}
	return field{}, false
}

// IsSameEntry reports whether two lines of a logger differ only in their times, ids and numbers.
func IsSameEntry(line, other string) bool {
	text, fields := splitLine(line)
	_, otherFields := splitLine(other)
	_, stamped := stampOf(text, fields)
	// "ERROR" also stands before the names of failed tests.
	hasLevel := text != "" && signalsOf(text, fields)&(saysLevel|saysFailure) == saysLevel
	return (stamped || hasLevel) && signatureOfWords(fields) == signatureOfWords(otherFields)
}

// signatureOfWords hashes the fields that have no digit.
func signatureOfWords(fields []field) (signature uint64) {
	for _, f := range fields {
		if f.class&digits == 0 {
			signature = (signature ^ uint64(f.hash)) * skeletonPrime
		}
	}
	return signature
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
