package figure

import (
	"math"
	"slices"
	"testing"
)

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

func TestEachNumberOfAWordHasAValue(t *testing.T) {
	for word, want := range map[string][]float64{
		"310MB": {310}, "-2.5": {-2.5}, "$1,024.5": {1024.5}, "€12": {12}, "3e-02": {0.03}, "1m30s": {90}, "12%": {12}, "T+91ms": {91},
		"1/4": {1, 4, 0.25}, "0.02+940.0+0.03": {0.02, 940, 0.03}, "1920x1080": {1920, 1080}, "400-999": {400, 999}, "web-17": {17},
		"01:00:02,5": {3602.5}, "1970-01-02T00:00:03Z": {day + 3}, "11/Mar/2026:00:01:00": {11, 2026, 60}, "10.2.0.7": {10.002000007},
		"0x7f": {127}, "#####": {5}, "===>": {3}, "██░░░": {2},
		"": nil, "-": nil, "nan": nil, "v2": nil, "9e3779b1": nil, "9e3779b1/12ms": {12},
	} {
		var got []float64
		for _, series := range SeriesOf(1, func(int) string { return word }) {
			got = append(got, series[0].Number)
		}
		if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-12 }) {
			t.Errorf("%s: got %v, want %v", word, got, want)
		}
	}
}

func TestAnIDThatIsAllDigitsIsNoFigure(t *testing.T) {
	ids := []string{"411F06E", "4294484", "9C3A1B2"}
	if got := SeriesOf(len(ids), func(row int) string { return ids[row] }); len(got) > 0 {
		t.Errorf("got %v", got)
	}
}

func TestMeasures(t *testing.T) {
	for word, want := range map[string]bool{
		"310MB": true, "-2.5": true, "1/4": true, "09:30": true, "": false, "-": false, "web-17": false, "10.0.0.7": false, "9e3779b1": false,
	} {
		if got := IsMeasure(word); got != want {
			t.Errorf("%q: got %v", word, got)
		}
	}
}
