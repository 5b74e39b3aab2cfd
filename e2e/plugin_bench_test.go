package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"everestagi.com/everest/internal/testkit"
)

// BenchmarkPlugin reports how much later the real Claude Code sends its next request with the plugin than without,
// as the median of 100 results of each kind. "late" first lets the conversation grow to 2,000 results. Use -benchtime 1x.
func BenchmarkPlugin(b *testing.B) {
	for name, earlier := range map[string]int{"early": 0, "late": 2000} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				with, without := timeResults(b, earlier, (*agentUser).claude), timeResults(b, earlier, (*agentUser).bareClaude)
				for kind := range with {
					b.ReportMetric((with[kind]-without[kind]).Seconds()*1000, "ms-added-"+kind)
					b.ReportMetric(without[kind].Seconds()*1000, "ms-without-"+kind)
				}
			}
		})
	}
}

// timeResults gives the median time from a reply to the next request, by the kind of result between them.
func timeResults(b *testing.B, earlier int, run func(*agentUser, ...string) outcome) map[string]time.Duration {
	const measured, perReply = 100, 100
	u := newClaudeUser(b)
	u.write(filepath.Join(u.project, "tests.out"), testkit.TestLog(600))
	u.fake("pytest", `[ "$1" = short ] && echo "ok $2" || sed "s/parse/parse$2/" tests.out`)
	times := map[string][]time.Duration{}
	var kind string
	var repliedAt time.Time
	u.model.Script(func(prompt testkit.Prompt) testkit.Action {
		n := len(prompt.Results)
		if kind != "" {
			times[kind] = append(times[kind], prompt.Arrived.Sub(repliedAt))
		}
		if n >= earlier+2*measured {
			return testkit.Action{}
		}
		if n < earlier {
			return testkit.Action{Tool: "Glob", Arguments: testkit.Object{"pattern": fmt.Sprint("none", n)}, Repeats: perReply - 1}
		}
		kind = []string{"short", "log"}[(n-earlier)/measured]
		repliedAt = time.Now()
		return testkit.Action{Tool: "Bash", Arguments: testkit.Object{"command": fmt.Sprint("pytest ", kind, " ", n)}}
	})
	run(u, "--allowedTools", "Glob")
	if last := u.results(earlier + 2*measured); !strings.Contains(last[len(last)-1], testkit.Failure) {
		b.Fatalf("the model got %.300q", last[len(last)-1])
	}
	medians := map[string]time.Duration{}
	for kind, each := range times {
		slices.Sort(each)
		medians[kind] = each[len(each)/2]
	}
	return medians
}
