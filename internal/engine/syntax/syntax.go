// Package syntax knows the lines with which test runners, builders and CI services tell of their work.
package syntax

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"everestagi.com/everest/internal/engine/notice"
)

// A Meaning is what a tool says with one form of line.
type Meaning uint8

// The meanings. Those before News are routine.
const (
	Started    Meaning = iota + 1 // a test has started
	Passed                        // a test has passed
	Step                          // something was built, fetched or found in order
	Heading                       // a step, whose own output follows
	CIMark                        // a CI service's bookkeeping
	News                          // a step has changed something
	StepFailed                    // a CI service says that a step has failed
	Failed                        // a test has failed
)

// A Form is one line of a tool's syntax, after its indentation.
type Form struct {
	Meaning Meaning
	starts  string
	// numbered is set if a digit must follow starts.
	numbered bool
	// versioned is set if a name and its version are all that follows starts.
	versioned bool
	// holds stands somewhere between starts and ends.
	holds string
	ends  string
	// timed is set if a time or a percentage may follow ends.
	timed bool
	// A line that holds unless is not of this form.
	unless string
	// matches, if not nil, describes a line whose few fixed words would not tell it.
	matches *regexp.Regexp
	// common is set if people use the same words in their own scripts. A line that holds mark is the tool's all the same.
	common bool
	mark   string
	// example is one real line. The tests check that it has this form and no earlier one.
	example string
}

// A Line is one that has a known form. The zero Line has none.
type Line struct {
	*Form
	// Labelled is set if a task runner has put its labels before it.
	Labelled bool
}

// Is reports whether the line has a form, and that has a meaning.
func (l Line) Is(meaning Meaning) bool { return l.Form != nil && l.Meaning == meaning }

// IsRoutine reports whether the line only says that things go as they should.
func (l Line) IsRoutine() bool { return l.Form != nil && l.Meaning < News }

// MayHoldCIMark spares nearly every output a search of its lines.
func MayHoldCIMark(output string) bool {
	return slices.ContainsFunc(forms, func(f Form) bool { return f.Meaning == CIMark && strings.Contains(output, f.starts) })
}

// OpensStep reports whether a CI service starts a step with a line.
func OpensStep(text string) bool {
	return strings.HasPrefix(text, "##[group]Run ") || strings.HasPrefix(text, "travis_time:start:") || strings.HasPrefix(text, "section_start:")
}

// CouldBeAnyScripts reports whether a line of this form is known only by a word or a symbol that any checklist may have too.
func (f *Form) CouldBeAnyScripts(text string) bool {
	isMarked := f.mark != "" && strings.Contains(text, f.mark)
	return !isMarked && (f.common || f.isTick())
}

func (f *Form) isTick() bool { return f.starts != "" && f.starts[0] >= utf8.RuneSelf }

// Pattern gives the text that the lines of its form have in common, with wildcards.
func (l Line) Pattern() string {
	pattern := l.starts + notice.Wildcard
	if l.Labelled {
		pattern = notice.Wildcard + " " + pattern
	}
	if l.holds != "" {
		pattern += l.holds + notice.Wildcard
	}
	pattern += l.ends
	if l.timed {
		pattern += notice.Wildcard
	}
	return notice.Collapse(pattern)
}

// TestName gives the first word after the form's opening, which is all of a test's name where tests run side by side.
func (l Line) TestName(text string) string {
	_, rest, _ := strings.Cut(text, l.starts)
	name, _, _ := strings.Cut(strings.TrimLeft(rest, " "), " ")
	return name
}

// Of finds the form of a line that has been trimmed.
func Of(text string) Line {
	if text == "" {
		return Line{}
	}
	if form := formOf(text); form != nil {
		return Line{Form: form}
	}
	if rest := withoutLabels(text); len(rest) < len(text) {
		return Line{Form: formOf(rest), Labelled: true}
	}
	return Line{}
}

