// Package jsonspan validates JSON and finds the byte spans of its values in one
// pass, without copying. A request is read on every turn and can be megabytes
// long; general libraries need one pass to validate, another to locate, and
// recurse without a limit.
package jsonspan

import (
	"encoding/binary"
	"errors"
	"math/bits"
)

// MaxDepth is the deepest nesting that a Scanner accepts.
const MaxDepth = 256

// Errors that a Scanner reports.
var (
	ErrSyntax = errors.New("not valid JSON")
	ErrDepth  = errors.New("JSON is nested too deeply")
)

// A Span is the place of one value. The zero Span stands for no value.
type Span struct{ Start, End int }

// Len is the value's size in bytes, as written.
func (s Span) Len() int { return s.End - s.Start }

// In gives the value's bytes.
func (s Span) In(data []byte) []byte { return data[s.Start:s.End] }

// A Scanner reads one JSON document from left to right. After an error every
// method does nothing, so a caller checks only Finish.
type Scanner struct {
	data  []byte
	at    int
	depth int
	err   error
}

// NewScanner starts at the beginning of data.
func NewScanner(data []byte) *Scanner { return &Scanner{data: data} }

// Finish reports the first error, or text left after the document.
func (s *Scanner) Finish() error {
	s.Peek() // skips trailing space
	if s.err == nil && s.at < len(s.data) {
		s.err = ErrSyntax
	}
	return s.err
}

// Peek skips white space, and gives the first byte of the next value, or 0 at the end.
func (s *Scanner) Peek() byte {
	for ; s.at < len(s.data); s.at++ {
		if c := s.data[s.at]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

// Value reads the next value, whatever it is.
func (s *Scanner) Value() Span {
	first := s.Peek()
	start := s.at
	switch first {
	case '"':
		s.string()
	case '{':
		s.Object(func([]byte) {})
	case '[':
		s.Array(func() {})
	case 't':
		s.literal("true")
	case 'f':
		s.literal("false")
	case 'n':
		s.literal("null")
	default:
		s.number()
	}
	return s.since(start)
}

// Object calls member for each key, given as written and without its quotes.
// A value that member does not read is skipped, as is a value that is no object.
func (s *Scanner) Object(member func(key []byte)) Span {
	return s.container('{', '}', func() {
		if s.Peek() != '"' {
			s.fail(ErrSyntax)
			return
		}
		start := s.at
		s.string()
		end := s.at
		s.expect(':')
		if s.err == nil {
			s.visit(func() { member(s.data[start+1 : end-1]) })
		}
	})
}

// Array calls element for each element, under the rules of Object.
func (s *Scanner) Array(element func()) Span {
	return s.container('[', ']', func() { s.visit(element) })
}

func (s *Scanner) container(open, shut byte, entry func()) Span {
	if s.Peek() != open {
		return s.Value()
	}
	start := s.at
	s.at++
	s.depth++
	if s.depth > MaxDepth {
		s.fail(ErrDepth)
	}
	for more := s.Peek() != shut; more && s.err == nil; {
		entry()
		more = s.Peek() == ','
		if more {
			s.at++
		}
	}
	s.expect(shut)
	s.depth--
	return s.since(start)
}

// visit lets read take the next value, and skips that value if it did not.
func (s *Scanner) visit(read func()) {
	s.Peek()
	before := s.at
	read()
	if s.at == before {
		s.Value()
	}
}

func (s *Scanner) since(start int) Span {
	if s.err != nil {
		return Span{}
	}
	return Span{start, s.at}
}

func (s *Scanner) fail(err error) {
	if s.err == nil {
		s.err = err
	}
	s.at = len(s.data)
}

func (s *Scanner) expect(c byte) {
	if s.Peek() != c {
		s.fail(ErrSyntax)
		return
	}
	s.at++
}

func (s *Scanner) literal(word string) {
	if end := s.at + len(word); end <= len(s.data) && string(s.data[s.at:end]) == word {
		s.at = end
		return
	}
	s.fail(ErrSyntax)
}

func (s *Scanner) number() {
	s.accept('-', '-')
	if !s.accept('0', '0') {
		s.digits()
	}
	if s.accept('.', '.') {
		s.digits()
	}
	if s.accept('e', 'E') {
		s.accept('+', '-')
		s.digits()
	}
}

func (s *Scanner) accept(a, b byte) bool {
	if s.at < len(s.data) && (s.data[s.at] == a || s.data[s.at] == b) {
		s.at++
		return true
	}
	return false
}

func (s *Scanner) digits() {
	start := s.at
	for s.at < len(s.data) && s.data[s.at]-'0' < 10 {
		s.at++
	}
	if s.at == start {
		s.fail(ErrSyntax)
	}
}

func (s *Scanner) string() {
	special := nextSpecial(s.data, s.at+1)
	if special < len(s.data) && s.data[special] == '"' {
		s.at = special + 1
		return
	}
	end := endOfString(s.data, special)
	if end < 0 {
		s.fail(ErrSyntax)
		return
	}
	s.at = end
}

// nextSpecial finds the next quote, backslash or control byte, eight bytes at a time.
func nextSpecial(data []byte, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(data); i += 8 {
		word := binary.LittleEndian.Uint64(data[i:])
		// A subtraction sets the high bit of each byte that equals a quote, equals a backslash, or is below a space.
		// The mask then clears the bytes whose high bit was set before, which are not ASCII.
		found := (((word ^ ones*'"') - ones) | ((word ^ ones*'\\') - ones) | (word - ones*' ')) &^ word & highs
		if found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(data) && data[i] != '"' && data[i] != '\\' && data[i] >= ' ' {
		i++
	}
	return i
}
