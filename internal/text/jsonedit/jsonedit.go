// Package jsonedit edits a user's settings file. An edit keeps every other byte, and follows the file's layout.
package jsonedit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"everestagi.com/everest/internal/host/safefile"
)

// A File holds one JSON object.
type File struct {
	root    hujson.Value
	mark    []byte // the byte order mark, if it has one
	newline string // empty for a file on one line
	indent  string
	// The parser needs a line feed after a comment. These say what was done to give it one.
	hasBareCRs, lacksLastNewline bool
}

// Parse takes plain JSON only. A program that knows no comments would ignore a file with some, and any edit with it.
func Parse(data []byte) (*File, error) {
	f, err := ParseWithComments(data)
	text := []byte(safefile.Text(data))
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok && len(bytes.TrimSpace(text)) > 0 {
		return nil, fmt.Errorf("line %d is not valid JSON (%w)", 1+bytes.Count(text[:max(0, syntax.Offset-1)], []byte("\n")), syntax)
	}
	return f, err
}

// ParseWithComments also takes comments and trailing commas.
func ParseWithComments(data []byte) (f *File, err error) {
	text := bytes.TrimPrefix(data, []byte("\xef\xbb\xbf"))
	f = &File{mark: slices.Clone(data[:len(data)-len(text)])}
	if safefile.Text(data) != string(text) || bytes.ContainsRune(text, 0) {
		return nil, errors.New("it is not in UTF-8, but perhaps in UTF-16; save it as UTF-8")
	}
	f.newline = "\n"
	if bytes.Contains(text, []byte("\r\n")) {
		f.newline = "\r\n"
	}
	f.hasBareCRs = bytes.ContainsRune(text, '\r') && !bytes.ContainsRune(text, '\n')
	if f.hasBareCRs {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	text = f.withObject(text)
	f.lacksLastNewline = !bytes.HasSuffix(text, []byte("\n"))
	if f.lacksLastNewline {
		text = append(text, '\n')
	}
	f.root, err = hujson.Parse(text)
	if err != nil {
		place, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), ":") // the rest may quote a key
		return nil, fmt.Errorf("it cannot be read at %s; correct that", place)
	}
	object, ok := f.root.Value.(*hujson.Object)
	if !ok {
		return nil, errors.New("it holds no JSON object")
	}
	f.indent = "  "
	if len(object.Members) > 0 {
		space := string(object.Members[0].Name.BeforeExtra)
		if at := strings.LastIndexByte(space, '\n'); at >= 0 {
			rest := space[at+1:] // it may hold a comment
			f.indent = rest[:len(rest)-len(strings.TrimLeft(rest, " \t"))]
		} else {
			f.newline = ""
			f.indent = ""
		}
	}
	return f, nil
}

// withObject gives a copy of a text, with an empty object added if it has only space and comments.
func (f *File) withObject(text []byte) []byte {
	empty := []byte("{}" + f.newline)
	if len(bytes.TrimSpace(text)) == 0 {
		return empty
	}
	longer := slices.Concat(text, []byte(f.newline), empty)
	if _, err := hujson.Parse(longer); err == nil {
		return longer
	}
	return slices.Clone(text)
}

// Bytes gives the file as it stands.
func (f *File) Bytes() []byte {
	text := f.root.Pack()
	if f.lacksLastNewline {
		text = bytes.TrimSuffix(text, []byte("\n"))
	}
	if f.hasBareCRs {
		text = bytes.ReplaceAll(text, []byte("\n"), []byte("\r"))
	}
	return slices.Concat(f.mark, text)
}

// memberAt finds the last member with a name, which is the one that a program reads, or gives -1.
func memberAt(object *hujson.Object, name string) int {
	for i, member := range slices.Backward(object.Members) {
		if member.Name.Value.(hujson.Literal).String() == name {
			return i
		}
	}
	return -1
}

// Member gives nil if the value is no object or lacks the member.
func Member(value hujson.ValueTrimmed, name string) hujson.ValueTrimmed {
	if object, ok := value.(*hujson.Object); ok {
		if at := memberAt(object, name); at >= 0 {
			return object.Members[at].Value.Value
		}
	}
	return nil
}

// At gives the value under some names, each within the one before, or nil.
func (f *File) At(key ...string) hujson.ValueTrimmed {
	value := f.root.Value
	for _, name := range key {
		value = Member(value, name)
	}
	return value
}

// Literal gives a value as it is written, or "" for nil.
func Literal(value hujson.ValueTrimmed) string {
	if value == nil {
		return ""
	}
	return string(hujson.Value{Value: value}.Pack())
}

func (f *File) lineStart(depth int) hujson.Extra {
	return hujson.Extra(f.newline + strings.Repeat(f.indent, depth))
}

// Encode writes a value as it should stand under so many names.
func (f *File) Encode(value any, depth int) (literal string, err error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(strings.Repeat(f.indent, depth), f.indent)
	err = encoder.Encode(value)
	return strings.ReplaceAll(strings.TrimSpace(text.String()), "\n", f.newline), err
}

// Set gives a key a value. What is new comes last in its object.
func (f *File) Set(value any, key ...string) error {
	literal, err := f.Encode(value, len(key))
	if err != nil {
		return err
	}
	return f.SetLiteral(literal, key...)
}

// SetLiteral is Set for a value that is written out already.
func (f *File) SetLiteral(literal string, key ...string) error {
	wanted, err := hujson.Parse([]byte(literal))
	if err != nil {
		return err
	}
	place, err := f.ensure(key)
	if err == nil {
		place.Value = wanted.Value
	}
	return err
}

