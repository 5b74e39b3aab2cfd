package compress

import (
	"regexp"
	"slices"
	"strings"

	"everestagi.com/everest/internal/engine/command"
)

// A declaration is a run of rows: its comments, its first line (head), and all that is nested in it.
type declaration struct{ from, head, to int }

// A longer declaration, such as a class, is opened if it has members.
const maxWholeDeclaration = 60

// outlineSource answers a question about source: the declarations that bear on it
// stay whole, inside their enclosing lines, and each gap names what it leaves out.
func (p *page) outlineSource() {
	if p.Script.Question == "" || !slices.ContainsFunc(p.rows, func(r row) bool { return r.role == roleSource }) || !p.focus().asked {
		return
	}
	o := outliner{page: p, code: make([]string, len(p.rows)), drop: make([]bool, len(p.rows)), names: make([]string, len(p.rows))}
	numbered := slices.IndexFunc(p.rows[:min(len(p.rows), 3)], isNumbered) >= 0
	for i, r := range p.rows {
		if o.code[i] = r.text; numbered {
			_, o.code[i] = splitNumber(r.text)
		}
	}
	o.narrow(0, len(p.rows), 0)
	// In a compound command, a failure among the rows is another step's.
	for i := 0; i < len(p.rows) && !p.Script.Only(command.Read); i++ {
		o.drop[i] = o.drop[i] && (looksLikeCode(o.code[i]) || indentOf(o.code[i]) > 0 || judge(o.code[i]) < verdictSummary)
	}
	if p.omit(func(i int) bool { return o.drop[i] && p.rows[i].role == roleSource }, o.describe) {
		p.used("narrowed to the question")
		p.found = KindRead
	}
}

type outliner struct {
	*page
	code  []string // each row without its line number
	drop  []bool
	names []string // on the head of each declaration that is dropped
}

func (o *outliner) narrow(from, to, depth int) {
	for _, d := range o.declarations(from, to) {
		relevant := slices.ContainsFunc(o.rows[d.from:d.to], func(r row) bool { return o.focus().lines[r.first] })
		switch {
		case !relevant:
			o.names[d.head] = declaredName(o.code[d.head])
			for i := d.from; i < d.to; i++ {
				o.drop[i] = true
			}
		case depth < 3 && container.MatchString(o.code[d.head]) && (d.to-d.head > maxWholeDeclaration || !o.focus().lines[o.rows[d.head].first]):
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

// declarations splits rows by their indentation, which works in any language that is laid out as usual.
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
		if all[len(all)-1].to = i + 1; starts || isBlank(text) {
			inPreamble = preamble.MatchString(text)
		}
	}
	return all
}

var (
	container    = regexp.MustCompile(`\b(class|impl|namespace|module|mod|trait|object|describe|suite|extension)\b`)
	preamble     = regexp.MustCompile(`^\s*(//|/\*|#[\[ !]|@|--|template\b|\[[A-Z]\w*[\](])`)
	continuation = regexp.MustCompile(`^\s*([)\]{}*.]|(end|else|elif|except|finally|where|fi|done|esac)\b|(public|private|protected):)`)
	namedBy      = regexp.MustCompile(`\b(?:func|def|fn|function|class|struct|enum|interface|trait|type|impl|mod|module|const|let|var)\s+(?:\([^)]*\)\s*)?([\pL_$][\w$]*)|([\pL_$][\w$]*)\s*\(`)
)

func continues(text string) bool { return continuation.MatchString(text) }

func declaredName(head string) string {
	if match := namedBy.FindStringSubmatch(head[:min(len(head), 300)]); match != nil && !preamble.MatchString(head) && !strings.Contains(head, "import") {
		return match[1] + match[2]
	}
	return ""
}

func (o *outliner) describe(from, to int) string {
	const maxNames = 80
	names := slices.Compact(slices.DeleteFunc(slices.Clone(o.names[from:to]), func(name string) bool { return name == "" }))
	note := "left out, as not asked about"
	if len(names) > maxNames {
		names = append(names[:maxNames], "and "+plural(len(names)-maxNames, "other"))
	}
	if len(names) > 0 {
		note += ": " + strings.Join(names, ", ")
	}
	return note
}
