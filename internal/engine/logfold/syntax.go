package logfold

import (
	"regexp"
	"strings"

	"everestagi.com/everest/internal/engine/notice"
)

// A meaning is what a test runner or a CI service says with one form of line.
type meaning uint8

const (
	routine    meaning = iota + 1 // a test started or passed, a package was built, or a step was timed
	testFailed                    // the line names a test that failed
)

// A form is one line of a tool's syntax, after its indentation.
type form struct {
	meaning meaning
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
	// inAnswers is set if the line is no row even of an answer.
	inAnswers bool
	// example is one real line. The tests check that it has this form and no earlier one.
	example string
}

// syntax lists the forms that the structure of a log could not tell: their free text would
// make each line look unfamiliar, and a test's name may hold any word.
var syntax = []form{
	{meaning: routine, starts: "=== RUN ", example: "=== RUN   TestTotal/empty_cart"},
	{meaning: routine, starts: "=== PAUSE ", example: "=== PAUSE TestTotal"},
	{meaning: routine, starts: "=== CONT ", example: "=== CONT  TestTotal"},
	{meaning: routine, starts: "--- PASS: ", ends: "s)", example: "    --- PASS: TestTotal/empty_cart (0.00s)"},
	{meaning: routine, ends: " PASSED", timed: true, unless: "NOT PASSED", example: "tests/test_cart.py::test_error[0] PASSED  [ 51%]"},
	{meaning: routine, ends: " ... ok", timed: true, example: "test cart::rejects_an_error ... ok"},
	{meaning: routine, ends: "...ok", example: "  cart_tests: rejects_an_error_test...ok"},
	{meaning: routine, ends: "...OK", example: "3/40 cart.test.rejects an error...OK"},
	{meaning: routine, starts: "ok ", numbered: true, unless: " # ", example: "ok 12 - fails on an empty cart"},
	{meaning: routine, starts: "ok - ", unless: " # ", example: "ok - fails on an empty cart"},
	{meaning: routine, starts: "# Subtest: ", example: "# Subtest: fails on an empty cart"},
	{meaning: routine, starts: "✓ ", example: "    ✓ shows an error (3 ms)"},
	{meaning: routine, starts: "✔ ", example: "  ✔ shows an error"},
	{meaning: routine, starts: "√ ", example: "  √ shows an error"},
	{meaning: routine, starts: "(pass) ", example: "(pass) cart > shows an error [0.12ms]"},
	{meaning: routine, starts: "[+] ", ends: "ms)", example: "  [+] shows an error 12ms (9ms|3ms)"},
	{meaning: routine, starts: "Passed ", ends: "s]", example: "  Passed Shop.CartTests.ShowsAnError [< 1 ms]"},
	{meaning: routine, starts: "PASS [", example: "        PASS [   0.011s] shop cart::shows_an_error"},
	{meaning: routine, starts: "[ RUN ", example: "[ RUN      ] Cart.ShowsAnError"},
	{meaning: routine, starts: "[       OK ] ", example: "[       OK ] Cart.ShowsAnError (0 ms)"},
	{meaning: routine, starts: "Start ", matches: regexp.MustCompile(`^Start +\d+: \S+$`), example: "      Start  7: cart_shows_an_error"},
	{meaning: routine, holds: " Passed ", ends: " sec", example: " 7/40 Test  #7: cart_shows_an_error ......   Passed    0.01 sec"},
	{meaning: routine, starts: "//", holds: " PASSED in ", ends: "s", example: "//shop:cart_test      (cached) PASSED in 0.4s"},
	{meaning: routine, starts: "Compiling ", versioned: true, example: "   Compiling thiserror v2.0.12"},
	{meaning: routine, starts: "Checking ", versioned: true, example: "    Checking thiserror v2.0.12"},
	{meaning: routine, starts: "Downloaded ", versioned: true, example: "  Downloaded thiserror v2.0.12"},
	{meaning: routine, holds: ": Refreshing state... ", ends: "]", inAnswers: true, example: "aws_s3_bucket.logs: Refreshing state... [id=logs]"},
	{meaning: routine, starts: "travis_time:", example: "travis_time:end:0a1b:start=1,finish=2,duration=1"},
	{meaning: routine, starts: "travis_fold:", example: "travis_fold:start:install.1"},

	{meaning: testFailed, starts: "--- FAIL: ", example: "--- FAIL: TestTotal (0.00s)"},
	{meaning: testFailed, starts: "FAILED ", example: "FAILED tests/test_cart.py::test_total - assert 1 == 2"},
	{meaning: testFailed, starts: "FAIL: ", example: "FAIL: test_total (test_cart.Cart.test_total)"},
	{meaning: testFailed, starts: "ERROR: test", example: "ERROR: test_total (test_cart.Cart.test_total)"},
	{meaning: testFailed, starts: "___", ends: "___", example: "_______ test_total _______"},
	{meaning: testFailed, ends: " FAILED", timed: true, example: "tests/test_cart.py::test_total FAILED  [ 51%]"},
	{meaning: testFailed, starts: "---- ", ends: " stdout ----", example: "---- cart::total stdout ----"},
	{meaning: testFailed, starts: "not ok ", example: "not ok 12 - adds up"},
	{meaning: testFailed, starts: "● ", example: "  ● cart › adds up"},
	{meaning: testFailed, starts: "✕ ", example: "    ✕ adds up (3 ms)"},
	{meaning: testFailed, starts: "(fail) ", example: "(fail) cart > adds up [0.12ms]"},
	{meaning: testFailed, starts: "Failed ", ends: "s]", example: "  Failed Shop.CartTests.AddsUp [12 ms]"},
	{meaning: testFailed, starts: "[  FAILED  ] ", example: "[  FAILED  ] Cart.AddsUp (0 ms)"},
}

