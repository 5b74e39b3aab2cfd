package rewrite

import (
	"encoding/json"
	"flag"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/testkit"
)

func init() { _ = flag.Set("rapid.seed", "2026") }

// Guarantee 3: whatever surrounds a result's text goes upstream byte for byte.
func TestOnlyResultTextIsTouched(t *testing.T) {
	c, calls := newChat(t), 0
	space := rapid.SampledFrom([]string{"", " ", "\n\t", "\r\n"})
	stranger := rapid.SampledFrom([]string{
		`"n":1.50E+3`, `"big":9007199254740993`, `"s":"\u003c\/\ud83d\ude00"`, `"dup":1,"dup":2`, `"meta":{"output":` + testkit.JSON(testLog) + `}`,
	})
	rapid.Check(t, func(t *rapid.T) {
		const hole = "\x00"
		jumble := func(members ...string) string {
			members = append(members, rapid.SliceOfN(stranger, 0, 2).Draw(t, "strangers")...)
			return "{" + strings.Join(rapid.Permutation(members).Draw(t, "order"), space.Draw(t, "space")+",") + "}"
		}
		items := []string{testkit.JSON(testkit.Message("user", testLog))}
		var results []string
		for range rapid.IntRange(1, 3).Draw(t, "results") {
			calls++
			id := fmt.Sprintf("call_%d", calls)
			output := rapid.SampledFrom([]string{hole, `[{"type":"input_image","image_url":"data:image/png;base64,AAAA"},` +
				jumble(`"type":"input_text"`, `"text":`+hole) + `]`}).
				Draw(t, "shape")
			items = append(items, testkit.JSON(testkit.Exec(id, "pytest")))
			results = append(results, jumble(`"type":"function_call_output"`, `"call_id":"`+id+`"`, `"output":`+space.Draw(t, "space")+output))
		}
		frame := jumble(`"model":"m"`, `"tools":[{"name":"shell"}]`, `"input":[`+strings.Join(append(items, results...), ",")+`]`)

		body := strings.ReplaceAll(frame, hole, testkit.JSON(testLog))
		out := c.Rewrite(t.Context(), wire.Responses{}, wire.Head{Header: c.header}, []byte(body)).Body

		rest := string(out)
		for n, piece := range strings.Split(frame, hole) {
			if n > 0 {
				var text string
				decoder := json.NewDecoder(strings.NewReader(rest))
				if err := decoder.Decode(&text); err != nil || len(text) > len(testLog)/3 || !strings.Contains(text, testkit.Failure) {
					t.Fatalf("result %d: %v: %.300s", n, err, text)
				}
				rest = rest[decoder.InputOffset():]
			}
			var ok bool
			rest, ok = strings.CutPrefix(rest, piece)
			if !ok {
				t.Fatalf("piece %d changed: %.200s", n, rest)
			}
		}
		if rest != "" {
			t.Fatalf("added at the end: %.200s", rest)
		}
	})
}

func BenchmarkRequestWithNothingNew(b *testing.B) {
	c := newChat(b)
	for n := range 60 {
		c.run(fmt.Sprintf("cat file%d.go", n), testkit.Source(fmt.Sprintf("name%c%c", 'a'+n/26, 'a'+n%26), 120))
	}
	body := []byte(testkit.JSON(object{"prompt_cache_key": c.thread, "tools": testkit.ShellTools, "input": c.items}))
	b.SetBytes(int64(len(body)))
	for b.Loop() {
		c.Rewrite(b.Context(), wire.Responses{}, wire.Head{Header: c.header}, body)
	}
}
