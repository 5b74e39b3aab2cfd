package jsonedit

import (
	"encoding/json"
	"reflect"
	"strings"
	"unicode/utf8"
)

// A Change is what an edit did to a file's text. Putting Old in the place of New undoes it.
type Change struct {
	Old string `json:"old"`
	New string `json:"new"`
}

// Between gives the shortest Change from one text to another.
func Between(before, after string) Change {
	for before != "" && after != "" {
		_, size := utf8.DecodeRuneInString(before)
		if !strings.HasPrefix(after, before[:size]) {
			break
		}
		before, after = before[size:], after[size:]
	}
	for before != "" && after != "" {
		_, size := utf8.DecodeLastRuneInString(before)
		if !strings.HasSuffix(after, before[len(before)-size:]) {
			break
		}
		before, after = before[:len(before)-size], after[:len(after)-size]
	}
	return Change{Old: before, New: after}
}

// Undo gives the file without a key that some Change has set. It restores every byte if it still
// can: the user or a program may have changed the file since, and the Change may have been lost.
func (f *File) Undo(made Change, key ...string) []byte {
	text := string(f.Bytes())
	if made.New != "" && strings.Count(text, made.New) == 1 {
		exact := []byte(strings.Replace(text, made.New, made.Old, 1))
		restored, err := ParseWithComments(exact)
		if err == nil && Literal(restored.At(key...)) != Literal(f.At(key...)) && reflect.DeepEqual(restored.others(key), f.others(key)) {
			return exact
		}
	}
	if f.Remove(key...) && len(key) > 1 {
		f.Remove(key[:len(key)-1]...)
	}
	return f.Bytes()
}

// others decodes all but a key.
func (f *File) others(key []string) (values map[string]any) {
	plain := f.root.Clone()
	plain.Standardize()
	_ = json.Unmarshal(plain.Pack(), &values) // it has been parsed
	dropKey(values, key)
	return values
}

// dropKey also drops the objects that this leaves empty.
func dropKey(values map[string]any, key []string) {
	if inner, isObject := values[key[0]].(map[string]any); isObject && len(key) > 1 {
		dropKey(inner, key[1:])
		if len(inner) > 0 {
			return
		}
	}
	delete(values, key[0])
}
