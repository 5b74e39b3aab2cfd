package jsonedit

import (
	"reflect"
	"strings"
	"testing"
)

func TestAnEditFollowsTheLayoutAndLeavesNoTrace(t *testing.T) {
	for before, want := range map[string]string{
		`{"a":1}`:                           `{"a":1,"env": {"K": "v"}}`,
		"{}\n":                              "{\n  \"env\": {\n    \"K\": \"v\"\n  }\n}\n",
		"{\r\n\t\"a\": 1\r\n}":              "{\r\n\t\"a\": 1,\r\n\t\"env\": {\r\n\t\t\"K\": \"v\"\r\n\t}\r\n}",
		"\ufeff// mine\n{\n \"a\": 1,\n}\n": "\ufeff// mine\n{\n \"a\": 1,\n \"env\": {\n  \"K\": \"v\"\n },\n}\n",
	} {
		f, err := ParseWithComments([]byte(before))
		if err != nil {
			t.Fatal(err)
		}
		if err := f.Set("v", "env", "K"); err != nil || string(f.Bytes()) != want {
			t.Errorf("%q became %q, %v", before, f.Bytes(), err)
		}
		if !f.Remove("env", "K") {
			t.Errorf("%q: the object is not empty", before)
		}
		f.Remove("env")
		if string(f.Bytes()) != before {
			t.Errorf("%q came back as %q", before, f.Bytes())
		}
	}
}

func TestTheLastOfTwoEqualNamesCounts(t *testing.T) {
	f, _ := Parse([]byte(`{"a":1,"a":[2]}`))
	if err := f.Append(3, "a"); err != nil || string(f.Bytes()) != `{"a":1,"a":[2, 3]}` {
		t.Errorf("got %s, %v", f.Bytes(), err)
	}
}

func TestWhatCannotBeEditedIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"{\n// mine\n}": "line 2", "[]": "no JSON object", "\xff\xfe{\x00}\x00": "UTF-16", "{\n\"key\": \"secret": "line 2",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: %v", text, err)
		}
	}
	f, _ := Parse([]byte(`{"env": 3}`))
	if f.Set("v", "env", "K") == nil || f.Append("v", "env") == nil || string(f.Bytes()) != `{"env": 3}` {
		t.Errorf("a number was edited: %s", f.Bytes())
	}
}

func FuzzUndoUndoesSet(f *testing.F) {
	for _, text := range []string{
		"", " \r\n", "// nothing yet", "// mine\r{\r  \"a\": 1\r}\r", "{ /* one\n two */ \"a\": 1 }", "{\n    // \"a\": 1\n}",
		"{\"a\": 1 // é\n} // end", "{\n  \"env\": {\"K\": null}, // unset\n}", `{"env": {"K": 1, "K": ""}}`,
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		key := []string{"env", "K"}
		file, err := ParseWithComments([]byte(text))
		if err != nil || strings.Contains(text, "wrap") {
			return
		}
		others := file.others(key)
		if file.Set("/wrapper", key...) != nil {
			return
		}
		for _, made := range []Change{Between(text, string(file.Bytes())), {}} {
			edited, err := ParseWithComments(file.Bytes())
			if err != nil || Literal(edited.At(key...)) != `"/wrapper"` {
				t.Fatalf("%q became %q: %v", text, file.Bytes(), err)
			}
			undone := edited.Undo(made, key...)
			restored, err := ParseWithComments(undone)
			if err != nil || !reflect.DeepEqual(restored.others(key), others) || made.New != "" && string(undone) != text {
				t.Fatalf("with %q, %q came back as %q: %v", made, text, undone, err)
			}
		}
	})
}

func TestACommentStaysWithItsMember(t *testing.T) {
	const before = "{\n  \"a\": 1 // why\n}"
	f, _ := ParseWithComments([]byte(before))
	if err := f.Set(2, "b"); err != nil || string(f.Bytes()) != "{\n  \"a\": 1, // why\n  \"b\": 2\n}" {
		t.Errorf("got %q, %v", f.Bytes(), err)
	}
	f.Remove("b")
	if string(f.Bytes()) != before {
		t.Errorf("got %q", f.Bytes())
	}
}
