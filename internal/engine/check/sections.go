package check

import (
	"errors"
	"strings"

	"everestagi.com/everest/internal/text/jsonspan"
)

// A decoded JSON string stands between these, on lines of its own.
const (
	OpenString  = `"""` + "\n"
	CloseString = `"""`
)

// A Piece is a stretch of one text part, with any long JSON strings in that part decoded.
type Piece struct {
	Text string
	// Encoded, if not 0, says that Text ends with OpenString, and that the next pieces
	// hold the string that takes this many bytes where it is still escaped.
	Encoded int
}

var errPieces = errors.New("the decoded text does not add up to the result")

// Decoding proves that pieces are all of a text part, in order, with nothing changed but JSON's escapes.
func Decoding(part string, pieces []Piece) error {
	rest, ok := consume(part, pieces)
	if !ok || len(rest) > 0 {
		return errPieces
	}
	return nil
}

// consume matches text against the first pieces, and gives the others.
func consume(text string, pieces []Piece) (rest []Piece, ok bool) {
	afterString := false
	for text != "" || afterString {
		if len(pieces) == 0 {
			return nil, false
		}
		piece := pieces[0]
		pieces = pieces[1:]
		literal := piece.Text
		if afterString {
			literal, ok = strings.CutPrefix(literal, CloseString)
			// A string that the agent cut short has no closing quote.
			if !ok || text != "" && text[0] != '"' {
				return nil, false
			}
			text = strings.TrimPrefix(text, `"`)
		}
		afterString = piece.Encoded > 0
		if afterString {
			literal = strings.TrimSuffix(literal, OpenString) + `"`
		}
		text, ok = strings.CutPrefix(text, literal)
		if !ok || piece.Encoded > len(text) {
			return nil, false
		}
		if afterString {
			pieces, ok = consume(jsonspan.Unescape(text[:piece.Encoded]), pieces)
			if !ok {
				return nil, false
			}
			text = text[piece.Encoded:]
		}
	}
	return pieces, true
}
