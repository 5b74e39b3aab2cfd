package check

import (
	"strings"
	"unicode/utf8"

	"everestagi.com/everest/internal/engine/figure"
	"everestagi.com/everest/internal/engine/notice"
)

// A CI service's time, with 0 for each digit.
const stampForm = "0000-00-00T00:00:00.0000000Z"

// MaxSilence is how many seconds may pass between two lines whose times are dropped. The notes' spans show any longer wait.
const MaxSilence = 30

func proveDropStamps(s *Sheet, before []Line, reform Reform) bool {
	label := reform.Shared[0]
	heading := len(s.out)
	s.emit(noteFor(before[:1], ""))
	var firstTime, lastTime string
	var last figure.Value
	proved := lineByLine(s, before, reform.After, func(line *Line, after string) bool {
		// A search or a read of the log may have put a line number first.
		lead := 0
		if _, rest, numbered := cutNumber(line.text); numbered && !hasForm(line.text, stampForm) && strings.IndexAny(rest, ":-\t") == 0 {
			lead = len(line.text) - len(rest) + 1
		}
		stamp, labelled := strings.CutPrefix(line.text[lead:], label)
		stamp = strings.TrimPrefix(stamp, "\ufeff")
		if !labelled || !hasForm(stamp, stampForm) {
			return false
		}
		lastTime = stamp[len("0000-00-00T"):len("0000-00-00T00:00:00")]
		now := figure.Clock(lastTime)
		if firstTime == "" {
			firstTime = lastTime
		} else if figure.Jump(last, now) > MaxSilence {
			return false
		}
		last = now
		rest, led := strings.CutPrefix(after, line.text[:lead])
		return led && rest == strings.TrimPrefix(stamp[len(stampForm):], " ")
	})
	s.out[heading].text = notice.Stamps(label, firstTime, lastTime)
	return proved && firstTime != ""
}

func hasForm(text, form string) bool {
	if len(text) < len(form) {
		return false
	}
	for i := range len(form) {
		if text[i] != form[i] && (form[i] != '0' || !isDigit(text[i])) {
			return false
		}
	}
	return true
}

func proveStripCodes(s *Sheet, before []Line, reform Reform) bool {
	return lineByLine(s, before, reform.After, func(line *Line, after string) bool {
		return !line.exact && equalButForCodes(line.text, after)
	})
}

// equalButForCodes reports whether after is text with some terminal codes left out.
func equalButForCodes(text, after string) bool {
	maySpell := strings.IndexByte(text, '^') >= 0
	for text != "" {
		plain := strings.IndexByte(text, '\x1b')
		if plain < 0 {
			plain = len(text)
		}
		if maySpell {
			before, _, _ := strings.Cut(text[:plain], "^[[")
			plain = len(before)
		}
		if !strings.HasPrefix(after, text[:plain]) {
			return false
		}
		text = text[plain:]
		after = after[plain:]
		if text == "" {
			break
		}
		length := codeLength(text)
		if length == 0 || strings.HasPrefix(after, text[:length]) && text[0] == '^' {
			if after == "" || after[0] != text[0] {
				return false
			}
			length = 1
			after = after[1:]
		}
		text = text[length:]
	}
	return after == ""
}

// codeLength measures the ECMA-48 code that a text starts with, or gives 0. GitHub's logs spell ESC as "^[".
func codeLength(text string) int {
	body, spelt := strings.CutPrefix(text, "^[")
	if !spelt {
		body = text[1:]
	}
	opening := len(text) - len(body)
	if body == "" {
		return 0
	}
	switch body[0] {
	case '[': // parameters, and one final character; a space there could as well start the text after a broken code
		final := 1
		for final < len(body) && '0' <= body[final] && body[final] <= '?' {
			final++
		}
		if final < len(body) && '@' <= body[final] && body[final] <= '~' {
			return opening + final + 1
		}
	case ']': // a title or a link, ended by BEL or ESC \
		if end := strings.IndexAny(body, "\a\x1b"); end > 0 && body[end] == '\a' {
			return opening + end + 1
		} else if end > 0 && strings.HasPrefix(body[end:], "\x1b\\") {
			return opening + end + 2
		}
	case '(', ')': // a character set
		if len(body) > 1 && body[1] < utf8.RuneSelf {
			return opening + 2
		}
	}
	return 0
}

func proveSplitAtReturns(s *Sheet, before []Line, reform Reform) bool {
	after := reform.After
	for i := range before {
		line := &before[i]
		if line.exact {
			return false
		}
		start := len(s.out)
		for rest := line.text; rest != ""; {
			end := strings.IndexByte(rest, '\r')
			if end < 0 {
				end = len(rest)
			}
			if erasure := strings.Index(rest[:end], "\b\b\b\b"); erasure >= 0 {
				end = erasure
			}
			if piece := rest[:end]; !isBlank(piece) {
				if len(after) == 0 || after[0] != piece {
					return false
				}
				s.emit(line.with(piece))
				s.out[len(s.out)-1].overwritten = true
				after = after[1:]
			}
			rest = strings.TrimLeft(rest[end:], "\r\b")
		}
		if len(s.out) > start {
			s.out[len(s.out)-1].overwritten = false
			continue
		}
		if len(after) == 0 || after[0] != "" {
			return false
		}
		s.emit(line.with(""))
		after = after[1:]
	}
	return len(after) == 0
}
