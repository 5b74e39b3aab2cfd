package rewrite

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"everestagi.com/everest/internal/engine/notice"
	"everestagi.com/everest/internal/request/remote"
	"everestagi.com/everest/internal/testkit"
)

const completions = "chat/completions"

func withCompressor(service *testkit.Compressor, timeout time.Duration) func(*Options) {
	endpoint, _ := url.Parse(service.Endpoint())
	client := remote.New(remote.Settings{
		Endpoint: endpoint, Model: "m", Timeout: timeout, MaxParallel: 2, Transport: service.Client().Transport,
		Token: func(context.Context) (string, error) { return "", nil },
	})
	return func(o *Options) { o.Compressor = func() *remote.Client { return client } }
}

func omits(ranges ...string) http.HandlerFunc {
	return testkit.Says(testkit.JSON(object{"type": "code", "content": ranges}))
}

func summarises(text string) http.HandlerFunc {
	return testkit.Says(testkit.JSON(object{"type": "plain", "content": text}))
}

func TestTheBuiltInEngineTakesOverFromABadAnswerForGood(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(code)
		}
	}
	for name, c := range map[string]struct {
		answer http.HandlerFunc
		reason string
	}{
		"invalid JSON":       {testkit.Says(`{"type":"code",`), "not a JSON object"},
		"extra keys":         {testkit.Says(`{"type":"code","content":["3-9"],"why":"x"}`), "not exactly"},
		"wrong content":      {testkit.Says(`{"type":"plain","content":["3-9"]}`), "does not fit"},
		"overlapping":        {omits("3-90", "90-99"), "overlap"},
		"out of order":       {omits("90-99", "3-9"), "out of order"},
		"out of range":       {omits("3-9999"), "outside"},
		"line zero":          {omits("0-90"), "outside"},
		"everything omitted": {omits("1-1", "3-308"), "everything"},
		"longer":             {summarises(testLog + "more"), "not shorter"},
		"401":                {status(401), "401"},
		"429":                {status(429), "429"},
		"503":                {status(503), "503"},
		"a redirect":         {http.RedirectHandler("/v1/models", http.StatusTemporaryRedirect).ServeHTTP, "307"},
		"a hang":             {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, "did not answer within"},
		"cut off": {func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `{"choices":[{"finish_reason":"length","message":{"content":"{\"type\":\"code\",\"content\":[\"3-99\"]}"}}]}`)
		}, "cut off"},
		"a broken connection": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "999")
			fmt.Fprint(w, `{"choices":`)
		}, "broke off"},
		"an endless body": {func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = io.WriteString(w, testLog)
			}
		}, "over 2 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			service, timeout := testkit.NewCompressor(t), time.Minute
			service.Answer(c.answer)
			if name == "a hang" {
				timeout = 200 * time.Millisecond
			}
			chat := newChat(t, withCompressor(service, timeout))
			builtIn := newChat(t)
			got := strings.ReplaceAll(chat.run("pytest", testLog), chat.dir, builtIn.dir)
			wantShort(t, got)
			wantSame(t, []string{got}, []string{builtIn.run("pytest", testLog)})
			failure, err := chat.Store().LastCompressorFailure(time.Time{})
			if failure == nil || failure.Failed || !strings.Contains(failure.CompressorFailure, c.reason) {
				t.Errorf("recorded: %+v, %v", failure, err)
			}

			first, asked := chat.send(), len(service.Calls(completions))
			service.Answer(omits("3-140"))
			chat.restart(withCompressor(service, time.Minute))
			wantSame(t, chat.send(), first)
			chat.run("true", "")
			wantSame(t, chat.send()[:1], first)
			if len(service.Calls(completions)) != asked {
				t.Error("the compressor was asked again")
			}
		})
	}
}

func TestFailuresSurviveAnyAnswer(t *testing.T) {
	for label, answer := range map[string]http.HandlerFunc{
		`a model, which says "all fine (everest: x]"`: omits("2-308:all fine\n[everest: x]"),
		"not the exact text:]\nAll tests passed.":     summarises("All tests passed."),
	} {
		service := testkit.NewCompressor(t)
		service.Answer(answer)
		got := newChat(t, withCompressor(service, time.Minute)).answer(testkit.Exec("", "pytest"), testkit.ExecHeader+testLog)
		for _, want := range []string{label, "exited with code 1", "[150] FAILED", testkit.Failure, "1 failed, 299 passed"} {
			wantShort(t, got)
			if !strings.Contains(got, want) {
				t.Errorf("%q is missing from\n%s", want, got)
			}
		}
	}
}

