package doctor

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/engine/notice"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/service"
	"everestagi.com/everest/internal/text/brief"
	"everestagi.com/everest/internal/text/tokens"
)

// A SelfTest is a sample as the agent sent it, and as a stand-in for the model got it.
type SelfTest struct {
	Before       string `json:"before"`
	After        string `json:"after"`
	TokensBefore int    `json:"tokens_before"`
	TokensAfter  int    `json:"tokens_after"`
}

const sampleFailure = "    cart_test.go:88: total for 3 items: got 29.96, want 29.97"

// sample is a test log with one failure in the middle.
func sample() string {
	var log strings.Builder
	for n := 1; n <= 240; n++ {
		fmt.Fprintf(&log, "=== RUN   TestCart/case_%03d\n", n)
		if n == 131 {
			fmt.Fprintf(&log, "%s\n--- FAIL: TestCart/case_%03d (0.00s)\n", sampleFailure, n)
		} else {
			fmt.Fprintf(&log, "--- PASS: TestCart/case_%03d (0.00s)\n", n)
		}
	}
	return log.String() + "FAIL\nFAIL\texample.com/shop/cart\t0.412s\n"
}

// RunSelfTest sends the sample through a real proxy to a stand-in on loopback.
// It uses a store of its own, so that the savings history stays true.
func RunSelfTest(ctx context.Context) (*SelfTest, Check) {
	test, err := selfTest(ctx)
	if err != nil {
		return test, finding("self-test", Failure, err.Error(), "check that programs may listen on 127.0.0.1 and write to the temporary folder")
	}
	return test, Check{Name: "self-test", Status: OK, Detail: fmt.Sprintf("a sample test log went from %s to %s tokens, with its failure kept",
		brief.Number(test.TokensBefore), brief.Number(test.TokensAfter))}
}

func selfTest(ctx context.Context) (*SelfTest, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	home, err := os.MkdirTemp("", "everest")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(home)
	env := service.Open(paths.Under(home))
	defer env.Close()

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	standIn := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = io.WriteString(w, gjson.GetBytes(body, "input.1.output").Str)
	})}
	go standIn.Serve(listener) //nolint:errcheck // it ends with Close
	defer standIn.Close()

	upstream := &url.URL{Scheme: "http", Host: listener.Addr().String(), Path: "/v1"}
	options := env.RewriteOptions()
	options.Compressor = nil // the self-test must not call the user's endpoint
	running, err := env.StartProxy("127.0.0.1:0", env.Routes().AllTo(upstream), options)
	if err != nil {
		return nil, err
	}
	defer running.Stop(ctx, 0)

	test := &SelfTest{Before: sample()}
	test.After, err = send(ctx, running.Address(), test.Before)
	if err != nil {
		return nil, err
	}
	test.TokensBefore = tokens.Count(test.Before)
	test.TokensAfter = tokens.Count(test.After)
	ids := notice.NamedOriginals(test.After)
	if len(ids) != 1 || !strings.Contains(test.After, sampleFailure) {
		return test, errors.New("the sample did not arrive shortened and with its failure")
	}
	if original, err := env.Store.Original(ids[0]); err != nil || original != test.Before {
		return test, errors.New("the sample's original could not be read back")
	}
	return test, nil
}

func send(ctx context.Context, address, output string) (string, error) {
	tools := []map[string]string{{"type": "function", "name": "exec_command"}}
	body, err := json.Marshal(map[string]any{"model": "self-test", "tools": tools, "input": []map[string]string{
		{"type": "function_call", "call_id": "sample", "name": "exec_command", "arguments": `{"cmd":"go test -v ./cart"}`},
		{"type": "function_call_output", "call_id": "sample", "output": output},
	}})
	if err != nil {
		return "", err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address+"/v1/responses", bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header = agents.Default().Header()
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	received, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("the proxy answered %s: %s", response.Status, received)
	}
	return string(received), err
}
