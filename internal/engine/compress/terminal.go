package compress

import (
	"regexp"
	"strings"
)

// cleanTerminal drops colour codes, and progress that a terminal would have overwritten.
func (p *page) cleanTerminal() {
	if !hasControls(p.Text) {
		return
	}
	cleaned := make([]row, 0, len(p.rows))
	for _, r := range p.rows {
		body := strings.TrimSuffix(r.text, "\r")
		if r.role != rolePlain || !hasControls(body) {
			cleaned = append(cleaned, r)
			continue
		}
		p.used("terminal codes")
		if strings.Contains(body, "\b\b") {
			body = backspaces.ReplaceAllString(body, "\r")
		}
		pending := ""
		for segment := range strings.SplitSeq(body, "\r") {
			if segment = stripEscapes(segment); isBlank(segment) && pending != "" {
				continue
			}
			// Text before a bare CR may be a line of its own, and then it stays.
			if !isBlank(pending) && !isProgress(pending) {
				cleaned = append(cleaned, row{text: pending, first: r.first, last: r.last})
			}
			pending = segment
		}
		r.text = pending
		cleaned = append(cleaned, r)
	}
	p.rows = cleaned
}

// Some meters go back to the start of their line with backspaces.
var backspaces = regexp.MustCompile("\b{4,}")

func hasControls(text string) bool {
	return strings.IndexByte(text, '\x1b') >= 0 || strings.IndexByte(text, '\r') >= 0 || strings.IndexByte(text, '\b') >= 0
}

// dropCarriageReturns runs once the rows whose line ends matter are known.
func (p *page) dropCarriageReturns() {
	for i := range p.rows {
		if r := &p.rows[i]; r.role == rolePlain || r.role == roleJSON {
			r.text = strings.TrimSuffix(r.text, "\r")
		}
	}
}

var meter = regexp.MustCompile(`\d ?%|(^|[ (\[|])\d+ ?/ ?\d+($|[ )\]:])|[█▏▎▍▌▋▊▉░▒▓━⠁-⣿]|[=#]{3}|\d ?[kKMG]i?B|^\s*[|/\\-]\s*$`)

func isProgress(text string) bool {
	return len(text) < 400 && meter.MatchString(text) && !mentionsFailure(text)
}

// stripEscapes removes ECMA-48 control sequences. One that is broken off stays.
func stripEscapes(text string) string {
	at := strings.IndexByte(text, '\x1b')
	if at < 0 {
		return text
	}
	var kept strings.Builder
	kept.Grow(len(text))
	for ; at >= 0; at = strings.IndexByte(text, '\x1b') {
		length := escapeLength(text[at:])
		if length == 0 {
			at++
		}
		kept.WriteString(text[:at])
		text = text[at+length:]
	}
	kept.WriteString(text)
	return kept.String()
}

func escapeLength(text string) int {
	if len(text) < 2 {
		return 0
	}
	switch text[1] {
	case '[':
		for i := 2; i < len(text) && text[i] >= ' ' && text[i] <= '~'; i++ {
			if text[i] >= '@' {
				return i + 1
			}
		}
	case ']': // a title or a link, ended by BEL or ESC \
		if end := 2 + strings.IndexAny(text[2:], "\a\x1b"); end >= 2 && text[end] == '\a' {
			return end + 1
		} else if end >= 2 && strings.HasPrefix(text[end:], "\x1b\\") {
			return end + 2
		}
	case '(', ')':
		if len(text) > 2 && text[2] < 0x80 {
			return 3
		}
	case '7', '8', '=', '>', 'M', 'c':
		return 2
	}
	return 0
}
