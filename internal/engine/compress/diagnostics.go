package compress

import (
	"regexp"
	"slices"
	"strings"
)

// A diagnostic is one message of a compiler or a linter, with the rows that quote its source.
type diagnostic struct {
	from, to    int
	file, place string
	message     string
	key         string // equal for diagnostics that say the same
}

var (
	// file:12:3: message, file(12,3): message, and Maven's file:[12,3] message.
	placedMessage = regexp.MustCompile(`^(?:\[\w+\] )?([^\s:(]+\.\w+)(?::(\d+(?::\d+)?):?|\((\d+(?:,\d+)?)\):|:\[(\d+,\d+)\]) +(\S.*)`)
	// rustc and ruff give the place on the next line.
	arrowPlace = regexp.MustCompile(`^ *--> ([^\s:]+):(\d+:\d+)$`)
	// ESLint's default format gives the file as a heading.
	headedMessage = regexp.MustCompile(`^ +(\d+:\d+) +((?:warning|error|✖|⚠) .*)`)
	quoted        = regexp.MustCompile("`[^`]*`|'[^']*'|‘[^’]*’|\"[^\"]*\"")
	isWarning     = regexp.MustCompile(`(?i)^(\S+ )?(warning|note)\b|^[A-Z]{1,3}\d{3,4} `)
)

// foldDiagnostics gives each distinct message whole once, and after that only its places.
func (p *page) foldDiagnostics() {
	found := findDiagnostics(p.rows)
	if len(found) < minRepeats {
		return
	}
	counts, firsts := map[string]int{}, map[string]*diagnostic{}
	for _, d := range found {
		counts[d.key]++
	}
	repeats := make([]*diagnostic, len(p.rows))
	for i := range found {
		d := &found[i]
		isRepeat := firsts[d.key] != nil && counts[d.key] >= 3 && !p.focus().lines[p.rows[d.from].first]
		if firsts[d.key] == nil {
			firsts[d.key] = d
		}
		for n := d.from; n < d.to; n++ {
			if isRepeat {
				repeats[n] = d
			}
			p.rows[n].role = roleDiagnostic
		}
	}
	// A heading stays while any message under it does.
	for i := len(found) - 1; i >= 0; i-- {
		if d := found[i]; p.rows[d.from].text == d.file {
			for _, under := range found[i:] {
				if under.file != d.file {
					break
				} else if repeats[under.to-1] == nil {
					repeats[d.from] = nil
				}
			}
		}
	}
	if p.omit(func(i int) bool { return repeats[i] != nil }, func(from, to int) string {
		return describeRepeats(slices.Compact(slices.Clone(repeats[from:to])), firsts)
	}) {
		p.used("repeated diagnostics listed by place")
		p.found = KindDiagnostics
	}
}

func findDiagnostics(rows []row) []diagnostic {
	var found []diagnostic
	heading := ""
	for i := 0; i < len(rows); i++ {
		text := rows[i].text
		d := diagnostic{from: i}
		if rows[i].role != rolePlain || len(text) > 1000 {
			continue
		}
		if i+1 < len(rows) && strings.Contains(rows[i+1].text[:min(len(rows[i+1].text), 12)], "--> ") {
			if match := arrowPlace.FindStringSubmatch(rows[i+1].text); match != nil {
				d.file, d.place, d.message = match[1], match[2], text
			}
		} else if mayHoldPlace(text) {
			if match := placedMessage.FindStringSubmatch(text); match != nil {
				d.file, d.place, d.message = match[1], match[2]+match[3]+match[4], match[5]
			} else if match := headedMessage.FindStringSubmatch(text); match != nil {
				if i > 0 && (len(found) == 0 || found[len(found)-1].to < i) {
					heading, d.from = rows[i-1].text, i-1
				}
				d.file, d.place, d.message = heading, match[1], strings.Join(strings.Fields(match[2]), " ")
			}
		}
		if d.file == "" {
			continue
		}
		// Indented rows that quote no source are the rest of the message.
		d.key = d.message
		for d.to = i + 1; d.to < len(rows) && rows[d.to].role == rolePlain && d.to-i < failureBlock; d.to++ {
			next := rows[d.to].text
			if next == "" {
				d.to++
				break
			}
			if quotesSource(next) {
				continue
			}
			if next[0] != ' ' || d.file == heading {
				break
			}
			d.key += next
		}
		if isWarning.MatchString(d.message) {
			d.key = quoted.ReplaceAllString(d.key, "")
		}
		found, i = append(found, d), d.to-1
	}
	return found
}

// mayHoldPlace spares most lines the regular expressions: it looks for a number after
// a file's extension, or for "12:3" at the start of an indented line.
func mayHoldPlace(text string) bool {
	if trimmed := strings.TrimLeft(text, " "); trimmed != text {
		digits := leadingDigits(trimmed)
		return digits > 0 && strings.HasPrefix(trimmed[digits:], ":")
	}
	at := strings.IndexByte(text, ':')
	return at > 2 && at+1 < len(text) && (text[at-1] == ')' && isDigit(text[at-2]) || !isDigit(text[at-1]) && (isDigit(text[at+1]) || text[at+1] == '['))
}

func quotesSource(text string) bool {
	text = strings.TrimLeft(text, " 0123456789")
	return strings.HasPrefix(text, "|") || strings.HasPrefix(text, "-->") || strings.HasPrefix(text, "= ") || strings.HasPrefix(text, "^") || text == "..."
}

// describeRepeats lists places by message, and a name beside a place where it differs from the one shown.
func describeRepeats(repeats []*diagnostic, firsts map[string]*diagnostic) string {
	var keys []string
	lists, files := map[string]*strings.Builder{}, map[string]string{}
	for _, d := range repeats {
		list := lists[d.key]
		if list == nil {
			list = &strings.Builder{}
			keys, lists[d.key] = append(keys, d.key), list
			list.WriteString(`"` + clip(firsts[d.key].message, 48) + `" also at`)
		}
		if files[d.key] != d.file {
			files[d.key] = d.file
			list.WriteString(" " + d.file + ":")
		} else {
			list.WriteString(",")
		}
		list.WriteString(d.place[:leadingDigits(d.place)])
		if d.message != firsts[d.key].message {
			list.WriteString(" " + strings.Join(quoted.FindAllString(d.message, 3), " "))
		}
	}
	notes := make([]string, len(keys))
	for i, key := range keys {
		notes[i] = lists[key].String()
	}
	return strings.Join(notes, "; ")
}
