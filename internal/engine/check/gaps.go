package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/engine/notice"
)

// leaveOut puts a gap in the place of lines of some roles. what has been proved of them.
func (s *Sheet) leaveOut(lines []Line, what string, roles ...Role) error {
	if err := s.mayTakeAway(lines, roles...); err != nil {
		return err
	}
	s.Facts.Hides = true
	if !s.OfFile && !slices.ContainsFunc(lines, func(line Line) bool { return line.Role == Source }) {
		s.emit(noteFor(lines, notice.Gap(rangeOf(lines), what)))
		return nil
	}
	first, _, firstNumbered := cutLineNumber(lines[0].text)
	last, _, lastNumbered := cutLineNumber(lines[len(lines)-1].text)
	var numbers notice.Range
	if firstNumbered && lastNumbered && last-first == len(lines)-1 {
		numbers = notice.Range{First: first, Last: last}
	}
	s.emit(noteFor(lines, notice.GapInFile(len(lines), numbers, what)))
	return nil
}

// Listed is a gap that lists the diagnostics in it. Their headings and their quotes of the source go,
// as do further lines that are in sight above, word for word.
type Listed struct {
	Span
	Diagnostics []notice.Diagnostic
	// Repeats maps the index of each such further line to that of its twin.
	Repeats map[int]int
}

func (l Listed) prove(s *Sheet, before []Line) error {
	rest := l.Diagnostics
	for i := 0; i < len(before); i++ {
		index := l.From + i
		twin, repeats := l.Repeats[index]
		length := 0
		if len(rest) > 0 {
			length = s.states(index, l.To, rest[0])
		}
		switch text := before[i].text; {
		case length > 0:
			rest = rest[1:]
			i += length - 1
		case len(rest) > 0 && isHeadingIn(rest[0].File, text), isQuote(text):
		case i+1 < len(before) && isUnderline(before[i+1].text):
		case repeats && s.inSightBefore(twin, index) && trimBlanks(s.lines[twin].text) == trimBlanks(text):
		default:
			return fmt.Errorf("a list of diagnostics leaves out line %d", before[i].first)
		}
	}
	if len(rest) > 0 || len(l.Diagnostics) == 0 {
		return errors.New("a list of diagnostics does not match its lines")
	}
	return s.leaveOut(before, notice.Diagnostics(l.Diagnostics), Diagnostic)
}

// states gives how many lines, from index on, say a diagnostic and nothing more. It is 0 if they do not.
func (s *Sheet) states(index, end int, d notice.Diagnostic) int {
	text := s.lines[index].text
	if text == d.Message && index+1 < end && trimBlanks(s.lines[index+1].text) == "--> "+d.File+":"+d.Place {
		return 2
	}
	if strings.Join(strings.Fields(text), " ") == d.Place+" "+d.Message {
		// The file is the heading above.
		for index > 0 && strings.HasPrefix(s.lines[index].text, " ") {
			index--
		}
		if s.lines[index].text == d.File {
			return 1
		}
		return 0
	}
	rest, inFile := strings.CutPrefix(text, d.File)
	place, says := strings.CutSuffix(rest, d.Message)
	if inFile && says && strings.ReplaceAll(strings.Trim(place, ":() "), ",", ":") == d.Place {
		return 1
	}
	return 0
}

// isHeadingIn recognises a file's name alone, or with the function that the next messages are about.
func isHeadingIn(file, text string) bool {
	return text == file || strings.HasPrefix(text, file+": ") && strings.Count(text, ": ") == 1 && strings.HasSuffix(text, ":")
}

// isQuote recognises "12 | source", its underline, and the blank line after a message.
func isQuote(text string) bool {
	rest := strings.TrimLeft(text, " 0123456789")
	return isBlank(text) || strings.HasPrefix(rest, "|") || rest == "..." || isUnderline(text)
}

func isUnderline(text string) bool {
	return strings.Contains(text, "^") && strings.Trim(text, " \t^~") == ""
}

// Generated is a gap in the diff of a file that a tool writes.
type Generated struct {
	Span
	// Header is the index of that file's "diff --git" line.
	Header int
}

func (g Generated) prove(s *Sheet, before []Line) error {
	if !s.inSightBefore(g.Header, g.From) || !s.startsGeneratedDiff(g.Header) {
		return errors.New("a file is not known to be generated")
	}
	added, removed := 0, 0
	inHunk := false
	for i := g.Header + 1; i < g.To; i++ {
		text := s.lines[i].text
		inHunk = inHunk || strings.HasPrefix(text, "@@")
		switch {
		case strings.HasPrefix(text, "diff "):
			return errors.New("a gap runs into another file's diff")
		case i >= g.From && inHunk && strings.HasPrefix(text, "+"):
			added++
		case i >= g.From && inHunk && strings.HasPrefix(text, "-"):
			removed++
		}
	}
	return s.leaveOut(before, notice.Generated(added, removed), Diff)
}

