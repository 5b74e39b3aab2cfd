package prune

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
	"strings"
	"time"

	"everestagi.com/everest/internal/state/auth"
	"everestagi.com/everest/internal/text/redact"
)

// Jev scores with TypeSafe's service. An outline of the history, with a masked
// excerpt of each result, leaves the machine.
type Jev struct {
	Address        *url.URL
	Key            string
	MaxStateTokens int
	Transport      http.RoundTripper
}

const (
	jevTimeout = 20 * time.Second
	// Two questions a pair keep a batch far below the service's 64k tokens a request.
	jevBatch = 40
	// Cautious: the service counts half a token for a digit, and nearly one for a symbol.
	bytesPerToken = 2
)

type jevCall struct {
	ID     string `json:"id"`
	Tool   string `json:"tool"`
	Input  string `json:"input"`
	Result string `json:"result,omitempty"`
}

type jevState struct {
	Context string    `json:"context"`
	Goal    string    `json:"goal"`
	History []jevCall `json:"history"`
}

type jevQuestion struct {
	Type         string `json:"type"`
	Instructions string `json:"instructions"`
}

type jevRequest struct {
	Model     string                 `json:"model"`
	State     jevState               `json:"state"`
	Questions map[string]jevQuestion `json:"questions"`
}

// Score implements Scorer.
func (j Jev) Score(ctx context.Context, history History, open []bool) ([]Score, error) {
	if j.Key == "" {
		return nil, errors.New("the Jev scorer needs TYPESAFE_API_KEY")
	}
	if err := auth.CanCarryToken(j.Address); err != nil {
		return nil, err
	}
	var asked []int
	for i, isOpen := range open {
		if isOpen {
			asked = append(asked, i)
		}
	}
	// A batch's own excerpts may fill half the state. The rest is for the other calls.
	const bytesPerPair = 900
	batchSize := max(1, min(jevBatch, j.MaxStateTokens*bytesPerToken/2/bytesPerPair))
	batches := slices.Collect(slices.Chunk(asked, batchSize))
	// The requests are built before the timeout starts, since masking a long history takes time.
	requests := make([]jevRequest, len(batches))
	for n, batch := range batches {
		requests[n] = j.request(history, batch)
	}
	ctx, cancel := context.WithTimeout(ctx, jevTimeout)
	defer cancel()
	scores := make([]Score, len(history.Pairs))
	for n, batch := range batches {
		answers, err := j.ask(ctx, requests[n])
		if err != nil {
			return nil, fmt.Errorf("the Jev scorer failed: %w", err)
		}
		for _, i := range batch {
			call, result := answers[fmt.Sprint("call_t", i)].Noul, answers[fmt.Sprint("result_t", i)].Noul
			if call == nil || result == nil || min(*call, *result) < 0 || max(*call, *result) > 1 {
				return nil, errors.New("the Jev scorer left out an answer, or gave one that is no probability")
			}
			scores[i] = Score{*call, *result, "scored by Jev"}
		}
	}
	return scores, nil
}

// request gives the batch's pairs with excerpts, and as many of the newest other calls as fit.
func (j Jev) request(history History, batch []int) jevRequest {
	request := jevRequest{Model: "jev-latest", Questions: map[string]jevQuestion{}, State: jevState{
		Context: "A coding agent's tool calls, oldest first. Stale results are to be removed to make room.",
		Goal:    head(redact.Mask(history.Goal), 500),
	}}
	calls := map[int]jevCall{}
	room := j.MaxStateTokens*bytesPerToken - encodedSize(request.State)
	add := func(i, inputChars int, result string) {
		call := jevCall{fmt.Sprint("t", i), history.Pairs[i].Call.Name, head(redact.Mask(history.Pairs[i].Command()), inputChars), result}
		room -= encodedSize(call) + 1
		if room >= 0 || result != "" {
			calls[i] = call
		}
	}
	for _, i := range batch {
		add(i, 120, excerpt(redact.Mask(history.Pairs[i].Result)))
		aboutCall := fmt.Sprintf("The agent still needs to know that it made call t%d.", i)
		aboutResult := fmt.Sprintf("The agent will need the exact text of the result of call t%d again.", i)
		request.Questions[fmt.Sprint("call_t", i)] = jevQuestion{"noul", aboutCall}
		request.Questions[fmt.Sprint("result_t", i)] = jevQuestion{"noul", aboutResult}
	}
	for i := len(history.Pairs) - 1; i >= 0 && room > 0; i-- {
		if _, ok := calls[i]; !ok {
			add(i, 80, "")
		}
	}
	for i := range history.Pairs {
		if call, ok := calls[i]; ok {
			request.State.History = append(request.State.History, call)
		}
	}
	return request
}

func encodedSize(value any) int {
	encoded, _ := json.Marshal(value) // it holds only strings
	return len(encoded)
}

func excerpt(text string) string {
	const start, end = 360, 180
	if len(text) <= start+end {
		return text + " "
	}
	return strings.ToValidUTF8(fmt.Sprintf("%s …%d bytes… %s", text[:start], len(text)-start-end, text[len(text)-end:]), "")
}

type jevAnswer struct {
	Noul *float64 `json:"noul"` // the service's name for the probability that a statement is true
}

func (j Jev) ask(ctx context.Context, question jevRequest) (map[string]jevAnswer, error) {
	body, _ := json.Marshal(question) // it holds only strings
	for attempt := 0; ; attempt++ {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, j.Address.String(), bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		request.Header = http.Header{"Authorization": {"Bearer " + j.Key}, "Content-Type": {"application/json"}}
		response, err := j.Transport.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		var reply struct{ Answers map[string]jevAnswer }
		err = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&reply)
		_ = response.Body.Close()
		const overloaded = 529
		switch status := response.StatusCode; {
		case status == http.StatusOK && err != nil:
			return nil, errors.New("its reply cannot be read")
		case status == http.StatusOK:
			return reply.Answers, nil
		case attempt == 2 || status != http.StatusTooManyRequests && status != overloaded:
			return nil, fmt.Errorf("it answered %d", status)
		}
		select {
		case <-time.After(250 * time.Millisecond << attempt):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
