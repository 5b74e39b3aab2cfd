package compress

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"everestagi.com/everest/internal/engine/notice"
)

// This file reads what was sent as a model would, with none of the checker's code, and compares it with the original.

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

var (
	gapNote     = regexp.MustCompile(`^\[(\d+)(?:-(\d+))?: (.+)\]$`)
	repeatNote  = regexp.MustCompile(`^\[the line above, (\d+) times in all\]$`)
	emptyNote   = regexp.MustCompile(`^\[(\d+) empty lines\]$`)
	sharedNote  = regexp.MustCompile(`^\[the next (\d+) lines (?:start with "(.*?)")?(?: and )?(?:end with "(.*)")?\]$`)
	folderNote  = regexp.MustCompile(`^\[(\d+) in (.*):\]$`)
	columnsNote = regexp.MustCompile(`^\[(\d+) objects, a row each, which fills in \{(.*)\}:\]$`)
	shapeNote   = regexp.MustCompile(`^\[(#\d+), (\d+) lines in all gaps: "(.*)"\]$`)
	valueList   = regexp.MustCompile(`\{[^{}" ,]+( ×\d+)?(, [^{}" ]+( ×\d+)?)+\}`)
	aboveNote   = regexp.MustCompile(`^\[everest: (\d+) lines as shown above\]$`)
	blocksNote  = regexp.MustCompile(`^\[the (\d+) lines above come (\d+) more times(?: with (\w+) lines? changed; only \w+ follows?)?\]$`)
	markLine    = regexp.MustCompile(`^@(\d+)$`)
	patternName = regexp.MustCompile(`#\d+|"[^"]*"`)
	tallyCount  = regexp.MustCompile(`(?:^|, )(\d+) like `)
)

// expand undoes every reform. It fills each gap from the original's lines, once it has seen that the note is true of them.
func expand(t failer, sent string, original []string) string {
	t.Helper()
	hasMarks := notice.ExplainsNumbering(sent)
	var out []string
	left, number := 0, 0 // the lines that restore still applies to, and the next line's number
	var restore func(line string) string
	shapes := map[string]*regexp.Regexp{}
	for _, line := range withBlocksWrittenOut(t, strings.Split(strings.TrimSuffix(notice.Trim(sent), "\n"), "\n")) {
		var match []string
		count := 0
		is := func(note *regexp.Regexp) bool {
			match = note.FindStringSubmatch(line)
			if match != nil {
				count, _ = strconv.Atoi(match[1])
			}
			return match != nil
		}
		switch {
		case left > 0 && !is(aboveNote):
			out = append(out, restore(line))
			left--
		case hasMarks && is(markLine):
			number = count
		case number > 0:
			out = append(out, fmt.Sprintf("%d\t%s", number, line))
			number++
		case is(gapNote):
			if count != len(out)+1 {
				t.Fatalf("%s stands where line %d is due", line, len(out)+1)
			}
			last, _ := strconv.Atoi(match[2])
			hidden := original[count-1 : max(count, last)]
			wantTrueNote(t, match[3], hidden, shapes)
			out = append(out, hidden...)
		case line == notice.Shapes:
		case is(shapeNote):
			shapes[match[1]] = claimOf(match[3])
		case is(repeatNote):
			for range count - 1 {
				out = append(out, out[len(out)-1])
			}
		case is(emptyNote):
			out = append(out, make([]string, count)...)
		case is(aboveNote):
			out = append(out, linesAfterLead(t, out, original[len(out):len(out)+count])...)
		case is(sharedNote):
			start, end := match[2], match[3]
			left, restore = count, func(line string) string { return start + line + end }
		case is(folderNote):
			folder := match[2]
			left, restore = count, func(line string) string { return folder + line }
		case is(columnsNote):
			template := match[2]
			left, restore = count, func(line string) string { return objectOf(template, line) }
		default:
			out = append(out, line)
		}
	}
	return strings.Join(out, "\n") + "\n"
}

// withBlocksWrittenOut puts each changed line in the place of the first block's line that is most like it.
func withBlocksWrittenOut(t failer, sent []string) (out []string) {
	for i := 0; i < len(sent); i++ {
		match := blocksNote.FindStringSubmatch(sent[i])
		if match == nil {
			out = append(out, sent[i])
			continue
		}
		size, _ := strconv.Atoi(match[1])
		repeats, _ := strconv.Atoi(match[2])
		changing, _ := strconv.Atoi(strings.Replace(match[3], "one", "1", 1))
		first := slices.Clone(out[len(out)-size:])
		for range repeats {
			block := slices.Clone(first)
			for range changing {
				i++
				closest := slices.MaxFunc(first, func(a, b string) int { return sharedBytes(a, sent[i]) - sharedBytes(b, sent[i]) })
				block[slices.Index(first, closest)] = sent[i]
			}
			out = append(out, block...)
		}
		if changing > 0 {
			i++
			if sent[i] != notice.EndOfBlocks {
				t.Fatalf("%s is not followed by that many lines", match[0])
			}
		}
	}
	return out
}

