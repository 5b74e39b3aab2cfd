package remote

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"everestagi.com/everest/internal/engine/compress"
	"everestagi.com/everest/internal/testkit"
)

const completions = "chat/completions"

func start(t *testing.T) (*testkit.Compressor, *Client) {
	service := testkit.NewCompressor(t)
	endpoint, _ := url.Parse(service.Endpoint())
	return service, New(Settings{
		Endpoint: endpoint, Model: HostedModel, Timeout: time.Minute, MaxParallel: 1, Transport: service.Client().Transport,
		Token: func(context.Context) (string, error) { return "made-up", nil },
	})
}

func ask(client *Client) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	_, _, err := client.Ask(ctx, "", compress.Section{Text: testkit.TestLog(100)})
	return err
}

func TestStrictServers(t *testing.T) {
	for _, rejected := range [][]string{{"top_k"}, {"response_format"}, {"temperature"}, {"chat_template_kwargs", "response_format", "top_p"}} {
		service, client := start(t)
		if len(rejected) == 1 && rejected[0] != "top_k" {
			client.Model = "general"
		}
		service.Answer(func(w http.ResponseWriter, r *http.Request) {
			calls := service.Calls(completions)
			for _, name := range rejected {
				if calls[len(calls)-1].Body.Get(name).Exists() {
					w.WriteHeader(http.StatusBadRequest)
					return
				}
			}
			testkit.Says(`{"type":"unchanged","content":null}`)(w, r)
		})
		err := ask(client)
		tries := len(service.Calls(completions))
		if err := errors.Join(err, ask(client)); err != nil || len(service.Calls(completions)) != tries+1 {
			t.Errorf("%v: %v, after %d and %d calls", rejected, err, tries, len(service.Calls(completions)))
		}
		last := service.Calls(completions)[tries]
		if client.Model != HostedModel && last.Body.Get("response_format").Exists() == (rejected[0] == "response_format") {
			t.Errorf("%v: the schema was not used where it could be", rejected)
		}
	}
}

func TestTheHostedModelGetsWhatItsOwnClientSends(t *testing.T) {
	service, client := start(t)
	if err := ask(client); err != nil {
		t.Fatal(err)
	}
	body := service.Calls(completions)[0].Body
	prompt := body.Get("messages.0.content").Str
	headings := regexp.MustCompile(`(?m)^#.*`).FindAllString(prompt, -1)
	want := []string{
		"## Global Task Goal", "## Context Focus Question", "## Tool Call Executed",
		"## Original Tool Output", "## Instructions", "## Compressed Output",
	}
	if !slices.Equal(headings, want) || !strings.Contains(prompt, "Executed\n\n$ ") || !strings.HasSuffix(prompt, "## Compressed Output\n") {
		t.Errorf("%q", headings)
	}
	if body.Get("response_format").Exists() || body.Get("top_k").Int() != 20 {
		t.Errorf("%s", body.Get("[response_format,top_k]").Raw)
	}
}

// A 400 used to be taken for an unknown parameter: the long prompt went up five times, and three such outputs paused the service.
func TestALongPromptIsAskedOnceAndPausesNothing(t *testing.T) {
	for refusal, code := range map[string]int{
		`{"error":{"code":"context_length_exceeded"}}`:                                      http.StatusBadRequest,
		`{"object":"error","message":"This model's maximum context length is 4096 tokens"}`: http.StatusBadRequest,
		`<html>`: http.StatusRequestEntityTooLarge,
	} {
		service, client := start(t)
		service.Answer(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, refusal, code) })
		for asked := 1; asked <= 2*pauseAt; asked++ {
			if err := ask(client); !errors.Is(err, errTooLong) || len(service.Calls(completions)) != asked {
				t.Fatalf("%s: %d calls for %d outputs: %v", refusal, len(service.Calls(completions)), asked, err)
			}
		}
	}
}

func TestRetriesAreBoundedAndADeadServiceIsPaused(t *testing.T) {
	service, client := start(t)
	service.Answer(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	if err := ask(client); err == nil || len(service.Calls(completions)) != 1+maxRetries {
		t.Fatalf("%d calls: %v", len(service.Calls(completions)), err)
	}
	service.Answer(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) })
	_, _ = ask(client), ask(client)
	if err := ask(client); !strings.Contains(err.Error(), "paused") || len(service.Calls(completions)) != 3+maxRetries {
		t.Fatalf("%d calls: %v", len(service.Calls(completions)), err)
	}
	service.Answer(testkit.Says(`{"type":"unchanged","content":null}`))
	client.breaker.now = func() time.Time { return time.Now().Add(2 * firstPause) }
	if err := ask(client); err != nil {
		t.Fatal(err)
	}
}

