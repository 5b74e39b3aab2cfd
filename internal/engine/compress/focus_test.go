package compress

import (
	"strings"
	"testing"
)

func FuzzLowerASCII(f *testing.F) {
	f.Add("@AZ[`az{ É\xc1\xda" + strings.Repeat("Q", 4100))
	f.Fuzz(func(t *testing.T, text string) {
		want := []byte(text)
		for i, c := range want {
			if c >= 'A' && c <= 'Z' {
				want[i] += 'a' - 'A'
			}
		}
		if got := lowerASCII(text); got != string(want) {
			t.Fatalf("%q", got)
		}
	})
}
