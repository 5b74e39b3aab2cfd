package rewrite

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/engine/notice"
	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/testkit"
)

type object = testkit.Object

// A chat is one conversation with a rewriter, sent whole on every turn as over HTTP.
type chat struct {
	t      testing.TB
	dir    string
	thread string
	header http.Header
	items  []object
	calls  int
	*Rewriter
	observer wire.Observer
	logged   lockedBuffer
}

func newChat(t testing.TB, adjust ...func(*Options)) *chat {
	// The store lies behind a link, which breakStore can replace in one step.
	link := filepath.Join(t.TempDir(), "state")
	if err := os.Symlink(t.TempDir(), link); err != nil {
		t.Fatal(err)
	}
	c := &chat{t: t, dir: filepath.Join(link, "everest"), thread: "thread", header: http.Header{"Originator": {"codex_exec"}}}
	c.items = []object{testkit.Message("user", "fix it")}
	c.restart(adjust...)
	t.Cleanup(c.stop)
	return c
}

func (c *chat) stop() {
	if c.Rewriter != nil {
		c.Close(0)
		_ = c.Store().Close()
	}
}

// restart forgets all that is in memory, as a new process would.
func (c *chat) restart(adjust ...func(*Options)) {
	c.stop()
	log := slog.New(slog.NewTextHandler(&c.logged, nil))
	options := Options{Store: store.New(c.dir, log), Log: log}
	for _, change := range adjust {
		change(&options)
	}
	c.Rewriter = New(options)
}

func (c *chat) log() string { return c.logged.String() }

// send gives each result of the history as it goes upstream.
func (c *chat) send() []string { return c.sendRequest(object{"input": c.items}) }

func (c *chat) sendRequest(request object) []string {
	request["model"], request["prompt_cache_key"] = "gpt-6.1-sol", c.thread
	if _, hasOwn := request["tools"]; !hasOwn && request["previous_response_id"] == nil {
		request["tools"] = testkit.ShellTools
	}
	outcome := c.Rewrite(context.Background(), wire.Responses{}, wire.Head{Header: c.header}, []byte(testkit.JSON(request)))
	c.observer = outcome.Observer
	var results []string
	for _, item := range (testkit.Request{History: gjson.GetBytes(outcome.Body, "input").Array()}).Outputs() {
		results = append(results, testkit.OutputText(item))
	}
	return results
}

// answer adds a call and its result, and gives that result as it is sent.
func (c *chat) answer(call object, parts ...string) string {
	c.calls++
	id := fmt.Sprintf("call_%d", c.calls)
	call["call_id"] = id
	c.items = append(c.items, call, testkit.Output(id, parts...))
	results := c.send()
	return results[len(results)-1]
}

func (c *chat) run(command, output string) string {
	sent := c.answer(testkit.Exec("", command), testkit.ExecHeader+output)
	return strings.TrimPrefix(strings.TrimPrefix(sent, testkit.ExecHeader), testkit.TrimmedHeader)
}

func (c *chat) complete(id string, input, cached, written int) {
	c.observer.Event([]byte(testkit.JSON(object{"type": "response.completed", "response": object{"id": id, "usage": object{
		"input_tokens": input, "output_tokens": 50, "input_tokens_details": object{"cached_tokens": cached, "cache_write_tokens": written},
	}}})))
}

func (c *chat) lastReason() string {
	recent, err := c.Store().Recent(store.Pick{}, 1)
	if err != nil || len(recent) == 0 {
		c.t.Fatalf("no decision: %v", err)
	}
	return recent[0].Reason
}

// breakStore puts a file where the store's parent folder was, which stops root too.
func (c *chat) breakStore() {
	c.Flush()
	// In two steps, the housekeeper could make the folder again in between.
	link := filepath.Dir(c.dir)
	err := errors.Join(os.WriteFile(link+".file", nil, 0o600), os.Rename(link+".file", link))
	if err != nil {
		c.t.Fatal(err)
	}
}

func wantWhole(t testing.TB, got, original string) {
	t.Helper()
	if got != original {
		t.Fatalf("it did not go whole (%d of %d bytes):\n%.800s", len(got), len(original), got)
	}
}

func wantShort(t testing.TB, got string) {
	t.Helper()
	if testkit.OriginalPath(got) == "" {
		t.Fatalf("it was not shortened:\n%.800s", got)
	}
}

func wantPointer(t testing.TB, got string) {
	t.Helper()
	if !slices.ContainsFunc(strings.Split(got, "\n"), notice.IsPointer) {
		t.Fatalf("it has no pointer:\n%.800s", got)
	}
}

func wantSame(t testing.TB, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("the results changed from\n%.600q\nto\n%.600q", want, got)
	}
}

// A lockedBuffer can be read while the ledger's goroutine logs to it.
type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