func TestRetryAfterOutlastsTheRequest(t *testing.T) {
	service, client := start(t)
	service.Answer(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", time.Now().Add(10*time.Minute).UTC().Format(http.TimeFormat))
		w.WriteHeader(http.StatusTooManyRequests)
	})
	if _, err := ask(client), ask(client); !strings.Contains(err.Error(), "paused") || len(service.Calls(completions)) != 1 {
		t.Fatalf("%d calls: %v", len(service.Calls(completions)), err)
	}
}

func TestTokenNeverTravelsInTheClear(t *testing.T) {
	_, client := start(t)
	client.Endpoint, client.Transport = &url.URL{Scheme: "http", Host: "team.test"}, nil // any use of it would panic
	if err := ask(client); !strings.Contains(err.Error(), "only over HTTPS") {
		t.Fatal(err)
	}
}

func TestPromptFile(t *testing.T) {
	for text, problem := range map[string]string{"\ufeffShorten:\r\n{{.Output}}": "", "{{.Task}}": "never uses", "{{.Out}}": "Out", "\n{{": ":2:"} {
		service, client := start(t)
		client.PromptFile = filepath.Join(t.TempDir(), "prompt")
		_ = os.WriteFile(client.PromptFile, []byte(text), 0o600)
		err := ask(client)
		if problem != "" && (err == nil || !strings.Contains(err.Error(), problem)) ||
			problem == "" && !strings.HasPrefix(service.Calls(completions)[0].Body.Get("messages.0.content").Str, "Shorten:\r\n1> collected") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

const object = `{"type":"code","content":["1-5:imports: a, b", "40"]}`

var wrappings = []string{
	object,
	"```json\n" + object + "\n```",
	"<think>maybe {\"a\":1}</think>\n```\n" + object + "```",
	"hmm</think>" + object,
	"Here:\n```json\n" + object + "\n```\nDone.",
}

func TestWrappedAnswers(t *testing.T) {
	want := compress.Answer{Omit: []compress.Omission{
		{Range: compress.Range{First: 1, Last: 5}, Note: "imports: a, b"},
		{Range: compress.Range{First: 40, Last: 40}},
	}}
	for _, message := range wrappings {
		if got, err := parseAnswer(message); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: %+v, %v", message, got, err)
		}
	}
}

// Whatever a model says, the failure reaches the agent.
func FuzzAnswer(f *testing.F) {
	for _, message := range append(wrappings, `{"type":"plain","content":"fine"}`, `{"type":"code","content":["2-108"]}`) {
		f.Add(message)
	}
	section := compress.Section{Text: testkit.TestLog(100)}
	f.Fuzz(func(t *testing.T, message string) {
		answer, err := parseAnswer(message)
		if err != nil || answer.Check(section) != nil {
			return
		}
		result := compress.Shorten(compress.Input{
			Parts: []string{section.Text}, Sections: []compress.Section{section}, Answers: map[int]compress.Answer{0: answer},
		})
		if result.Parts != nil && !strings.Contains(result.Parts[0], testkit.Failure) {
			t.Fatal(result.Parts[0])
		}
	})
}

func TestAnAnswerToAPromptThatWasCutIsNotUsed(t *testing.T) {
	for counted, isCut := range map[int]bool{300: true, 2048: true, 4095: true, 1900: false, 0: false} {
		service, client := start(t)
		client.Model = "general"
		service.Answer(func(w http.ResponseWriter, _ *http.Request) {
			message := testkit.Object{"content": `{"type":"unchanged","content":null}`}
			usage := testkit.Object{"prompt_tokens": counted}
			fmt.Fprint(w, testkit.JSON(testkit.Object{"choices": []testkit.Object{{"message": message}}, "usage": usage}))
		})
		if err := ask(client); errors.Is(err, errTooLong) != isCut {
			t.Errorf("with %d tokens: %v", counted, err)
		}
		if body := service.Calls(completions)[0].Body; body.Get("reasoning_effort").Str != "none" {
			t.Errorf("the model may think: %.200s", body.Get("@keys"))
		}
	}
}
