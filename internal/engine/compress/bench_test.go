package compress

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

const function = "// The price includes the tax, and any coupon.\nfunc price%d(order Order, coupon Coupon) int {\n" +
	"\treturn coupon.Apply(order.Total()) * %d\n}\n\n"

// generate repeats a writer up to a size. The seed is fixed, so that runs compare.
func generate(bytes int, write func(text *strings.Builder, r *rand.Rand)) string {
	var text strings.Builder
	for r := rand.New(rand.NewPCG(1, 2)); text.Len() < bytes; {
		write(&text, r)
	}
	return text.String()
}

// BenchmarkEngine gives each input at two sizes. Ten times the input should take at most twelve times the time and memory.
func BenchmarkEngine(b *testing.B) {
	nouns := strings.Fields("cart order invoice stock coupon address parcel refund")
	for _, c := range []struct {
		name, command string
		write         func(text *strings.Builder, r *rand.Rand)
	}{
		{"test log", "./check", func(text *strings.Builder, r *rand.Rand) {
			if r.IntN(2000) == 0 {
				fmt.Fprintf(text, "tests/test_cart.py::test_total[%d] FAILED\n    got %d, want 7\n", r.IntN(1e6), r.IntN(1e6))
			}
			fmt.Fprintf(text, "tests/test_%s.py::test_total[%d] PASSED\n", nouns[r.IntN(8)], r.IntN(1e6))
		}},
		{"server log", "docker logs shop", func(text *strings.Builder, r *rand.Rand) {
			fmt.Fprintf(text, "2026-03-11 09:%02d:%02d \x1b[32mINFO\x1b[0m worker %d stored %s %x in %d ms\n",
				r.IntN(60), r.IntN(60), r.IntN(8), nouns[r.IntN(8)], r.Uint64(), 10+r.IntN(90))
		}},
		{"tracebacks", "./serve", func(text *strings.Builder, r *rand.Rand) {
			fmt.Fprintf(text, "2026-03-11 09:00:00 ERROR request %x failed\njava.sql.SQLException: no connection is free\n", r.Uint64())
			for _, noun := range append(nouns, nouns[:2]...) {
				fmt.Fprintf(text, "\tat shop.%s.Service.open(Service.java:40)\n", noun)
			}
		}},
		{"source", "cat shop.go", func(text *strings.Builder, r *rand.Rand) {
			fmt.Fprintf(text, function, r.Uint32(), r.Uint32())
		}},
		{"numbered source", "nl -ba shop.go", func(text *strings.Builder, r *rand.Rand) {
			fmt.Fprintf(text, function, r.Uint32(), r.Uint32())
		}},
		{"hits", "rg -n total", func(text *strings.Builder, r *rand.Rand) {
			fmt.Fprintf(text, "src/file%d.go:%d:\treturn total(%s, %d)\n", text.Len()/2000, r.IntN(999)+1, nouns[r.IntN(8)], r.IntN(999))
		}},
		{"one line of JSON", "./export", func(text *strings.Builder, r *rand.Rand) {
			fmt.Fprintf(text, `{"id":%d,"kind":%q,"paid":true},`, r.Uint32(), nouns[r.IntN(8)])
		}},
		{"one line", "./print", func(text *strings.Builder, r *rand.Rand) {
			fmt.Fprintf(text, "%s=f(%d);", nouns[r.IntN(8)], r.Uint32())
		}},
	} {
		for _, megabytes := range []int{1, 10} {
			b.Run(fmt.Sprintf("%s/%dMB", c.name, megabytes), func(b *testing.B) {
				text := generate(megabytes*1e6, c.write)
				if c.name == "one line of JSON" {
					text = "[" + text + "{}]"
				}
				if c.name == "numbered source" {
					text = withNumbers(text, 1, "#N\t")
				}
				in := input(c.command, text)
				in.Goal = "Why does the refund of order_1234 fail in checkout?"
				b.SetBytes(int64(len(text)))
				b.ReportAllocs()
				for b.Loop() {
					if result := Shorten(in); result.Err != nil {
						b.Fatal(result.Err)
					}
				}
			})
		}
	}
}
