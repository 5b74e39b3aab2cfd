package compress

import (
	"regexp"
	"strings"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/notice"
)

// A diagnostic is one message of a compiler or a linter, with the lines that quote its source.
type diagnostic struct {
	check.Span
	notice.Diagnostic
	// headed is set if the first line names the file or the function, which the next diagnostics may stand under too.
	headed bool
	// rest are the indexes of the lines that go on with the message.
	rest []int
	// labels are the compiler's words under the quoted source. In Rust they are all that tells one "mismatched types" from another.
	labels string
}

var (
	// file:12:3: message, and file(12,3): message. The file may be on a drive of Windows. After more than one space comes indented source.
	placedMessage = regexp.MustCompile(`^((?:[./]*[A-Z]:)?[^\s:(]+\.\w+)(?::(\d+(?::\d+)?):?|\((\d+(?:,\d+)?)\):) (\S.*)`)
	// rustc and ruff give the place on the next line.
	arrowPlace = regexp.MustCompile(`^ *--> ([^\s:]+):(\d+:\d+)$`)
	// ESLint's default format gives the file as a heading.
	headedMessage = regexp.MustCompile(`^ +(\d+:\d+) +((?:warning|error|✖|⚠) .*)`)
	quoted        = regexp.MustCompile("`[^`]*`|'[^']*'|‘[^’]*’|\"[^\"]*\"")
	warning       = regexp.MustCompile(`(?i)^(\S+ )?(warning|note)\b|^[A-Z]{1,3}\d{3,4} `)
)

const maxDiagnostic = 1000 // bytes in its first line

// markDiagnostics finds the diagnostics, if there are many, and keeps them from being folded as a log's lines.
func markDiagnostics(p *page) (found []diagnostic) {
	const many = 6
	lines := p.lines()
	for i := 0; i < len(lines); i++ {
		if !mayHoldPlace(lines[i].Text()) && (i+1 == len(lines) || !isArrow(lines[i+1].Text())) {
			continue
		}
		d, ok := diagnosticAt(lines, i, found)
		if ok {
			found = append(found, d)
			i = d.To - 1
		}
	}
	if len(found) < many {
		return nil
	}
	for _, d := range found {
		setRole(lines[d.From:d.To], check.Diagnostic)
	}
	return found
}

func diagnosticAt(lines []check.Line, i int, before []diagnostic) (d diagnostic, ok bool) {
	text := lines[i].Text()
	if lines[i].Role != check.Plain || len(text) > maxDiagnostic {
		return d, false
	}
	d.Span = oneLine(i)
	if i+1 < len(lines) && lines[i+1].Role == check.Plain {
		if next := lines[i+1].Text(); isArrow(next) {
			if match := arrowPlace.FindStringSubmatch(next); match != nil {
				d.Diagnostic = notice.Diagnostic{File: match[1], Place: match[2], Message: text}
				d.To++
				return d.withBody(lines), true
			}
		}
	}
	if !mayHoldPlace(text) {
		return d, false
	}
	if match := placedMessage.FindStringSubmatch(text); match != nil {
		d.Diagnostic = notice.Diagnostic{File: match[1], Place: match[2] + strings.ReplaceAll(match[3], ",", ":"), Message: match[4]}
		d = d.withBody(lines)
		d.headed = isFreeAbove(lines, i, before) && namesFunction(lines[i-1].Text(), d.File)
		if d.headed {
			d.From--
		}
		return d, true
	}
	match := headedMessage.FindStringSubmatch(text)
	if match == nil || i == 0 {
		return d, false
	}
	d.Place = match[1]
	d.Message = strings.Join(strings.Fields(match[2]), " ")
	above := lines[i-1].Text()
	switch {
	case len(before) > 0 && before[len(before)-1].To == i && strings.HasPrefix(above, " ") && headedMessage.MatchString(above):
		d.File = before[len(before)-1].File
	case isFreeAbove(lines, i, before) && above != "" && above[0] != ' ':
		d.File = above
		d.headed = true
		d.From--
	default:
		return d, false
	}
	if d.To < len(lines) && lines[d.To].Role == check.Plain && lines[d.To].Text() == "" {
		d.To++
	}
	return d, true
}

func opensDiagnostic(text string) bool {
	return isArrow(text) || len(text) <= maxDiagnostic && mayHoldPlace(text) && (placedMessage.MatchString(text) || headedMessage.MatchString(text))
}

func isArrow(text string) bool { return strings.HasPrefix(text[indentOf(text):], "--> ") }

// isFreeAbove reports whether the line above one is plain, and no part of an earlier diagnostic.
func isFreeAbove(lines []check.Line, i int, before []diagnostic) bool {
	return i > 0 && lines[i-1].Role == check.Plain && (len(before) == 0 || before[len(before)-1].To < i)
}

// namesFunction recognises GCC's "cart.c: In function 'total':", in any language.
func namesFunction(text, file string) bool {
	rest, inFile := strings.CutPrefix(text, file+": ")
	return inFile && strings.HasSuffix(rest, ":") && !strings.Contains(rest, ": ")
}

