package unwrap

import (
	"slices"
	"strings"

	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/text/jsonspan"
)

var textFields = []string{"text", "content", "output", "stdout", "stderr", "result", "body"}

// A field is a JSON string that may hold a tool's text. Its value, without the
// quotes, is text[start:end].
type field struct {
	name       string
	start, end int
}

func (f field) decode(text string) string { return jsonspan.Unescape(text[f.start:f.end]) }

// findFields finds such strings without parsing the JSON around them, which may
// be cut in half, spliced onto another document, or mixed with plain lines.
// In JSON that a command printed, a string of any name counts if it has many lines.
func findFields(text string, anyName bool) []field {
	var fields []field
	for at := 0; ; {
		colon := strings.Index(text[at:], `":`)
		if colon < 0 {
			return fields
		}
		colon += at
		at = colon + 2
		name := keyBefore(text[:colon])
		named := slices.Contains(textFields, name)
		if name == "" || !named && !anyName {
			continue
		}
		start := at + 1
		if strings.HasPrefix(text[at:], ` "`) {
			start++
		} else if !strings.HasPrefix(text[at:], `"`) {
			continue
		}
		end, ok := stringEnd(text, start)
		if ok && (named || end-start >= Threshold && strings.Count(text[start:end], `\n`) >= 20) {
			fields = append(fields, field{name, start, end})
		}
		at = min(end+1, len(text))
	}
}

// keyBefore gives the field name that text ends with, if it stands where JSON has a key.
func keyBefore(text string) string {
	tail := text[max(0, len(text)-40):]
	name := tail[strings.LastIndexByte(tail, '"')+1:]
	if name == tail {
		return ""
	}
	before := strings.TrimRight(text[:len(text)-len(name)-1], " \t\r\n")
	if !strings.HasSuffix(before, "{") && !strings.HasSuffix(before, ",") {
		return ""
	}
	return name
}

// stringEnd finds a string's closing quote. After a cut, a quote closes it only
// where JSON could go on, because the cut may have taken a quote's backslash.
func stringEnd(text string, start int) (end int, ok bool) {
	checked, wasCut := start, false
	for at := start; at < len(text); at++ {
		switch text[at] {
		case '\\':
			at++
		case '\n':
			return at, false
		case '"':
			rest := text[at+1:]
			if rest == "" || strings.ContainsAny(rest[:1], "}\r\n") || strings.HasPrefix(rest, `,"`) {
				return at, true
			}
			wasCut = wasCut || dialect.HasTruncationMark(text[checked:at])
			checked = at
			if !wasCut {
				return at, rest[0] == ','
			}
		}
	}
	return len(text), true
}
