package testkit

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
)

// What a Compressor hands out at a login.
const (
	LoginCode  = "WXYZ-1234"
	LoginToken = "made-up-login-token"
)

// A Compressor is a compression service on loopback. Its login is approved when its page is opened.
type Compressor struct {
	*httptest.Server

	mu       sync.Mutex
	answer   http.HandlerFunc
	approved bool
	calls    []CompressorCall
}

// A CompressorCall is one request to the service.
type CompressorCall struct {
	Path, Authorization string
	Body                gjson.Result
}

// NewCompressor starts a service that stops with the test.
func NewCompressor(t testing.TB) *Compressor {
	c := &Compressor{answer: Says(`{"type":"unchanged","content":null}`)}
	c.Server = httptest.NewServer(http.HandlerFunc(c.serve))
	t.Cleanup(c.Close)
	return c
}

// Endpoint is the service's base URL.
func (c *Compressor) Endpoint() string { return c.URL + "/v1" }

// Answer sets how completions are answered from now on.
func (c *Compressor) Answer(handler http.HandlerFunc) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.answer = handler
}

// Calls gives the requests so far for a path below the endpoint.
func (c *Compressor) Calls(path string) []CompressorCall {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.calls), func(call CompressorCall) bool { return call.Path != "/v1/"+path })
}

// Says answers with a model's message.
func Says(content string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, JSON(Object{
			"choices": []Object{{"message": Object{"content": content}, "finish_reason": "stop"}},
			// The count is never round, which would look like a prompt that has been cut to fit.
			"usage": Object{"prompt_tokens": r.ContentLength/8*4 + 2, "completion_tokens": 20},
		}))
	}
}

func (c *Compressor) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	c.mu.Lock()
	c.calls = append(c.calls, CompressorCall{r.URL.Path, r.Header.Get("Authorization"), gjson.ParseBytes(body)})
	c.approved = c.approved || r.URL.Path == "/approve"
	answer, approved := c.answer, c.approved
	c.mu.Unlock()

	reply := Object{}
	switch key := r.Header.Get("Authorization"); r.URL.Path {
	case "/v1/chat/completions":
		answer(w, r)
		return
	case "/v1/auth/device/code":
		reply = Object{"device_code": "device", "user_code": LoginCode, "verification_uri": c.URL + "/approve", "expires_in": 120, "interval": 0.1}
	case "/v1/auth/device/token":
		reply = (Object{"error": "authorization_pending"})
		if approved {
			reply = Object{"access_token": LoginToken}
		}
	case "/v1/models":
		reply = (Object{"data": []Object{{"id": "cmprs"}}})
		if key != "" && key != "Bearer "+LoginToken {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}
	_, _ = io.WriteString(w, JSON(reply))
}
