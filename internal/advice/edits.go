package advice

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"

	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/text/jsonedit"
	"everestagi.com/everest/internal/text/tomledit"
)

// An Edit moves one switch, or else appends a text.
type Edit struct {
	dialect.Switch
	Appended string `json:"appended,omitempty"`
	// Previous is the value as it was written, if there was one. Existed counts the parts of the key that the file had.
	Previous string `json:"previous,omitempty"`
	Existed  int    `json:"existed,omitempty"`
}

func (e Edit) describe() string {
	key := strings.Join(e.Key, ".")
	value, _ := json.Marshal(e.Value) // a switch holds only plain values
	switch {
	case e.Key == nil:
		return "a new last line: " + e.Appended
	case e.Adds:
		return fmt.Sprintf("%s gains %s", key, value)
	case e.Previous != "":
		return fmt.Sprintf("%s goes from %s to %s", key, e.Previous, value)
	}
	return fmt.Sprintf("%s becomes %s", key, value)
}

// An editor knows one kind of file. apply notes in the edit what revert needs, and gives the text as it was if there is nothing to do.
type editor interface {
	apply(text []byte, edit *Edit) ([]byte, error)
	revert(text []byte, edit Edit) ([]byte, error)
}

func (s Step) editorFor(edit Edit) editor {
	switch {
	case edit.Key == nil:
		return textEditor{}
	case filepath.Ext(s.File) == ".toml":
		return tomlEditor{}
	case s.TakesComments:
		return jsonEditor{jsonedit.ParseWithComments}
	}
	return jsonEditor{jsonedit.Parse}
}

// asText parts a file from its byte order mark.
func asText(data []byte) (mark, text string, err error) {
	text = safefile.Text(data)
	mark, isUTF8 := strings.CutSuffix(string(data), text)
	if !isUTF8 || strings.ContainsRune(text, 0) {
		return "", "", errors.New("it is not in UTF-8; save it as that")
	}
	return mark, text, nil
}

type textEditor struct{}

func (textEditor) apply(data []byte, edit *Edit) ([]byte, error) {
	_, text, err := asText(data)
	if err != nil {
		return nil, err
	}
	newline := tomledit.Newline(text)
	lines := strings.ReplaceAll(strings.TrimSpace(strings.ReplaceAll(edit.Appended, "\r", "")), "\n", newline)
	if strings.Contains(text, lines) {
		return data, nil
	}
	edit.Appended = lines + newline
	if text != "" && !strings.HasSuffix(text, "\n") {
		edit.Appended = newline + lines
	}
	return slices.Concat(data, []byte(edit.Appended)), nil
}

func (textEditor) revert(data []byte, edit Edit) ([]byte, error) {
	return []byte(strings.Replace(string(data), edit.Appended, "", 1)), nil
}

type tomlEditor struct{}

func (t tomlEditor) apply(data []byte, edit *Edit) ([]byte, error) {
	return t.change(data, func(text string) (string, error) {
		table := edit.Key[:len(edit.Key)-1]
		edit.Existed = 0
		if tomledit.Has(text, table) {
			edit.Existed = len(table)
		} else if edit.NeedsTable {
			return "", fmt.Errorf("it has no %s, which must be switched off where it is set up", strings.Join(table, "."))
		}
		if _, isTable := edit.Value.(map[string]any); isTable {
			return t.appendTable(text, edit)
		}
		return t.set(text, edit)
	})
}

// change fails unless the file can be read before and after.
func (tomlEditor) change(data []byte, edit func(text string) (string, error)) ([]byte, error) {
	mark, text, err := asText(data)
	if err != nil {
		return nil, err
	}
	if !tomledit.IsTOML(text) {
		return nil, errors.New("it is not valid TOML; correct that first")
	}
	changed, err := edit(text)
	if err == nil && !tomledit.IsTOML(changed) {
		err = errors.New("it has that setting in a form that must be edited by hand")
	}
	return []byte(mark + changed), err
}

