package logfold

import (
	"regexp"
	"strings"

	"everestagi.com/everest/internal/engine/notice"
	"everestagi.com/everest/internal/engine/syntax"
)

// A signal is what a line's words suggest. A word only ever adds a line to what is kept; the lack of a word never removes a line.
type signal uint8

const (
	saysFailure signal = 1 << iota
	saysOutcome        // such as "passed": after a number, it makes the line a tool's own summary
	saysTests          // an outcome that only a test has
	saysLevel          // of a logger
	isSummary
	isFrame // of a stack trace
	isNews  // by a tool's own syntax, as a failed test is
	nearFailure
)

type keyword struct {
	hash   uint32
	signal signal
}

// keywords is a hash table with open addressing. A map would double the time that a line takes.
var keywords = func() (table [1024]keyword) {
	add := func(words string, meaning signal) {
		for word := range strings.FieldsSeq(words) {
			for _, spelling := range []string{word, strings.ToUpper(word[:1]) + word[1:], strings.ToUpper(word)} {
				hash := readField(spelling, 0).hash
				slot := hash % uint32(len(table))
				for table[slot].signal != 0 && table[slot].hash != hash {
					slot = (slot + 1) % uint32(len(table))
				}
				table[slot] = keyword{hash, table[slot].signal | meaning}
			}
		}
	}
	add("error errors err fail fails failed failure failures failing fatal panic panicked exception traceback abort aborted "+
		"killed crash crashed segfault segmentation critical severe assertion denied refused ✗ ✘ ✕ ✖ × ❌", saysFailure)
	add("failed failing failures errors warnings problems skipped pending", saysOutcome)
	add("passed passing tests examples assertions", saysOutcome|saysTests)
	add("TRACE DEBUG INFO NOTICE WARN WARNING ERROR trace debug info warn", saysLevel)
	return table
}()

func signalOfWord(hash uint32) signal {
	for slot := hash % uint32(len(keywords)); keywords[slot].signal != 0; slot = (slot + 1) % uint32(len(keywords)) {
		if keywords[slot].hash == hash {
			return keywords[slot].signal
		}
	}
	return 0
}

// signalsOf reads a trimmed line's fields.
func signalsOf(text string, fields []field) (signals signal) {
	isZero := func(i int) bool { return i >= 0 && i < len(fields) && text[fields[i].start:fields[i].end] == "0" }
	for i, f := range fields {
		if f.class&digits != 0 {
			// A sanitizer puts the process's id first, as in "==12==ERROR".
			if text[f.end-1] == 'R' && strings.HasSuffix(text[:f.end], "=ERROR") {
				signals |= saysFailure
			}
			continue
		}
		said := signalOfWord(f.hash)
		if word := text[f.start:f.end]; len(word) > len("Error") && (strings.HasSuffix(word, "Error") || strings.HasSuffix(word, "Exception")) {
			said |= saysFailure
		}
		if said == 0 {
			continue
		}
		// "12 passed" and "Failures: 0" are counts, and a count of none is no failure.
		countedBefore := i > 0 && fields[i-1].class == digits && fields[i-1].end+1 == f.start
		countedAfter := i+1 < len(fields) && fields[i+1].class == digits && (text[f.end] == ':' || text[f.end] == '=')
		if said&saysOutcome != 0 && (countedBefore || countedAfter) {
			signals |= isSummary
		}
		if countedBefore && isZero(i-1) || countedAfter && isZero(i+1) {
			said &^= saysFailure
		}
		signals |= said &^ saysOutcome
	}
	if startsFrame(withoutMargin(text)) {
		signals |= isFrame
	}
	return signals
}

// withoutMargin takes off the mark with which one program quotes another, such as "= ", "| " or "==4711== ".
func withoutMargin(text string) string {
	if text[0] != '=' && text[0] != '|' && text[0] != '>' {
		return text
	}
	margin, rest, _ := strings.Cut(text, " ")
	rest = strings.TrimLeft(rest, " \t")
	if rest == "" || strings.Trim(margin, "=|>0123456789") != "" {
		return text
	}
	return rest
}

// startsFrame recognises a call in a stack trace of JavaScript, Java, .NET, Python, PHP, Ruby, Go or a debugger.
func startsFrame(text string) bool {
	if text[len(text)-1] == '\'' && strings.Contains(text, ":in ") {
		return true
	}
	switch text[0] {
	case 'a':
		return strings.HasPrefix(text, "at ")
	case 'b':
		return strings.HasPrefix(text, "by 0x")
	case 'F':
		return strings.HasPrefix(text, `File "`)
	case '#':
		return len(text) > 2 && isDigit(text[1])
	case '/':
		isBarePlace := strings.HasSuffix(strings.TrimRight(text, "0123456789"), ".php:")
		return isBarePlace || strings.Contains(text, ".go:")
	}
	return strings.Contains(text[max(0, len(text)-len(".go:12345 +0x1234")):], " +0x") && strings.Contains(text, ".go:")
}

var announcement = regexp.MustCompile(`\b(FAIL|FAILED|FAILURES?|ERRORS?|Traceback)\b|` +
	`(?i:(error|failure|fatal|exception|panic)s?(\[\w+)?\]?:|[1-9]\d* (failed|failures?|errors?)\b)`)

func announces(line string) bool {
	return announcement.MatchString(line[:min(len(line), announcementReach)])
}

const announcementReach = 300 // bytes of a line

// ReportsFailure reports whether any line of an output announces a failure, as against merely having such a word.
func ReportsFailure(output string) bool {
	return announcesIn(output, func(string) bool { return true })
}

// ReportsOwnFailure leaves out the rows of a table, whose failures are those of the things that it lists.
func ReportsOwnFailure(output string) bool {
	return announcesIn(output, func(line string) bool { return !isRecord(line) })
}

func announcesIn(output string, counts func(line string) bool) bool {
	var fields []field
	for line := range strings.Lines(output) {
		text := strings.TrimSpace(line[:min(len(line), announcementReach)])
		if text == "" || strings.HasPrefix(text, notice.Opening) {
			continue
		}
		if syntax.Of(text).IsRoutine() {
			continue
		}
		fields, _, _ = split(text, fields[:0])
		if signalsOf(text, fields)&saysFailure != 0 && announces(text) && counts(text) {
			return true
		}
	}
	return false
}

var cellBorder = regexp.MustCompile(`\s*[|\t]\s*|  +|,\S`)

// isRecord recognises a row of a table, or an object.
func isRecord(line string) bool {
	const minBorders = 3
	return strings.HasPrefix(line, `{"`) || len(cellBorder.FindAllStringIndex(line, minBorders)) == minBorders
}

// MentionsFailure reports whether one line has a word for a failure, or is a tool's own summary.
func MentionsFailure(line string) bool { return signalsOfLine(line)&(saysFailure|isSummary) != 0 }

// CountsTests reports whether one line is a runner's summary, such as "12 passed". Any script may count its errors.
func CountsTests(line string) bool {
	const both = isSummary | saysTests
	return signalsOfLine(line)&both == both
}

// ShowsFailure reports whether one line has a word for a failure, or is a call in a stack trace.
func ShowsFailure(line string) bool { return signalsOfLine(line)&(saysFailure|isFrame) != 0 }

func signalsOfLine(line string) signal {
	text, fields := splitLine(line)
	if text == "" {
		return 0
	}
	return signalsOf(text, fields)
}
