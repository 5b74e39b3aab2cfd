package rewrite

import (
	"maps"
	"strings"
	"testing"

	"everestagi.com/everest/internal/engine/notice"
	"everestagi.com/everest/internal/testkit"
)

func TestOnlyAnEmptyPollGetsTheHintAndOnlyOnce(t *testing.T) {
	const script = "Script completed\nWall time 5.0 seconds\nOutput:\n"
	const running = "Wall time: 5.0 seconds\nProcess running with session ID 7\nOutput:\n"
	const wrapper = `{"chunk_id":"0acf57","wall_time_seconds":5.0,"session_id":7,"original_token_count":0,"output":"`
	stdin := func(arguments object) object { return testkit.Call("", "write_stdin", arguments) }
	inScript := testkit.Script("", `text(await tools.write_stdin({session_id: 7, chars: "", yield_time_ms: 1000}))`)
	for name, test := range map[string]struct {
		call   object
		parts  []string
		hinted bool
	}{
		"a function":  {stdin(object{"session_id": 7}), []string{running}, true},
		"in a script": {inScript, []string{script, wrapper + `"}`}, true},
		"of a script": {testkit.Call("", "wait", object{"cell_id": "4"}),
			[]string{"Script running with cell ID 4\nWall time 1.0 seconds\nOutput:\n"}, true},
		"with output":        {inScript, []string{script, wrapper + `Compiling\n"}`}, false},
		"that ends":          {stdin(object{"session_id": 7}), []string{"Wall time: 1.0 seconds\nProcess exited with code 0\nOutput:\n"}, false},
		"a script that ends": {testkit.Call("", "wait", object{"cell_id": "4"}), []string{script}, false},
		"a key":              {stdin(object{"session_id": 7, "chars": "\n"}), []string{running}, false},
		"a long wait":        {stdin(object{"session_id": 7, "yield_time_ms": 300_000}), []string{running}, false},
		"a command's start":  {testkit.Exec("", "make"), []string{running}, false},
	} {
		hints := func(o *Options) { o.HintsAtPolls, o.Lossless = true, true }
		c := newChat(t, hints)
		first := c.answer(maps.Clone(test.call), test.parts...)
		isHinted := strings.HasSuffix(first, "\n"+notice.PollHint)
		if isHinted != test.hinted || strings.Contains(first, "ID 7") != strings.Contains(test.parts[0], "ID 7") {
			t.Errorf("%s: %q", name, first)
		}
		c.restart(hints)
		if again := c.answer(maps.Clone(test.call), test.parts...); strings.Contains(again, notice.PollHint) || c.send()[0] != first {
			t.Errorf("%s, again: %q", name, again)
		}
		if off := newChat(t).answer(maps.Clone(test.call), test.parts...); strings.Contains(off, notice.PollHint) {
			t.Errorf("%s, with the switch off: %q", name, off)
		}
	}
}