func (tomlEditor) appendTable(text string, edit *Edit) (string, error) {
	members, err := toml.Marshal(edit.Value)
	if err != nil {
		return "", err
	}
	edit.Appended = "[[" + tomledit.Dotted(edit.Key) + "]]\n" + string(members)
	changed, err := textEditor{}.apply([]byte(text), edit)
	return string(changed), err
}

// valueOf reads a literal. That of a key which is not set gives nil.
func valueOf(literal string) any {
	var table map[string]any
	_ = toml.Unmarshal([]byte("value = "+literal), &table)
	return table["value"]
}

func (tomlEditor) set(text string, edit *Edit) (changed string, err error) {
	edit.Previous, err = tomledit.Literal(text, edit.Key)
	if err != nil {
		return "", err
	}
	wanted, current := edit.Value, valueOf(edit.Previous)
	list, _ := current.([]any)
	if slices.Contains(list, wanted) || list == nil && reflect.DeepEqual(current, wanted) {
		return text, nil
	}
	if edit.Adds {
		wanted = slices.Concat(list, []any{wanted})
	}
	literal, err := tomledit.Encode(wanted)
	if err != nil {
		return "", err
	}
	return tomledit.Set(text, edit.Key, literal)
}

func (t tomlEditor) revert(data []byte, edit Edit) ([]byte, error) {
	if edit.Appended != "" {
		return textEditor{}.revert(data, edit)
	}
	return t.change(data, func(text string) (string, error) {
		literal, err := tomledit.Literal(text, edit.Key)
		if err != nil {
			return "", err
		}
		restored, current := edit.Previous, valueOf(literal)
		if list, isList := current.([]any); isList && edit.Adds {
			rest := slices.DeleteFunc(list, func(member any) bool { return member == edit.Value })
			if before, _ := valueOf(edit.Previous).([]any); !slices.Equal(rest, before) {
				restored, _ = tomledit.Encode(rest) // it has just been decoded
			}
		} else if !reflect.DeepEqual(current, edit.Value) {
			return text, nil
		}
		text, err = tomledit.Set(text, edit.Key, restored)
		if edit.Existed == 0 {
			text = tomledit.RemoveEmptyTable(text, edit.Key[:len(edit.Key)-1])
		}
		return text, err
	})
}

type jsonEditor struct {
	parse func([]byte) (*jsonedit.File, error)
}

func (e Edit) isValue(value hujson.ValueTrimmed) bool {
	var decoded any
	return json.Unmarshal([]byte(jsonedit.Literal(value)), &decoded) == nil && reflect.DeepEqual(decoded, e.Value)
}

func (j jsonEditor) apply(data []byte, edit *Edit) ([]byte, error) {
	f, err := j.parse(data)
	if err != nil {
		return nil, err
	}
	for edit.Existed = len(edit.Key); f.At(edit.Key[:edit.Existed]...) == nil; {
		edit.Existed--
	}
	current := f.At(edit.Key...)
	list, _ := current.(*hujson.Array)
	switch {
	case edit.isValue(current), list != nil && slices.ContainsFunc(list.Elements, func(v hujson.Value) bool { return edit.isValue(v.Value) }):
		return data, nil
	case edit.Adds:
		err = f.Append(edit.Value, edit.Key...)
	default:
		edit.Previous = jsonedit.Literal(current)
		err = f.Set(edit.Value, edit.Key...)
	}
	return f.Bytes(), err
}

func (j jsonEditor) revert(data []byte, edit Edit) ([]byte, error) {
	f, err := j.parse(data)
	if err != nil {
		return nil, err
	}
	current := f.At(edit.Key...)
	isOnlyOurs := edit.isValue(current)
	if edit.Adds {
		isOnlyOurs = jsonedit.RemoveElements(current, edit.isValue)
	}
	if isOnlyOurs && edit.Previous != "" {
		err = f.SetLiteral(edit.Previous, edit.Key...)
	}
	// What the edit has made goes, as far as it is empty.
	for depth := len(edit.Key); isOnlyOurs && depth > edit.Existed; depth-- {
		isOnlyOurs = f.Remove(edit.Key[:depth]...)
	}
	return f.Bytes(), err
}
