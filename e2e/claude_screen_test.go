package e2e

import (
	"strings"
	"testing"

	"everestagi.com/everest/internal/testkit"
)

// redrawingPlugin does each time what a busy machine does by chance: a row is drawn anew while Everest's plugin asks for its original.
const redrawingPlugin = `export function register(on) {
  on("ui.render", { component: ["ToolUse", "ToolResult"] }, (_, e, next) => next(e))
  on("process.spawn", async function* ($, e, next) {
    if (e.input?.includes('"kind":"original"')) {
      $.ui.invalidate("ui.render")
      await $.fs.write("redrawn", "")
      await $.clock.sleep(500)
    }
    return yield* next(e)
  })
}`

func TestTheOriginalIsOnScreenLiveAndResumed(t *testing.T) {
	for name, c := range map[string]struct {
		layout  string
		redraws bool
	}{
		"default":    {layout: "default"},
		"fullscreen": {layout: "fullscreen"},
		"redrawn":    {layout: "fullscreen", redraws: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newClaudeUser(t)
			u.skipClaudesQuestions()
			u.write(".claude/settings.json", testkit.JSON(testkit.Object{"tui": c.layout, "permissions": testkit.Object{"allow": []string{"Bash"}}}))
			u.fake("pytest", `sed "s/test_parse\[/test_$1[/" tests.out; [ "$1" = passing ]`)
			u.plays(bash("pytest passing"), bash("pytest failing"))
			u.everest("install", "--shell", "bash", "--agents", "claude")
			claude := "claude --verbose --permission-mode default "
			if c.redraws {
				u.write("redraw/.claude-plugin/plugin.json", `{"name": "redraw"}`)
				u.write("redraw/hooks/hooks.json", `{"modules": ["./register.js"]}`)
				u.write("redraw/hooks/register.js", redrawingPlugin)
				claude += "--plugin-dir ~/redraw "
			}
			showsOriginals := func(args string) *terminal {
				window := u.inTallTerminal(u.command(need(t, "bash", false), "-i", "-c", claude+args), 500)
				window.awaitClaudesTurns(1)
				window.await("test_passing[157] PASSED", "test_failing[157] PASSED")
				return window
			}

			live := showsOriginals("'fix the tests'")
			for _, result := range u.results(2) {
				if strings.Contains(result, "[157]") {
					t.Errorf("the model got %.300q", result)
				}
			}
			live.quitAgent()
			live.await("with 2 outputs shortened", "receipt: everest savings --run ")
			showsOriginals("--continue")
			if c.redraws {
				u.read("../project/redrawn")
			}
		})
	}
}
