package compress

import (
	"regexp"
	"slices"
	"strings"

	"everestagi.com/everest/internal/engine/check"
	"everestagi.com/everest/internal/engine/logfold"
)

// A declaration is a run of lines: its comments, its first line (head), and all that is nested in it.
type declaration struct{ from, head, to int }

// A longer declaration, such as a class, is opened if it has members.
const maxWholeDeclaration = 60

// outline marks the declarations that hold no relevant line, and gives each one's name at its head.
// Those that hold one stay whole, inside their enclosing lines.
func outline(lines []check.Line, relevant []bool, onlySource bool) (goes []bool, names []string) {
	o := outliner{relevant: relevant, code: make([]string, len(lines)), goes: make([]bool, len(lines)), names: make([]string, len(lines))}
	isNumbered := slices.ContainsFunc(lines[:min(len(lines), 3)], func(line check.Line) bool { return splitNumber(line.Text()).number > 0 })
	for i := range lines {
		o.code[i] = lines[i].Text()
		if isNumbered {
			o.code[i] = splitNumber(o.code[i]).content
		}
	}
	o.narrow(0, len(lines), 0)
	// In a compound command, a failure among the lines is another step's.
	for i := 0; i < len(lines) && !onlySource; i++ {
		o.goes[i] = o.goes[i] && (looksLikeCode(o.code[i]) || indentOf(o.code[i]) > 0 || !logfold.MentionsFailure(o.code[i]))
	}
	return o.goes, o.names
}

type outliner struct {
	relevant []bool
	code     []string // each line without its number
	goes     []bool
	names    []string
}

func (o *outliner) narrow(from, to, depth int) {
	const maxDepth = 3
	for _, d := range o.declarations(from, to) {
		switch {
		case !slices.Contains(o.relevant[d.from:d.to], true):
			o.names[d.head] = declaredName(o.code[d.head])
			for i := d.from; i < d.to; i++ {
				o.goes[i] = true
			}
		case depth < maxDepth && container.MatchString(o.code[d.head]) && (d.to-d.head > maxWholeDeclaration || !o.relevant[d.head]):
			end := d.to
			for end > d.head+1 && (isBlank(o.code[end-1]) || indentOf(o.code[end-1]) <= indentOf(o.code[d.head])) {
				end--
			}
			start := d.head + 1
			for start < end && indentOf(o.code[start]) <= indentOf(o.code[d.head]) && !isBlank(o.code[start]) {
				start++ // a brace on its own line
			}
			o.narrow(start, end, depth+1)
		}
	}
}

// declarations splits lines by their indentation, which works in any language that is laid out as usual.
func (o *outliner) declarations(from, to int) []declaration {
	base := -1
	for _, text := range o.code[from:to] {
		if indent := indentOf(text); !isBlank(text) && (base < 0 || indent < base) && !continues(text) {
			base = indent
		}
	}
	var all []declaration
	inPreamble := false
	for i := from; i < to; i++ {
		text := o.code[i]
		starts := !isBlank(text) && indentOf(text) == base && !continues(text)
		switch {
		case len(all) == 0 || starts && !inPreamble:
			all = append(all, declaration{i, i, i})
		case starts:
			all[len(all)-1].head = i
		}
		all[len(all)-1].to = i + 1
		if starts || isBlank(text) {
			inPreamble = preamble.MatchString(text)
		}
	}
	return all
}

var (
	container    = regexp.MustCompile(`\b(class|impl|namespace|module|mod|trait|object|describe|suite|extension)\b`)
	preamble     = regexp.MustCompile(`^\s*(//|/\*|#[\[ !]|@|--|template\b|\[[A-Z]\w*[\](])`)
	continuation = regexp.MustCompile(`^\s*([)\]{}*.]|(end|else|elif|except|finally|where|fi|done|esac)\b|(public|private|protected):)`)
	namedBy      = regexp.MustCompile(`\b(?:func|def|fn|function|class|struct|enum|interface|trait|type|impl|mod|module|const|let|var)\s+` +
		`(?:\([^)]*\)\s*)?([\pL_$][\w$]*)|([\pL_$][\w$]*)\s*\(`)
)

func continues(text string) bool { return continuation.MatchString(text) }

func declaredName(head string) string {
	match := namedBy.FindStringSubmatch(head[:min(len(head), 300)])
	if match != nil && !preamble.MatchString(head) && !strings.Contains(head, "import") {
		return match[1] + match[2]
	}
	return ""
}