// formsByFirstByte spares a line the forms that start otherwise.
var formsByFirstByte = func() (index [256][]*Form) {
	for i := range forms {
		f := &forms[i]
		for first := range index {
			if f.starts == "" && (!f.numbered || isDigit(byte(first))) || f.starts != "" && int(f.starts[0]) == first {
				index[first] = append(index[first], f)
			}
		}
	}
	return index
}()

func formOf(text string) *Form {
	last := text[len(text)-1]
	untimed := withoutTiming(text)
	for _, f := range formsByFirstByte[text[0]] {
		if f.mayEndWith(last, untimed) && f.fits(text) {
			return f
		}
	}
	return nil
}

// withoutLabels takes off what a task runner puts before each line of a task: "[test] ", "shop:test: " or "web-1 | ".
func withoutLabels(text string) string {
	const maxLabels, maxLength = 3, 60
	for range maxLabels {
		label, rest, _ := strings.Cut(text[:min(len(text), maxLength)], " ")
		if label == "" || rest == "" {
			break
		}
		rest = strings.TrimLeft(text[len(label):], " ")
		last := label[len(label)-1]
		switch {
		case label[0] == '[' && last == ']' && len(label) > len("[+]"):
		case last == ':' && strings.Count(label, ":") > 1:
		case label == "#": // TAP's comment, in which one runner quotes another
		case strings.HasPrefix(rest, "| ") || strings.HasPrefix(rest, "– "):
			_, rest, _ = strings.Cut(rest, " ")
			rest = strings.TrimLeft(rest, " ")
		default:
			return text
		}
		if rest == "" || failingLabel.MatchString(label) {
			break
		}
		text = rest
	}
	return text
}

var failingLabel = regexp.MustCompile(`(?i)\b(err|fail|fatal|warn)`)

// mayEndWith spares most lines the work of fits.
func (f *Form) mayEndWith(last byte, untimed string) bool {
	if f.timed {
		return untimed != "" && untimed[len(untimed)-1] == f.ends[len(f.ends)-1]
	}
	return f.ends == "" || last == f.ends[len(f.ends)-1]
}

func (f *Form) fits(text string) bool {
	rest, ok := strings.CutPrefix(text, f.starts)
	if !ok || f.numbered && (rest == "" || !isDigit(rest[0])) {
		return false
	}
	if f.versioned && !endsWithVersion(rest) {
		return false
	}
	if f.timed {
		rest = withoutTiming(rest)
	}
	between, ok := strings.CutSuffix(rest, f.ends)
	if !ok || !strings.Contains(between, f.holds) {
		return false
	}
	if f.unless != "" && strings.Contains(text, f.unless) || f.matches != nil && !f.matches.MatchString(text) {
		return false
	}
	// A tick may also be the first column of a table.
	if f.isTick() && hasColumns(rest) {
		return false
	}
	// "✓ 288 PASSED, 12 FAILED" is no passing test.
	return f.Meaning >= News || !strings.Contains(text, "FAIL") && !strings.Contains(text, "ERROR")
}

// hasColumns reports whether padding parts a text, before any time at its end.
func hasColumns(text string) bool {
	text = withoutTiming(strings.TrimLeft(text, " "))
	return strings.Contains(text, "  ") || strings.Contains(text, "\t")
}

func endsWithVersion(text string) bool {
	_, version, _ := strings.Cut(text, " ")
	return len(version) > 1 && version[0] == 'v' && isDigit(version[1]) && !strings.Contains(version, " ")
}

// DrawsBar recognises a bar such as "[====>     ]", which a tool prints line after line where it has no terminal to write over.
func DrawsBar(text string) bool {
	const minWidth = 10
	end := strings.LastIndexByte(text, ']')
	if end < minWidth {
		return false
	}
	track := strings.TrimRight(text[:end], "=> ")
	return end-len(track) >= minWidth && strings.HasSuffix(track, "[") && strings.Contains(text[len(track):end], ">")
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
