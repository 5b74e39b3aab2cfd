package editors

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"everestagi.com/everest/internal/agent/settings"
	"everestagi.com/everest/internal/host/safefile"
)

// A document is an editor's settings file: JSON with comments and trailing commas. It is edited as text, so that every other byte stays.
type document struct {
	text    string
	newline string
	// start is the offset of the object's brace, or -1 for a file with nothing but comments and space.
	start   int
	members []member
}

// A member is one setting. It is text[from:to], and its value is text[valueFrom:to].
type member struct {
	name                string
	from, valueFrom, to int
	comma               int // the offset of the comma after it, or -1
}

var lineEnd = regexp.MustCompile(`\r\n|\r|\n`)

func parseDocument(text string) (document, error) {
	d := document{text: text, newline: cmp.Or(lineEnd.FindString(text), "\n"), start: -1}
	body := strings.TrimPrefix(text, "\ufeff")
	if safefile.Text([]byte(text)) != body || strings.ContainsRune(text, 0) {
		return d, errors.New("it is not in UTF-8; save it as that")
	}
	// The parser knows neither a byte order mark nor a bare CR. Their stand-ins keep every offset.
	readable := strings.Repeat(" ", len(text)-len(body)) + lineEnd.ReplaceAllStringFunc(body, func(end string) string {
		return strings.Repeat(" ", len(end)-1) + "\n"
	}) + "\n"
	if _, err := hujson.Parse([]byte(readable + "{}")); err == nil {
		return d, nil
	}
	root, err := hujson.Parse([]byte(readable))
	if err != nil {
		place, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), ":") // the rest may quote a key
		return d, fmt.Errorf("it cannot be read at %s; correct that", place)
	}
	object, ok := root.Value.(*hujson.Object)
	if !ok {
		return d, errors.New("it holds no JSON object")
	}
	d.start = root.StartOffset
	for _, m := range object.Members {
		comma := m.Value.EndOffset + len(m.Value.AfterExtra)
		if readable[comma] != ',' {
			comma = -1
		}
		name := m.Name.Value.(hujson.Literal).String()
		d.members = append(d.members, member{name, m.Name.StartOffset, m.Value.StartOffset, m.Value.EndOffset, comma})
	}
	return d, nil
}

// find gives the last member with a name, which is the one that the editor reads, or -1.
func (d document) find(name string) int {
	for i, m := range slices.Backward(d.members) {
		if m.name == name {
			return i
		}
	}
	return -1
}

// value gives a setting as it is written, or "".
func (d document) value(name string) string {
	if at := d.find(name); at >= 0 {
		return d.text[d.members[at].valueFrom:d.members[at].to]
	}
	return ""
}

// An edit is a change to a document's text. Putting Old in the place of New undoes it.
type edit struct {
	Old string `json:"old"`
	New string `json:"new"`
}

var (
	// What may follow the opening brace on its line.
	restOfLine = regexp.MustCompile(`^([ \t]*(?://[^\r\n]*)?)[\r\n]`)
	// The end of a line, and the indentation of the next.
	lastLineStart = regexp.MustCompile(`(?:\r\n|\r|\n)([ \t]*)$`)
)

// set gives a setting a value. A new one comes first, where no other line needs a comma for it.
func (d document) set(name, value string) (text string, made edit) {
	made.New = settings.EncodeJSON(name) + ": " + settings.EncodeJSON(value)
	line := d.newline + d.indent() + made.New
	at := d.start + 1
	switch rest := restOfLine.FindStringSubmatch(d.text[at:]); {
	case d.find(name) >= 0:
		old := d.members[d.find(name)]
		at = old.from
		made = edit{Old: d.text[old.from:old.to], New: d.text[old.from:old.valueFrom] + settings.EncodeJSON(value)}
	case d.start < 0:
		at = len(d.text)
		made.New = "{" + line + d.newline + "}" + d.newline
		if strings.TrimPrefix(d.text, "\ufeff") != "" { // it may end in a comment
			made.New = d.newline + made.New
		}
	case rest != nil:
		at += len(rest[1])
		made.New = line
	case len(d.members) == 0:
		made.New = line + d.newline
	}
	if made.Old == "" && len(d.members) > 0 {
		made.New += ","
	}
	return d.text[:at] + made.New + d.text[at+len(made.Old):], made
}

func (d document) indent() string {
	if len(d.members) > 0 {
		if match := lastLineStart.FindStringSubmatch(d.text[:d.members[0].from]); match != nil {
			return match[1]
		}
	}
	return "    "
}

// unset takes out a setting that set has made. It undoes that edit exactly if it still can:
// the user or the editor may have changed the file since, and the edit may have been forgotten.
func (d document) unset(name string, made edit) string {
	at := d.find(name)
	m := d.members[at]
	before, after := d.text[:m.from], d.text[m.to:]
	switch {
	case m.comma >= 0:
		after = d.text[m.to:m.comma] + d.text[m.comma+1:]
	case at > 0:
		comma := d.members[at-1].comma
		before = before[:comma] + before[comma+1:]
	}
	var tidier []string
	if made.New != "" && strings.Count(d.text, made.New) == 1 {
		tidier = append(tidier, strings.Replace(d.text, made.New, made.Old, 1))
	}
	tidier = append(tidier, lastLineStart.ReplaceAllString(before, "")+after)
	for _, text := range tidier {
		result, err := parseDocument(text)
		if err == nil && result.value(name) != d.value(name) && slices.Equal(result.others(name), d.others(name)) {
			return text
		}
	}
	return before + after
}

// others gives the text of every setting but one.
func (d document) others(name string) (texts []string) {
	for _, m := range d.members {
		if m.name != name {
			texts = append(texts, d.text[m.from:m.to])
		}
	}
	return texts
}
