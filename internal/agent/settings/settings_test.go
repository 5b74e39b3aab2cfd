package settings

import "testing"

func TestAnErrorNamesALineThatTheFileHas(t *testing.T) {
	for text, want := range map[string]string{
		`{"permis`:                      "f cannot be read at line 1",
		"{\r\n\"env\": {\r\n":           "f cannot be read at line 2",
		"{\n\"a\": yes,\n\"b\": 1\n}\n": "f cannot be read at line 2",
	} {
		if _, err := ParseJSON("f", text); err == nil || err.Error() != want {
			t.Errorf("%q: %v", text, err)
		}
	}
}