// ensure gives a key's place, after adding an empty object for each name that is missing.
func (f *File) ensure(key []string) (*hujson.Value, error) {
	place := &f.root
	for depth, name := range key {
		object, isObject := place.Value.(*hujson.Object)
		if !isObject {
			return nil, fmt.Errorf("%q is not an object", key[depth-1])
		}
		if memberAt(object, name) < 0 {
			f.addMember(object, name, depth)
		}
		place = &object.Members[memberAt(object, name)].Value
	}
	return place, nil
}

func (f *File) addMember(object *hujson.Object, name string, depth int) {
	added := hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: f.lineStart(depth + 1), Value: hujson.String(name)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: &hujson.Object{}},
	}
	switch last := len(object.Members) - 1; {
	case last >= 0 && object.Members[last].Value.AfterExtra != nil:
		added.Value.AfterExtra = hujson.Extra{} // the object has a trailing comma, and keeps it
	case last < 0 && len(object.AfterExtra) == 0:
		object.AfterExtra = f.lineStart(depth)
	}
	// The comments at the object's end stay with what they follow.
	if comments, closing := splitSpace(object.AfterExtra); len(bytes.TrimSpace(comments)) > 0 && len(closing) > 0 {
		newline := bytes.TrimRight(closing, " \t")
		added.Name.BeforeExtra = slices.Concat(comments, newline, []byte(strings.Repeat(f.indent, depth+1)))
		object.AfterExtra = closing
	}
	object.Members = append(object.Members, added)
}

// splitSpace parts the last line break, and the indentation after it, from the comments before them.
func splitSpace(space []byte) (comments, lineStart []byte) {
	comments, endsLine := bytes.CutSuffix(bytes.TrimRight(space, " \t"), []byte("\n"))
	if !endsLine {
		return space, nil
	}
	comments = bytes.TrimSuffix(comments, []byte("\r"))
	return comments, space[len(comments):]
}

// Append adds a value to a list, which it makes if there is none.
func (f *File) Append(value any, key ...string) error {
	if f.At(key...) == nil {
		return f.Set([]any{value}, key...)
	}
	list, isList := f.At(key...).(*hujson.Array)
	if !isList {
		return fmt.Errorf("%q is not a list", key[len(key)-1])
	}
	literal, err := f.Encode(value, len(key)+1)
	if err != nil {
		return err
	}
	added, err := hujson.Parse([]byte(literal))
	if last := len(list.Elements) - 1; last >= 0 {
		space := list.Elements[last].BeforeExtra
		added.BeforeExtra = hujson.Extra(" ")
		if bytes.ContainsRune(space, '\n') {
			added.BeforeExtra = f.lineStart(len(key) + 1)
		}
		added.AfterExtra = list.Elements[last].AfterExtra[:0]
	}
	list.Elements = append(list.Elements, added)
	return err
}

// Remove takes a key out, and reports whether that has emptied its object.
func (f *File) Remove(key ...string) (emptied bool) {
	if f.At(key...) == nil {
		return false
	}
	object := f.At(key[:len(key)-1]...).(*hujson.Object)
	hasTrailingComma := object.Members[len(object.Members)-1].Value.AfterExtra != nil
	at := memberAt(object, key[len(key)-1])
	following := &object.AfterExtra
	if at+1 < len(object.Members) {
		following = &object.Members[at+1].Name.BeforeExtra
	}
	*following = joinSpace(object.Members[at].Name.BeforeExtra, *following)
	object.Members = slices.Delete(object.Members, at, at+1)
	if len(object.Members) == 0 {
		object.AfterExtra = withoutBareSpace(object.AfterExtra)
		return true
	}
	endWith(&object.Members[len(object.Members)-1].Value, hasTrailingComma)
	return false
}

// joinSpace gives what stays of the space on both sides of a member that goes. No comment is lost.
func joinSpace(before, after hujson.Extra) hujson.Extra {
	comments, _ := splitSpace(before)
	switch {
	case len(bytes.TrimSpace(comments)) == 0:
		return after
	case bytes.HasPrefix(after, []byte("\n")), bytes.HasPrefix(after, []byte("\r\n")):
		return slices.Concat(comments, after)
	}
	return slices.Concat(before, after)
}

// RemoveElements removes what matches from a list, and reports whether that has emptied it.
func RemoveElements(value hujson.ValueTrimmed, matches func(hujson.ValueTrimmed) bool) (emptied bool) {
	list, ok := value.(*hujson.Array)
	if !ok || len(list.Elements) == 0 {
		return false
	}
	hasTrailingComma := list.Elements[len(list.Elements)-1].AfterExtra != nil
	list.Elements = slices.DeleteFunc(list.Elements, func(element hujson.Value) bool { return matches(element.Value) })
	if len(list.Elements) == 0 {
		list.AfterExtra = withoutBareSpace(list.AfterExtra)
		return true
	}
	endWith(&list.Elements[len(list.Elements)-1], hasTrailingComma)
	return false
}

// endWith is for the last value of an object or a list. Any space after it but nil is written with a comma.
func endWith(last *hujson.Value, trailingComma bool) {
	if !trailingComma {
		last.AfterExtra = nil
	} else if last.AfterExtra == nil {
		last.AfterExtra = hujson.Extra{}
	}
}

// withoutBareSpace keeps only space that holds a comment.
func withoutBareSpace(space hujson.Extra) hujson.Extra {
	if len(bytes.TrimSpace(space)) == 0 {
		return nil
	}
	return space
}
