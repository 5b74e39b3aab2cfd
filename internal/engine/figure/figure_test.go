package figure

import "testing"

func TestForms(t *testing.T) {
	for word, want := range map[string]string{
		"web-17": "web-…", "1.5ms": "…ms", "10.0.0.7": "…", "09:30:00,186": "…", "/v2/items/7": "/v2/items/…", "100000B": "…B",
		"cd613e30-d8f1-6adf-91b7-584a2265b1f5": "…", "0xc000012345": "…", "9e3779b1": "…", "req_x7K2p9Qa": "req_…", "=====>": "…",
		"deadbeef": "deadbeef", "sha256sum": "sha…sum", "загружено": "загружено",
	} {
		if got := string(AppendForm(nil, word)); got != want {
			t.Errorf("%s: got %s, want %s", word, got, want)
		}
	}
}

func TestValues(t *testing.T) {
	for word, want := range map[string]float64{
		"310MB": 310, "-2.5": -2.5, "$1,024.5": 1024.5, "3e-02": 0.03, "1/4": 0.25, "1m30s": 90, "12%": 12,
		"01:00:02,5": 3602.5, "1970-01-02T00:00:03Z": day + 3, "11/Mar/2026:00:01:00": 60,
	} {
		if got, ok := Read(word); !ok || got.Number != want {
			t.Errorf("%s: got %v, want %v", word, got.Number, want)
		}
	}
	for _, word := range []string{"", "-", "web-17", "10.0.0.7", "9e3779b1", "nan"} {
		if _, ok := Read(word); ok {
			t.Errorf("%q is taken for a figure", word)
		}
	}
}
