// Package remote is the model-backed compressor: a client of any OpenAI-compatible
// endpoint. What it sends is masked, and what comes back is not trusted.
package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"text/template"
	"time"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/engine/compress"
	"everestagi.com/everest/internal/host/version"
	"everestagi.com/everest/internal/state/auth"
	"everestagi.com/everest/internal/text/tokens"
)

// HostedModel is the model of Everest's own service, and the default.
const HostedModel = "cmprs"

// Settings describe an endpoint. All but PromptFile and TokenJudged are required.
type Settings struct {
	Endpoint *url.URL
	Model    string
	// Token gives "" for an endpoint that needs none.
	Token func(context.Context) (string, error)
	// TokenJudged is told whenever the endpoint accepts or refuses the token.
	TokenJudged func(accepted bool)
	PromptFile  string
	// Timeout is for all the results of one of the agent's requests together.
	Timeout     time.Duration
	MaxParallel int
	Transport   http.RoundTripper
}

// A Client asks one endpoint. It is safe for concurrent use.
type Client struct {
	Settings
	prompt  func() (*template.Template, error)
	slots   chan struct{}
	breaker breaker
	// dialect is the index, among dialects, of the request that the server last accepted.
	dialect atomic.Int32
}

// New makes a client. It makes no connection.
func New(settings Settings) *Client {
	c := &Client{Settings: settings, slots: make(chan struct{}, settings.MaxParallel), breaker: breaker{now: time.Now}}
	c.prompt = sync.OnceValues(func() (*template.Template, error) { return loadPrompt(c.PromptFile) })
	return c
}

// A Cost is what one question took.
type Cost struct {
	Tokens tokens.Usage
	Delay  time.Duration
}

// Ask has the model judge one section. An answer that comes without an error has been checked.
func (c *Client) Ask(ctx context.Context, task string, section compress.Section) (answer compress.Answer, cost Cost, err error) {
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return answer, cost, c.explain(ctx, ctx.Err())
	}
	if err := c.breaker.paused(); err != nil {
		return answer, cost, err
	}
	start := time.Now()
	reply, err := c.complete(ctx, task, section)
	cost.Delay = time.Since(start)
	if err != nil {
		err = c.explain(ctx, err)
		// One long output says nothing about the service.
		if !errors.Is(ctx.Err(), context.Canceled) && !errors.Is(err, errTooLong) {
			c.breaker.failed(err, serviceFailure)
		}
		return answer, cost, err
	}
	cost.Tokens = tokens.Usage{Uncached: reply.Get("usage.prompt_tokens").Int(), Output: reply.Get("usage.completion_tokens").Int()}
	answer, err = checkedAnswer(reply, section)
	if err != nil {
		err = fmt.Errorf("the compressor's answer was refused: %w", err)
		c.breaker.failed(err, badAnswer)
		return compress.Answer{}, cost, err
	}
	c.breaker.succeeded()
	return answer, cost, nil
}

func checkedAnswer(reply gjson.Result, section compress.Section) (compress.Answer, error) {
	if reply.Get("choices.0.finish_reason").Str == "length" {
		return compress.Answer{}, errors.New("it was cut off")
	}
	answer, err := parseAnswer(reply.Get("choices.0.message.content").Str)
	if err != nil {
		return compress.Answer{}, err
	}
	return answer, answer.Check(section)
}

// explain words a failed request for the user.
func (c *Client) explain(ctx context.Context, err error) error {
	if _, isStatus := errors.AsType[*StatusError](err); !isStatus && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("the compressor did not answer within %v", c.Timeout)
	}
	return fmt.Errorf("the compressor failed: %w", err)
}

type chatMessage struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

type chatRequest struct {
	Model          string          `json:"model"`
	Messages       []chatMessage   `json:"messages"`
	Stream         bool            `json:"stream"`
	Temperature    float64         `json:"temperature,omitempty"`
	TopP           float64         `json:"top_p,omitempty"`
	TopK           int             `json:"top_k,omitempty"`
	MaxTokens      int             `json:"max_tokens,omitempty"`
	Effort         string          `json:"reasoning_effort,omitempty"`
	TemplateFlags  map[string]bool `json:"chat_template_kwargs,omitempty"`
	ResponseFormat json.RawMessage `json:"response_format,omitempty"`
}

// dialects gives one request in several ways, from the one with the most parameters to one that every server takes.
func (c *Client) dialects(prompt string) []chatRequest {
	bare := chatRequest{Model: c.Model, Messages: []chatMessage{{"user", prompt}}}
	sampled := bare
	sampled.Temperature = 0.6
	sampled.TopP = 0.95
	noThinking := map[string]bool{"enable_thinking": false}
	if c.Model == HostedModel {
		// It knows the form of an answer, and its own client sends no schema.
		tuned := sampled
		tuned.TopK = 20
		tuned.TemplateFlags = noThinking
		return []chatRequest{tuned, sampled, bare}
	}
	sampled.ResponseFormat = answerSchema
	// A model that thinks, or never stops, would use up the deadline. Ollama goes by the effort, and llama.cpp and vLLM by the flag.
	brisk := sampled
	brisk.MaxTokens, brisk.Effort, brisk.TemplateFlags = maxAnswerTokens, "none", noThinking
	withSchema := bare
	withSchema.ResponseFormat = answerSchema
	return []chatRequest{brisk, sampled, withSchema, bare}
}

const maxAnswerTokens = 2000

