package conversation

import (
	"fmt"
	"testing"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/testkit"
)

func shell(text string) command.Call {
	return command.Call{Name: "exec_command", Arguments: testkit.JSON(testkit.Object{"cmd": text})}
}

// next gives the result that would answer a conversation's next turn.
func next(c *Conversation, call command.Call, output string) *Result {
	call.ID = fmt.Sprint("call_", len(c.Results))
	result := NewResult(call, []string{output})
	result.Turn = c.NextTurn()
	return result
}

func TestWhichEditsHaveFailed(t *testing.T) {
	const exit1 = "Process exited with code 1\nOutput:\n"
	script := command.Call{Name: "exec", Arguments: `await tools.apply_patch("*** Update File: a.py"); await tools.exec_command({cmd: "pytest"})`}
	for _, each := range []struct {
		call   command.Call
		output string
		want   bool
	}{
		{shell("sed -i s/a/b/ a.py"), exit1, true},
		{shell("cd src && sed -i s/a/b/ a.py"), exit1, true},
		{shell("sed -i s/a/b a.py && pytest"), exit1 + "sed: -e expression #1, char 5: unterminated `s' command", true},
		{shell("git apply a.py.diff && make"), exit1 + "error: patch failed: a.py:3", true},
		{script, "Script failed\napply_patch verification failed: Failed to find expected lines in a.py", true},
		{command.Call{Name: "Edit", Arguments: `{"file_path":"a.py","old_string":"a"}`}, "String to replace not found in file.", true},

		{shell("sed -i s/a/b/ a.py"), "Process exited with code 0\nOutput:\n", false},
		{shell("sed -i s/a/b/ a.py && pytest"), exit1 + "FAILED test_a - error: not found", false},
		{shell("perl -pi -e s/a/b/ a.py; go test"), exit1 + "--- FAIL: TestA", false},
		{script, exit1 + "1 failed", false},
	} {
		c := New("")
		c.Push(next(c, each.call, each.output))
		if got := c.FollowsFailedEdit(command.Parse("cat src/a.py")); got != each.want {
			t.Errorf("%s with %q: got %v", each.call.Arguments, each.output, got)
		}
	}
}

func TestAFailedEditIsSettledByAReadAndAnEditThatWorks(t *testing.T) {
	c := New("")
	for _, step := range []struct {
		command, output string
		isOpen          bool
	}{{"sed -i s/a/b a.py", "sed: error", true}, {"sed -i s/a/b/ b.py", "", true}, {"cat a.py", "a", true}, {"sed -i s/a/b/ c.py", "", false}} {
		c.Push(next(c, shell(step.command), step.output))
		if got := c.FollowsFailedEdit(command.Parse("cat a.py")); got != step.isOpen {
			t.Errorf("after %s: got %v", step.command, got)
		}
	}
}

func TestAWaitInheritsItsCommand(t *testing.T) {
	c := New("")
	c.Push(next(c, shell("cat a.py"), "Process running with session ID 17\nOutput:\n"))
	c.Push(next(c, shell("make"), "Process running with session ID 170\nOutput:\n"))
	wait := command.Call{Name: "write_stdin", Arguments: `{"session_id":17,"chars":""}`}
	if script := c.ActionOf(next(c, wait, "more")).Script(); script.Text != "cat a.py" || !script.Has(command.Read) {
		t.Errorf("got %+v", script)
	}
}

func TestWhatAsksForAPartOfAGap(t *testing.T) {
	for narrow, want := range map[string]bool{"pytest tests/test_tax.py": true, "pytest | grep tax": true, "pytest": false, "git status": false} {
		c := New("")
		wide := next(c, shell("pytest"), "a long log")
		wide.Adopt(&store.Decision{Parts: []string{"short"}, Details: store.Details{Kind: "test", Hides: true, Format: 1}})
		c.Push(wide)
		if _, got := c.NarrowsGap(next(c, shell(narrow), "")); got != want {
			t.Errorf("%s: got %v", narrow, got)
		}
	}
}

func TestResumingKeepsOnlyWhatTheServerHolds(t *testing.T) {
	c := New("")
	first := next(c, shell("cat a.py"), "a")
	c.Push(first)
	c.NoteResponse("early", c.Position())
	second := next(c, shell("cat b.py"), "b")
	c.Push(second)
	pointsAt := func(target *Result) *store.Decision {
		return &store.Decision{Details: store.Details{Targets: []store.Key{target.Key}}}
	}
	c.Resume("early")
	if !c.Holds(pointsAt(first)) || c.Holds(pointsAt(second)) {
		t.Errorf("it holds %d results", len(c.Results))
	}
	c.Resume("never seen")
	if c.Holds(pointsAt(first)) {
		t.Error("a pointer could lead to text that the model may lack")
	}
}