// formsByFirstByte spares a line the forms that start otherwise.
var formsByFirstByte = func() (index [256][]int) {
	for i, f := range syntax {
		for first := range index {
			if f.starts == "" || int(f.starts[0]) == first {
				index[first] = append(index[first], i)
			}
		}
	}
	return index
}()

// formOf finds the form of a line that has been trimmed and is not empty.
func formOf(text string) (index int, found bool) {
	last := text[len(text)-1]
	untimed := withoutTiming(text)
	for _, index := range formsByFirstByte[text[0]] {
		if f := &syntax[index]; f.mayEndWith(last, untimed) && f.fits(text) {
			return index, true
		}
	}
	return 0, false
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
		if rest == "" || MentionsFailure(label) {
			break
		}
		text = rest
	}
	return text
}

// mayEndWith spares most lines the work of fits.
func (f *form) mayEndWith(last byte, untimed string) bool {
	if f.timed {
		return untimed != "" && untimed[len(untimed)-1] == f.ends[len(f.ends)-1]
	}
	return f.ends == "" || last == f.ends[len(f.ends)-1]
}

func (f *form) fits(text string) bool {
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
	// "✓ 288 PASSED, 12 FAILED" is no passing test.
	return f.meaning != routine || !strings.Contains(text, "FAIL") && !strings.Contains(text, "ERROR")
}

func endsWithVersion(text string) bool {
	_, version, _ := strings.Cut(text, " ")
	return len(version) > 1 && version[0] == 'v' && isDigit(version[1]) && !strings.Contains(version, " ")
}

var isOfTiming = func() (table [256]bool) {
	for _, c := range []byte(" []()%/.:0123456789ms<") {
		table[c] = true
	}
	return table
}()

// endsWithRemark reports whether a line ends with words in brackets, as against a time.
func endsWithRemark(text string) bool {
	if last := text[len(text)-1]; last != ')' && last != ']' {
		return false
	}
	opening := strings.LastIndexAny(text, "([")
	return opening > 0 && text[opening-1] == ' ' && withoutTiming(text[opening:]) != ""
}

// withoutTiming takes a time or a percentage, and its padding, off a line's end.
func withoutTiming(text string) string {
	for text != "" && isOfTiming[text[len(text)-1]] {
		text = text[:len(text)-1]
	}
	return text
}

func (f *form) pattern() string {
	pattern := f.starts + notice.Wildcard
	if f.holds != "" {
		pattern += f.holds + notice.Wildcard
	}
	pattern += f.ends
	if f.timed {
		pattern += notice.Wildcard
	}
	return collapseSpaces(pattern)
}

func collapseSpaces(text string) string {
	return strings.Join(strings.FieldsFunc(text, isBlankRune), " ")
}

func isBlankRune(r rune) bool { return r == ' ' || r == '\t' }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// labelledFormOf is formOf for a line that may start with a task runner's labels.
func labelledFormOf(text string) (index int, labelled, found bool) {
	index, found = formOf(text)
	if found {
		return index, false, true
	}
	if rest := withoutLabels(text); len(rest) < len(text) {
		index, found = formOf(rest)
	}
	return index, true, found
}

// TellsOfBuild reports whether a line only says that a package is being built or fetched.
func TellsOfBuild(text string) bool {
	text = strings.TrimSpace(text)
	if !strings.Contains(text, " v") {
		return false
	}
	index, _, found := labelledFormOf(text)
	return found && syntax[index].versioned
}