// startsGeneratedDiff goes by the file's path, or by its own first lines.
func (s *Sheet) startsGeneratedDiff(header int) bool {
	text := s.lines[header].text
	if !strings.HasPrefix(text, "diff --git ") {
		return false
	}
	if command.IsGenerated(text[strings.LastIndexByte(text, ' ')+1:]) {
		return true
	}
	atTop := false
	for _, line := range s.lines[header+1 : min(len(s.lines), header+16)] {
		if strings.HasPrefix(line.text, "@@") {
			atTop = strings.Contains(line.text, " +1,")
		}
		if atTop && command.IsGeneratedBanner(line.text) {
			return true
		}
	}
	return false
}

// Inside is a gap within an HTML element, such as a script, that opens on the line before.
type Inside struct {
	Span
	Element string
}

func (in Inside) prove(s *Sheet, before []Line) error {
	if !s.inSightBefore(in.From-1, in.From) {
		return errors.New("an element's opening is not in sight")
	}
	opening := s.lines[in.From-1].text
	closing := "</" + in.Element
	isOpen := strings.LastIndex(opening, "<"+in.Element) > strings.LastIndex(opening, closing)
	if !isOpen || slices.ContainsFunc(before, func(line Line) bool { return strings.Contains(line.text, closing) }) {
		return errors.New("a gap is not inside its element")
	}
	return s.leaveOut(before, notice.Inside(in.Element), Plain)
}

// Unasked is a gap whose lines hold no term of the agent's own question.
type Unasked struct {
	Span
	Question string
	Terms    []string // in lower case
	Declared []string // names that the lines hold
}

func (u Unasked) prove(s *Sheet, before []Line) error {
	var joined strings.Builder
	for i := range before {
		joined.WriteString(before[i].text + "\n")
	}
	text := joined.String()
	lower := strings.ToLower(text)
	question := strings.ToLower(u.Question)
	if len(u.Terms) == 0 {
		return errors.New("the agent asked no question")
	}
	for _, term := range u.Terms {
		if !strings.Contains(question, term) || strings.Contains(lower, term) {
			return errors.New("a gap holds what the agent asked about")
		}
	}
	for _, name := range u.Declared {
		at := strings.Index(text, name)
		if at < 0 {
			return errors.New("a gap lacks a name that its note lists")
		}
		text = text[at:]
	}
	return s.leaveOut(before, notice.Unasked(u.Terms, u.Declared), Plain, Source)
}

// Chosen is a gap that the model-backed compressor chose. Its note claims nothing but that.
type Chosen struct {
	Span
	Remark string
	// Summary, if any, goes before the gap.
	Summary string
	// Question is the agent's. Without one, no line of a read may go.
	Question string
}

func (c Chosen) prove(s *Sheet, before []Line) error {
	roles := []Role{Plain, JSON, Diagnostic}
	if c.Summary == "" {
		roles = append(roles, Hit, Diff)
	} else {
		s.emit(noteFor(before[:1], notice.Summary(c.Summary)))
	}
	if c.Summary == "" && c.Question != "" {
		roles = append(roles, Source)
	}
	return s.leaveOut(before, notice.ModelsChoice(c.Remark), roles...)
}

// AgentLimit is about the 10,000 tokens, in bytes, that agents let through of one output.
const AgentLimit = 41_000

// MinLinesAfterEarly is how many lines, at least, follow an Early gap.
const MinLinesAfterEarly = 10

// Early is a gap well before the end of a log that is longer than AgentLimit. Its note says that nothing is known of its lines.
type Early struct{ Span }

func (e Early) prove(s *Sheet, before []Line) error {
	if s.bytes <= AgentLimit || len(s.lines)-e.To < MinLinesAfterEarly {
		return errors.New("a gap that says nothing of its lines is not in the early part of a very long log")
	}
	return s.leaveOut(before, notice.Early, Plain)
}

// Clip makes gaps inside one line.
type Clip struct {
	Span
	// Bytes are the stretches that go, in order.
	Bytes []Span
}

func (c Clip) prove(s *Sheet, before []Line) error {
	text := before[0].text
	var clipped strings.Builder
	done := 0
	for _, stretch := range c.Bytes {
		if len(before) != 1 || stretch.From < done || stretch.To <= stretch.From || stretch.To > len(text) {
			return errors.New("a clip lies outside its line")
		}
		if splitsCharacter(text, stretch.From) || splitsCharacter(text, stretch.To) || insideURL(text, stretch.From) || insideURL(text, stretch.To) {
			return errors.New("a clip splits a character or a URL")
		}
		clipped.WriteString(text[done:stretch.From] + notice.Clipped(stretch.To-stretch.From))
		done = stretch.To
	}
	clipped.WriteString(text[done:])
	line := before[0]
	// The mark is all that must stay of a line that the agent has cut.
	line.truncated = line.truncated && len(dialect.TruncationMarks(clipped.String())) != len(dialect.TruncationMarks(text))
	if err := s.mayTakeAway([]Line{line}, Plain, Hit, JSON); err != nil {
		return err
	}
	s.Facts.Hides = true
	s.emit(before[0].with(clipped.String()))
	return nil
}

func splitsCharacter(text string, at int) bool {
	return at < len(text) && !utf8.RuneStart(text[at]) && utf8.ValidString(text)
}

func insideURL(text string, at int) bool {
	const ends = " \t\"'<>`"
	if at == len(text) || strings.IndexByte(ends, text[at]) >= 0 {
		return false
	}
	return strings.Contains(text[strings.LastIndexAny(text[:at], ends)+1:at], "://")
}