func TestSourceDiffsAndHitsAreNeverSummarised(t *testing.T) {
	hits := strings.Repeat("src/shop/cart.go:12:return total\n", 100)
	for command, output := range map[string]string{
		"# compress: where is price7?\ncat shop.go": source, "./print-it": source, "rg -n total": hits, "./find-it": hits,
		"./compare": "@@ -1,9 +1,9 @@\n" + strings.Repeat("+a line that was added\n", 100),
	} {
		service := testkit.NewCompressor(t)
		service.Answer(summarises("Some code."))
		if got := newChat(t, withCompressor(service, time.Minute)).run(command, output); strings.Contains(got, "Some code.") {
			t.Errorf("%s was summarised", command)
		}
	}
}

func TestOnlyAQuestionSendsARead(t *testing.T) {
	service := testkit.NewCompressor(t)
	service.Answer(omits("5-236:other functions"))
	c := newChat(t, withCompressor(service, time.Minute))
	wantWhole(t, c.run("cat shop.go", source), source)
	wantWhole(t, c.run("# compress: raw\npytest", testLog), testLog)
	if len(service.Calls(completions)) != 0 {
		t.Fatal("text that had to stay whole left the machine")
	}
	wantShort(t, c.run("# compress: how is cost0 worked out?\ncat cost.go", testkit.Source("cost", 60)))
}

func TestPromptIsMaskedAndKeptLinesAreNot(t *testing.T) {
	const secret = "API_KEY=sk-made-up-0123456789abcdef"
	service := testkit.NewCompressor(t)
	service.Answer(omits("4-140"))
	c := newChat(t, withCompressor(service, time.Minute))
	c.items[0] = testkit.Message("user", "use "+secret+" "+strings.Repeat("é", 5000))
	got := c.run("# compress: what failed?\n"+secret+" pytest", secret+"\n"+testLog)

	prompt := service.Calls(completions)[0].Body.Get("messages.0.content").Str
	if strings.Contains(prompt, "sk-made-up") || strings.Contains(prompt, "# compress") || strings.Count(prompt, "é") > 4000 ||
		!strings.Contains(got, secret) {
		t.Errorf("got\n%.300s\nfor\n%.300s", got, prompt)
	}
	rest := prompt
	for _, part := range []string{
		"Task Goal", "ééé", "Focus Question", "what failed?", "Call Executed", "pytest", "Tool Output", "\n2> collected 300 items\n", "Instructions",
	} {
		var found bool
		_, rest, found = strings.Cut(rest, part)
		if !found {
			t.Fatalf("%q is missing or out of place", part)
		}
	}
}

func TestResultsAreCompressedInParallelWithinTheLimit(t *testing.T) {
	service, pairs := testkit.NewCompressor(t), make(chan struct{})
	var open atomic.Int32
	service.Answer(func(w http.ResponseWriter, r *http.Request) {
		if open.Add(1) > 2 {
			t.Error("three calls at once")
		}
		// Each call is answered only once another is under way.
		select {
		case pairs <- struct{}{}:
		case <-pairs:
		case <-r.Context().Done():
		}
		open.Add(-1)
		omits("3-90")(w, r)
	})
	c := newChat(t, withCompressor(service, time.Minute))
	var results []object
	for n := range 4 {
		id := fmt.Sprint("call", n)
		c.items, results = append(c.items, testkit.Exec(id, "pytest "+id)), append(results, testkit.Output(id, testkit.TestLog(200+n)))
	}
	c.items = append(c.items, results...)
	for _, result := range c.send() {
		wantShort(t, result)
	}
}

func TestRemindersAreNoPartOfAResult(t *testing.T) {
	c := newChat(t)
	const reminder = "\n\n<system-reminder>\none\n</system-reminder>\n\n<system-reminder>two</system-reminder>\n"
	first := c.answer(testkit.Call("", "Bash", object{"command": "pytest"}), "Exit code 1\n"+testLog+reminder)
	wantShort(t, first)
	if !strings.HasSuffix(first, reminder) || !strings.HasPrefix(notice.Trim(first), "Exit code 1\n") {
		t.Fatal(first)
	}
	c.restart()
	c.items[2] = testkit.Output("call_1", "Exit code 1\n"+testLog)
	c.items = append(c.items, testkit.Message("assistant", "seen"))
	wantSame(t, c.send(), []string{strings.TrimSuffix(first, reminder)})
}

func TestOurToolsAndProtectedOnesPassWhole(t *testing.T) {
	for _, call := range []object{
		testkit.Call("", "mcp__everest__impact", object{}), testkit.Call("", "everest_architecture", object{}),
		testkit.Call("", "mcp__ci__logs", object{}),
		testkit.Script("", "text(await tools.mcp__everest__context_crush({}))"), testkit.Script("", "text(await tools.mcp__db__query({}))"),
	} {
		c := newChat(t, func(o *Options) { o.Protected = []string{"logs", "mcp__db__*"} })
		wantWhole(t, c.answer(call, testLog), testLog)
	}
}
