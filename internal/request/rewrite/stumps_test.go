package rewrite

import (
	"fmt"
	"regexp"
	"testing"

	"everestagi.com/everest/internal/engine/dialect"
	"everestagi.com/everest/internal/testkit"
)

func init() {
	dialect.Add(&dialect.Dialect{Name: "stumper", Stump: regexp.MustCompile(`\n\[cut \d+\]\z`)})
}

func TestAStumpDoesNotDisplaceAShorterText(t *testing.T) {
	c, source := newChat(t), testkit.Source("price", 80)
	whole := []string{testLog, source, testkit.TestLog(400), testkit.TestLog(500)}
	for n, command := range []string{"pytest", "cat shop.go", "pytest b", "pytest c"} {
		c.answer(testkit.Exec("", command), whole[n])
	}
	want := c.send()
	for round := range 2 {
		for n, text := range whole[:3] {
			c.items[2+2*n]["output"] = text[:2048] + fmt.Sprintf("\n[cut %d]", round)
		}
		c.items[8]["output"] = whole[3][:2048] // with no mark, this may be a redaction
		want[1], want[3] = c.items[4]["output"].(string), whole[3][:2048]
		wantSame(t, c.send(), want)
	}
	c.restart()
	wantSame(t, c.send(), want)
}
