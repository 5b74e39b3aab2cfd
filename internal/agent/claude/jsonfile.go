package claude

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

// A jsonFile is a user's settings file. An edit keeps every other byte, and follows the file's layout.
type jsonFile struct {
	root    hujson.Value
	mark    []byte // the byte order mark, if it has one
	newline string // empty for a file on one line
	indent  string
}

func parseJSONFile(data []byte) (*jsonFile, error) {
	text := bytes.TrimPrefix(data, []byte("\xef\xbb\xbf"))
	f := &jsonFile{mark: slices.Clone(data[:len(data)-len(text)])}
	if safefile.Text(data) != string(text) {
		return nil, errors.New("it is in UTF-16; save it as UTF-8")
	}
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte("{}\n")
	}
	// The agent takes plain JSON only, and would ignore a file with comments, hooks and all.
	err := json.Unmarshal(text, new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("line %d is not valid JSON (%w)", 1+bytes.Count(text[:max(0, syntax.Offset-1)], []byte("\n")), err)
	}
	f.root, err = hujson.Parse(slices.Clone(text))
	if err != nil {
		return nil, err
	}
	object, ok := f.root.Value.(*hujson.Object)
	if !ok {
		return nil, errors.New("it holds no JSON object")
	}
	f.newline = "\n"
	f.indent = "  "
	if bytes.Contains(text, []byte("\r\n")) {
		f.newline = "\r\n"
	}
	if len(object.Members) > 0 {
		space := string(object.Members[0].Name.BeforeExtra)
		if at := strings.LastIndexByte(space, '\n'); at >= 0 {
			f.indent = space[at+1:]
		} else {
			f.newline = ""
			f.indent = ""
		}
	}
	return f, nil
}

func (f *jsonFile) bytes() []byte { return slices.Concat(f.mark, f.root.Pack()) }

// memberAt finds the last member with a name, which is the one that the agent reads, or gives -1.
func memberAt(object *hujson.Object, name string) int {
	for i, member := range slices.Backward(object.Members) {
		if member.Name.Value.(hujson.Literal).String() == name {
			return i
		}
	}
	return -1
}

// member gives nil if the value is no object or lacks the member.
func member(value hujson.ValueTrimmed, name string) hujson.ValueTrimmed {
	if object, ok := value.(*hujson.Object); ok {
		if at := memberAt(object, name); at >= 0 {
			return object.Members[at].Value.Value
		}
	}
	return nil
}

func (f *jsonFile) lineStart(depth int) hujson.Extra {
	return hujson.Extra(f.newline + strings.Repeat(f.indent, depth))
}

// ensure gives an object's member, after adding it as empty if there is none.
func (f *jsonFile) ensure(object *hujson.Object, depth int, name string, empty hujson.ValueTrimmed) hujson.ValueTrimmed {
	if value := member(object, name); value != nil {
		return value
	}
	if len(object.Members) == 0 && len(object.AfterExtra) == 0 {
		object.AfterExtra = f.lineStart(depth)
	}
	object.Members = append(object.Members, hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: f.lineStart(depth + 1), Value: hujson.String(name)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: empty},
	})
	return empty
}

// set gives a member of a section a value.
func (f *jsonFile) set(section, name string, value any) error {
	object, ok := f.ensure(f.root.Value.(*hujson.Object), 0, section, &hujson.Object{}).(*hujson.Object)
	if !ok {
		return fmt.Errorf("%q is not an object", section)
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(strings.Repeat(f.indent, 2), f.indent)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	wanted, err := hujson.Parse([]byte(strings.ReplaceAll(strings.TrimSpace(text.String()), "\n", f.newline)))
	if err != nil {
		return err
	}
	f.ensure(object, 1, name, wanted.Value)
	object.Members[memberAt(object, name)].Value.Value = wanted.Value
	return nil
}

// drop removes a member of a section, and the section too if that empties it and it is not one to keep.
func (f *jsonFile) drop(p place, keep []string) {
	section := member(f.root.Value, p.section)
	if member(section, p.name) != nil && dropMember(section, p.name) && !slices.Contains(keep, p.section) {
		dropMember(f.root.Value, p.section)
	}
}

// dropElements removes what matches from a list, and reports whether that has emptied it.
func dropElements(value hujson.ValueTrimmed, matches func(hujson.ValueTrimmed) bool) (emptied bool) {
	list, ok := value.(*hujson.Array)
	if !ok || len(list.Elements) == 0 {
		return false
	}
	list.Elements = slices.DeleteFunc(list.Elements, func(element hujson.Value) bool { return matches(element.Value) })
	if len(list.Elements) == 0 {
		list.AfterExtra = nil
		return true
	}
	list.Elements[len(list.Elements)-1].AfterExtra = nil // anything else is written as a trailing comma
	return false
}

// dropMember is dropElements for a member that the object has.
func dropMember(value hujson.ValueTrimmed, name string) (emptied bool) {
	object := value.(*hujson.Object)
	at := memberAt(object, name)
	object.Members = slices.Delete(object.Members, at, at+1)
	if len(object.Members) == 0 {
		object.AfterExtra = nil
		return true
	}
	object.Members[len(object.Members)-1].Value.AfterExtra = nil
	return false
}