// wasCut reports whether a server has dropped the start of a prompt without saying so, as Ollama does with one that is too long.
// Some versions keep as much as fills the context, whose size is a round number, and others about half of that.
func wasCut(prompt string, reply gjson.Result) bool {
	counted := reply.Get("usage.prompt_tokens").Int()
	const round = 1024
	fillsContext := counted%round == 0 || (counted+1)%round == 0
	// No tokenizer that is in use counts a fifth less than ours.
	isFarTooFew := 5*counted < 4*int64(tokens.Count(prompt))
	return counted > 0 && (fillsContext || isFarTooFew)
}

const maxRetries = 2

// complete sends the prompt. It tries the next dialect if the server rejects one, and retries if the server is busy.
func (c *Client) complete(ctx context.Context, task string, section compress.Section) (reply gjson.Result, err error) {
	layout, err := c.prompt()
	if err != nil {
		return reply, err
	}
	prompt, err := writePrompt(layout, task, section)
	if err != nil {
		return reply, err
	}
	dialects := c.dialects(prompt)
	dialect := c.dialect.Load()
	retries := 0
	for {
		body, _ := json.Marshal(dialects[dialect]) // it holds nothing that could fail
		reply, err = c.call(ctx, http.MethodPost, "chat/completions", body)
		status, _ := errors.AsType[*StatusError](err)
		switch {
		case err == nil && wasCut(prompt, reply):
			return reply, errTooLong
		case err == nil:
			c.dialect.Store(dialect)
			return reply, nil
		case status == nil:
			return reply, err
		case (status.Code == http.StatusBadRequest || status.Code == http.StatusUnprocessableEntity) && int(dialect) < len(dialects)-1:
			dialect++
		case retries == maxRetries || !status.temporary():
			return reply, err
		default:
			wait := max(status.RetryAfter, 250*time.Millisecond<<retries)
			if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < wait {
				c.breaker.holdOff(err, status.RetryAfter)
				return reply, err
			}
			select {
			case <-time.After(wait):
				retries++
			case <-ctx.Done():
				return reply, err
			}
		}
	}
}

// A StatusError is an answer other than 200. It holds none of the body, which may echo the prompt.
type StatusError struct {
	Code       int
	RetryAfter time.Duration
}

func (e *StatusError) Error() string {
	text := fmt.Sprintf("it answered %d %s", e.Code, http.StatusText(e.Code))
	if e.BadToken() {
		text += "; run everest login, or check the API key"
	}
	return text
}

// BadToken reports whether the server refused the credential.
func (e *StatusError) BadToken() bool {
	return e.Code == http.StatusUnauthorized || e.Code == http.StatusForbidden
}

func (e *StatusError) temporary() bool {
	return e.Code == http.StatusTooManyRequests || e.Code >= http.StatusBadGateway && e.Code <= http.StatusGatewayTimeout
}

const maxReply = 2 << 20

// call follows no redirect, so that the token and the text reach the endpoint alone.
func (c *Client) call(ctx context.Context, method, path string, body []byte) (reply gjson.Result, err error) {
	request, err := http.NewRequestWithContext(ctx, method, c.Endpoint.JoinPath(path).String(), bytes.NewReader(body))
	if err != nil {
		return reply, err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"everest/" + version.Number}}
	token, err := c.Token(ctx)
	if err != nil {
		return reply, err
	}
	if token != "" {
		if err := auth.CanCarryToken(c.Endpoint); err != nil {
			return reply, err
		}
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := c.Transport.RoundTrip(request)
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	status := &StatusError{response.StatusCode, retryAfter(response.Header.Get("Retry-After"))}
	if token != "" && c.TokenJudged != nil && (status.Code == http.StatusOK || status.BadToken()) {
		c.TokenJudged(!status.BadToken())
	}
	if saysTooLong(response) {
		return reply, errTooLong
	}
	if status.Code != http.StatusOK {
		return reply, status
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	switch {
	case err != nil:
		return reply, fmt.Errorf("its reply broke off: %w", err)
	case len(data) > maxReply:
		return reply, errors.New("its reply is over 2 MiB")
	case !json.Valid(data):
		return reply, errors.New("its reply is not JSON")
	}
	return gjson.ParseBytes(data), nil
}

var errTooLong = errors.New("the output is too long for its model's context")

// The words of OpenAI and the hosted service, of vLLM, of llama.cpp and of Ollama.
var tooLongMarks = []string{
	"context_length_exceeded", "maximum context length", "maximum model length", "exceed_context_size", "longer than the context length",
}

// saysTooLong reads the body of a refusal, to tell a long prompt from a parameter that the server does not know.
func saysTooLong(response *http.Response) bool {
	if response.StatusCode != http.StatusBadRequest {
		return response.StatusCode == http.StatusRequestEntityTooLarge
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxReply)) // a body that broke off names no cause
	// Only these fields count, since the rest may echo the prompt.
	said := gjson.GetBytes(body, "[error.code,error.type,error.message,message]").Raw
	return slices.ContainsFunc(tooLongMarks, func(mark string) bool { return strings.Contains(said, mark) })
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(header); err == nil {
		return max(0, time.Until(at))
	}
	return 0
}

// Models lists the endpoint's models, after checking the prompt. It generates nothing.
func (c *Client) Models(ctx context.Context) ([]string, error) {
	if _, err := c.prompt(); err != nil {
		return nil, err
	}
	reply, err := c.call(ctx, http.MethodGet, "models", nil)
	var models []string
	for _, id := range reply.Get("data.#.id").Array() {
		models = append(models, id.Str)
	}
	return models, err
}
