package rewrite

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"everestagi.com/everest/internal/state/limits"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/testkit"
)

func (c *chat) sweep(days int, maxBytes int64) {
	c.t.Helper()
	c.Flush()
	if err := c.Store().Sweep(time.Now().AddDate(0, 0, days), store.Limits{Retention: 30 * 24 * time.Hour, MaxBytes: maxBytes}); err != nil {
		c.t.Fatal(err)
	}
}

func TestAConversationIsStillShortAfterItsDecisionsHaveExpired(t *testing.T) {
	c := newChat(t)
	c.run("pytest", testLog)
	c.run("cat shop.go", source)
	c.run("# compress: raw\npytest tests", testLog)
	c.run("cat shop.go", source)
	c.items = append(c.items, testkit.Message("assistant", "done"), testkit.Message("user", "go on"))
	before := c.send()
	c.sweep(31, 1<<30)
	if left, _ := c.Store().Recent(store.Pick{}, 5); len(left) > 0 {
		t.Fatalf("%d decisions have kept their text", len(left))
	}
	c.restart()

	wantSame(t, c.send(), before)

	if original, err := os.ReadFile(testkit.OriginalPath(before[0])); !strings.Contains(string(original), testLog) {
		t.Errorf("the original is not back: %v", err)
	}
}

func TestTheCapSparesAnOriginalThatOnlyTheServerCouldSendAgain(t *testing.T) {
	c := newChat(t)
	original := testkit.OriginalPath(c.run("pytest", testLog))
	c.complete("first", 100, 0, 0)
	c.sendRequest(object{"previous_response_id": "first", "input": []object{testkit.Exec("next", "true"), testkit.Output("next", "ok")}})
	for days, want := range []bool{true, false} {
		c.sweep(2*days, 1)
		if _, err := os.Stat(original); (err == nil) != want {
			t.Errorf("after %d days: %v", 2*days, err)
		}
	}
}

func TestEachAccountKeepsItsOwnLimits(t *testing.T) {
	c := newChat(t)
	for _, used := range []int{97, 3} {
		c.header.Set("ChatGPT-Account-ID", fmt.Sprint("account-", used))
		c.send()
		c.observer.Header(map[string][]string{"X-Codex-Primary-Used-Percent": {fmt.Sprint(used)}, "X-Codex-Primary-Window-Minutes": {"300"}})
	}
	windows := limits.Read(c.dir, time.Now())
	if len(windows) != 2 || windows[0].UsedPercent+windows[1].UsedPercent != 100 || windows[0].Owner() == windows[1].Owner() {
		t.Errorf("got %+v", windows)
	}
}
