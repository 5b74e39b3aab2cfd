package conversation

import (
	"maps"
	"testing"

	"everestagi.com/everest/internal/engine/command"
	"everestagi.com/everest/internal/state/store"
)

func TestDeeds(t *testing.T) {
	c := New("")
	for _, each := range [][3]string{
		{"Bash", `{"command":"pytest","description":"first"}`, "1 failed"},
		{"Bash", `{"command":"pytest","description":"again"}`, "1 failed"},
		{"Edit", `{"file_path":"/shop/errors.go","old_string":"a"}`, "The file /shop/errors.go has been updated successfully."},
		{"Bash", `{"command":"pytest"}`, "ok"},
		{"apply_patch", "*** Update File: invalid.py", "Success. Updated the following files:\nM invalid.py"},
		{"apply_patch", "*** Update File: a.py", "apply_patch verification failed: Failed to find expected lines in a.py"},
		{"write_stdin", `{"session_id":7,"chars":""}`, ""},
		{"collaboration__wait_agent", `{}`, `{"timed_out":true}`},
		{"Read", `{"file_path":"/state/everest/ctx/0123456789ab"}`, "the original"},
		{"TodoWrite", `{"todos":[]}`, "done"},
	} {
		c.Push(NewResult(command.Call{ID: each[1], Name: each[0], Arguments: each[1]}, []string{each[2]}))
	}
	want := store.Deeds{store.Command: 4, store.Repeat: 1, store.Edit: 3, store.FailedEdit: 1, store.Poll: 2, store.OriginalRead: 1}
	if got := c.DeedsFrom(0); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := c.DeedsFrom(8); !maps.Equal(got, store.Deeds{store.OriginalRead: 1, store.Command: 1}) {
		t.Errorf("the last two are %v", got)
	}
}
