package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/testkit"
)

// The proxy runs in this process, so that the test can move its clock.
func TestCodexIsPrunedOnceAfterAnIdleGap(t *testing.T) {
	for _, transport := range []string{"websocket", "http"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			u := newCodexUser(t, apiKeyLogin)
			u.model.RefuseUpgrade = func() bool { return transport == "http" }
			u.write(".config/everest/config.toml", "[history]\nprune = true\ncontext_tokens = 40000\n")
			u.write(filepath.Join(u.project, "forecast"), strings.Repeat("mild with some rain in the west, ", 400))
			u.fake("report", `echo "day $1"; cat forecast; echo "end of day $1"`)

			const gapAfter = 9
			var idle atomic.Int64
			var wanted atomic.Int32
			u.runs(func(results []string) string {
				switch n := len(results); {
				case n >= int(wanted.Load()):
					return ""
				case n == 0:
					return "pytest -v"
				case n == gapAfter:
					// The command takes two hours, by the proxy's clock.
					u.fake("slow", fmt.Sprintf("while [ ! -e %s/go ]; do sleep 0.05; done", u.project))
					time.AfterFunc(500*time.Millisecond, func() {
						idle.Store(int64(2 * time.Hour))
						u.write(filepath.Join(u.project, "go"), "")
					})
					return "slow"
				case n == gapAfter+2:
					return "cat " + testkit.OriginalPath(results[1])
				case n < gapAfter:
					return "report 1" // run again, so all but the last are superseded
				}
				return "true"
			})
			codex := func(results int32, args ...string) {
				env := service.Open(paths.Under(u.home))
				defer env.Close()
				upstream, _ := config.ParseBaseURL(u.base)
				options := env.RewriteOptions()
				options.Now = func() time.Time { return time.Now().Add(time.Duration(idle.Load())) }
				options.Pruning.WritePremium = func(string) float64 { return 1000 } // a warm cache never pays
				running, err := env.StartProxy("127.0.0.1:0", env.Routes().AllTo(upstream), options)
				must(t, err)
				defer running.Stop(t.Context(), 0)
				wanted.Store(results)
				u.succeed(u.command(u.binPath("codex"),
					slices.Concat([]string{"-c", "openai_base_url=http://" + running.Address() + "/v1", "exec", "-m", functionModel}, args)...))
			}
			codex(gapAfter+3, "start")
			codex(gapAfter+4, "resume", "--last", "more")

			var previous []string
			var changedAt []int
			for _, turn := range u.model.Turns() {
				var sent []string
				for _, item := range turn.Outputs() {
					sent = append(sent, item.Get("output").Raw)
				}
				if !slices.Equal(sent[:len(previous)], previous) {
					changedAt = append(changedAt, len(sent))
				}
				previous = sent
				if turn.WebSocket != (transport == "websocket") {
					t.Fatal("the transport changed")
				}
			}
			if !slices.Equal(changedAt, []int{gapAfter + 1}) || len(previous) != gapAfter+4 {
				t.Fatalf("the history changed at %v, of %d results\n%s", changedAt, len(previous), u.everest("show").stdout)
			}
			results := outputTexts(u.model.LastTurn(t))
			wantShortened(t, results[0])
			wantContains(t, results[1], "pruned as stale. `report 1` exited with 0")
			wantContains(t, results[gapAfter+2], u.read(filepath.Join(u.project, "forecast"))+"end of day 1")
			wantContains(t, u.everest("savings", "--all").stdout, "pruning")
		})
	}
}