// withBody takes in the lines that quote source, the indented rest of the message, and an empty line after them.
func (d diagnostic) withBody(lines []check.Line) diagnostic {
	const maxLines = 100
	isPlain := func(i int) bool { return i < len(lines) && lines[i].Role == check.Plain }
	for ; isPlain(d.To) && d.To-d.From < maxLines; d.To++ {
		text := lines[d.To].Text()
		switch {
		case text == "":
			d.To++
			return d
		case quotesSource(text):
			d.labels += labelIn(text)
		case isPlain(d.To+1) && isUnderline(lines[d.To+1].Text()):
		case text[0] == ' ' && !mayHoldPlace(text):
			d.rest = append(d.rest, d.To)
		default:
			return d
		}
	}
	return d
}

// mayHoldPlace spares most lines the regular expressions: it looks for a number after
// a file's extension, or for "12:3" at the start of an indented line.
func mayHoldPlace(text string) bool {
	if indent := indentOf(text); indent > 0 {
		digits := leadingDigits(text[indent:])
		return digits > 0 && strings.HasPrefix(text[indent+digits:], ":")
	}
	at := strings.IndexByte(text, ':')
	if isDrive := at > 0 && isLetter(text[at-1]) && (at == 1 || text[at-2] == '/'); isDrive {
		text = text[at+1:]
		at = strings.IndexByte(text, ':')
	}
	if at < 3 || at+1 == len(text) || strings.IndexByte(text[:at], ' ') >= 0 {
		return false
	}
	return text[at-1] == ')' && isDigit(text[at-2]) || isDigit(text[at+1]) && strings.IndexByte(text[:at], '.') > 0
}

func quotesSource(text string) bool {
	rest := strings.TrimLeft(text, " 0123456789")
	return strings.HasPrefix(rest, "|") || rest == "..." || isUnderline(text)
}

// labelIn gives what a line says after the marks that point at the source, as in "  |   ^^^ expected u32". A line of source has a number.
func labelIn(text string) string {
	marked, isUnnumbered := strings.CutPrefix(strings.TrimLeft(text, " "), "|")
	label := strings.TrimLeft(marked, " \t|^~-_+")
	if !isUnnumbered || label == "" {
		return ""
	}
	return "\n" + label
}

func isUnderline(text string) bool {
	return strings.Trim(text, " \t^~") == "" && strings.Contains(text, "^")
}

// proposeDiagnostics shows the first of each sort whole. Of the others it gives the message and the place, and drops the quoted source.
func proposeDiagnostics(p *page, found []diagnostic, proposal *proposal) {
	lines := p.lines()
	listed, twins := chooseListed(p, found)
	for run := range runs(len(found), func(i int) bool { return listed[i] }) {
		gap := check.Listed{Span: check.Span{From: found[run.From].From, To: found[run.From].From}, Repeats: twins}
		flush := func() {
			// The list must be clearly shorter, since it is harder to read.
			if len(gap.Diagnostics) > 0 && 4*len(notice.Diagnostics(gap.Diagnostics)) < 3*sizeOf(lines[gap.From:gap.To]) {
				proposal.add(gap, "repeated diagnostics listed by place", KindDiagnostics)
			}
		}
		for i := run.From; i < run.To; i++ {
			d := found[i]
			// A heading stays while any message under it does.
			if d.headed && keepsHeading(found[i:], listed[i:]) {
				d.From++
			}
			if d.From != gap.To {
				flush()
				gap = check.Listed{Span: d.Span, Repeats: twins}
			}
			gap.To = d.To
			gap.Diagnostics = append(gap.Diagnostics, d.Diagnostic)
		}
		flush()
	}
}

func keepsHeading(under []diagnostic, listed []bool) bool {
	for i := 0; i < len(under) && (i == 0 || !under[i].headed); i++ {
		if !listed[i] {
			return true
		}
	}
	return false
}

// chooseListed marks the diagnostics that say what an earlier one has said. twins leads from each further line of theirs to its equal in sight.
func chooseListed(p *page, found []diagnostic) (listed []bool, twins map[int]int) {
	lines := p.lines()
	// An error must be mended, and where it stands may tell why, so more of those stay whole.
	const shownErrors = 6
	listed = make([]bool, len(found))
	twins = map[int]int{}
	seen := map[string]int{}
	inSight := map[string]int{}
	for i, d := range found {
		sort := d.Message + d.labels
		shown := shownErrors
		if warning.MatchString(sort) {
			sort = quoted.ReplaceAllString(sort, "")
			shown = 1
		}
		seen[sort]++
		// One that quotes no source loses nothing in a list, which also spares the name of its file.
		namesFile := strings.HasPrefix(lines[d.From].Text(), d.File)
		onlyRepeats := d.To-d.From == 1 && namesFile && seen[sort] > 1 && found[i-1].File == d.File
		listed[i] = seen[sort] > shown || onlyRepeats
		for n := d.From; n < d.To; n++ {
			listed[i] = listed[i] && !lines[n].MustKeep() && !p.focus().holds(&lines[n])
		}
		for _, n := range d.rest {
			twin, hasTwin := inSight[strings.Trim(lines[n].Text(), " \t")]
			twins[n] = twin
			listed[i] = listed[i] && hasTwin
		}
		for n := 0; n < len(d.rest) && !listed[i]; n++ {
			if text := strings.Trim(lines[d.rest[n]].Text(), " \t"); inSight[text] == 0 {
				inSight[text] = d.rest[n]
			}
		}
	}
	return listed, twins
}
