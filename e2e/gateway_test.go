package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/testkit"
)

// startGateway runs "everest proxy" with the model behind every upstream.
func startGateway(u *user, model *testkit.Assistant, settings string) (origin string, stop func()) {
	u.write(".config/everest/config.toml",
		fmt.Sprintf("%s\n[proxy.upstreams]\nopenai = \"%[2]s/openai/v1\"\nchatgpt = \"%[2]s/plan\"\nanthropic = \"%[2]s/anthropic\"\n", settings,
			model.URL))
	command := u.command(everest, "proxy", "--listen", "127.0.0.1:0")
	stderr, err := command.StderrPipe()
	must(u.t, err)
	must(u.t, command.Start())
	line, _ := bufio.NewReader(stderr).ReadString('\n')
	origin = loopbackOrigin.FindString(line)
	if origin == "" {
		u.t.Fatal(line)
	}
	return origin, func() {
		must(u.t, command.Process.Signal(syscall.SIGTERM))
		must(u.t, command.Wait())
	}
}

func TestOpenAIClientStreamsThroughTheGateway(t *testing.T) {
	u, model := newUser(t), testkit.NewAssistant(t)
	model.Script(func(prompt testkit.Prompt) testkit.Action {
		return testkit.Action{Tool: "bash", Arguments: testkit.Object{"command": fmt.Sprint("pytest -v tests", len(prompt.Results))}}
	})
	request := openai.ChatCompletionNewParams{
		Model: "gpt-5.5", Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("fix the tests")},
		Tools:         []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{Name: "bash"})},
		StreamOptions: openai.ChatCompletionStreamOptionsParam{IncludeUsage: openai.Bool(true)},
	}
	ask := func(origin string) openai.ChatCompletionMessage {
		completions := openai.NewChatCompletionService(option.WithBaseURL(origin+"/v1"), option.WithAPIKey(madeUpKey), option.WithMaxRetries(0))
		stream := completions.NewStreaming(t.Context(), request)
		defer stream.Close()
		var reply openai.ChatCompletionAccumulator
		chunks := 0
		for ; stream.Next(); chunks++ {
			reply.AddChunk(stream.Current())
		}
		must(t, stream.Err())
		if chunks != 5 || reply.Usage.CompletionTokens != 20 {
			t.Fatalf("%d chunks gave %+v", chunks, reply.ChatCompletion)
		}
		return reply.Choices[0].Message
	}
	answer := func(message openai.ChatCompletionMessage, output string) {
		request.Messages = append(request.Messages, message.ToParam(), openai.ToolMessage(output, message.ToolCalls[0].ID))
	}

	origin, stop := startGateway(u, model, "")
	first := ask(origin)
	if call := first.ToolCalls[0].Function; call.Name != "bash" || call.Arguments != `{"command":"pytest -v tests0"}` {
		t.Errorf("the call came as %+v", call)
	}
	answer(first, testkit.TestLog(700))
	second, last := ask(origin), model.LastTurn(t)
	wantShortened(t, last.Results[0])
	if last.Path != "/openai/v1/chat/completions" || last.Header.Get("Authorization") != "Bearer "+madeUpKey {
		t.Errorf("the request went to %s", last.Path)
	}
	stop()
	totals := gjson.Get(u.everest("savings", "--json").stdout, "totals")
	if totals.Get("responses").Int() != 2 || totals.Get("tokens_used.input_cached").Int() != 2*testkit.CachedTokens ||
		totals.Get("saved_usd").Float() <= 0 {
		t.Errorf("savings: %s", totals.Raw)
	}

	// Switched off, it shortens nothing new, and still sends what the model has seen.
	origin, stop = startGateway(u, model, "context.auto_gateway = false")
	defer stop()
	model.Script(func(testkit.Prompt) testkit.Action { return testkit.Action{} })
	answer(second, testkit.TestLog(600))
	said := ask(origin).Content
	results := model.LastTurn(t).Results
	if said != "done" || results[0] != last.Results[0] || results[1] != testkit.TestLog(600) {
		t.Errorf("%q, after %.300q", said, results)
	}
}

func TestMessagesKeepEveryOtherByte(t *testing.T) {
	u, model := newUser(t), testkit.NewAssistant(t)
	origin, stop := startGateway(u, model, "")
	defer stop()
	const (
		reminder = `\n\n<system-reminder>\nkeep me\n</system-reminder>`
		before   = `{ "model":"claude-opus-5-5", "future":{"n":1.50,"s":"\u00e9"},"tools":[{"name":"Bash"}],
"messages":[{"role":"user","content":"go"},
{"role":"assistant","content":[{"type":"thinking","thinking":"","signature":"c2ln"},
{"type":"tool_use","id":"a","name":"Bash","input":{"command":"pytest -v"}}]},
{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","is_error":true,"content":"`
		after = reminder + `","cache_control":{"type":"ephemeral","ttl":"1h"}}]},{"role":"system","content":[]}]}`
	)
	body := before + strings.Trim(testkit.JSON("Exit code 1\n"+testkit.TestLog(700)), `"`) + after
	response, err := http.Post(origin+"/v1/messages?beta=true", "application/json", strings.NewReader(body))
	must(t, err)
	defer response.Body.Close()
	events, _ := io.ReadAll(response.Body)
	wantContains(t, string(events), "event: message_stop")
	last := model.LastTurn(t)
	wantShortened(t, last.Results[0])
	wantContains(t, last.Results[0], "Exit code 1\n")
	if sent := last.Body.Raw; last.Path != "/anthropic/v1/messages" || !strings.HasPrefix(sent, before) || !strings.HasSuffix(sent, after) {
		t.Errorf("%s got:\n%s", last.Path, sent)
	}
}