// sharedBytes counts what two lines have in common at their starts and at their ends.
func sharedBytes(a, b string) int {
	start, end := 0, 0
	for start < min(len(a), len(b)) && a[start] == b[start] {
		start++
	}
	for end < min(len(a), len(b)) && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	return start + end
}

// linesAfterLead makes sure that the lines of a pointer have followed the same two lines before.
func linesAfterLead(t failer, out, pointed []string) []string {
	run := strings.Join(append(out[len(out)-2:len(out):len(out)], pointed...), "\n")
	if !strings.Contains(strings.Join(out, "\n"), run) {
		t.Fatalf("a pointer stands for lines that are not above:\n%s", run)
	}
	return pointed
}

// claimOf gives what a shape's note says of its lines.
func claimOf(pattern string) *regexp.Regexp {
	const figure = `[\w.,:/=#>-]+`
	spell := func(text, wildcard string) string {
		return strings.NewReplacer("…", wildcard, " ", `[ \t]+`).Replace(regexp.QuoteMeta(text))
	}
	expression, done := "", 0
	for _, list := range valueList.FindAllStringIndex(pattern, -1) {
		var values []string
		for entry := range strings.SplitSeq(pattern[list[0]+1:list[1]-1], ", ") {
			value, _, _ := strings.Cut(entry, " ×")
			values = append(values, spell(value, figure))
		}
		expression += spell(pattern[done:list[0]], figure) + "(?:" + strings.Join(values, "|") + ")"
		done = list[1]
	}
	return regexp.MustCompile(`^\s*` + expression + spell(pattern[done:], figure) + `\s*$`)
}

// wantTrueNote sees that each hidden line fits a pattern that the note names, and that the counts add up.
func wantTrueNote(t failer, note string, hidden []string, shapes map[string]*regexp.Regexp) {
	if note == notice.Early {
		return // it claims nothing
	}
	var patterns []*regexp.Regexp
	for _, name := range patternName.FindAllString(note, -1) {
		if name[0] == '#' {
			patterns = append(patterns, shapes[name])
			continue
		}
		expression := strings.NewReplacer("…", ".*", " ", `[ \t]+`).Replace(regexp.QuoteMeta(strings.Trim(name, `"`)))
		patterns = append(patterns, regexp.MustCompile(`^\s*`+expression+`\s*$`))
	}
	counted := 0
	for _, clause := range tallyCount.FindAllStringSubmatch(note, -1) {
		count, _ := strconv.Atoi(clause[1])
		counted += count
	}
	for _, line := range hidden {
		if strings.TrimSpace(line) == "" {
			continue
		}
		counted--
		if !slices.ContainsFunc(patterns, func(pattern *regexp.Regexp) bool { return pattern.MatchString(line) }) {
			t.Fatalf("%q is not true of %q", note, line)
		}
	}
	if counted != 0 {
		t.Fatalf("%q miscounts by %d", note, counted)
	}
}

// splitValues parts a text at the commas that are in no string and no brackets.
func splitValues(text string) (values []string) {
	depth, quoted, start := 0, false, 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		case c == ',' && depth == 0:
			values = append(values, text[start:i])
			start = i + 1
		}
	}
	return append(values, text[start:])
}

