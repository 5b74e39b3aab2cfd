package ui

import (
	"slices"
	"testing"
)

func TestPrintable(t *testing.T) {
	for line, want := range map[string]string{"\x1b[31mred\x1b[0m\r\n": "red", "a\tb": "a    b", "caf\xe9": "caf\ufffd"} {
		if got := printable(line); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWrappingKeepsEveryLetter(t *testing.T) {
	for line, want := range map[string][]string{"": {""}, "abcd": {"abcd"}, "abcdé": {"abcd", "é"}, "a語語語": {"a語", "語語"}} {
		if got := wrapped(line, 4); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheAxisIsRoundAndSpansTheBars(t *testing.T) {
	for _, c := range []struct{ values, want []int64 }{
		{[]int64{0}, []int64{0, 1}},
		{[]int64{2_300_000, 5}, []int64{0, 1_000_000, 2_000_000, 3_000_000}},
		{[]int64{400}, []int64{0, 100, 200, 300, 400}},
		{[]int64{-30, 120}, []int64{0, 50, 100, 150}},
		{[]int64{-250, 20}, []int64{-200, -100, 0, 100}},
	} {
		var bars []Bar
		for _, value := range c.values {
			bars = append(bars, Bar{Value: value})
		}
		if low, got := axisOf(bars); !slices.Equal(got, c.want) || low != min(0, slices.Min(c.values)) {
			t.Errorf("%v: got %v from %d, want %v", c.values, got, low, c.want)
		}
	}
}

func TestCompact(t *testing.T) {
	for count, want := range map[int64]string{9_999: "9,999", 20_000: "20k", -12_440_000: "-12.4M", 999_960: "1M", 3_100_000_000: "3.1B"} {
		if got := Compact(count); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