func objectOf(template, row string) string {
	row, odd, _ := strings.Cut(row, " but {")
	filling := splitValues(row)
	var members []string
	for _, member := range splitValues(template) {
		key, _, _ := strings.Cut(member, ":")
		if strings.Contains(member, "…") {
			member, filling = strings.Replace(member, "…", filling[0], 1), filling[1:]
		}
		for _, other := range splitValues(strings.TrimSuffix(odd, "}")) {
			if strings.HasPrefix(other, key+":") {
				member = other
			}
		}
		if !strings.HasSuffix(member, ":absent") {
			members = append(members, member)
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

// withCommas puts back what parts the objects of an array.
func withCommas(text string) string { return strings.ReplaceAll(text, "}\n{", "},\n{") }

// Each family has a usual line, and one with a rare state.
var families = [][2]string{
	{"ok #N - works", "not ok #N - works"},
	{"10:00:00 INFO served /item/#N with 200", "10:00:00 INFO served /item/#N with 503"},
	{"web-#N    1/1   Running   0   up since the last deploy", "web-#N    0/1   Running   0   up since the last deploy"},
	{"Проверка счёта 00#N прошла успешно", "Проверка счёта 00#N прошла частично"},
	{`{"id":"00#N","level":"info","msg":"order was paid","card":"visa"}`, `{"id":"00#N","level":"info","msg":"order was paid"}`},
	{"000#N,north,12%", "000#N,north,12%\r"},
	{"src/shop/cart/file#N.go", "src/shop/cart/file #N.go"},
	{"the same long line, again and again", "the same long line, again and again!"},
	{"\tif x#N := f(); x#N {", "\t}"},
	{"\n\n\ndone with part #N", "gave up at once on part #N"},
}

func TestWhatWasSentExpandsToTheOriginal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var text strings.Builder
		var planted []string
		for _, index := range rapid.SliceOfNDistinct(rapid.IntRange(0, len(families)-1), 1, 4, rapid.ID).Draw(t, "families") {
			first := 1
			for range rapid.IntRange(1, 8).Draw(t, "blocks") {
				count := rapid.IntRange(30, 400).Draw(t, "count")
				planted = append(planted, linesFrom(first+count, 1, families[index][1]))
				text.WriteString(linesFrom(first, count, families[index][0]) + planted[len(planted)-1])
				first += count + 1
			}
		}
		original := text.String()
		cmd := rapid.SampledFrom([]string{"./run", "cat run.log", "kubectl get pods", "find .", "cat a.txt", "nl -ba a.txt"}).Draw(t, "command")
		if strings.HasPrefix(cmd, "nl") {
			original = withNumbers(original, rapid.IntRange(1, 999).Draw(t, "first"), "#N\t")
		}
		got := sent(t, input(cmd, original))
		if expanded := expand(t, got, strings.Split(original, "\n")); expanded != original {
			t.Fatalf("it expands to something else:\n%.3000s", got)
		}
		// With its gaps left open, the text must still give every planted line.
		inSight := expand(t, regexp.MustCompile(`(?m)^\[(\d+[-:]|everest: \d).*\n`).ReplaceAllString(got, ""), nil)
		for _, line := range planted {
			if !strings.Contains(inSight, line) {
				t.Fatalf("%q is out of sight in\n%.3000s", line, got)
			}
		}
	})
}

func TestCompactedJSONIsTheSameDocument(t *testing.T) {
	value := rapid.SampledFrom([]string{`"007"`, "1.50", "12345678901234567890", `"a  b\r"`, "null", `[1,2]`, `{"a":[{"b":"]"}]}`, `"\"}, "`})
	rapid.Check(t, func(t *rapid.T) {
		records := make([]string, rapid.IntRange(1, 60).Draw(t, "records"))
		for n := range records {
			records[n] = fmt.Sprintf(`{"id":%d,"v":%s}`, n, value.Draw(t, "value"))
			if rapid.IntRange(0, 20).Draw(t, "odd") == 0 {
				records[n] = `{"id":0}`
			}
		}
		document := `{"rows":[` + strings.Join(records, ",") + `],"more":false}`
		var printed, again bytes.Buffer
		_ = json.Indent(&printed, []byte(document), "", "  ")
		got := sent(t, input("jq . a.json", printed.String()+"\n"))
		if err := json.Compact(&again, []byte(withCommas(expand(t, got, nil)))); err != nil || again.String() != document {
			t.Fatalf("%v:\n%s", err, got)
		}
	})
}

func FuzzShorten(f *testing.F) {
	f.Add("pytest", "a/b.py::t[#N] \x1b[32mPASSED\x1b[0m\r", "E  boom")
	f.Add("rg -n x", "src/a.go:#N:é x", "--\nsrc/a.go-3-y")
	f.Add("git diff", "+日本#N", "diff --git a/go.sum b/go.sum\n@@ -1 +1 @@")
	f.Add("curl x", `{"id":#N,"s":"a"},`, "[")
	f.Add("nl a.go", "#N\tx := 00#N", "\r")
	f.Add("go vet", "a.go:#N:2: unused\n    x := 1\n    ^", "b.go:1:1: other")
	for _, family := range families {
		f.Add("cat run.log", family[0], family[1])
	}
	isSimple := regexp.MustCompile(`^[\w ,/%-]*$`)
	f.Fuzz(func(t *testing.T, cmd, format, odd string) {
		if len(format) > 200 {
			return
		}
		original := odd + "\n" + lines(200, format) + odd + "\n" + linesFrom(201, 200, format)
		in := input(cmd, original)
		in.Earlier = []Sent{{Subject: SubjectOf(in.Sections[0].Script), Texts: []string{lines(20, format)}}}
		got := sent(t, in)
		if len(got) > len(original) || got == "" {
			t.Fatalf("%d bytes became %q", len(original), got)
		}
		if utf8.ValidString(original+cmd) && !utf8.ValidString(got) {
			t.Fatalf("a character was cut: %q", got)
		}
		if again := sent(t, in); again != got {
			t.Fatalf("two runs differ:\n%s\n%s", got, again)
		}
		// Text with no sign that a rule may drop must come back exactly.
		bare := strings.ReplaceAll(format+odd, "#N", "")
		if isSimple.MatchString(bare) && len(odd) < 200 {
			if expanded := expand(t, sent(t, input("cat run.log", original)), strings.Split(original, "\n")); expanded != original {
				t.Fatalf("it expands to\n%.2000s", expanded)
			}
		}
	})
}
